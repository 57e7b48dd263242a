"""What the tests of names share: building workloads, and judging the names that they get."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, case_source, folded, has_path, need_program, run, share, sprof

X86_ONLY = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")
SECONDS = "0.2"
INLINED = ["main", "outer", "mid", "innermost"]
# The workloads then count CPU time, so a busy machine does not starve them of samples.
CPU_CLOCK = """
    #define _GNU_SOURCE
    #include <time.h>
    #undef CLOCK_MONOTONIC
    #define CLOCK_MONOTONIC CLOCK_THREAD_CPUTIME_ID
"""


def build(output, *flags, source="chain.c", compiler="gcc"):
    """Compiles a source file, given by its Path or as the name of one in tests/cases."""
    need_program(compiler)
    source = source if isinstance(source, Path) else case_source(source)
    Path("cpu_clock.h").write_text(CPU_CLOCK)
    run(compiler, "-O2", "-fno-optimize-sibling-calls", "-fno-omit-frame-pointer", "-pthread",
        "-include", "cpu_clock.h", f"-I{ROOT}/tests/cases", source, "-o", output, *flags)
    return Path(output).resolve()


def record(*command, **options):
    """Records user space by the CPU clock, and returns what the recorder said."""
    return sprof("record", "-g", "-e", "cpu-clock:u", "--", *command, **options).stderr


def perf_record(*command, flags=()):
    """A recording with no stored symbols, and no copy of its files in perf's cache."""
    run(need_program("perf"), "record", "-N", "-g", "-e", "cpu-clock:u", "--user-callchains",
        "-o", "perf.data", *flags, "--", *command)


def stacks_in(name, *arguments, **options):
    """The stacks whose leaf is in the object of that name, which leaves out start-up."""
    return folded("--dsos", name, *arguments, **options)


def path_share(stacks, path):
    return share(stacks, lambda frames: has_path(frames, path))


def assert_path(name, path, *arguments, **options):
    stacks = stacks_in(name, *arguments, **options)
    assert path_share(stacks, path) >= 0.9, stacks


def names(stacks):
    return {name for frames, _ in stacks for name in frames[1:]}


def assert_only_offsets(name, *arguments, **options):
    """Apart from PLT stubs, which even a stripped file names."""
    leaves = {frames[-1] for frames, _ in stacks_in(name, *arguments, **options)
              if not frames[-1].endswith("@plt")}
    assert leaves
    assert all(re.fullmatch(re.escape(name) + r"\+0x[0-9a-f]+", leaf) for leaf in leaves), leaves


def report(*arguments, **options):
    result = sprof("report", "--stdio", "--no-children", "-g", "none", *arguments, **options)
    return result.stdout + result.stderr


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def split_debug_file(program, debug_file):
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("strip", program)


def copy_with_libraries(program, root):
    """Makes the folder a root in which /PROGRAM runs."""
    libraries = re.findall(r"(/\S+) \(0x", run("ldd", program, status=None).stdout)
    for source, path in [(program, Path(program).name), *((path, path[1:]) for path in libraries)]:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / path)


def build_assembly(text, *flags):
    """Builds a program that calls `entry` in the text, which spins until a timer ends it."""
    Path("code.s").write_text(f'.text\n{text}\n.section .note.GNU-stack,"",@progbits\n')
    Path("main.c").write_text("""
        #include <signal.h>
        #include <sys/time.h>
        #include <unistd.h>
        void entry(void);
        static void stop(int number) { _exit(!number); }
        int main(void) {
            signal(SIGPROF, stop);
            setitimer(ITIMER_PROF, &(struct itimerval){ { 0 }, { 0, 150000 } }, 0);
            entry(); }""")
    if "-shared" not in flags:
        return build("app", "code.s", *flags, source=Path("main.c").resolve())
    build("libcode.so", *flags, source=Path("code.s").resolve())
    return build("app", "./libcode.so", source=Path("main.c").resolve())


def server_environment(port, **more):
    environment = {name: value for name, value in os.environ.items()
                   if not name.lower().endswith("_proxy")}
    return {**environment, "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve()), **more}


def built_source(name):
    """A workload that its test builds, with a particular compiler or linker."""
    return ROOT / "tests" / "cases" / "names" / "built" / name


def line_share(name, file_name, mark):
    """The share of the object's samples on the last line of a built source that has mark."""
    lines = built_source(file_name).read_text().splitlines()
    number = max(i for i, line in enumerate(lines, 1) if mark in line)
    text = report("--dsos", name, "--percentage", "relative", "--sort", "srcline")
    return sum(map(float, re.findall(rf"([\d.]+)% +{file_name}:{number}\b", text))) / 100
