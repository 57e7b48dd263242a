"""Names from every kind of symbol table and debug information."""

import os
import platform
import re
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness import SPROF, case, folded, need_program, need_root, run, share, sprof
from naming import (INLINED, SECONDS, X86_ONLY, assert_only_offsets, assert_path, build,
                    build_assembly, build_id, names, perf_record, record, report,
                    server_environment, split_debug_file, stacks_in)
from recording import CHAIN, running, wait_until


def assert_inlines_and_lines(name="app", *arguments, **options):
    assert_path(name, INLINED, *arguments, **options)
    assert re.search(r"(100|9\d)\.\d+% +inlined\.c:6\b",
                     report("--dsos", name, "--percentage", "relative", "--sort", "srcline",
                            *arguments, **options))


@pytest.mark.parametrize("compiler,flags", [
    ("gcc", "-gdwarf-4"),
    ("gcc", "-gdwarf-5 -no-pie"),
    ("gcc", "-g -static"),
    ("gcc", "-g -flto"),
    ("gcc", "-g -gz=zlib"),
    ("gcc", "-g -gz=zlib-gnu"),
    ("gcc", "-g -Wl,--compress-debug-sections=zstd"),
    ("gcc", "-gdwarf-4 -gsplit-dwarf"),
    ("gcc", "-gdwarf-5 -gsplit-dwarf"),
    ("gcc", "-gdwarf-5 -gsplit-dwarf -fno-reorder-functions"),
    ("gcc", "-g -Wl,-z,noseparate-code,-Ttext-segment=0x7000000 -no-pie"),
    ("clang", "-gdwarf-4"),
    ("clang", "-gdwarf-5 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections"),
    ("clang", "-gdwarf-4 -gsplit-dwarf"),
    ("clang", "-gdwarf-5 -gsplit-dwarf"),
])
def test_inlined_frames_and_lines(compiler, flags):
    record(build("app", *flags.split(), source="inlined.c", compiler=compiler), "0.1")
    assert_inlines_and_lines()


@pytest.mark.parametrize("version", ["4", "5"])
def test_a_package_of_split_dwarf(version):
    need_program("clang")
    Path("first.c").write_text("int first(int x) { return x + 1; }")
    build("app", f"-gdwarf-{version}", "-gsplit-dwarf", "first.c", source="inlined.c",
          compiler="clang")
    parts = sorted(Path().glob("*.dwo"))
    run(need_program("llvm-dwp"), *parts, "-o", "app.dwp")
    for path in parts:
        path.unlink()
    record("./app", "0.1")
    assert_inlines_and_lines()


def test_dwz():
    build("app", "-g", source="inlined.c")
    build("twin", "-g", "-O1", source="inlined.c")
    run(need_program("dwz"), "-m", "common.debug", "app", "twin")
    assert "alt" in run("readelf", "--debug-dump=info", "app").stdout
    record("./app", "0.1")
    assert_inlines_and_lines()


def test_no_inline_and_recordings_by_perf():
    perf_record(build("app", "-g", source="inlined.c"), SECONDS)
    assert_inlines_and_lines()
    assert share(stacks_in("app", "--no-inline"), lambda frames: frames[-1] == "outer") >= 0.9


@pytest.mark.parametrize("place,identity", [("app.debug", "sha1"), (".debug/app.debug", "none")])
def test_debuglink(place, identity):
    split_debug_file(build("app", "-g", f"-Wl,--build-id={identity}", source="inlined.c"), place)
    run("objcopy", f"--add-gnu-debuglink={place}", "app")
    record("./app", "0.1")
    assert_inlines_and_lines()
    split_debug_file(build("other", "-g", f"-Wl,--build-id={identity}"), place)
    record("./app", "0.1")
    assert_only_offsets("app")


def test_mini_debug_info():
    split_debug_file(build("app"), "mini")
    run(need_program("xz"), "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
    record("./app", "0.1")
    assert_path("app", CHAIN)


def test_stripped_code_is_grouped_by_function():
    build("app")
    address = re.search(r"0*(\w+) T hot", run("nm", "app").stdout)[1]
    run("strip", "app")
    said = record("./app", SECONDS)
    assert_path("app", [f"app+0x{address}"])
    for text in (said, report()):
        assert "is stripped" in text and "not stripped" in text


@X86_ONLY
@pytest.mark.parametrize("flags", ["-shared", "-shared -Wl,-z,now,-z,ibtplt",
                                   "-shared -fuse-ld=lld", "-shared -fuse-ld=gold", "-static"])
def test_plt_stubs(flags):
    # The function resolves to its own stub, so all the time is spent there.
    record(build_assembly("""
        .globl entry, target
        .type target, @gnu_indirect_function
        target: lea 1f(%rip), %rax
                movslq -4(%rax), %rdx
                add %rdx, %rax
                ret
        entry:  call target@PLT
        1:""", *flags.split()))
    assert_path("app" if flags == "-static" else "libcode.so", ["target@plt"])


@X86_ONLY
@pytest.mark.parametrize("declarations,chosen", [
    (".globl other_name\n.size best, 2", "best"),
    (".weak other_name\n.size best, 2\n.size other_name, 2", "best"),
    (".globl best\n.size best, 2\n.size other_name, 2", "best"),
    (".size best, 2\n.size other_name, 2\n.size __underscored, 2", "other_name"),
])
def test_aliases(declarations, chosen):
    record(build_assembly(f""".globl entry\nentry: jmp best
        __underscored: other_name: best: jmp best\n{declarations}"""))
    assert_path("app", [chosen])


@X86_ONLY
def test_a_symbol_without_a_size_stops_at_the_next_unwind_range():
    record(build_assembly(".globl entry\nentry: jmp 1f\n1: .cfi_startproc\njmp 1b\n.cfi_endproc"))
    assert share(stacks_in("app"), lambda frames: frames[-1].startswith("app+0x")) >= 0.9


def test_cxx_names():
    Path("main.cc").write_text("""
        #include "case.h"
        namespace app { template <typename T> struct Box {
            KEEP void fill(double s) { spin(s); }
            __attribute__((always_inline)) void spin(double s) { BURN(s); } }; }
        int main() { app::Box<app::Box<int>>().fill(0.1); }""")
    record(build("app", "-g", source=Path("main.cc").resolve(), compiler="g++"))
    os.unlink("app")
    assert_path("app", ["app::Box<app::Box<int> >::fill", "app::Box<app::Box<int> >::spin"])
    assert_path("app", ["app::Box<...>::fill", "app::Box<...>::spin"], "--short-names")
    assert_path("app", ["_ZN3app3BoxINS0_IiEEE4fillEd"], "--no-demangle")


def test_rust_names():
    Path("app.rs").write_text("""
        mod work {
            #[inline(never)] pub fn hot() { spin() }
            #[inline(always)] fn spin() {
                for i in 0..200_000_000u64 { unsafe { std::ptr::read_volatile(&i) }; }
            }
        }
        fn main() { work::hot() }""")
    # rustup finds its toolchains through the real home folder.
    run(need_program("rustc"), "-O", "-g", "app.rs",
        env={name: value for name, value in os.environ.items() if name != "HOME"})
    record("./app")
    assert_path("app", ["app::work::hot", "app::work::spin"])


class TestKernel:
    @pytest.fixture
    def kallsyms(self):
        need_root()
        text = Path("/proc/kallsyms").read_text()
        if not int(text.split()[0], 16) and not int(text.splitlines()[-1].split()[0], 16):
            pytest.skip("kallsyms shows no addresses")
        run(need_program("perf"), "record", "-N", "-g", "-e", "cpu-clock:k", "-o", "perf.data",
            "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=20000")
        return text

    @staticmethod
    def replace_in_recording(old, new):
        data = Path("perf.data").read_bytes()
        assert old in data and len(old) == len(new)
        Path("perf.data").write_bytes(data.replace(old, new))

    @staticmethod
    def assert_unnamed(cause):
        leaves = {frames[-1] for frames, _ in stacks_in("[kernel.kallsyms]")}
        assert leaves and all(leaf.startswith("0x") for leaf in leaves), leaves
        assert cause in report() and "--kallsyms" in report()

    def test_of_this_boot(self, kallsyms):
        assert "vfs_read" in names(folded())

    def test_of_another_host(self, kallsyms):
        release = platform.release().encode()
        self.replace_in_recording(release, b"0" + release[1:])
        self.assert_unnamed("another host")
        moved = (f"{int(line[:16], 16) - 0x200000 & 2**64 - 1:016x}{line[16:]}\n"
                 for line in kallsyms.splitlines())
        Path("kallsyms").write_text("".join(moved))
        assert "vfs_read" in names(folded("--kallsyms", "kallsyms"))

    def test_of_another_boot(self, kallsyms):
        anchor = re.search(rb"\[kernel.kallsyms\](_s?text)", Path("perf.data").read_bytes())[1]
        address = int(re.search(rf"(\w+) . {anchor.decode()}\n", kallsyms)[1], 16)
        self.replace_in_recording(address.to_bytes(8, "little"),
                                  (address - 0x200000).to_bytes(8, "little"))
        self.assert_unnamed("another boot")

    def test_vmlinux(self, kallsyms):
        address = {name: int(re.search(rf"(\w+) . {name}\n", kallsyms)[1], 16)
                   for name in ("_text", "_stext", "vfs_read")}
        Path("image.s").write_text(f""".text\n_text: .skip {address['_stext'] - address['_text']}
            _stext:
            .skip {address['vfs_read'] - address['_stext']}
            .type from_vmlinux, %function\nfrom_vmlinux: .skip 4096\n.size from_vmlinux, 4096\n""")
        identity = re.search(r"(\w+) \[kernel", run("perf", "buildid-list").stdout)[1]
        for name, value in (("vmlinux", identity), ("other", "1234")):
            run(need_program("gcc"), "-nostdlib", "-static", "-Wl,-e0", f"-Wl,--build-id=0x{value}",
                "image.s", "-o", name)
        assert "is not used" in report("--vmlinux", "other")
        assert "from_vmlinux" not in names(folded("--vmlinux", "other"))
        assert "from_vmlinux" in names(folded("--vmlinux", "vmlinux"))


def test_options_that_name_no_file_fail():
    record(case("chain"), "0.05")
    for option in ("--kallsyms", "--vmlinux"):
        assert "missing" in sprof("report", option, "missing", status=1).stderr


def serves(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30):
            return True
    except OSError:
        return False


def test_debuginfod():
    split_debug_file(build("app", "-g", source="inlined.c"), "served/app.debug")
    run("cp", "app", "served")
    identity = build_id("app")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(need_program("debuginfod"), "-F", "-d", ":memory:", "-p", port, "served",
                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        for kind in ("debuginfo", "executable"):
            wait_until(lambda: serves(f"http://127.0.0.1:{port}/buildid/{identity}/{kind}"))
        environment = server_environment(port)
        record("./app", SECONDS, env=environment)
        assert not os.path.exists("cache")
        os.rename("perf.data", "stored.data")
        perf_record("./app", SECONDS)
        os.unlink("app")
        for recorded in ("stored.data", "perf.data"):
            assert_only_offsets("app", "-i", recorded)
            assert_inlines_and_lines("app", "-i", recorded, env=environment)


def test_a_silent_debuginfod_holds_up_no_recording_and_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = server_environment(silent.getsockname()[1], DEBUGINFOD_TIMEOUT="1")
        record(build("app"), "0.1", env=environment)
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()
        text = report(env=environment)
    assert "gave up on debuginfod" in text and " hot" in text


def test_the_debuginfod_client_is_not_linked():
    assert "debuginfod" not in run("readelf", "-d", SPROF).stdout
