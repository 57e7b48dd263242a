"""record --alloc. The probes are planted only in the processes that these tests start."""

import glob
import os
import shutil
import signal
import subprocess

import pytest

from harness import case, case_source, need_program, run, sprof
from probing import assert_sites, need_pmu, stacks_of
from recording import finish, recording, running
from stacks import need_bpf

# Without the C++ library, the workload's `object` calls malloc itself.
LIBRARIES = {"libc": "libstdc++.so.6", "jemalloc": "libjemalloc.so.2",
             "tcmalloc": "libtcmalloc_minimal.so.4"}


@pytest.fixture(autouse=True)
def can_probe():
    need_pmu("uprobe")
    need_bpf()


def library(allocator):
    found = glob.glob(f"/usr/lib/*-linux-gnu/{LIBRARIES[allocator]}")
    return found[0] if found else pytest.skip(f"{allocator} is not installed")


@pytest.mark.parametrize("mode", ["all", "live"])
@pytest.mark.parametrize("allocator", LIBRARIES)
def test_each_site_is_within_5_percent(allocator, mode):
    said = assert_sites(mode, prefix=["env", f"LD_PRELOAD={library(allocator)}"])
    assert "too late" not in said


def test_private_allocator_is_named_or_missed_aloud():
    private = shutil.copy(library("jemalloc"), os.getcwd())
    preload = ["env", f"LD_PRELOAD={private}"]
    assert f"add --allocator {private}" in sprof("record", "--alloc", *preload, "true").stderr
    assert "too late" not in assert_sites("all", "--allocator", private, prefix=preload)


def test_allocator_beside_the_program_is_found():
    shutil.copy(library("jemalloc"), ".")
    run(need_program("gcc"), "-O2", "-pthread", "-fno-optimize-sibling-calls", "-o", "linked",
        case_source("allocate.c"), "-L.", "-l:libjemalloc.so.2", "-Wl,-rpath,$ORIGIN")
    sprof("record", "--alloc", "./linked", "100")
    assert sum(weight for frames, weight in stacks_of() if frames[-1] == "halved") == 500000
    assert "\n500,000 bytes</title>" in sprof("flamegraph", "-o", "-").stdout


@pytest.mark.parametrize("allocator", LIBRARIES)
def test_bad_alloc_is_caught_and_later_allocations_count(allocator):
    run(need_program("g++"), "-o", "refused", case_source("bad_alloc.cc"))
    sprof("record", "--alloc", "env", f"LD_PRELOAD={library(allocator)}", "./refused")
    assert sum(weight for frames, weight in stacks_of() if "afterwards" in frames) == 100 * 8192
    assert sum(weight for _, weight in stacks_of()) < 1 << 30


def test_live_blocks_of_a_process_that_goes_on():
    script = "input(); kept = bytes(5 << 20); bytes(7 << 20); print(flush=True); input()"
    with running("/usr/bin/python3", "-c", f"print(flush=True); {script}", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, bufsize=0) as target:
        target.stdout.readline()
        with recording("--alloc=live", "-p", target.pid) as recorder:
            target.stdin.write(b"\n")
            target.stdout.readline()
            finish(recorder, signal.SIGINT)
    assert sum(weight for _, weight in stacks_of()) == pytest.approx(5 << 20, rel=0.05)


@pytest.mark.parametrize("options, cause", [
    (["--alloc=some"], "neither all nor live"),
    (["--alloc", "--call-graph", "dwarf"], "walked in BPF"),
    (["--alloc", "-F", "99"], "has no frequency"),
    (["--alloc=live", "--switch-output=1s"], "known only at the end"),
    (["--allocator", "libc"], "needs --alloc"),
    (["--alloc", "--allocator", case("chain")], "no function malloc"),
])
def test_bad_options(options, cause):
    result = sprof("record", *options, "touch", "ran", status=None)
    assert result.returncode and cause in result.stderr and not os.path.exists("ran")
