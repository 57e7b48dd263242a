"""At each instruction of a real program, the stack is the one that its calls made."""

import platform
import sys
from pathlib import Path

import pytest

from harness import ROOT, assert_or_known_fault, need_root, share
from stacks import TRUNCATED, is_whole, need_bpf, record, within

sys.path.append(str(ROOT / "tests" / "truth"))
from truth import WORKLOADS, Workload, judge, write_clip  # noqa: E402

STEPS = 10000
# An exception has to land, and musl has to get as far as its switches.
MORE_STEPS = {"throws": 45000, "musl": 30000}
BOTH = ["bpf", "dwarf"]

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86_64 compiler")


@pytest.fixture(autouse=True)
def may_sample_switches():
    need_root()
    need_bpf()


@pytest.mark.parametrize("name", WORKLOADS)
def test_stacks_are_true(name):
    steps = MORE_STEPS.get(name, STEPS)
    counts, report = judge(WORKLOADS[name], steps, BOTH)
    for witness in BOTH:
        assert counts[witness].judged > steps / 10, report
        assert counts[witness].meets_target(), report
    assert counts["bpf"].in_kernel > 0, report


@pytest.mark.parametrize("mode", [
    "bpf", pytest.param("dwarf", marks=pytest.mark.xfail(
        strict=True, reason="x264's stacks are deeper than the default copy"))])
def test_whole_encode(mode):
    write_clip(Path("clip.yuv"))
    Path("clip.yuv").write_bytes(Path("clip.yuv").read_bytes() * 40)
    stacks = record(mode, *WORKLOADS["x264"].command.split())[1]
    whole = share(within(stacks, "x264_encoder_encode") + within(stacks, TRUNCATED), is_whole)
    assert mode == "bpf" or whole > 0.95
    assert_or_known_fault(whole, 0.95, 0.5, "on a loaded machine, some deep stacks are cut until "
                                            "their table is loaded")


def test_oracle_finds_false_stacks():
    """Where few functions keep a frame pointer, following it skips callers."""
    counts, report = judge(WORKLOADS["generated"], STEPS // 5, ["fp"])
    assert counts["fp"].false > 0.2 * counts["fp"].judged > 0, report


def judge_corner(name):
    workload = Workload(name, f"./a.out {name}", "work", "gcc -O2 $here/workloads/corners.c")
    counts, report = judge(workload, STEPS // 5, BOTH)
    assert all(counts[witness].false == 0 < counts[witness].judged for witness in BOTH), report
    return counts


@on_x86_64
def test_frame_address_in_the_red_zone():
    """A copy begins at the stack pointer, and so lacks the red zone."""
    counts = judge_corner("red_zone")
    assert counts["bpf"].meets_target()
    assert counts["dwarf"].truncated > 0


@on_x86_64
def test_jit_code_with_a_frame_pointer_is_whole():
    assert all(counts.meets_target() for counts in judge_corner("framed_jit").values())


@on_x86_64
def test_jit_code_does_not_borrow_an_outer_frame_pointer():
    assert all(counts.truncated > counts.true for counts in judge_corner("bare_jit").values())
