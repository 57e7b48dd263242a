"""sprof merge, and the memory that merged inputs take."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, SPROF, case, folded, need_program, run, shared, sprof

FORMATS = ROOT / "tests/fixtures/formats"
READERS = [["report", "--stdio", "--header", "-I", "--sort", "host,pid,cpu,symbol,srcline"],
           ["report", "--stats"], ["report", "--header-only"], ["script"], ["stacks"],
           ["folded", "--time", "10%-60%", "--no-inline", "--no-demangle"], ["flamegraph"],
           ["export", "--format", "json"], ["annotate", "--stdio"],
           ["folded", "--event", "offcpu-time"]]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """A file, one with waits, a stream, a file in gzip, and one that is cut short."""
    folder = tmp_path_factory.mktemp("recordings")
    record = ["record", "-q", "-e", "cpu-clock", "--call-graph", "fp", "-o"]
    sprof(*record, folder / "file", case("inlined-fp"), 0.1)
    sprof(*record, folder / "waits", "--off-cpu", case("off_cpu-fp"), 0.1)
    (folder / "stream").write_bytes(sprof(*record, "-", case("chain-fp"), 0.1, text=False).stdout)
    whole = (folder / "file").read_bytes()
    (folder / "packed").write_bytes(gzip.compress(whole))
    (folder / "short").write_bytes(whole[:-100])
    return folder


def outcome(*arguments):
    result = sprof(*arguments, status=None)
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("reader", READERS, ids=" ".join)
def test_a_merged_file_reads_as_its_inputs_do(recordings, reader):
    sprof("merge", "-o", "all", recordings)
    expected = outcome(*reader, "-i", recordings)
    assert expected[0] == 0 and expected[1]
    assert outcome(*reader, "-i", "all") == expected


def test_text_pprof_and_merged_files_merge_too(recordings):
    Path("text").write_text("main;parse 3\nmain;write 4\n")
    sprof("export", "-i", recordings / "file", "-o", "own.pb.gz")
    sprof("merge", "-o", "first", "text", recordings / "file", "own.pb.gz")
    merged = sprof("merge", "-o", "-", "first", "-", input=(recordings / "stream").read_bytes(),
                   text=False).stdout
    for event in ("samples", "cpu-clock"):
        assert folded("--event", event, "-i", "text", "-i", recordings / "file", "-i", "own.pb.gz",
                      "-i", recordings / "stream") == [
            (line.rsplit(" ", 1)[0].split(";"), int(line.rsplit(" ", 1)[1])) for line in sprof(
                "folded", "--event", event, "-i", "-", input=merged, text=False
            ).stdout.decode().splitlines()]


def test_the_files_of_other_writers_merge_unchanged():
    for path in sorted(shared("public/perfdata").iterdir())[::4]:
        expected = outcome("script", "-f", "-i", path)
        if sprof("merge", "-f", "-o", "one", path, status=None).returncode:
            assert expected[0], path
        else:
            assert outcome("script", "-i", "one")[:2] == expected[:2], path


def test_names_outlive_the_binary_and_the_file_is_private():
    shutil.copy(case("chain-fp"), "gone")
    sprof("record", "-q", "-g", "./gone", 0.1)
    os.unlink("gone")
    sprof("merge", "-o", "merged", "perf.data")
    assert any("main" in frames for frames, _ in folded("-i", "merged"))
    assert os.stat("merged").st_mode & 0o77 == 0


def test_version_1_stays_readable():
    assert folded("-i", FORMATS / "merged-1.sprof") == folded("-i", FORMATS / "version-1.data")
    assert folded("-i", FORMATS / "merged-1.sprof", "--event", "samples") == [(["main", "f"], 3)]


def test_damage_is_an_error_and_an_earlier_output_stays(recordings):
    sprof("merge", "-o", "good", recordings / "file")
    whole = Path("good").read_bytes()
    flipped = whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:]
    for content, cause in ((whole[:len(whole) // 2], "cut short"), (whole[:-1], "cut short"),
                           (flipped, "damaged"), (whole * 2, "not with cat"),
                           (whole[:8] + b"\2" + whole[9:], "version 2"),
                           (b"\1\2", "not a profile")):
        Path("bad").write_bytes(content)
        assert cause in sprof("folded", "-i", "bad", status=1).stderr
        assert cause in sprof("merge", "-o", "good", recordings / "file", "bad", status=1).stderr
    sprof("merge", "-o", "good", "good", recordings / "file", status=2)
    sprof("merge", recordings / "file", status=2)
    assert Path("good").read_bytes() == whole


def peak_memory(path):
    return int(run(need_program("time"), "-f", "%M", SPROF, "report", "--stdio", "-i",
                   path).stderr.split()[-1])


def test_copies_add_little_memory_and_little_size():
    Path("program.py").write_text("import asyncio, decimal, email.parser, json, unittest\n")
    sprof("record", "-q", "-g", "-o", "one", "/usr/bin/python3", "program.py")
    os.mkdir("copies")
    for number in range(100):
        os.link("one", f"copies/{number}")
    sprof("merge", "-o", "merged", "copies")
    assert os.path.getsize("merged") < 3 * os.path.getsize("one")
    # The sanitizer holds on to freed memory.
    assert SANITIZED or peak_memory("copies") < 2 * peak_memory("one")
