"""Names in each language, from its real compiler."""

import os
from pathlib import Path

import pytest

from harness import SPROF, folded, need_mount_namespace, need_program, run, share, sprof
from naming import (X86_ONLY, assert_path, build, built_source, line_share, names, path_share,
                    perf_record, record, report, stacks_in)


def test_cxx20_names():
    record(build("app", "-std=c++20", source=built_source("concepts.cc"), compiler="clang++-19"))
    assert names(folded()) >= {"by_concept<int>", "by_enable_if<int, 0>", "by_auto<7>",
                               "by_requires<int>"}


def test_only_a_name_that_needs_llvm_loads_it():
    # This stands in for a newer release, and is passed over as it has no demangler.
    Path("mark.c").write_text("""
        #include <fcntl.h>
        __attribute__((constructor)) static void mark(void) { creat("loaded", 0600); }""")
    build("libLLVM.so.30.1", "-shared", "-fPIC", source=Path("mark.c"))

    def loads_llvm(name):
        Path("stacks").write_text(f"main;{name} 1\n")
        stacks = folded("-i", "stacks", env={**os.environ, "LD_LIBRARY_PATH": os.getcwd()})
        assert not stacks[0][0][-1].startswith("_Z")
        return os.path.exists("loaded")

    assert not loads_llvm("_ZN3app4fillEid")
    assert loads_llvm("_Z7by_autoITnDaLi7EEvv")


def test_a_name_that_explodes_in_llvm_stays_mangled():
    # Each level names the one before it twice, which doubles the text.
    levels = "".join(f"S0_IS{level}_S{level}_E" for level in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_Z1fITnDaLi7E1pIiiE{levels}Evv"
    Path("stacks").write_text(f"main;{name} 1\nmain;_Z7by_autoITnDaLi7EEvv 1\n")
    assert {frames[-1] for frames, _ in folded("-i", "stacks")} == {name, "by_auto<7>"}


def test_without_llvm_a_note_names_its_package():
    need_mount_namespace()
    Path("stacks").write_text("main;_Z7by_autoITnDaLi7EEvv 1\n")
    result = run("unshare", "--mount", "sh", "-ec", """
        for library in /usr/lib/*/libLLVM.so.*; do mount --bind /dev/null $library; done
        "$0" folded -i stacks""", SPROF)
    assert "_Z7by_auto" in result.stdout and "libllvm19" in result.stderr


@pytest.mark.parametrize("compiler,flags", [("g++", "-g"), ("g++", "-g -flto"),
                                            ("g++", "-g -gsplit-dwarf"), ("clang++", "-g")])
def test_inlined_functions_of_one_name_have_their_scopes(compiler, flags):
    record(build("app", *flags.split(), source=built_source("local_methods.cc"), compiler=compiler))
    found = names(folded())
    assert found >= {"(anonymous namespace)::Reader::step", "app::step",
                     "(anonymous namespace)::Writer<int>::step"}
    assert [name for name in found if name.startswith("main::") and name.endswith("operator()")]


@pytest.mark.parametrize("flags", [["-ldflags=-s -w"], ["-ldflags=-w"]])
def test_go_without_symbols_or_dwarf(flags, tmp_path_factory):
    run(need_program("go"), "build", *flags, "-o", "app", built_source("stripped.go"),
        env={**os.environ, "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")},
        timeout=600)
    record("./app")
    os.unlink("app")
    stacks = stacks_in("app")
    assert path_share(stacks, ["runtime.main", "main.main", "main.hot"]) >= 0.8, stacks
    inner = path_share(stacks, ["main.hot", "main.outer", "main.inner"])
    assert inner >= 0.5, stacks
    assert line_share("app", "stripped.go", "HOT") == pytest.approx(inner, abs=0.02)
    assert "stripped" not in report()


def test_rust_v0_names():
    Path("app.rs").write_text("""
        #[inline(never)] fn hot<const N: u64>() {
            for i in 0..N { unsafe { std::ptr::read_volatile(&i) }; }
        }
        fn main() { hot::<200000000>() }""")
    # rustup finds its toolchains through the real home folder.
    run(need_program("rustc"), "-O", "-C", "symbol-mangling-version=v0", "app.rs",
        env={name: value for name, value in os.environ.items() if name != "HOME"})
    record("./app")
    assert_path("app", ["app::hot::<200000000>"])


def test_d_names():
    Path("app.d").write_text("""
        module app;
        __gshared ulong sink;
        struct Work { void hot(ulong n) { foreach (i; 0 .. n) sink += i; } }
        void main() { Work().hot(50_000_000); }""")
    run(need_program("gdc"), "app.d", "-o", "app")
    record("./app")
    assert_path("app", ["D main", "app.Work.hot"])


def test_ocaml_names():
    Path("app.ml").write_text("""
        let[@inline never] rec hot n sum = if n = 0 then sum else hot (n - 1) (sum + n)
        let () = print_int (hot 200_000_000 0)""")
    run(need_program("ocamlopt"), "app.ml", "-o", "app")
    record("./app")
    assert share(stacks_in("app"), lambda frames: frames[-1].startswith("App.hot_")) >= 0.9


def test_ada_names():
    Path("app.adb").write_text("""
        procedure App is
           Sink : Integer := 0 with Volatile;
           procedure Hot is
           begin
              for I in 1 .. 100_000_000 loop Sink := I; end loop;
           end Hot;
        begin
           Hot;
        end App;""")
    run(need_program("gnatmake"), "app.adb")
    record("./app")
    assert_path("app", ["app", "app.hot"])
    assert not [name for name in names(folded("--no-demangle")) if "@ada" in name]


@X86_ONLY
def test_a_forked_worker_has_the_jit_code_of_its_parent():
    program = build("app", source=built_source("jit_fork.c"))

    def assert_named():
        assert share(folded(), lambda frames: frames[-1] == "inherited_code") >= 0.8

    os.unlink(sprof("record", "-g", "-e", "cpu-clock:u", program).stdout.strip())
    assert_named()
    perf_record("sh", "-c", "./app > map_path")
    try:
        assert_named()
    finally:
        os.unlink(Path("map_path").read_text().strip())
