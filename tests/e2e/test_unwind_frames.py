"""Frames that no compiler made: those of signals, probes, coroutines, JITs and moved code."""

import os
import platform
import re
import signal

import pytest

from harness import case, folded, has_path, need_program, run, share, sprof
from recording import finish, recording, running, samples, wait_until
from stacks import (OMITTED, TRUNCATED, assert_true_path, compile_32_bit_case, compile_case,
                    is_whole, need_bpf, record, ways, within)

SECONDS = "0.25"
both_ways = pytest.mark.parametrize("mode", ["-g", "dwarf"])
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")


def assert_finished_in_the_kernel(said):
    in_kernel, from_copies = ways(said)
    assert in_kernel > from_copies


def record_probed(mode, name):
    if os.geteuid():
        pytest.skip("needs root")
    if run(case(name), "0", status=None).returncode == 77:
        pytest.skip("the kernel has no uprobes")
    return record(mode, case(name), SECONDS)


def test_return_probe_in_the_kernel():
    assert_true_path(record_probed("-g", "return_probe")[1], ["main", "outer", "probed", "hot"])


def test_return_probe_in_a_copy_shows_the_cause():
    said, stacks = record_probed("dwarf", "return_probe")
    assert "uretprobe has replaced" in said
    hot = within(stacks, "hot")
    assert share(hot, lambda frames: frames[1] == TRUNCATED and frames[2].startswith("[uprobes]")
                 and frames[3:5] == ["probed", "hot"]) >= 0.99


def test_return_probe_in_a_copy_with_frame_pointers():
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (6, 11):
        pytest.skip("the kernel undoes return probes only from Linux 6.11")
    stacks = record_probed("dwarf", "return_probe-fp")[1]
    assert_true_path(stacks, ["main", "outer", "probed", "hot"])


def was_sent(frames):
    return is_whole(frames) and has_path(frames, ["main", "send"])


@x86_only
@both_ways
def test_signal_return(mode):
    if os.geteuid():
        pytest.skip("needs root")
    returning = [stack for stack in record(mode, case("signal_return"), "0.5")[1]
                 if any("sys_rt_sigreturn" in name for name in stack[0])]
    # The kernel restores the registers one at a time, and in between they describe no stack.
    assert share(returning, was_sent) >= 0.9


@x86_only
@both_ways
@pytest.mark.parametrize("frame", [[], ["info"]], ids=["plain", "siginfo"])
def test_32_bit_signal_frame(mode, frame):
    stacks = record(mode, compile_32_bit_case("signal_return"), SECONDS, *frame)[1]
    assert share(within(stacks, "hot"),
                 lambda frames: was_sent(frames) and has_path(frames, ["handler", "hot"])) >= 0.99


@both_ways
def test_coroutine_is_a_root(mode):
    said, stacks = record(mode, case("coroutine"), SECONDS)
    assert share(within(stacks, "hot"),
                 lambda frames: frames[1] != TRUNCATED and frames[2:4] == ["body", "hot"]) >= 0.99
    assert "stacks are truncated" not in said


@both_ways
def test_unmarked_entry_is_a_root(mode):
    stacks = record(mode, compile_case("unmarked_entry", "program", "-Wl,-e,begin"))[1]
    assert share(within(stacks, "hot"),
                 lambda frames: frames[1:4] == ["begin", "body", "hot"]) >= 0.99


def build_remapping(kind):
    if kind != "library":
        return compile_case("text_remapped", "program", f"-fuse-ld={kind}")
    compile_case("text_remapped", "libmain.so", "-shared", "-fPIC")
    run("gcc", "-o", "program", "./libmain.so")
    return "./program"


@both_ways
@pytest.mark.parametrize("kind", ["bfd", "lld", "library"])
def test_remapped_text(mode, kind):
    said, stacks = record(mode, build_remapping(kind), "0.5")
    assert share(stacks, lambda frames: "hot" in frames) > 0.8
    assert_true_path(stacks, ["main", "caller", "hot"])
    if mode == "-g" and kind != "library":
        assert_finished_in_the_kernel(said)


def test_text_that_was_remapped_before_the_recording():
    def is_remapped():
        with open(f"/proc/{workload.pid}/maps") as maps:
            return re.search(r" r-xp 0+ 00:00 0 *$", maps.read(), re.MULTILINE)

    with running(case("text_remapped"), "600") as workload:
        wait_until(is_remapped)
        with recording("-g", "-p", workload.pid) as recorder:
            wait_until(lambda: samples() > 100)
            finish(recorder, signal.SIGINT)
    assert_true_path(folded("--samples", "--no-inline"), ["main", "caller", "hot"])


@pytest.mark.parametrize("mode, kind, frame_size", [
    ("-g", "shared", 100000), ("dwarf", "shared", 1),
    ("-g", "private", 1), ("dwarf", "private", 1),
    *(pytest.param(*row, marks=x86_only) for row in [
        ("-g", "trampoline", 100000), ("dwarf", "trampoline", 1),
        ("-g", "described", 1), ("dwarf", "described", 1)]),
])
def test_jit_code(mode, kind, frame_size):
    hot = within(record(mode, case("jit_frames"), "0.5", kind, frame_size)[1], "hot")
    # BPF walks by frame pointers until the recorder has read the jitdump.
    least = 0.5 if (mode, kind) == ("-g", "described") else 0.99
    assert share(hot, lambda frames: is_whole(frames) and has_path(frames, ["main", "big"])
                 and frames.index("hot") - frames.index("big") == 2) >= least
    assert share(hot, lambda frames: frames[1] == TRUNCATED or "big" in frames) == 1
    assert "(//anon)" in sprof("script", "-F", "ip,dso").stdout


def alternates(frames):
    return all({first, second} == {"ping", "pong"} for first, second in zip(frames, frames[1:]))


def keeps_both_ends(frames):
    if not is_whole(frames) or frames.count(OMITTED) != 1 or "main" not in frames:
        return False
    root, gap, leaf = frames.index("main"), frames.index(OMITTED), frames.index("hot")
    return (frames[root + 1] == "outer" and alternates(frames[root + 2:gap])
            and alternates(frames[gap + 1:leaf]) and leaf - gap > 1700)


@pytest.mark.parametrize("arguments", [["5000"], ["5000", "uneven"], ["100000"]], ids=" ".join)
@pytest.mark.guest(once=True)
def test_recursion_beyond_a_chain(arguments):
    stacks = record("-g", case("mutual_recursion"), "0.5", *arguments, options=["-F", "200"])[1]
    assert share(within(stacks, "hot"), keeps_both_ends) >= 0.99


def test_perf_reads_a_chain_with_a_gap():
    need_bpf()
    record("-g", case("very_deep"), SECONDS, "5000", options=["-F", "100"])
    text = run(need_program("perf"), "script", "-F", "ip,sym", "--max-stack", "3000").stdout
    assert re.search(r"recurse\s+7fffffffffffffff \[unknown\]\s+(\w+ recurse\s+)*\w+ main\n", text)


@pytest.mark.parametrize("name, expected", [("chain", 1), ("chain-fp", 0), ("main_exited-fp", 0)])
def test_frame_pointers_say_how_many_reach_no_entry(name, expected):
    said = record("fp", case(name), SECONDS)[0]
    count = int(re.search(r"(\d+) do not reach an entry", said)[1])
    assert count / samples() == pytest.approx(expected, abs=0.2)
