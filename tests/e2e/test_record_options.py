"""The options that record has from perf. Where perf can show their effect, it is the judge."""

import glob
import os
import re
import subprocess
import time

import pytest

from control import PAGES, controlled
from harness import SPROF, case, folded, has_path, need_root, run, share, sprof
from peers import perf, perf_record
from recording import CHAIN, fields, finish, recording, running, samples, wait_until

FAULTS = ["-e", "faults:u", "-c", 1]


def perf_lines(*arguments):
    return perf("script", *arguments).stdout.splitlines()


def test_control_samples_only_between_enable_and_disable():
    with controlled("record", "-D", -1, *FAULTS) as recorder:
        for command in ("ping", "enable", "disable", "nonsense", "enable", "evlist", "disable"):
            recorder.send(command)
            recorder.fault()
        recorder.send("stop")
        said = recorder.finish()
    assert samples() == 3 * PAGES
    assert "Events disabled\nEvents enabled\n" in said and "\nfaults:u\n" in said
    assert "unknown command" in said


def test_waits_leave_out_the_time_with_disabled_events():
    need_root()
    with controlled("record", "-D", -1, "--off-cpu", "-g") as recorder:
        enabled = 0
        for _ in range(2):
            start = time.monotonic()
            recorder.send("enable")
            time.sleep(0.05)
            recorder.send("disable")
            enabled += time.monotonic() - start
            time.sleep(0.2)
        recorder.finish()
    waited = sum(weight for _, weight in folded("--event", "offcpu-time")) / 1e9
    assert 0.04 < waited <= enabled


def test_a_command_that_sleeps_before_its_exec_is_read_keeps_its_wait():
    """The command to enable is there already, so it is obeyed before any record is read."""
    need_root()
    run("bash", "-c", '"$0" record --off-cpu -g --control fd:3 -D -1 sleep 1 3<<<enable', SPROF)
    assert sum(weight for _, weight in folded("--event", "offcpu-time")) > 0.1e9


def test_control_switches_one_event():
    with controlled("record", "-D", -1, "-e", "faults:u,minor-faults:u", "-c", 1) as recorder:
        recorder.send("enable minor-faults:u")
        recorder.fault()
        recorder.send("disable")
        recorder.finish()
    assert fields("event") == [["minor-faults:u:"]] * PAGES


def test_control_takes_descriptors_and_outlives_their_writer():
    said = run("bash", "-c", '"$0" record --control fd:3,4 -D -1 "$1" 3< <(echo enable) 4>ack',
               SPROF, case("brief")).stderr
    assert open("ack").read() == "ack\n\0" and samples() > 0, said


def test_an_event_begins_another_file():
    with controlled("record", "--switch-output-event", "faults:u", *FAULTS) as recorder:
        wait_until(lambda: glob.glob("perf.data.2*"))
        before = len(glob.glob("perf.data.2*"))
        recorder.fault()
        wait_until(lambda: len(glob.glob("perf.data.2*")) > before)
        recorder.finish()
    assert sum(map(samples, glob.glob("perf.data.2*"))) >= 2 * PAGES


def test_ranges_of_time_leave_the_rest_out():
    sprof("record", "-D", "0-50,100000-200000", "-F", 1000, case("chain"), 1)
    times = [float(row[0].rstrip(":")) for row in fields("time")]
    assert max(times, default=0) - min(times, default=0) < 0.8


@pytest.mark.parametrize("name, clock", [
    ("realtime", time.CLOCK_REALTIME), ("CLOCK_MONOTONIC_RAW", time.CLOCK_MONOTONIC_RAW),
    ("boot", time.CLOCK_BOOTTIME), ("tai", time.CLOCK_TAI)])
def test_times_are_on_the_chosen_clock(name, clock):
    start = time.clock_gettime(clock)
    sprof("record", "-g", "-k", name, case("brief"))
    end = time.clock_gettime(clock)
    lines = perf_lines("-G", "-F", "time", "--show-task-events", "--show-mmap-events")
    times = [float(line.split(":")[0]) for line in lines]
    assert start <= min(filter(None, times)) and max(times) <= end
    assert share(folded(), lambda frames: has_path(frames, CHAIN)) > 0.5


def test_context_switches_are_those_of_the_target():
    sprof("record", "--switch-events", "sh", "-c", "sleep 0.01; sleep 0.01")
    rows = [line.split() for line in
            perf_lines("-F", "pid", "--show-switch-events", "--show-task-events")]
    switched = {row[0] for row in rows if row[1:3] == ["PERF_RECORD_SWITCH", "OUT"]}
    assert switched == {row[0] for row in rows if row[1:3] == ["PERF_RECORD_COMM", "exec:"]}
    assert len(switched) >= 2


def test_namespaces_are_recorded():
    need_root()
    sprof("record", "--namespaces", "true")
    assert f"{os.stat('/proc/self/ns/net').st_ino:#x}" in "".join(
        perf_lines("--show-namespace-events"))


def test_the_fields_of_memory_are_those_of_perf():
    need_root()
    options = [*FAULTS, "-d", "-W", "--data-page-size", "--code-page-size", "--phys-data", "--",
               "setarch", "-R", case("touch_pages"), PAGES]
    shown = ["-F", "addr,data_src,weight,data_page_size,code_page_size", "--comms", "touch_pages"]
    perf_record(*options)
    theirs = perf_lines(*shown)
    sprof("record", *options)
    assert len(set(perf_lines(*shown)) & set(theirs)) >= PAGES
    assert any("rw-p" in line for line in perf_lines("--show-mmap-events"))


@pytest.mark.parametrize("option, field", [("-I", "iregs"), ("--user-regs", "uregs")])
def test_registers_are_kept_beside_whole_stacks(option, field):
    sprof("record", "-g", "-e", "cpu-clock:u", option, case("brief"))
    rows = [re.search(r"^ *(\w+) .*\b(?:IP|pc):0x(\w+)", line).groups()
            for line in perf_lines("-G", "-F", f"ip,{field}")]
    assert rows and all(ip == register for ip, register in rows)
    assert share(folded(), lambda frames: has_path(frames, CHAIN)) > 0.5


def test_stacks_are_cut_as_asked():
    need_root()
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=500"]
    for option, wanted in (("--user-callchains", False), ("--kernel-callchains", True)):
        sprof("record", "-g", option, *dd)
        addresses = [line.strip() for line in perf_lines("-F", "ip") if line.strip()]
        assert {len(address) == 16 for address in addresses} == {wanted}
    sprof("record", "--call-graph", "fp,2", "-e", "cpu-clock:u", case("brief-fp"))
    assert max(stack.count("\t") for stack in perf("script", "-F", "ip").stdout.split("\n\n")) == 2


def test_each_thread_has_its_count():
    sprof("record", "-s", "-n", "-e", "faults:u", "sh", "-c", "/bin/true; /bin/true; :")
    assert samples() == 0
    counted = re.findall(r"PERF_RECORD_READ: \d+ \d+ faults:u (\d+)", perf("report", "-D").stdout)
    assert 2 * 20 < sum(map(int, counted)) < 2 * 200


def test_a_group_is_one_in_the_header():
    sprof("record", "--group", "-e", "cpu-clock:u,faults:u", "true")
    assert perf("evlist", "-g").stdout == "{cpu-clock:u,faults:u}\n"


def test_what_is_read_of_running_tasks():
    with running(case("chain"), 100) as process:
        for level, kinds in (("all", {"COMM", "MMAP2"}), ("task", {"COMM"}), ("no", set())):
            sprof("record", "--synth", level, "-n", "-p", process.pid, "true")
            lines = perf_lines("--show-task-events", "--show-mmap-events")
            assert {re.search(r"PERF_RECORD_(\w+)", line)[1] for line in lines
                    if "chain" in line} == kinds


def test_all_build_ids_are_listed_without_samples():
    sprof("record", "-n", "--buildid-all", case("brief"))
    assert str(case("brief")) in perf("buildid-list").stdout


def test_the_size_limit_ends_the_recording():
    said = sprof("record", "--max-size", "20K", "--no-compress", case("chain"), 100).stderr
    assert "--max-size" in said and os.path.getsize("perf.data") >= 20 << 10


def test_the_recorder_leaves_itself_out():
    need_root()
    with recording("-a", "--exclude-perf", "-e", "cs", "-c", 1, "sleep", 0.3,
                   stdout=subprocess.DEVNULL) as process:
        finish(process)
    pids = {row[0] for row in fields("pid")}
    assert pids and str(process.pid) not in pids


def test_a_dry_run_and_options_that_are_always_so():
    assert sprof("record", "--dry-run", "--aio=2", "--threads", "--compression-level", "-B",
                 "touch", "ran").stderr == ""
    assert sprof("record", "--dry-run", "--compression-level", 3).stderr == ""
    assert "no effect" in sprof("record", "--dry-run", "--no-timestamp").stderr
    assert os.listdir() == []


@pytest.mark.parametrize("arguments, status, cause", [
    ("-D -1", 2, "needs --control"), ("-D 20-10", 2, "in order"), ("--control x", 2, "neither"),
    ("--control fd:99", 2, "not open"), ("-Inone", 2, "available registers"),
    ("--user-callchains", 2, "needs -g"), ("--synth some", 2, "none of"),
    ("--strict-freq -F 2000000", 1, "above the kernel's limit"),
    ("--call-graph bpf -W", 2, "--call-graph dwarf"), ("--threads=0/1", 2, "taskset"),
    ("--switch-output-event duration_time", 1, "not an event"),
])
def test_a_bad_request_is_refused_before_anything_happens(arguments, status, cause):
    assert cause in sprof("record", *arguments.split(), "touch", "ran", status=status).stderr
    assert os.listdir() == []
