"""Kernel probes, and probes on the whole machine's C library, which slow every process."""

from harness import case, has_path, sprof
from probing import CALLS, PATH, assert_every_call, assert_sites, counts, stacks_of
from stacks import is_whole, need_bpf

FUNCTION = "__task_pid_nr_ns"


def test_kprobe_and_uprobe_have_every_call_and_its_true_stack():
    need_bpf()
    kprobe, uprobe = f"kprobe:{FUNCTION}", f"uprobe:{case('calls')}:probed"
    returns = f"uretprobe:{case('calls')}:probed"
    sprof("record", "-g", "-e", f"{kprobe},{uprobe},{returns}", case("calls"), "fork")
    assert_every_call(stacks_of(uprobe), ["main", *PATH])
    assert_every_call(stacks_of(returns), ["main", "outer", "inner"])
    asked = [stack for stack in stacks_of(kprobe) if has_path(stack[0], PATH)]
    assert sum(weight for _, weight in asked) == CALLS
    for frames, _ in asked:
        assert is_whole(frames) and frames[-1] == FUNCTION, frames
        assert frames[-2].endswith("_sys_getppid") and "getppid" not in frames[-3], frames


def test_kprobes_are_counted_and_leave_nothing():
    by_name = counts("-e", "kprobe:__*64_sys_getpp?d,kretprobe:__task_pid_nr_ns", case("calls"),
                     "thread")
    assert len(by_name) == 2 and all(CALLS <= count < CALLS + 100 for count in by_name.values())
    assert min(by_name.values()) == CALLS
    assert not open("/sys/kernel/tracing/kprobe_events").read()


def test_unknown_kernel_function():
    said = sprof("stat", "-e", "kprobe:vfs_raed", "true", status=None).stderr
    assert "the nearest names are: vfs_read" in said


def test_allocations_of_the_whole_machine():
    need_bpf()
    assert_sites("live", "-a", "-c", "512", rounds=200)
