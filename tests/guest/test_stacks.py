"""Each workload's true path, by each way of walking a stack that can give it."""

import re

import pytest

from harness import case, has_path
from machine import CPU_FEATURES, IS_ARM64, at_least, record_until, count_of
from recording import CHAIN

LEAST_SAMPLES = 20
WALKERS = ["dwarf", "bpf"]
SIGNAL = ["handler", "hot"]
LEAF = ["main", "caller", "leaf"]


def check_path(mode, program, function, is_true, *operands):
    """Nearly all samples in function must be true."""
    def is_inside(frames):
        return any(re.fullmatch(function, frame) for frame in frames)

    stacks, said = record_until(at_least(LEAST_SAMPLES, is_inside), "--call-graph", mode,
                                command=lambda seconds: [case(program), seconds, *operands])
    wrong = [(frames, count) for frames, count in stacks if is_inside(frames) and
             not (is_true(frames) and (mode == "fp" or "[truncated]" not in frames))]
    # Frame pointers alone miss a caller during a prologue.
    allowed = 0.1 if mode == "fp" else 0.01
    assert count_of(wrong, is_inside) <= 1 + allowed * count_of(stacks, is_inside), (wrong, said)


def along(*path):
    return lambda frames: has_path(frames, path)


def built_for(mode, program):
    return program + "-fp" if mode == "fp" else program


def through_signal(frames):
    return has_path(frames, ["main", "interrupted"]) and has_path(frames, SIGNAL)


@pytest.mark.parametrize("mode", ["fp", *WALKERS])
def test_chain(mode):
    check_path(mode, built_for(mode, "chain"), "hot", along(*CHAIN))


# With frame pointers, only a link register can tell the caller of a leaf that has no frame.
@pytest.mark.parametrize("mode", ["fp"] * IS_ARM64 + WALKERS)
def test_frameless_leaf(mode):
    check_path(mode, built_for(mode, "frameless_leaf"), "leaf", along(*LEAF))


@pytest.mark.parametrize("mode", ["fp"] * IS_ARM64 + WALKERS)
def test_plt_stub(mode):
    check_path(mode, built_for(mode, "through_plt"), "rand_r@plt",
               along("main", "call_library", "rand_r@plt"))


# The kernel follows 127 frame pointers at most.
@pytest.mark.parametrize("mode", WALKERS)
def test_deep_recursion(mode):
    check_path(mode, "deep_recursion", "hot", along("main", *["recurse"] * 500, "hot"))


# No copy of the stack holds the frame.
@pytest.mark.parametrize("mode", ["fp", "bpf"])
def test_big_frame(mode):
    check_path(mode, built_for(mode, "big_frame"), "hot", along("main", "outer", "big", "hot"))


@pytest.mark.parametrize("mode", WALKERS)
def test_signal_frame(mode):
    check_path(mode, "signal_handler", "hot", through_signal)


def test_signal_frame_by_frame_pointers():
    check_path("fp", "signal_handler-fp", "hot", along(*SIGNAL))


def test_alternate_signal_stack():
    check_path("bpf", "signal_handler", "hot", through_signal, "alternate")


@pytest.mark.parametrize("mode", WALKERS)
def test_vdso(mode):
    check_path(mode, "vdso", r"(__vdso_|__kernel_)clock_gettime|\[vdso\].*",
               along("main", "poll_clock"))


@pytest.mark.parametrize("mode", ["fp", *WALKERS])
def test_short_lived_processes(mode):
    check_path(mode, built_for(mode, "short_lived"), "hot", along("main", "child", "hot"))


@pytest.mark.parametrize("mode", WALKERS)
def test_library_at_a_reused_address(mode):
    check_path(mode, "dlopen_reuse", "hot_b", along("main", "run", "entry", "hot_b"),
               case("liba.so"), case("libb.so"))


@pytest.mark.skipif("paca" not in CPU_FEATURES, reason="this CPU has no pointer authentication")
@pytest.mark.parametrize("mode, program, function, is_true", [
    ("fp", "chain-fp-pac", "hot", along(*CHAIN)),
    ("fp", "frameless_leaf-fp-pac", "leaf", along(*LEAF)),
    *((mode, "chain-pac", "hot", along(*CHAIN)) for mode in WALKERS),
    *((mode, "signal_handler-pac", "hot", through_signal) for mode in WALKERS),
])
def test_signed_return_addresses(mode, program, function, is_true):
    check_path(mode, program, function, is_true)


@pytest.mark.skipif("sve" not in CPU_FEATURES, reason="this CPU has no SVE")
@pytest.mark.parametrize("mode", WALKERS)
def test_a_software_event_with_sve(mode):
    record_until(at_least(LEAST_SAMPLES, along(*CHAIN)), "-e", "cpu-clock", "--call-graph", mode,
                 command=lambda seconds: [case("chain"), seconds])
