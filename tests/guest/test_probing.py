"""Kernel probes, and probes on the whole machine's C library, which slow every process."""

from pathlib import Path

import pytest

from harness import case, has_path, sprof
from machine import IS_ARM64
from probing import CALLS, KERNEL, PATH, assert_every_call, assert_sites, counts, stacks_of
from stacks import is_whole, need_bpf

# On x86 the function has three names.
KPROBE = "kprobe:__*_sys_getppid"
CALLERS = {"invoke_syscall", "x64_sys_call", "do_syscall_64"}


def test_every_call_has_its_true_stack():
    need_bpf()
    uprobe, returns = f"uprobe:{case('calls')}:probed", f"uretprobe:{case('calls')}:probed"
    # The calls are a grandchild's. Older kernels take its uprobes, and sprof has to put them back.
    said = sprof("record", "-g", "-e", f"{KPROBE},{uprobe},{returns}", case("calls"), "family", 3,
                 timeout=600).stderr
    assert ("can miss hits" in said) == (KERNEL < (6, 12))
    assert_every_call(stacks_of(uprobe), ["raise_family", *PATH])
    assert_every_call(stacks_of(returns), ["raise_family", "outer", "inner"])
    stacks = stacks_of(KPROBE)
    assert sum(weight for _, weight in stacks) == CALLS
    for frames, _ in stacks:
        assert is_whole(frames) and has_path(frames, PATH), frames
        assert frames[-1].endswith("_sys_getppid") and frames[-2] != frames[-3], frames
        assert frames[-2].split(".")[0] in CALLERS, frames


@pytest.mark.guest(once=True)
def test_kprobes_are_counted_and_leave_nothing():
    function = "__arm64_sys_getppid" if IS_ARM64 else "__x64_sys_getppid"
    events = [f"kprobe:{function}", f"kretprobe:{function}"]
    assert counts("-e", ",".join(events), case("calls"), "thread") == dict.fromkeys(events, CALLS)
    assert not Path("/sys/kernel/tracing/kprobe_events").read_text()
    said = sprof("stat", "-e", "kprobe:vfs_raed", "true", status=None).stderr
    assert "the nearest names are: vfs_read" in said


@pytest.mark.guest(once=True)
def test_allocations_of_the_whole_machine():
    need_bpf()
    assert_sites("live", "-a", "-c", "512", rounds=100)
