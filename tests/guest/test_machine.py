"""What the machines that build sprof may lack: a PMU, modules, and CPUs to spare."""

import re
from pathlib import Path

import pytest

from harness import ROOT, sprof
from machine import (IS_ARM64, at_least, chain, count_of, in_hot, only_arm64, record_until,
                     stacks_in)
from recording import running

CPU1 = "/sys/devices/system/cpu/cpu1/online"


def module_functions(module):
    """The functions of a module that the report of perf.data names.

    The stubs by which an arm64 module calls the kernel have no symbols, and stay addresses.
    """
    report = sprof("report", "--stdio", "-g", "none", "--sort", "dso,symbol").stdout
    return set(re.findall(rf"\[{module}\] +\[k\] (?!0x)(\S+)", report))


def module_symbols(module):
    return set(re.findall(rf" (\S+)\t\[{module}\]", Path("/proc/kallsyms").read_text()))


def test_the_whole_machine_with_every_default():
    with running("dd", "if=/dev/zero", "of=/dev/null"):
        sprof("record", "-a", "-g", "sleep", "2")
    event = "cycles" if IS_ARM64 else "cpu-clock"
    assert f"of event '{event}'" in sprof("report", "--stdio", "-g", "none").stdout
    stacks = stacks_in("perf.data", "--annotate")
    in_read = [" ".join(frames) for frames, _ in stacks if "vfs_read_[k]" in frames]
    assert any(re.match("dd .*__libc_start_main ", stack) for stack in in_read)


def test_frames_of_a_module():
    def write_file(seconds):
        return ["dd", "if=/dev/zero", "of=file", "bs=512", f"count={int(seconds * 10000)}"]

    record_until(at_least(10, lambda frames: "ext4_file_write_iter" in frames or
                          "ext4_buffered_write_iter" in frames), "--call-graph", "fp",
                 command=write_file)
    functions = module_functions("ext4")
    assert functions and functions <= module_symbols("ext4") - {"$x", "$d"}


def test_a_module_that_loads_during_the_recording():
    def load_and_write(seconds):
        return ["sh", "-c", f"rmmod brd; insmod {ROOT}/spare-modules/brd.ko rd_nr=1 && "
                f"timeout {seconds + 1.5} sh -c 'while :; do "
                "dd if=/dev/zero of=/dev/ram0 bs=1M count=8 oflag=direct; done'; true"]

    # The recorder looks for new modules once a second, so a short run may end too soon.
    record_until(lambda stacks: module_functions("brd") and
                 count_of(stacks, lambda frames: "brd_submit_bio" in frames) >= 5,
                 "--call-graph", "fp", command=load_and_write)
    assert "brd_submit_bio" in module_functions("brd")


def test_a_cpu_that_is_offline(kernel_setting):
    kernel_setting(CPU1, 0)
    record_until(at_least(5, in_hot), "-a",
                 command=lambda seconds: ["taskset", "-c", "2", *chain(seconds)])
    assert "CPU 1 is offline" in sprof("record", "-C", "1", "true", status=1).stderr
    lines = sprof("stat", "-a", "-A", "-x,", "-e", "cpu-clock", "true").stderr.splitlines()
    assert [line.split(",")[0] for line in lines] == ["CPU0", "CPU2"]


def test_a_cpu_that_goes_offline(kernel_setting):
    kernel_setting(CPU1, 1)
    _, said = record_until(at_least(5, in_hot), "-a", command=lambda seconds: [
        "sh", "-c", f'echo 1 > {CPU1}; echo 0 > {CPU1}; "$@"', "sh", *chain(seconds)])
    assert "CPU 1" not in said


@only_arm64
def test_stat_counts_real_cycles():
    result = sprof("stat", "-x,", "-e", "task-clock,{cycles:u,cycles:k},cpu_cycles", *chain(0.3))
    clock, user, kernel, alias = (line.split(",") for line in result.stderr.splitlines())
    assert int(user[0]) > 0 and int(kernel[0]) > 0 and user[6] == "GHz"
    # QEMU's CPU runs at 1 GHz.
    assert int(alias[0]) == pytest.approx(float(clock[0]) * 1e6, rel=0.5)


@only_arm64
def test_stat_scales_counters_that_take_turns():
    result = sprof("stat", "-x,", "-e", "task-clock" + ",cycles" * 14, *chain(1))
    clock, *cycles = (line.split(",") for line in result.stderr.splitlines())
    shares = [float(line[4]) for line in cycles]
    assert sum(shares) < 0.75 * 100 * len(cycles)
    middle = sorted(int(line[0]) for line in cycles if line[0].isdigit())[len(cycles) // 2]
    assert middle == pytest.approx(float(clock[0]) * 1e6, rel=0.3)
