"""sprof stat, list and doctor, and the fields of tracepoints."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SPROF, case, need_program, need_root, run, sprof
from recording import running


def counts(*arguments, **options):
    """The lines of `stat -x` as lists of fields."""
    lines = sprof("stat", "-x;", *arguments, **options).stderr.splitlines()
    return [line.split(";") for line in lines]


def with_tracefs(mounted, *arguments, **options):
    """Runs sprof in a mount namespace where tracefs is mounted, or is not."""
    need_root()
    script = "mount -t tmpfs none /sys/kernel && mkdir /sys/kernel/tracing"
    if mounted:
        script += " && mount -t tracefs nodev /sys/kernel/tracing"
    if run("unshare", "-m", "sh", "-c", script, status=None).returncode:
        pytest.skip("cannot mount in a namespace")
    return run("unshare", "-m", "sh", "-c", script + ' && exec "$@"', "sh", SPROF, *arguments,
               **options)


def shape(text):
    """Where each piece of the text stands, whatever the numbers are."""
    def blank(match):
        return "N".rjust(len(match[0]))

    text = re.sub(r" *\b\d+(\.\d+)?", blank, re.sub(r"\b[KMG](?=/sec)", "", text))
    return [line.rstrip() for line in text.splitlines()]


@pytest.mark.parametrize("flags", [[], ["-a"], ["-a", "-A"], ["-C", "0"], ["-I", "100000"],
                                   ["-I", "100000", "-a", "-A"]], ids=" ".join)
def test_the_table_has_the_layout_of_perf(flags):
    need_root()
    perf = need_program("perf")
    if not run(perf, "version").stdout.startswith("perf version 6.1."):
        pytest.skip("the layout is that of perf 6.1")
    arguments = ["stat", "--no-big-num", "-e", "cpu-clock,page-faults", *flags, "sleep", "0.01"]
    assert shape(sprof(*arguments).stderr) == shape(run(perf, *arguments).stderr)


def test_separated_values_and_json_have_the_fields_of_perf():
    need_root()
    perf = need_program("perf")
    arguments = ["-r", "2", "-e", "task-clock,page-faults", "true"]
    ours, theirs = (run(program, "stat", "-x,", *arguments).stderr for program in (SPROF, perf))
    assert [[re.sub(r"\d+|[KMG](?=/)", "", field) for field in line.split(",")]
            for line in ours.splitlines()] == \
           [[re.sub(r"\d+|[KMG](?=/)", "", field) for field in line.split(",")]
            for line in theirs.splitlines()]
    ours, theirs = (json.loads(run(program, "stat", "-j", *arguments).stderr.splitlines()[0])
                    for program in (SPROF, perf))
    assert list(ours) == [*theirs, "version"]


def test_children_are_counted_unless_told_otherwise():
    pages = (64 << 20) // os.sysconf("SC_PAGESIZE")
    # A shared mapping gets no huge pages, and so faults once for each page.
    touch = ("import mmap; m = mmap.mmap(-1, 64 << 20)\n"
             "for i in range(0, len(m), mmap.PAGESIZE): m[i] = 1")
    command = ["-e", "page-faults", "sh", "-c", f"/usr/bin/python3 -Sc '{touch}'; true"]
    assert pages <= int(counts(*command)[0][0]) < pages + 10000
    assert int(counts("--no-inherit", *command)[0][0]) < pages / 4


def test_a_running_process_is_counted_until_the_timeout():
    with running(case("chain"), 600) as spinner:
        clock, faults = counts("-p", spinner.pid, "--timeout", "500", "-e", "{task-clock,faults}")
        assert spinner.poll() is None
    assert float(clock[0]) > 0 and clock[1] == "msec"
    assert int(faults[3]) > 0, "the member ran with its leader"


def test_counting_ends_when_the_process_does():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target, subprocess.Popen(
            [SPROF, "stat", "-p", str(target.pid), "-I", "10", "-x,"],
            stderr=subprocess.PIPE) as stat:
        assert b"task-clock" in stat.stderr.readline()
        target.stdin.close()
        stat.communicate(timeout=60)
        assert stat.returncode == 0


def test_intervals_stop_at_their_count_and_end_the_command():
    lines = sprof("stat", "--json", "-I", "20", "--interval-count", "3", "-e", "task-clock",
                  case("chain"), "600").stderr.splitlines()
    times = [json.loads(line)["interval"] for line in lines]
    assert len(times) == 3 and times == sorted(times) and times[0] >= 0.02


def test_repeats_run_the_command_each_time():
    text = sprof("stat", "-r", "3", "-o", "-", "sh", "-c", "echo run >> runs").stdout
    assert Path("runs").read_text() == "run\n" * 3
    assert "(3 runs):" in text and re.search(r"\d \+- [\d.]+ seconds time elapsed", text)


def test_a_signal_reaches_the_command_and_the_counts_follow():
    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([SPROF, "stat", "sh", "-c", script], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as stat:
        stat.stdout.readline()
        stat.send_signal(signal.SIGTERM)
        assert b"task-clock" in stat.communicate(timeout=60)[1]
        assert stat.returncode == 7


def test_the_status_is_that_of_the_command():
    sprof("stat", "sh", "-c", "exit 3", status=3)
    sprof("stat", "sh", "-c", "kill -9 $$", status=137)
    assert "command not found" in sprof("stat", "no-such-program", status=127).stderr
    Path("script").write_text("#!/no/such/interpreter\n")
    assert "Permission denied" in sprof("stat", "./script", status=127).stderr
    Path("script").chmod(0o755)
    assert "interpreter" in sprof("stat", "./script", status=127).stderr


def test_output_is_replaced_or_appended():
    for flags, lines in ([], 1), (["--append"], 2), ([], 1):
        assert not sprof("stat", "-x,", "-e", "cs", "-o", "out", *flags, "true").stderr
        assert len(Path("out").read_text().splitlines()) == lines


def test_a_link_of_another_user_is_not_written_through():
    need_root()
    Path("precious").write_text("kept")
    os.symlink("precious", "out")
    os.lchown("out", 65534, 65534)
    sprof("stat", "-o", "out", "true", status=1)
    assert Path("precious").read_text() == "kept"


@pytest.mark.parametrize("arguments, cause", [
    ("-r 0 -a", "needs a command"), ("-r 2 -a", "needs a command"), ("-A true", "-A needs"),
    ("-x, -j true", "cannot be combined"), ("-e cyclez true", "no such event"),
    ("-I 0 true", "shortest"), ("-e cs --filter x true", "only tracepoints"),
    ("-e cs/period=1/ true", "only sampling"),
])
def test_bad_usage_names_its_cause(arguments, cause):
    assert cause in sprof("stat", *arguments.split(), status=2).stderr


@pytest.mark.guest
def test_a_filtered_tracepoint_counts_exactly():
    result = with_tracefs(True, "stat", "-x;", "-e", "syscalls:sys_enter_write", "--filter",
                          "count == 7", "dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=123",
                          "status=none")
    assert result.stderr.startswith("123;;syscalls:sys_enter_write;")


def test_a_recording_keeps_the_fields_of_its_tracepoints():
    with_tracefs(True, "record", "-e", "sched:sched_switch,sched:sched_process_ex*", "--",
                 "sh", "-c", "sleep 0.01; true")
    arguments = ["script", "-F", "event,trace"]
    ours = with_tracefs(False, *arguments).stdout
    assert re.search(r"sched_process_exec: filename=\S+/sleep pid=\d+ old_pid=\d+", ours)
    assert "sched_switch: prev_comm=sh " in ours
    # perf mounts tracefs wherever it misses it.
    theirs = run("unshare", "-m", need_program("perf"), *arguments).stdout
    assert [line.split() for line in ours.splitlines() if "sched_process" in line] == \
           [line.split() for line in theirs.splitlines() if "sched_process" in line]


def test_without_tracefs_the_way_to_mount_it_is_given():
    advice = "mount -t tracefs nodev /sys/kernel/tracing"
    assert advice in with_tracefs(False, "stat", "-e", "sched:*", "true", status=2).stderr
    assert advice in with_tracefs(False, "list", "tracepoint", status=1).stderr
    assert advice in with_tracefs(False, "doctor").stdout


def test_list_takes_kinds_globs_and_words():
    assert re.search(r"^  page-faults OR faults +\[Software event\]$", sprof("list").stdout, re.M)
    assert sprof("list", "--raw-dump", "task-cl").stdout == "task-clock\n"
    assert "no such event" in sprof("list", "no-such-event", status=1).stderr
    assert "sched:sched_switch\n" in with_tracefs(True, "list", "--raw-dump", "sched:*").stdout


@pytest.mark.guest
def test_what_list_shows_can_be_counted():
    names = sprof("list", "--raw-dump", "hw", "sw", "cache").stdout.split()
    lines = counts("-e", ",".join(names), "true")
    for name in names:
        assert any(name in line[2] and line[0] != "<not supported>" for line in lines), name


@pytest.mark.guest(once=True)
def test_doctor_agrees_with_what_record_does():
    lines = sprof("doctor").stdout
    recorded = sprof("record", case("chain"), "0.05").stderr
    assert bool(re.search(r"^ok +PMU", lines, re.M)) == ("cpu-clock" not in recorded)
    assert re.search(r"^ok +user space", lines, re.M)
