"""What all runtimes share, shown with Debian's Python: storage, commands, notes and doctor."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (ROOT, SPROF, folded, has_path, need_mount_namespace, need_program, run, share,
                     sprof)
from python_paths import WORKLOAD, assert_true_paths, python_stacks, record
from recording import finish, ordinary_user, recording, running, samples, wait_until
from runtimes import SYSTEM
from stacks import need_bpf

PYTHON = "/usr/bin/python3"
PATH = ["repeat", "callbacks", "mapped", "key", "spin"]
KEPT = ROOT / "tests/fixtures/formats/python-frames.data"


def has_true_path(*options):
    stacks = folded(*options)
    return (any(has_path(frames, PATH) for frames, _ in stacks) and
            not any(frame.startswith("0x40000") for frames, _ in stacks for frame in frames))


@pytest.fixture
def busy():
    need_bpf()
    with running(PYTHON, WORKLOAD, 600, "callbacks") as process:
        wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "work\n")
        yield process


def test_a_kept_recording_gives_its_frames_to_every_command():
    kept = ["-f", "-i", KEPT]
    assert has_true_path(*kept)
    assert re.search(r"paths\.py +\[\.\] spin", sprof("report", "--stdio", *kept).stdout)
    assert "paths.py:23" in sprof("report", "--stdio", "--sort", "srcline", *kept).stdout
    assert "</tspan> Python<" in sprof("flamegraph", "-o", "-", *kept).stdout
    exported = json.loads(sprof("export", "--format", "json", "-o", "-", *kept).stdout)
    runtimes = {entry["name"]: entry.get("runtime") for entry in exported["objects"]}
    assert runtimes["paths.py"] == "python" and runtimes["libc.so.6"] is None
    assert "--sort srcline" in sprof("annotate", "--stdio", "spin", *kept, status=1).stderr


def test_perf_reads_every_sample():
    text = run(need_program("perf"), "script", "-f", "-F", "tid,time", "-i", KEPT).stdout
    assert len(text.splitlines()) == samples(KEPT) > 0


def test_diff_matches_the_functions_of_two_runs():
    record(PYTHON, WORKLOAD, 0.1, "callbacks", "plain")
    rows = sprof("diff", "-f", KEPT, "perf.data").stdout.splitlines()
    assert len([row for row in rows if re.search(r"\bspin$", row)]) == 1


def test_a_pipe_has_the_names():
    need_bpf()
    text = run("sh", "-c", '"$0" record -g -o - "$1" "$2" 0.1 callbacks | "$0" folded -i -',
               SPROF, PYTHON, WORKLOAD).stdout
    assert ";".join(PATH) in text


def test_rotated_files_and_a_killed_recording_have_the_names(busy):
    with recording("-g", "-F", 499, "-p", busy.pid, "--switch-output") as recorder:
        for files in (1, 2):
            wait_until(lambda: samples() > 50)
            recorder.send_signal(signal.SIGUSR2)
            wait_until(lambda: len(list(Path().glob("perf.data.2*"))) == files)
        wait_until(lambda: samples() > 50)
        finish(recorder, signal.SIGKILL, -signal.SIGKILL)
    for path in Path().glob("perf.data*"):
        assert_true_paths(python_stacks("-i", path), SYSTEM, least=0.95)


def test_top_shows_functions(busy):
    with running(SPROF, "top", "-g", "-d", "100ms", "--iterations", 600, "-p", busy.pid,
                 stdout=subprocess.PIPE, text=True) as top:
        rows = (line for line in top.stdout if re.search(r"paths\.py +\[\.\] spin", line))
        assert next(rows) and next(rows)


def test_waits_have_python_frames():
    record(PYTHON, WORKLOAD, 0.005, "naps", options=["--off-cpu"])
    waits = folded("--event", "offcpu-time", "--comms", "work")
    assert share(waits, lambda frames: has_path(frames, ["main", "repeat"])) >= 0.99
    assert any("naps" in frames for frames, _ in waits)


def test_a_thread_that_was_already_asleep_has_python_frames():
    with running(PYTHON, WORKLOAD, 1, "reads", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        wait_until(lambda: ") S " in Path(f"/proc/{process.pid}/stat").read_text())
        record("sleep", 0.3, options=["--off-cpu", "-p", process.pid])
    waits = folded("--event", "offcpu-time")
    assert share(waits, lambda frames: has_path(frames, ["main", "repeat", "reads"])) == 1


def test_python_in_a_container_under_another_name(tmp_path):
    need_mount_namespace()
    (tmp_path / "private").mkdir()
    record("unshare", "--mount", "--pid", "--fork", "sh", "-c",
           'mount -t tmpfs none private && cp "$0" private/app && '
           'PYTHONHOME=/usr private/app "$1" 0.3 callbacks', PYTHON, WORKLOAD)
    assert has_true_path()


def test_an_ordinary_user_gets_a_note_whose_remedy_works():
    with ordinary_user(WORKLOAD) as user:
        command = [PYTHON, WORKLOAD.name, 0.2, "callbacks"]
        assert "--pause" in run("./sprof", "record", "-g", *command, **user).stderr
        run("./sprof", "record", "--pause", *command, **user)
        assert has_true_path("-f")


def test_pause_keeps_the_signals_and_the_status_of_the_command():
    program = """import os, signal, sys
count = 0
def handle(*_):
    global count
    count += 1
signal.signal(signal.SIGUSR1, handle)
for _ in range(100000):
    os.kill(os.getpid(), signal.SIGUSR1)
sys.exit(7 if count == 100000 else 1)"""
    assert "stopped threads" in sprof("record", "--pause", PYTHON, "-c", program, status=7).stderr


@pytest.mark.parametrize("option", ["--no-runtimes", "--raw-stacks", "--call-graph=fp"])
def test_pause_refuses_what_would_undo_it(option):
    assert "--pause" in sprof("record", "--pause", option, "true", status=2).stderr


def test_an_unknown_version_is_named():
    Path("future.c").write_text("""#include <time.h>
const unsigned long Py_Version = 0x036302f0;
char _PyRuntime[4096] = "xdebugpy";
void PyEval_EvalCode(void) { while (clock() < CLOCKS_PER_SEC / 10); }
int main(void) { PyEval_EvalCode(); }
""")
    for style in ("gnu", "sysv"):
        run(need_program("gcc"), "-rdynamic", f"-Wl,--hash-style={style}", "future.c")
        assert "CPython 3.99.2 is not a version" in sprof("record", "-g", "./a.out").stderr
        assert any(has_path(frames, ["main", "PyEval_EvalCode"]) for frames, _ in folded())


def test_doctor_names_the_runtime(busy):
    said = sprof("doctor", "-p", busy.pid).stdout
    assert re.search(rf"ok +runtime +CPython 3\.\d+\.\d+ in {os.path.realpath(PYTHON)}\n", said)
    assert re.search(r"ok +its frames +record -g shows functions, files and lines", said)
    with running(shutil.which("sleep"), 600) as other:
        assert "none that sprof knows" in sprof("doctor", "-p", other.pid).stdout
    assert "no process" in sprof("doctor", "-p", 2 ** 31 - 1, status=1).stderr
