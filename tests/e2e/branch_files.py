"""Recordings with branch stacks of a real program, for machines whose CPUs cannot record them.

The branches come from a seeded walk through the program's machine code, so that every one of
them, and every block between two of them, is real code with a name."""

import random
import re
import struct
from pathlib import Path

from harness import case, need_program, run

PID = 4242
LOAD_ADDRESS = 0x400000
WALKED = ("parse", "eval", "apply")
DEPTH = 8
SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x100  # ip, tid, time and period
CALLCHAIN, RAW, BRANCH_STACK = 0x20, 0x400, 0x800
ANY_BRANCH, CALL_STACK = 0x8, 0x800
BRANCH_FEATURE = 1 << 15
USER_CONTEXT = 2**64 - 512
COND, UNCOND, CALL, RETURN = 1, 2, 4, 6


def record(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def write_recording(path, program, samples, sample_type, branch_type=0, event=(0, 0)):
    """Each of samples is an address, and the bytes of the fields that follow the period."""
    attr = struct.pack("<IIQQQQQ24xQ48x", event[0], 128, event[1], 1000, SAMPLE_TYPE | sample_type,
                       0, 0, branch_type)
    data = record(3, struct.pack("<ii", PID, PID) + b"walker\0")
    data += record(1, struct.pack("<iiQQQ", PID, PID, LOAD_ADDRESS, program.stat().st_size, 0)
                   + bytes(program) + b"\0")
    for index, (address, rest) in enumerate(samples):
        data += record(9, struct.pack("<QiiQQ", address, PID, PID, 10**9 + index * 10**6, 1000)
                       + rest)
    entry = attr + bytes(16)
    header = struct.pack("<8s9Q24x", b"PERFILE2", 104, len(entry), 104, len(entry),
                         104 + len(entry), len(data), 0, 0,
                         BRANCH_FEATURE if branch_type == ANY_BRANCH else 0)
    end = len(header + entry + data) + 16
    Path(path).write_bytes(header + entry + data + struct.pack("<QQ", end, 0))
    return path


def disassemble(program):
    """The start of each walked function, and the mnemonic, target and successor of each address."""
    starts, code = {}, {}
    for name in WALKED:
        text = run(need_program("objdump"), f"--disassemble={name}", "--no-show-raw-insn",
                   program).stdout
        lines = re.findall(r"^ +([0-9a-f]+):\t(\S+) *(?:([0-9a-f]+) <)?", text, re.M)
        addresses = [int(line[0], 16) for line in lines]
        starts[name] = addresses[0]
        for address, following, (_, mnemonic, target) in zip(addresses, [*addresses[1:], None],
                                                             lines):
            code[address] = mnemonic, int(target or "0", 16), following
    return starts, code


def walk(program, count):
    """Yields an address, the latest branches before it, and the calls that are in progress."""
    starts, code = disassemble(program)
    chance = random.Random(1)
    at, branches, calls = None, [], []
    while count:
        if at is None:
            at, branches, calls = starts[chance.choice(WALKED)], [], []
        if len(branches) >= 2 and chance.random() < 0.1:
            count -= 1
            yield at, branches[:DEPTH], calls[:]
        mnemonic, target, following = code[at]
        kind = None
        if mnemonic == "ret":
            kind, target = RETURN, code[calls.pop(0)[0]][2] if calls else None
        elif mnemonic == "call" and not target and len(calls) < DEPTH:
            kind, target = CALL, starts[chance.choice(WALKED)]
            calls.insert(0, (at, target, 0))
        elif mnemonic == "jmp":
            kind, target = UNCOND, target if target in code else None
        elif mnemonic.startswith("j") and target in code and chance.random() < 0.5:
            kind = COND
        if kind and target:
            outcome = 1 if kind == COND and chance.random() < 0.2 else 2
            branches.insert(0, (at, target, outcome | chance.randint(1, 9) << 4 | kind << 20))
        at = target if kind else following


def entries(branches):
    return struct.pack("<Q", len(branches)) + b"".join(struct.pack("<3Q", *b) for b in branches)


def with_branches(path, count=400):
    """As from record -b."""
    program = case("branches-lines")
    samples = [(at, entries(branches)) for at, branches, _ in walk(program, count)]
    return write_recording(path, program, samples, BRANCH_STACK, ANY_BRANCH)


def with_call_stacks(path, count=400):
    """As from record --call-graph lbr."""
    program = case("branches-lines")
    samples = [(at, struct.pack("<3Q", 2, USER_CONTEXT, at) + entries(calls))
               for at, _, calls in walk(program, count) if calls]
    return write_recording(path, program, samples, CALLCHAIN | BRANCH_STACK, CALL_STACK)


def with_bpf_output(path, payloads):
    """Each payload's size is 4 more than a multiple of 8, as the kernel pads it."""
    samples = [(LOAD_ADDRESS, struct.pack("<I", len(data)) + data) for data in payloads]
    return write_recording(path, case("branches-lines"), samples, RAW, event=(1, 10))
