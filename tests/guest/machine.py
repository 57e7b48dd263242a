"""What the guest's tests share."""

import platform
from pathlib import Path

import pytest

from harness import case, folded, has_path, sprof
from recording import CHAIN

IS_ARM64 = platform.machine() == "aarch64"
CPU_FEATURES = set(Path("/proc/cpuinfo").read_text().split())
# Armv8.0, which has no atomics, also leaves the access flags of pages to the kernel.
IS_ARMV8_0 = IS_ARM64 and "atomics" not in CPU_FEATURES
# An emulated CPU takes far longer over a sample than a real one.
RATE = ["-F", "200"]

only_arm64 = pytest.mark.skipif(not IS_ARM64, reason="only the arm64 guests have this")


def stacks_in(path, *flags, **options):
    return folded("--samples", "--no-inline", "-f", "-i", path, *flags, **options)


def count_of(stacks, predicate):
    return sum(count for frames, count in stacks if predicate(frames))


def record_until(enough, *arguments, command, recorder=sprof):
    """Records command(seconds) for ever longer, until enough(stacks) holds.

    Returns the stacks and what record said. How many samples a second gives depends on the host.
    """
    for seconds in 0.4, 2, 10:
        said = recorder("record", *RATE, *arguments, "-o", "perf.data", "--",
                        *command(seconds)).stderr
        stacks = stacks_in("perf.data")
        if enough(stacks):
            return stacks, said
    pytest.fail(f"too few samples of the kind\n{said}{stacks}")


def at_least(count, predicate):
    return lambda stacks: count_of(stacks, predicate) >= count


def in_hot(frames):
    return "hot" in frames


def on_true_path(frames):
    return has_path(frames, CHAIN)


def chain(seconds):
    return [case("chain"), seconds]
