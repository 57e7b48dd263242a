"""Raw arm64 stacks with signed return addresses, as kernels of each address size give them."""

import struct
from pathlib import Path

import pytest

from harness import sprof

PID = 10
SAMPLE_TYPE = 1 | 2 | 32 | 1 << 12 | 1 << 13  # ip, tid, callchain, user registers, user stack
FP, LINK, SP, PC = 29, 30, 31, 32


def record(kind, body, misc=0):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def stored_mask(mask):
    feature = b"SPROFEXT" + struct.pack("<4Q", 1, 4, 8, mask)
    return record(65, b"SPROFEAT" + struct.pack("<HHI", 240, 3, len(feature)) + feature)


def unwound(bits, signature, extras=b""):
    """The offsets in its code of the frames of one sample, whose callers are at 0x200 and 0x300."""
    code, stack = (1 << bits) - 0x200000, (1 << bits) - 0x100000
    attr = struct.pack("<IIQQQQQ32xQI36x", 1, 128, 0, 1, SAMPLE_TYPE, 0, 0, (1 << 33) - 1, 32)
    registers = [0] * 33
    registers[FP] = registers[SP] = stack
    registers[PC], registers[LINK] = code + 0x100, code + 0x200 | signature
    frames = struct.pack("<4Q", stack + 16, code + 0x200 | signature, 0, code + 0x300 | signature)
    sample = struct.pack("<QIIQQ33QQ32sQ", registers[PC], PID, PID, 0, 2, *registers,
                         32, frames, 32)
    Path("perf.data").write_bytes(
        b"PERFILE2" + struct.pack("<Q", 16) + extras + record(64, attr + struct.pack("<Q", 1)) +
        record(80, struct.pack("<QI8s", 6, 8, b"aarch64")) +
        record(1, struct.pack("<IIQQQ7s", PID, PID, code, 0x1000, 0, b"//anon"), misc=2) +
        record(9, sample, misc=2))
    addresses = [int(word, 16) for word in sprof("script", "-F", "ip").stdout.split()]
    return [address % 0x1000 for address in addresses if address]


@pytest.mark.parametrize("bits", [39, 42, 47, 48, 52])
def test_signatures_are_stripped_with_or_without_a_stored_mask(bits):
    signature = (1 << 55) - (1 << bits)
    assert unwound(bits, signature, stored_mask((1 << bits) - 1)) == [0x100, 0x200, 0x300]
    assert unwound(bits, signature) == [0x100, 0x200, 0x300]


def test_a_stored_mask_spares_the_bits_that_are_no_signature():
    assert unwound(39, 1 << 40, stored_mask((1 << 48) - 1)) == [0x100]
