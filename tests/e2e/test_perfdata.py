"""Reading perf.data: other writers' files, faults, limits, and the files of earlier versions."""

import csv
import gzip
import os
import re
import resource
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import (ROOT, SANITIZED, SHARED, folded, has_path, need_program, need_root, run,
                     share, shared, sprof)
from naming import build
from recording import CHAIN, NOBODY, samples
from stacks import assert_true_path

FIXTURE = ROOT / "tests/fixtures/formats/version-1.data"
PIPE = b"PERFILE2" + struct.pack("<Q", 16)
ATTR, TRACING_DATA, COMPRESSED, SAMPLE = 64, 66, 81, 9
SYMBOLS = 3


def public_files():
    table = SHARED / "public/perfdata.tsv"
    if not table.exists():
        return [("perfdata.tsv", 0)]
    with table.open() as rows:
        return [(row["file"], int(row["sample_records"]))
                for row in csv.DictReader(rows, delimiter="\t")]


def record(kind, body=b""):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def event(ids=0):
    """The description of cpu-clock, whose samples hold only an address."""
    return record(ATTR, struct.pack("<IIQQQ", 1, 64, 0, 1, 1).ljust(64 + 8 * ids, b"\0"))


def zstd_repeating(byte, blocks):
    """An open zstd frame in which each 4 bytes stand for 128 KiB of one byte."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (b"\x02\x00\x10" + byte) * blocks


def with_header_word(offset, value):
    content = bytearray(FIXTURE.read_bytes())
    struct.pack_into("<Q", content, offset, value)
    return bytes(content)


def with_symbols_size(size):
    content = bytearray(FIXTURE.read_bytes())
    section = content.rindex(b"SPROFEXT") + 16
    while content[section] != SYMBOLS:
        section += 16 + struct.unpack_from("<Q", content, section + 8)[0]
    struct.pack_into("<Q", content, section + 8, size)
    return bytes(content)


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


def capped_report(content, tmp_path, status):
    (tmp_path / "in").write_bytes(content)
    return sprof("folded", "-i", tmp_path / "in", status=status, preexec_fn=cap_memory_and_time)


@pytest.mark.parametrize("name, count", public_files())
def test_public_file_has_its_samples_and_a_report(name, count):
    path = shared(f"public/{name}")
    stats = sprof("report", "--stats", "-f", "-i", path)
    assert int(re.search(r"SAMPLE events: +(\d+)", stats.stdout)[1]) == count
    report = sprof("report", "--stdio", "--header", "-I", "-f", "-n", "--no-children", "-g", "none",
                   "--sort", "dso", "-i", path)
    shown = sum(map(int, re.findall(r"^ +[\d.]+% +(\d+) ", report.stdout, re.MULTILINE)))
    # There, each sample also reads a second counter.
    assert shown == (2 * count if "add_counter" in name else count)
    assert "skipped" not in report.stdout + report.stderr


@pytest.mark.parametrize("name", ["quipper/perf.data.armv7-3.4", "quipper/perf.data.remmap-3.2",
                                  "quipper/perf.data.piped.target-3.4",
                                  "converter/with-callchain.perf.data"])
def test_samples_fall_in_the_threads_and_objects_that_perf_finds(name):
    options = ["report", "--stdio", "-f", "-n", "--no-children", "-g", "none", "-t", "|",
               "--sort", "comm,dso", "-i", shared(f"public/perfdata/{name}")]

    def rows(result):
        return Counter(tuple(map(str.strip, line.split("|")[1:]))
                       for line in result.stdout.splitlines() if "%|" in line.replace(" ", ""))

    assert rows(sprof(*options)) == rows(run(need_program("perf"), *options)) != Counter()


def test_the_header_is_the_one_that_perf_prints(tmp_path):
    sprof("record", "-g", "-o", tmp_path / "own", "true")
    options = ["report", "--header-only", "-I", "-i", tmp_path / "own"]

    def lines(result):
        return [line for line in result.stdout.splitlines() if not line.startswith("# captured")]

    own = lines(sprof(*options))
    assert f"# hostname : {os.uname().nodename}" in own
    theirs = lines(run(need_program("perf"), *options))
    # perf prints die ids only on some architectures, and later releases spell events otherwise.
    assert [line for line in own if line not in theirs
            and not re.match("# (event|missing|CPU [0-9]|sibling dies)", line)] == []


def test_version_1_still_gives_its_report():
    expected = FIXTURE.with_suffix(".folded").read_text()
    result = sprof("folded", "-f", "--samples", "-i", FIXTURE)
    assert result.stdout == expected and "innermost" in expected


def test_a_file_may_come_through_a_pipe_or_gzip(tmp_path):
    expected = sprof("folded", "-f", "-i", FIXTURE, text=False).stdout
    (tmp_path / "in.gz").write_bytes(gzip.compress(FIXTURE.read_bytes()))
    assert sprof("folded", "-i", "-", input=FIXTURE.read_bytes(), text=False).stdout == expected
    assert sprof("folded", "-i", tmp_path / "in.gz", text=False).stdout == expected


def test_a_saved_stream_carries_its_symbols(tmp_path):
    program = build("chain", "-fomit-frame-pointer")
    stream = sprof("record", "-g", "-o", "-", program, "0.2", text=False).stdout
    program.unlink()
    (tmp_path / "in").write_bytes(stream)
    assert share(folded("-i", tmp_path / "in"), lambda frames: has_path(frames, CHAIN)) > 0.9
    assert b";inner;hot " in sprof("folded", "-i", "-", input=stream, text=False).stdout
    # As if it came from another machine, where `script` has to wait for its end.
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    moved = stream.replace(boot, b"0" * len(boot))
    assert b" hot+0x" in sprof("script", "-i", "-", input=moved, text=False).stdout


def test_stack_copies_of_perf_are_unwound(tmp_path):
    need_root()
    run(need_program("perf"), "record", "-N", "-e", "cpu-clock", "--call-graph", "dwarf", "-o",
        tmp_path / "in", build("chain", "-fomit-frame-pointer"), "0.2")
    stacks = [stack for stack in folded("-i", tmp_path / "in") if stack[0][-1] == "hot"]
    assert_true_path(stacks, CHAIN)


def test_a_cut_file_is_reported_with_a_warning(tmp_path):
    content = FIXTURE.read_bytes()
    offset, size = struct.unpack_from("<QQ", content, 40)
    (tmp_path / "whole").write_bytes(content)
    (tmp_path / "in").write_bytes(content[:offset + size])
    assert samples(tmp_path / "in") == samples(tmp_path / "whole") > 0
    result = sprof("report", "--stdio", "--header", "-i", tmp_path / "in")
    assert "cut short" in result.stdout + result.stderr
    assert "# hostname : fixture" in result.stdout


REFUSALS = {
    "big-endian": (lambda: b"2ELIFREP" + bytes(200), "big-endian"),
    "version 1": (lambda: b"PERFFILE" + bytes(200), "version 1 of perf"),
    "magic only": (lambda: b"PERFILE2", "cut short"),
    "no event": (lambda: PIPE + record(SAMPLE, bytes(8)), "any event"),
    "event size": (lambda: with_header_word(16, 1 << 40), "impossible size"),
    "event count": (lambda: with_header_word(32, 1 << 50), "more events than the limit"),
    "piped events": (lambda: PIPE + event() * 20000, "more events than the limit"),
    "id count": (lambda: with_header_word(struct.unpack_from("<Q", FIXTURE.read_bytes(), 24)[0]
                                          + 136, 1 << 50), "more ids than the limit"),
    "piped ids": (lambda: PIPE + event(ids=8000) * 600, "more ids than the limit"),
    "record size": (lambda: PIPE + event() + record(TRACING_DATA, b"\xff" * 8),
                    "larger than the limit"),
    "bomb": (lambda: PIPE + event() + record(COMPRESSED, zstd_repeating(b"\x08", 16000)) * 50,
             "expand to more than the limit"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusal_is_quick_and_names_its_cause(name, tmp_path):
    make, cause = REFUSALS[name]
    result = capped_report(make(), tmp_path, status=1)
    assert cause in result.stderr and not result.stdout


def test_a_bad_symbols_section_costs_only_the_names(tmp_path):
    result = capped_report(with_symbols_size(1 << 40), tmp_path, status=0)
    assert "stored symbols cannot be used" in result.stderr
    assert result.stdout and "innermost" not in result.stdout


def test_malformed_records_are_counted(tmp_path):
    content = PIPE + event() + record(SAMPLE, bytes(8)) + record(SAMPLE) * 2 + record(99, b"new")
    result = capped_report(content, tmp_path, status=0)
    assert "skipped 2 malformed records" in result.stderr and result.stdout.endswith(" 1\n")


def test_a_file_of_another_user_needs_force(tmp_path):
    need_root()
    (tmp_path / "in").write_bytes(FIXTURE.read_bytes())
    os.chown(tmp_path / "in", NOBODY, NOBODY)
    assert "-f" in sprof("folded", "-i", tmp_path / "in", status=1).stderr
    assert "innermost" in sprof("folded", "-f", "-i", tmp_path / "in").stdout
