"""Stacks of precise events, whose address is of an earlier moment than their registers."""

import platform
import re
import struct

import pytest

from harness import case, folded, run, sprof

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("precise")
    run(case("precise_skid"), 600, cwd=folder)
    return folder


def stacks_of(path, *options):
    """The names in each sample's stack, from the leaf, and what sprof said beside them."""
    result = sprof("script", "-F", "ip,sym", "-i", path, *options)
    blocks = re.split(r"\n\n+", result.stdout.strip())
    return [[line.split()[1] for line in block.splitlines()] for block in blocks], result.stderr


def is_cut(stack):
    return stack[1:] in ([], ["[truncated]"])


@pytest.mark.parametrize("name, unwinder", [("pebs", "builtin"), ("pebs", "libunwind"),
                                            ("skid", "builtin")])
def test_each_stack_is_the_true_one_or_is_marked(emulated, name, unwinder):
    truth, said = stacks_of(emulated / "exact.data")
    assert "precise" not in said
    assert {"leaf", "framed", "left", "right", "outer"} <= {stack[0] for stack in truth}
    stacks, said = stacks_of(emulated / f"{name}.data", "--unwinder", unwinder)
    assert len(stacks) == len(truth)
    assert [stack[0] for stack in stacks] == [stack[0] for stack in truth]
    assert not [stack for stack, true in zip(stacks, truth) if stack != true and not is_cut(stack)]

    # Only a return loses its callers, and few instructions are returns.
    cut = sum(map(is_cut, stacks))
    assert 0 < cut < len(stacks) / 4
    assert cut == sum(weight for frames, weight in folded("-i", emulated / f"{name}.data")
                      if "[truncated]" in frames)
    assert "precise" in said and "-e cycles" in said


def test_code_without_symbols_keeps_the_stack_of_the_interrupt():
    """The chain is the kernel's, by frame pointers, and the sampled address lies before it."""
    def record(kind, misc, body):
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    user, precise_pp, ip_tid_and_chain = 2**64 - 512, 2 << 15, 0x23
    attr = struct.pack("<IIQQQQQ", 0, 64, 0, 1, ip_tid_and_chain, 0, precise_pp).ljust(64, b"\0")
    mapping = struct.pack("<IIQQQ8s", 7, 7, 0x10000, 0x10000, 0, b"/absent")
    sample = struct.pack("<QIIQ3Q", 0x11000, 7, 7, 3, user, 0x15000, 0x18000)
    with open("perf.data", "wb") as file:
        file.write(b"PERFILE2" + struct.pack("<Q", 16) + record(64, 0, attr) +
                   record(1, 2, mapping) + record(9, 2, sample))
    ((frames, _),) = folded()
    assert len(frames) == 3 and frames[-1] == "absent+0x5000"
    assert "the address shown is the interrupt's" in sprof("folded").stderr
