"""CPUs that come online while sprof records."""

import signal
from pathlib import Path

import pytest

from harness import case
from machine import RATE, count_of, in_hot, on_true_path, stacks_in
from recording import finish, recording, samples, wait_until

CPU1 = "/sys/devices/system/cpu/cpu1/online"
ENOUGH = 20
# The process exists before its CPU does, and runs its program there before sprof can know of it.
WORKLOAD = ["sh", "-c", 'touch began; until [ -e go ]; do sleep 0.1; done; exec taskset -c 1 "$@"',
            "sh", case("chain"), 600]


def on_cpu_1():
    return stacks_in("perf.data", "--cpu", 1, "--comms", "chain") if samples() else []


def record_across(change, *options):
    with recording(*RATE, "-g", "-e", "cpu-clock", *options, "--", *WORKLOAD) as recorder:
        wait_until(Path("began").exists)
        change()
        Path("go").touch()
        wait_until(lambda: count_of(on_cpu_1(), in_hot) >= ENOUGH)
        said = finish(recorder, signal.SIGTERM, status=128 + signal.SIGTERM)
    stacks = on_cpu_1()
    assert count_of(stacks, on_true_path) >= 0.9 * count_of(stacks, in_hot)
    assert "CPU 1" not in said and "fell behind" not in said
    return said


@pytest.mark.parametrize("options", [["-a"], ["--per-thread"]], ids=" ".join)
def test_a_cpu_that_comes_online_is_sampled(kernel_setting, options):
    kernel_setting(CPU1, 0)
    record_across(lambda: kernel_setting(CPU1, 1), *options)


def test_so_is_a_cpu_that_leaves_and_returns_unseen(kernel_setting):
    def bounce():
        kernel_setting(CPU1, 0)
        kernel_setting(CPU1, 1)

    record_across(bounce)
