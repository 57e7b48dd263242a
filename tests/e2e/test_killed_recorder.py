"""Symbols are written as the recording goes, and a finished file does without those parts."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SPROF, case, folded, has_path, share, sprof
from recording import CHAIN, finish, recording, running, samples, wait_until

RECORD = ["-g", "-e", "cpu-clock", "-F", 1000]


def stored_share(predicate, path="perf.data"):
    """Under this root there is no binary, and so only stored symbols give names."""
    return (samples(path) > 200 and
            share(folded("--symfs", "/proc/self/ns", "-i", path), predicate))


def on_chain(frames):
    return has_path(frames, CHAIN)


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_a_killed_recorder_leaves_the_names_of_a_binary_that_is_gone(output):
    shutil.copy(case("chain"), "app")
    with running("./app", 600) as app, open("piped", "wb") as piped, running(
            SPROF, "record", *RECORD, "-p", app.pid, "-o", output, stdout=piped):
        path = "piped" if output == "-" else output
        wait_until(lambda: stored_share(on_chain, path) > 0.9)
    os.unlink("app")
    assert share(folded("-i", path), on_chain) > 0.9
    assert "unfinished" in sprof("folded", "-i", path).stderr
    assert b"main;outer;inner;hot" in sprof("folded", "-i", "-", input=Path(path).read_bytes(),
                                            text=False).stdout
    sprof("merge", "-o", "merged", path)
    assert folded("-i", "merged") == folded("-i", path)


def test_the_names_of_jit_code_outlive_its_map():
    def in_jit(frames):
        return frames[-1] == "compiled"

    with running(case("jit"), "map", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as app:
        try:
            app.stdin.write(b"compiled\n")
            app.stdin.flush()
            app.stdout.readline()
            with recording(*RECORD, "-p", app.pid):
                wait_until(lambda: stored_share(in_jit) > 0.5)
        finally:
            os.unlink(f"/tmp/perf-{app.pid}.map")
    assert share(folded(), in_jit) > 0.5


def early_parts(path):
    return Path(path).read_bytes().count(b"SPROFEAT\xf1\0")


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_finished_file_sheds_them_unless_it_was_moved(is_moved):
    path = "moved" if is_moved else "perf.data"
    with running(case("chain"), 600) as app, recording(*RECORD, "-p", app.pid) as recorder:
        wait_until(lambda: early_parts("perf.data"))
        os.rename("perf.data", path)
        finish(recorder, signal.SIGINT)
    assert os.listdir() == [path] and bool(early_parts(path)) == is_moved
    result = sprof("folded", "--symfs", "/proc/self/ns", "-i", path)
    assert "main;outer;inner;hot" in result.stdout and "unfinished" not in result.stderr
