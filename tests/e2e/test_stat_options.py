"""The options that stat has from perf, beyond those of test_events.py."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from control import PAGES, controlled
from harness import SPROF, case, need_root, run, sprof
from peers import fetch, need_perf_6_1, perf
from recording import running, wait_until
from test_events import counts, shape

EVENTS = ["--no-big-num", "-e", "cpu-clock,page-faults"]


def without_numbers(text):
    return re.sub(r"\d+|[KMG](?=/)", "", text)


@pytest.mark.parametrize("flags", ["--per-core", "--per-die", "--per-socket", "--per-node",
                                   "--per-core -I 100000", "--per-socket -I 100000 --summary"])
def test_places_are_laid_out_as_in_perf(flags):
    need_root()
    need_perf_6_1()
    arguments = ["stat", "-a", *EVENTS, *flags.split()]
    ours, theirs = ([run(program, *arguments, *layout, "sleep", 0.01).stderr
                     for layout in ([], ["-x,"], ["-j"])] for program in (SPROF, "perf"))
    assert shape(ours[0]) == shape(theirs[0])
    assert [without_numbers(line).split(",")[:7] for line in ours[1].splitlines()] == \
        [without_numbers(line).split(",")[:7] for line in theirs[1].splitlines()]
    for our, their in zip(*(map(json.loads, side[2].splitlines()) for side in (ours, theirs)),
                          strict=True):
        assert list(our) == [*their, "version"]
        assert all(our.get(key) == their.get(key) for key in
                   ("core", "die", "socket", "node", "aggregate-number", "event"))


@pytest.mark.parametrize("flag", ["--per-cache", "--per-cache=L1", "--per-cluster"])
def test_caches_and_clusters_have_the_names_of_the_newest_perf(flag):
    need_root()
    arguments = ["-a", flag, "-e", "cs", "true"]
    theirs = run(fetch("perf"), "stat", "-x;", *arguments).stderr
    assert [line[:2] for line in counts(*arguments)] == \
        [line.split(";")[:2] for line in theirs.splitlines()]


def test_each_thread_has_its_own_count():
    with running(case("touch_pages"), PAGES, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 bufsize=0) as busy, running("sleep", 100) as idle:
        busy.stdout.read(1)
        pipes = [busy.stdin.fileno(), busy.stdout.fileno()]
        lines = counts("--per-thread", "-p", f"{idle.pid},{busy.pid}", "-e", "faults:u", "bash",
                       "-c", "echo -n . >&{}; head -c1 <&{}".format(*pipes), pass_fds=pipes)
    assert lines[0][:2] == [f"touch_pages-{busy.pid}", str(PAGES)]
    assert [line[0] for line in lines[1:]] == [f"sleep-{idle.pid}"]


def test_all_threads_are_those_that_ran():
    need_root()
    with running(case("chain"), 100) as busy, running("sleep", 100) as idle:
        wait_until(lambda: "(sleep) S" in Path(f"/proc/{idle.pid}/stat").read_text())
        seen = wait_until(lambda: [
            names for names in [{line[0] for line in counts("--per-thread", "-a", "-e",
                                                            "task-clock", "sleep", 0.05)}]
            if f"chain-{busy.pid}" in names])
    assert f"sleep-{idle.pid}" not in seen[0]


def test_control_counts_only_between_enable_and_disable():
    with controlled("stat", "-D", -1, "-x;", "-e", "faults:u") as counting:
        for command in ("ping", "enable", "disable", "enable faults:u", "disable"):
            counting.send(command)
            counting.fault()
        said = counting.finish()
    assert said.startswith("Events enabled\nEvents disabled\nEvent faults:u enabled\n")
    assert said.splitlines()[-1].startswith(f"{2 * PAGES};")


def test_the_times_are_events():
    duration, user, system, clock = (float(line[0]) for line in counts(
        "-e", "duration_time,user_time,system_time,task-clock", case("brief")))
    assert 0.9e8 < user + system <= 1.05 * duration and clock > 0
    assert "only stat" in sprof("record", "-e", "duration_time", "true", status=2).stderr


def test_the_summary_is_the_sum_of_the_intervals():
    *intervals, summary = counts("-I", 10, "--summary", "-e", "faults", "sleep", 0.05)
    assert summary[0].strip() == "summary"
    assert int(summary[1]) == sum(int(line[1]) for line in intervals if line[1].isdigit()) > 0
    assert counts("-I", 10, "--summary", "--no-csv-summary", "-e", "faults", "true")[-1][2] \
        .startswith("faults")


def test_hooks_surround_each_run_and_are_not_counted():
    said = sprof("stat", "-r", 2, "--table", "--pre", "echo pre", "--post", "echo post", "--sync",
                 "-n", "echo", "run")
    assert said.stdout.split() == ["pre", "run", "post"] * 2
    assert len(re.findall(r"^ +[\d.]+ \([+-][\d.]+\) #+$", said.stderr, re.M)) == 2
    assert float(counts("--pre", case("brief"), "-e", "task-clock", "true")[0][0]) < 90
    said = sprof("stat", "--pre", "exit 3", "echo", "run", status=1)
    assert said.stdout == "" and "--pre ended with status 3" in said.stderr


def test_repeating_without_end_prints_each_run():
    with running(SPROF, "stat", "-r", 0, "-x;", "-e", "faults", "true", stderr=subprocess.PIPE,
                 text=True) as process:
        assert all(";faults" in process.stderr.readline() for _ in range(3))
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=90)


def test_metrics_stand_side_by_side():
    heading, values = counts("--metric-only", "-e", "task-clock:u,faults:u", case("brief"))
    assert heading == ["task-clock:u: CPUs utilized", "faults:u/sec"]
    assert 0 < float(values[0]) < 1.1 and 100 < float(values[1]) < 10000
    line = json.loads(sprof("stat", "--metric-only", "-j", "-e", "task-clock:u", "true").stderr)
    assert list(line) == [heading[0], "version"]


def test_where_the_counts_go():
    assert sprof("stat", "--quiet", "true").stderr == ""
    assert ";faults" in sprof("stat", "--log-fd", 1, "-x;", "-e", "faults", "true").stdout
    assert re.match(r"faults\S*: \d+ \d+ \d+\n", sprof("stat", "-v", "-e", "faults", "true").stderr)
    assert [line[2][:6] for line in counts("--hide-zero-events", "-e", "dummy,faults", "true")] == \
        ["faults"]


def test_user_and_kernel_are_counted_apart_as_by_perf():
    need_root()
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=1", "status=none"]
    ours = [int(counts(flag, "-g", "-e", "cs,faults", *dd)[1][0])
            for flag in ("--all-user", "--all-kernel")]
    theirs = [int(perf("stat", "-x;", flag, "-e", "faults", *dd).stderr.split(";")[0])
              for flag in ("--all-user", "--all-kernel")]
    assert ours == pytest.approx(theirs, abs=20)


def test_cgroups_are_chosen_by_a_pattern():
    need_root()
    assert [line[3] for line in counts("--for-each-cgroup", "^/$", "-e", "cs", "true")] == ["/"]
    assert "no cgroup matches" in sprof("stat", "--for-each-cgroup", "^no-such$", "true",
                                        status=1).stderr


@pytest.mark.parametrize("arguments, cause", [
    ("--per-core true", "needs -a"), ("--per-thread true", "record -s"),
    ("--per-cache=3 -a", "such as L2"), ("--table true", "needs -r"),
    ("-D -1 true", "needs --control"), ("--log-fd 99 true", "not open for writing"),
    ("--log-fd 2 -o x true", "cannot be combined"), ("record true", "--json -o"),
    ("--control fifo:/dev/null true", "not a FIFO"), ("--interval-clear true", "needs -I"),
])
def test_bad_usage_names_its_cause(arguments, cause):
    assert cause in sprof("stat", *arguments.split(), status=2).stderr
    assert os.listdir() == []
