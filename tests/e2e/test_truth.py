"""At each instruction of a real program, the stack is the one that its calls made."""

import sys

import pytest

from harness import ROOT, need_root
from stacks import need_bpf

sys.path.append(str(ROOT / "tests" / "truth"))
from truth import WORKLOADS, judge  # noqa: E402

STEPS = 10000


@pytest.fixture(autouse=True)
def may_sample_switches():
    need_root()
    need_bpf()


@pytest.mark.parametrize("name", WORKLOADS)
def test_stacks_are_true(name):
    counts, report = judge(WORKLOADS[name], STEPS, ["bpf", "dwarf"])
    for witness in ("bpf", "dwarf"):
        assert counts[witness].judged > STEPS / 2, report
        assert counts[witness].meets_target(), report
    assert counts["bpf"].in_kernel > 0, report


def test_oracle_finds_false_stacks():
    """Where few functions keep a frame pointer, following it skips callers."""
    counts, report = judge(WORKLOADS["generated"], STEPS // 5, ["fp"])
    assert counts["fp"].false > 0.2 * counts["fp"].judged > 0, report
