"""Each kernel's verifier takes every BPF program, and the programs then work.

Verifiers differ so much that a program which loads on an older and a newer kernel may be refused by
one between them.
"""

import sys

import pytest

from harness import case, folded, has_path, share, sprof
from recording import CHAIN
from stacks import assert_true_path, ways


def record(*arguments):
    said = sprof("record", "--call-graph", "bpf", *arguments, timeout=300).stderr
    assert "refuses" not in said
    return said


@pytest.mark.parametrize("options", ["--no-runtimes", "--off-cpu"])
def test_samples_are_walked(options):
    in_kernel, from_copies = ways(record(options, "-F", 200, case("chain"), 0.5))
    assert in_kernel > from_copies
    assert_true_path(folded(), CHAIN, least=0.9)


def test_allocations_are_followed():
    record("--alloc=live", case("allocate"), 10)
    assert any(has_path(frames, ["main", "halved"]) for frames, _ in folded())


def test_python_has_its_frames():
    record("-F", 200, sys.executable, "-c", "import time\n"
           "def spin(end):\n"
           "    while time.process_time() < end: sum(range(1000))\n"
           "spin(time.process_time() + 1)")
    assert share(folded(), lambda frames: has_path(frames, ["<module>", "spin"])) > 0.3
