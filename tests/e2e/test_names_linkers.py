"""Names in what linkers, strip and BOLT make of a program."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import folded, need_program, need_root, run, share, sprof
from naming import (INLINED, X86_ONLY, assert_path, build, build_assembly, built_source, line_share,
                    names, record, report, split_debug_file, stacks_in)

HIDDEN_NEIGHBOUR = """
    .globl entry, tiny
    entry:  jmp 1f
    tiny:   ret
            .fill 1000, 1, 0xcc
    1:      jmp 1b"""
BRANCHING = """
    .globl entry
    entry:  xor %eax, %eax
            jz 1f
            ret
    1:      jmp 1b"""


@X86_ONLY
@pytest.mark.parametrize("stripping", ["-s", "-Wl,-x"])
def test_a_symbol_without_a_size_ends_with_its_instructions(stripping):
    record(build_assembly(HIDDEN_NEIGHBOUR, "-shared", stripping))
    assert share(stacks_in("libcode.so"), lambda frames: "libcode.so+0x" in frames[-1]) >= 0.9
    assert "unnamed code of libcode.so" in report()
    record(build_assembly(BRANCHING, "-shared", stripping))
    assert_path("libcode.so", ["entry"])


@X86_ONLY
def test_the_last_exported_function_of_x264_does_not_take_its_neighbours():
    Path("noise.yuv").write_bytes(os.urandom(320 * 240 * 3 // 2 * 8))
    record(need_program("x264"), "--input-res", "320x240", "--threads", "1", "--trellis", "0",
           "--preset", "slower", "-o", "out.264", "noise.yuv")
    stacks = folded()
    assert share(stacks, lambda frames: "libx264" in frames[-1]) > 0.3
    assert not [name for name in names(stacks) if "trellis" in name]


@X86_ONLY
@pytest.mark.parametrize("stripping", [[], ["-s"]])
def test_the_stubs_of_mold(stripping):
    need_program("mold")
    # The function resolves to its own stub, so all the time is spent there.
    record(build_assembly("""
        .globl entry, _Z6targetv
        .type _Z6targetv, @gnu_indirect_function
        _Z6targetv: lea 1f(%rip), %rax
                movslq -4(%rax), %rdx
                add %rdx, %rax
                ret
        entry:  call _Z6targetv@PLT
        1:""", "-shared", "-fuse-ld=mold", *stripping))
    assert_path("libcode.so", ["target@plt"])


@pytest.mark.parametrize("compiler,linker", [("clang", "lld"), ("gcc", "gold"), ("gcc", "mold")])
def test_folded_functions(compiler, linker):
    need_program(f"ld.{linker}")
    record(build("app", "-g", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all",
                 source=built_source("folded.c"), compiler=compiler))
    if not {"first", "second"} <= set(run("nm", "app").stdout.split()):
        pytest.xfail("mold 2 drops the symbol of a folded static function, so nothing marks it")
    (shown,) = {name for name in names(stacks_in("app")) if name.endswith(" (folded)")}
    function = shown.split()[0]
    assert_path("app", ["main", shown, f"{function}_part"])
    assert line_share("app", "folded.c", f"in {function}") >= 0.9
    assert folded("--symbols", function) == folded("--symbols", shown)
    assert shown in sprof("annotate", "--stdio", function).stdout


def test_functions_that_gcc_folded():
    Path("main.c").write_text("""
        #define LOOP for (unsigned long i = 0; i < 100000000; i++) sink += i
        static volatile unsigned long sink;
        static __attribute__((noinline)) void one(void) { LOOP; }
        static __attribute__((noinline)) void two(void) { LOOP; }
        int main(int argc, char **argv) { argc > 5 ? one() : two(); return 0; }""")
    record(build("app", "-g", source=Path("main.c")))
    assert names(stacks_in("app")) & {"two", "one (folded)", "two (folded)"}


def test_folded_cxx_functions_without_dwarf():
    need_program("ld.lld")
    record(build("app", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", "-static",
                 source=built_source("folded.c"), compiler="g++"))
    assert names(stacks_in("app")) & {"first (folded)", "second (folded)"}


def test_the_aliases_of_the_c_library_are_not_folded_functions():
    record("sh", "-c", "ls -lR /usr/include | sort")
    assert not [name for name in names(folded()) if "(folded)" in name]


@pytest.mark.parametrize("compiler,linker", [("gcc", "lld"), ("gcc", "bfd"), ("gcc", "gold"),
                                             ("gcc", "mold"), ("clang", "lld")])
def test_discarded_functions_cover_no_live_code(compiler, linker):
    need_program(f"ld.{linker}")
    record(build("app", "-g", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--gc-sections",
                 source=built_source("discarded.c"), compiler=compiler))
    assert line_share("app", "discarded.c", "HOT") >= 0.95
    assert "dead_part" not in names(folded())


@X86_ONLY
def test_functions_that_bolt_has_moved():
    bolt = shutil.which("llvm-bolt-16") or need_program("llvm-bolt-19")
    build("plain", "-g", "-Wl,-q", source="inlined.c")
    Path("counts").write_text("no_lbr\n1 outer 0 1000\n")
    run(bolt, "plain", "-o", "app", "-data", "counts", "--update-debug-sections")
    record("./app", "0.2")
    assert_path("app", INLINED)


def test_two_builds_of_one_size_and_time_at_one_path():
    Path("main.c").write_text("""
        #include "case.h"
        KEEP void NAME(void) { volatile char frame[SIZE]; frame[0] = 0; BURN(0.3); }
        int main(void) { NAME(); return 0; }""")
    for name, size in (("one", 200), ("two", 400)):
        build(name, f"-DNAME={name}", f"-DSIZE={size}", "-Wl,--build-id=none",
              "-fomit-frame-pointer", source=Path("main.c"))
        os.utime(name, (1, 1))
    assert os.path.getsize("one") == os.path.getsize("two")
    record("sh", "-c", "cp -p one app; ./app; cp -p two app; ./app")
    stacks = stacks_in("app")
    for name in ("one", "two"):
        assert 0.35 < share(stacks, lambda frames: frames[-2:] == ["main", name]) < 0.65, stacks


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_debug_file_outside_the_root_that_a_process_changed_to(identity):
    need_root()
    build("app", "-g", f"-Wl,--build-id={identity}", source=built_source("jailed.c"))
    split_debug_file("app", "app.debug")
    run("objcopy", "--add-gnu-debuglink=app.debug", "app")
    os.mkdir("jail")
    record("./app", "jail")
    os.unlink("app.debug")
    assert_path("app", ["main", "hot", "inner"])


def test_diff_matches_across_the_suffixes_of_thin_lto():
    need_program("ld.lld")
    Path("work.c").write_text("""
        #include "case.h"
        static KEEP void work(void) { BURN(0.2); }
        void entry(void) { work(); }
        int version(void) { return VERSION; }""")
    Path("main.c").write_text("void entry(void); int main(void) { entry(); }")
    suffixed = set()
    for version in "12":
        record(build("app", "-flto=thin", "-fuse-ld=lld", f"-DVERSION={version}", "main.c",
                     source=Path("work.c"), compiler="clang"))
        suffixed |= {name for name in names(folded()) if name.startswith("work.llvm.")}
        os.rename("perf.data", version)
    assert len(suffixed) == 2
    said = sprof("diff", "--normalize", "--fail-above", "50%", "--json", "1", "2").stdout
    assert re.findall(r'"work[^"]*"', said) == ['"work"']


def test_diff_counts_a_function_once_with_its_parts():
    Path("before").write_text("main;work;work.part.0 600\nmain;work.cold 400\np.init.0 1\n")
    Path("after").write_text("main;work.constprop.1.isra.0 1000\np.init.1 1\n")
    said = sprof("diff", "--fail-above", "5%", "--json", "before", "after").stdout
    assert re.findall(r'"work[^"]*"', said) == ['"work"']
    assert "p.init.0" in said and "p.init.1" in said
