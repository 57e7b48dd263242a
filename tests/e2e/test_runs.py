"""`record --runs`, and how diff counts runs. tests/unit/analysis/test_gate.c has their spread."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import case, need_program, run, sprof
from recording import fields, finish, ordinary_user, recording, wait_until


def compare(*arguments):
    return json.loads(sprof("diff", "-f", "--json", *arguments).stdout)


def runs(result):
    return result["before"]["runs"], result["after"]["runs"]


@pytest.mark.parametrize("options", [[], ["--per-thread"], ["--no-inherit"], ["--off-cpu"]])
def test_each_run_is_recorded_and_nothing_between_them(options):
    script = 'echo $$ >> pids; exec "$0" 0.1'
    sprof("record", "-g", "--runs", 3, *options, "sh", "-c", script, case("chain"))
    pids = Path("pids").read_text().split()
    rows = fields("comm,pid", "-G")
    assert len(set(pids)) == 3 and {pid for _, pid in rows} == set(pids)
    assert {comm for comm, _ in rows} <= {"sh", "chain"}
    assert runs(compare("perf.data", "perf.data")) == (3, 3)
    assert "chain" in run(need_program("perf"), "report", "--stdio").stdout


def test_an_ordinary_user_can():
    with ordinary_user(case("chain")) as user:
        run("./sprof", "record", "--runs", 3, "./chain", 0.1, **user)
        assert runs(compare("perf.data", "perf.data")) == (3, 3)


def test_sides_are_compared_run_for_run():
    os.mkdir("folder")
    sprof("record", "--runs", 4, "-o", "four", case("mixed_work"), 5)
    for name in "a", "b":
        sprof("record", "-o", f"folder/{name}", case("mixed_work"), 5)
    result = compare("four", "folder")
    assert runs(result) == (4, 2) and result["scale"] == 2
    assert compare("folder/a", "four")["scale"] == 0.25
    assert "from 4 runs" in sprof("diff", "four", "folder").stdout
    # The runs of different commands have no spread, and are summed.
    sprof("record", "-o", "folder/c", case("mixed_work"), 6)
    result = compare("folder/a", "folder")
    assert runs(result) == (1, 1) and result["scale"] == 1


def test_a_failed_run_is_the_last():
    script = "echo >> count; [ $(wc -l < count) -lt 2 ] || exit 7"
    said = sprof("record", "--runs", 5, "sh", "-c", script, status=7).stderr
    assert "run 2 of 5 ended with status 7" in said and Path("count").read_text() == "\n\n"


def test_an_interruption_ends_the_runs_that_were_held():
    with recording("--runs", 5, "sh", "-c", "echo >> count; exec sleep 600") as recorder:
        wait_until(lambda: os.path.exists("count") and Path("count").read_text())
        said = finish(recorder, signal.SIGTERM, 128 + signal.SIGTERM)
    assert "run 1 of 5 was interrupted" in said and Path("count").read_text() == "\n"


@pytest.mark.parametrize("arguments", [
    ["0", "true"], ["501", "true"], ["2"], ["2", "-p", os.getpid(), "true"],
    ["2", "--duration", "1", "true"], ["2", "-D", "10", "true"],
    ["2", "--switch-output", "1s", "true"],
], ids=range(7))
def test_runs_need_a_whole_command(arguments):
    assert "--runs" in sprof("record", "--runs", *arguments, status=2).stderr
    assert not os.path.exists("perf.data")
