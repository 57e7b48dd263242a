"""Each workload's true path, by each way of walking a stack that can give it."""

import contextlib
import functools
import os
import re
import signal
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import case, has_path
from machine import (CPU_FEATURES, IS_ARM64, IS_ARMV8_0, at_least, count_of, record_until,
                     stacks_in)
from recording import CHAIN, running, wait_until
from stacks import TRUNCATED, is_whole

LEAST_SAMPLES = 10
FP = ["fp"]
# Only a link register tells frame pointers the caller of code that has no frame.
FP_WITH_LINK = FP if IS_ARM64 else []
WALKERS = ["dwarf", "bpf"]
LEAF = ["main", "caller", "leaf"]
HANDLER = ["handler", "hot"]


class Workload(NamedTuple):
    program: str
    modes: list
    function: str  # a pattern; every sample inside it must have each of the paths
    paths: list
    operands: tuple = ()

    def is_inside(self, frames):
        return any(re.fullmatch(self.function, frame) for frame in frames[1:])


# A name is also the workload's comm, and so has at most 15 characters.
WORKLOADS = {
    "chain": Workload("chain", FP + WALKERS, "hot", [CHAIN]),
    "leaf": Workload("frameless_leaf", FP_WITH_LINK + WALKERS, "leaf", [LEAF]),
    "plt": Workload("spin_in_plt", FP_WITH_LINK + WALKERS, "rand_r@plt",
                    [["main", "call_library", "rand_r@plt"]]),
    # The kernel follows 127 frame pointers at most.
    "recursion": Workload("deep_recursion", WALKERS, "hot", [["main", *["recurse"] * 500, "hot"]]),
    # No copy of the stack holds this frame, or both of the next one's stacks.
    "big_frame": Workload("big_frame", ["fp", "bpf"], "hot", [["main", "outer", "big", "hot"]]),
    "very_deep": Workload("very_deep", ["bpf"], "hot", [["main", *["recurse"] * 1500, "hot"]]),
    "other_stack": Workload("signal_handler", ["bpf"], "hot", [["main", "interrupted"], HANDLER],
                            ("alternate",)),
    "signal": Workload("signal_handler", WALKERS, "hot", [["main", "interrupted"], HANDLER]),
    "handler": Workload("signal_handler", FP, "hot", [HANDLER]),
    "realigned": Workload("realigned", WALKERS, "realigned", [["main", "outer", "realigned"]]),
    "no_tables": Workload("no_tables", WALKERS, "leaf",
                          [["main", "framed", "plain", "aligned", "leaf"]]),
    "in_register": Workload("in_register", WALKERS, "inner", [["main", "outer", "inner"]]),
    "plt_calls": Workload("plt_calls", WALKERS, "call_often", [["main", "call_often"]]),
    "vdso": Workload("vdso", WALKERS, r"__(vdso|kernel)_clock_gettime|.*\[vdso\].*",
                     [["main", "poll_clock"]]),
}
UNTOUCHED = Workload("untouched_stack", WALKERS, "hot", [["main", "spacious", "child", "hot"]])
if "paca" in CPU_FEATURES:
    WORKLOADS.update({f"signed_{name}": WORKLOADS[name] for name in ("chain", "leaf", "signal")})


def program_for(name, mode):
    return case(WORKLOADS[name].program + "-fp" * (mode == "fp") +
                "-pac" * name.startswith("signed_"))


@contextlib.contextmanager
def stopped(name, mode):
    """The pid of a workload that has its libraries, and takes no CPU until it is continued."""
    os.symlink(program_for(name, mode), name)
    with running(f"./{name}", 3600, *WORKLOADS[name].operands) as process:
        maps = Path(f"/proc/{process.pid}/maps")
        wait_until(lambda: re.search(r"r-xp.*libc\.so", maps.read_text()))
        process.send_signal(signal.SIGSTOP)
        yield str(process.pid)


def stacks_of(name, stacks):
    return [(frames, count) for frames, count in stacks if frames[0] == name]


@functools.cache
def record_all(mode):
    """One recording of all the mode's workloads, since starting sprof is slow when emulated."""
    names = [name for name, workload in WORKLOADS.items() if mode in workload.modes]

    def enough(stacks):
        return all(count_of(stacks_of(name, stacks), WORKLOADS[name].is_inside) >= LEAST_SAMPLES
                   for name in names)

    with contextlib.ExitStack() as processes:
        pids = [processes.enter_context(stopped(name, mode)) for name in names]
        return record_until(
            enough, "--call-graph", mode, "-p", ",".join(pids), command=lambda seconds: [
                "sh", "-c", f'kill -CONT "$@"; sleep {5 * seconds}; kill -STOP "$@"', "sh", *pids])


def assert_true_paths(workload, mode, stacks):
    inside = [(frames, count) for frames, count in stacks if workload.is_inside(frames)]
    wrong = [(frames, count) for frames, count in inside
             if not all(has_path(frames, path) for path in workload.paths) or
             mode != "fp" and not is_whole(frames)]
    # Frame pointers alone miss a caller during a prologue.
    allowed = 0.1 if mode == "fp" else 0.01
    assert count_of(wrong, bool) <= 1 + allowed * count_of(inside, bool), wrong


@pytest.mark.parametrize("mode, name", [(mode, name) for name, workload in WORKLOADS.items()
                                        for mode in workload.modes])
def test_true_path(mode, name):
    stacks, _ = record_all(mode)
    assert_true_paths(WORKLOADS[name], mode, stacks_of(name, stacks))


def test_bpf_finishes_those_stacks_in_the_kernel():
    stacks, said = record_all("bpf")
    assert int(re.search(r"(\d+) in the kernel", said)[1]) >= 0.9 * count_of(stacks, bool), said


@pytest.mark.parametrize("mode", WALKERS)
def test_short_lived_processes_and_a_reused_address(mode):
    workloads = [Workload("short_lived", WALKERS, "hot", [["main", "child", "hot"]]),
                 Workload("dlopen_reuse", WALKERS, "hot_b", [["main", "run", "entry", "hot_b"]])]
    stacks, _ = record_until(
        lambda stacks: all(count_of(stacks, workload.is_inside) >= 5 for workload in workloads),
        "--call-graph", mode, command=lambda seconds: [
            "sh", "-c", f"cd {case('')}; ./short_lived {3 * seconds}; ./dlopen_reuse {seconds}"])
    for workload in workloads:
        assert_true_paths(workload, mode, without_cut_children(stacks))


def without_cut_children(stacks, may_be_cut=IS_ARMV8_0):
    """Leaves out the stacks of forked children that are true up to a [truncated] root."""
    path = "_start __libc_start_main __libc_start_call_main main spacious child hot".split()

    def is_cut(frames):
        if not (may_be_cut and frames[1] == TRUNCATED and "hot" in frames):
            return False
        # The guests' C library is stripped of its local symbols.
        known = [name for name in frames[2:frames.index("hot")] if not name.startswith("libc.so")]
        return known == [name for name in path if name in known]

    return [(frames, count) for frames, count in stacks if not is_cut(frames)]


@functools.cache
def record_forked_child(mode):
    return record_until(at_least(LEAST_SAMPLES, UNTOUCHED.is_inside), "--call-graph", mode,
                        command=lambda seconds: [case(UNTOUCHED.program), seconds])[0]


@pytest.mark.parametrize("mode", WALKERS)
def test_an_untouched_stack_is_true_as_far_as_it_goes(mode):
    assert_true_paths(UNTOUCHED, mode, without_cut_children(record_forked_child(mode), True))


@pytest.mark.parametrize("mode", [
    pytest.param("bpf", marks=pytest.mark.xfail(
        IS_ARMV8_0, strict=True, raises=AssertionError,
        reason="on Armv8.0 a sample cannot read a page untouched since fork")),
    # How many copies are cut depends on how soon the recorder sees the first.
    pytest.param("dwarf", marks=pytest.mark.xfail(
        strict=False, raises=AssertionError,
        reason="copies end at an untouched page until sprof has read it"))])
def test_an_untouched_stack_is_whole(mode):
    assert_true_paths(UNTOUCHED, mode, record_forked_child(mode))


def test_waits_of_a_busy_process_and_of_one_that_never_wakes():
    def waits():
        return stacks_in("perf.data", "--event", "offcpu-time")

    def in_wait_db(frames):
        return frames[1] == "_start" and has_path(frames, ["main", "wait_db"])

    with running(case("off_cpu"), 3600) as busy, running("sleep", 3600) as asleep:
        wait_until(lambda: "nanosleep" in Path(f"/proc/{asleep.pid}/wchan").read_text())
        record_until(lambda _: count_of(waits(), in_wait_db) >= 2, "--off-cpu", "-g", "-p",
                     f"{busy.pid},{asleep.pid}", command=lambda seconds: ["sleep", 2 * seconds])
    slept = [" ".join(frames) for frames, _ in stacks_of("sleep", waits())]
    assert any(re.search("__libc_start_main .*sys_clock_nanosleep", each) for each in slept), slept


@pytest.mark.skipif("sve" not in CPU_FEATURES, reason="this CPU has no SVE")
def test_a_software_event_with_sve():
    workload = WORKLOADS["chain"]
    stacks, _ = record_until(at_least(LEAST_SAMPLES, workload.is_inside), "-e", "cpu-clock",
                             "--call-graph", "dwarf",
                             command=lambda seconds: [case("chain"), seconds])
    assert_true_paths(workload, "dwarf", stacks)
