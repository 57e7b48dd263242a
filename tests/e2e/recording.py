"""What the tests of `sprof record` share: background runs, other users, and counting samples."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import SPROF, sprof

NOBODY = 65534
PATIENCE_SECONDS = 90
CHAIN = ["main", "outer", "inner", "hot"]


def wait_until(condition, describe=lambda: "gave up waiting"):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def running(*command, **options):
    """A process that is killed, if need be, when the block ends."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def recording(*arguments, program=SPROF, **options):
    """`sprof record` in the background, once it has begun to sample into perf.data."""
    with running(program, "record", *arguments, stderr=subprocess.PIPE, text=True,
                 **options) as process:
        wait_until(lambda: os.path.exists("perf.data") or process.poll() is not None)
        yield process


def finish(process, signal=None, status=0):
    """Waits for a background recording, and returns what it said."""
    if signal:
        process.send_signal(signal)
    said = process.communicate(timeout=PATIENCE_SECONDS)[1]
    assert process.returncode == status, said
    return said


def samples(path="perf.data"):
    """The number of samples in a file, which may still be growing."""
    found = re.search(r"SAMPLE events: +(\d+)",
                      sprof("report", "--stats", "-f", "-i", path, status=None).stdout)
    return int(found[1]) if found else 0


def stated_samples(said):
    return [int(count) for count in re.findall(r"\((\d+) samples", said)]


def fields(names, *arguments):
    """The rows of `sprof script` for some fields, without stacks."""
    lines = sprof("script", "-F", names, *arguments).stdout.splitlines()
    return [line.split() for line in lines if line.strip()]


def threads(pid):
    return {int(tid) for tid in os.listdir(f"/proc/{pid}/task")}


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@contextlib.contextmanager
def ordinary_user(*programs):
    """Enters a folder with copies of sprof and the programs. Gives the options to run them with."""
    if paranoid_level() > 2:
        pytest.skip("kernel.perf_event_paranoid forbids ordinary users")
    before = os.getcwd()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        for program in (SPROF, *programs):
            shutil.copy(program, folder)
        os.chdir(folder)
        try:
            yield {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        finally:
            os.chdir(before)
