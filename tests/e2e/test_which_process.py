"""Choosing processes by --name, -u and --tree, and telling them apart by --sort cmdline."""

import contextlib
import glob
import os
import re
import shutil
import signal
import uuid
from pathlib import Path

import pytest

from harness import ROOT, SPROF, case, need_program, need_root, run, sprof
from recording import fields, finish, ordinary_user, recording, running, samples, wait_until


@pytest.fixture
def name():
    """A busy program, under a name that no other process has."""
    unique = "w" + uuid.uuid4().hex[:10]
    shutil.copy(case("chain"), unique)
    return unique


def sampled():
    return {int(row[0]) for row in fields("pid", "-f")}


def record_until(pids, *options):
    """Records until each of the pids has been sampled, and returns what sprof said."""
    with recording(*options) as recorder:
        wait_until(lambda: recorder.poll() is not None or samples() and sampled() >= pids)
        said = finish(recorder, signal.SIGINT)
    assert sampled() == pids
    return said


def command_lines(*options):
    table = sprof("report", "--stdio", "-q", "--sort", "cmdline", *options).stdout
    return {line.split("%", 1)[1].strip() for line in table.splitlines() if line.strip()}


def test_a_name_comes_before_a_command_line(name):
    with running(f"./{name}", 600) as first, running(f"./{name}", 600) as second, \
            running(case("chain"), 600, f"{name}.conf") as editor:
        said = record_until({first.pid, second.pid}, "--name", name)
        assert "Attaching to 2 processes" in said and f"{name} ({first.pid})" in said
        os.remove("perf.data")
        record_until({editor.pid}, "--name", f"{name}[.]conf$")
        assert f"process id '{editor.pid}'" in sprof("stat", "--name", f"{name}.conf",
                                                     "true").stderr


def test_the_shell_that_quotes_the_pattern_is_no_match(name):
    result = run("sh", "-c", f"{SPROF} record --name {name} true; exit $?", status=1)
    assert f"matches '{name}'" in result.stderr and not os.path.exists("perf.data")


def test_a_user_alone_and_with_a_name(name):
    need_root()
    user = 3_000_000 + os.getpid()
    with ordinary_user(Path(name).resolve()), running(f"./{name}", 600), \
            running(f"./{name}", 600, user=user) as theirs:
        record_until({theirs.pid}, "-u", user)
        os.remove("perf.data")
        record_until({theirs.pid}, "-u", user, "--name", name)


def test_processes_that_the_user_may_not_measure_are_left_out(name):
    need_root()
    with ordinary_user(Path(name).resolve()) as user, running(f"./{name}", 600) as roots:
        command = ["./sprof", "record", "--name", name, "true"]
        assert "run as root" in run(*command, status=1, **user).stderr
        with running(f"./{name}", 600, **user) as own:
            said = run(*command, **user).stderr
    assert re.search(rf"Attaching to 1 process: {name} \({own.pid}\)", said)
    assert re.search(rf"left out.*\({roots.pid}\)", said)


@contextlib.contextmanager
def server(name):
    """Gives a shell that only waits, and its busy grandchild."""
    script = f"(./{name} 600 & echo $! > worker; wait) & wait"
    with running("sh", "-c", script, start_new_session=True) as master:
        try:
            text = wait_until(lambda: os.path.exists("worker") and Path("worker").read_text())
            yield master.pid, int(text)
        finally:
            os.killpg(master.pid, signal.SIGKILL)


def test_a_tree_has_the_workers_that_exist(name):
    with server(name) as (master, worker):
        wait_until(lambda: name in Path(f"/proc/{worker}/comm").read_text())
        assert "3 processes" in record_until({worker}, "-p", master, "--tree")
        assert command_lines() == {f"./{name} 600"}
        sprof("record", "-p", master, "sleep", "0.1")
    assert samples() == 0


@pytest.mark.parametrize("options, status, said", [
    (["--tree"], 2, "needs -p"), (["--name", "("], 2, "--name"), (["--name", ""], 2, "empty"),
    (["-u", "no such user"], 1, "no user is called"), (["-u", "4000000000"], 1, "no process"),
    (["-u", "0", "-p", "1"], 2, "cannot be combined"),
    (["--name", "x", "-G", "/"], 2, "cannot be combined"),
])
def test_bad_choices(options, status, said):
    assert said in sprof("record", *options, "true", status=status).stderr


def test_command_lines_tell_runs_of_one_program_apart(name):
    script = f"./{name} 0.3 a.c; ./{name} 0.3 'b\033[2J.c' $(seq 9000)"
    sprof("record", "sh", "-c", script)
    first, second = sorted(command_lines("--comms", name))
    assert first == f"./{name} 0.3 a.c"
    assert re.fullmatch(rf"\./{name} 0\.3 b\S+2J\.c 1 2 3 [ 0-9]+\.\.\.", second)
    assert "\033" not in second
    assert name in run(need_program("perf"), "report", "--stdio").stdout


def test_each_rotated_file_has_them(name):
    with running(f"./{name}", 600) as busy:
        sprof("record", "-p", busy.pid, "--switch-output", "0.2s", "--duration", "0.7")
    files = [file for file in sorted(glob.glob("perf.data.*")) if samples(file)]
    assert len(files) > 1
    assert all(command_lines("-i", file) == {f"./{name} 600"} for file in files)


def test_without_command_lines_names_stand_in(name):
    with running(f"./{name}", 600, "hunter2") as busy:
        record_until({busy.pid}, "--no-cmdline", "--no-compress", "-p", busy.pid)
    assert b"hunter2" not in Path("perf.data").read_bytes()
    assert command_lines() == {f"[{name}]"}
    old = ROOT / "tests/fixtures/formats/version-1.data"
    assert "no command lines" in sprof("report", "-f", "--sort", "cmdline", "-i", old).stderr
