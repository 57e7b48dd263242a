"""Debian's Python on each guest's architecture and kernel, by the walk in BPF and by --pause."""

import pytest

from harness import folded, has_path, share, sprof
from python_paths import WORKLOAD
from stacks import is_whole, need_bpf

PATH = ["<module>", "main", "repeat", "callbacks", "mapped", "key", "spin"]


@pytest.mark.parametrize("way", ["--call-graph=bpf", "--pause"])
def test_python_has_its_true_path(way):
    if way != "--pause":
        need_bpf()
    said = sprof("record", way, "-e", "cpu-clock", "-F", 99, "python3", WORKLOAD, 1, "callbacks",
                 timeout=600).stderr
    assert "stacks lack the frames" not in said
    stacks = folded("--samples", "--comms", "work", timeout=600)
    in_spin = [stack for stack in stacks if "spin" in stack[0]]
    assert sum(count for _, count in in_spin) >= 10
    assert share(in_spin, lambda frames: has_path(frames, PATH) and is_whole(frames)) == 1
