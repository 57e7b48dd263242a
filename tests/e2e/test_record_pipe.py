"""sprof record -o -: a reader that stalls, and a reader that is sprof."""

import os
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import SPROF, case, run, sprof
from recording import running, stated_samples, wait_until


@contextmanager
def stalled_recorder():
    """A recorder whose pipe is full, and the end of the pipe that nobody reads yet."""
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as pipe, \
            running(SPROF, "record", "-g", "--no-compress", "-o", "-", "sh", "-c",
                    f"touch started; exec {case('chain')} 100",
                    stdout=write_end, stderr=subprocess.PIPE) as recorder:
        try:
            wait_until(lambda: os.path.exists("started"))
            wait_until(lambda: not select.select([], [write_end], [], 0)[1])
        finally:
            os.close(write_end)
        yield recorder, pipe


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_a_recorder_whose_pipe_is_stalled(number):
    with stalled_recorder() as (recorder, _):
        recorder.send_signal(number)
        assert recorder.wait(30) == 1
        # The command shares this pipe, so its end shows that the command has ended too.
        assert b"the recording is cut short" in recorder.communicate(timeout=30)[1]


def test_a_reader_that_resumes_after_the_signal_gets_everything():
    with stalled_recorder() as (recorder, pipe):
        recorder.send_signal(signal.SIGTERM)
        stream = pipe.read()
        said = recorder.communicate(timeout=30)[1].decode()
    read = sprof("script", "-i", "-", "-G", "-F", "tid", input=stream, text=False)
    assert [len(read.stdout.split())] == stated_samples(said)
    assert b"unfinished" not in read.stderr


@pytest.mark.parametrize("reader", [f"{SPROF} folded -i -", f"{SPROF} script -i -", "cat"],
                         ids=["sprof", "script", "other"])
def test_a_warning_is_printed_once_whoever_reads(reader):
    said = run("sh", "-c", f"{SPROF} record --call-graph dwarf,64 -o - {case('chain')} 0.3"
                           f" | {reader} > /dev/null").stderr
    assert said.count("of the stacks are truncated") == 1
