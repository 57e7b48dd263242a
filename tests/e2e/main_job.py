"""The main job: `record -a -g` while a real build runs, and then `report`.

`make test-main-job` runs this file by itself, as it would count the samples of other tests, and CI
does so with each toolchain. It skips only for what the machine lacks, and never asks sprof whether
BPF works: a program that the verifier refuses is a failure.
"""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import ROOT, folded, need_program, need_root, run, share, sprof
from recording import finish, recording
from stacks import is_whole, ways

CAP_SYS_ADMIN = 21
# A program's samples are copied until its table is in the kernel, which weighs on a short run.
BUILD_CPU_SECONDS = 10


@pytest.fixture(autouse=True)
def machine_with_bpf():
    need_root()
    capabilities = re.search(r"CapEff:\s+(\w+)", Path("/proc/self/status").read_text())[1]
    if not int(capabilities, 16) >> CAP_SYS_ADMIN & 1:
        pytest.skip("needs CAP_SYS_ADMIN")
    if "NO_BPF" in os.environ:
        pytest.skip("this build has no BPF programs")
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF")


def test_the_kernel_accepts_every_program():
    said = sprof("record", "--call-graph", "bpf", "--off-cpu", "sh", "-c",
                 "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done").stderr
    in_kernel, from_copies = ways(said)
    assert in_kernel > from_copies, said


def build_part_of_sprof():
    """Names gcc, because cc may be a cache."""
    sources = sorted(ROOT.glob("src/base/*.c"))
    Path("Makefile").write_text(f"""
vpath %.c {ROOT}/src/base
libpart.so: {" ".join(source.stem + ".o" for source in sources)}
\t$(CC) -shared -o $@ $^
""")
    run(need_program("make"), "-B", "-j2", f"CC={need_program('gcc')}",
        f"CFLAGS=-O2 -g -fPIC -D_GNU_SOURCE -I{ROOT}/include -iquote {ROOT}/src",
        env={"PATH": os.environ["PATH"]}, timeout=600)


def cpu_time_of_children():
    times = os.times()
    return times.children_user + times.children_system


def test_whole_machine_during_a_build():
    with recording("-a", "-g") as recorder:
        enough = cpu_time_of_children() + BUILD_CPU_SECONDS
        while cpu_time_of_children() < enough:
            build_part_of_sprof()
        said = finish(recorder, signal.SIGINT)
    print(said)
    in_kernel, from_copies = ways(said)
    assert in_kernel >= 0.95 * (in_kernel + from_copies) > 0, said

    compiler = folded("--samples", "--no-inline", "--comms", "cc1")
    assert share(compiler, is_whole) >= 0.99
    assert share(compiler, lambda frames: "toplev::main" in frames) >= 0.9
    report = sprof("report", "--stdio", "--comms", "cc1", "-g", "none").stdout
    assert re.search(r"%.* toplev::main$", report, re.M), report[:2000]
