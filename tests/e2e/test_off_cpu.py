"""`record --off-cpu`: where threads wait, and for how long."""

import os
import re
import signal
import sys
import time

import pytest

from harness import case, folded, has_path, need_program, run, share, sprof
from recording import finish, ordinary_user, recording, running, threads, wait_until
from stacks import is_whole, need_bpf, record, within

SECOND = 10**9
WAITS = ["--event", "offcpu-time", "--no-inline"]


def total(stacks):
    return sum(weight for _, weight in stacks)


def state(pid, tid=None):
    with open(f"/proc/{pid}/task/{tid or pid}/stat") as file:
        return file.read().rsplit(")", 1)[1].split()[0]


def test_wall_time_is_shared_as_the_workload_measures_it():
    record("-g", case("off_cpu_timed"), "2", "times", options=["--off-cpu"])
    with open("times") as file:
        measured = {name: float(value) for name, value in map(str.split, file)}
    stacks = [stack for stack in folded("--wall", "--no-inline")
              if any(has_path(stack[0], ["main", name]) for name in measured)]
    for name, seconds in measured.items():
        assert share(stacks, lambda frames: name in frames) == pytest.approx(
            seconds / sum(measured.values()), abs=0.03)
    assert share(folded(*WAITS), is_whole) >= 0.99


def test_waits_have_kernel_stacks_without_the_tracer():
    record("-g", case("off_cpu"), "0.3", options=["--off-cpu"])
    waits = within(folded(*WAITS), "wait_db")
    assert share(waits, lambda frames: "schedule" in frames[-1]) > 0.99
    assert not any("bpf" in name for frames, _ in waits for name in frames)


def test_perf_reads_the_event():
    record("-g", case("off_cpu"), "0.3", options=["--off-cpu"])
    report = run(need_program("perf"), "report", "--stdio").stdout
    assert "wait_db" in report[report.index("offcpu-time"):]


def test_threads_asleep_from_start_to_end():
    need_bpf()
    with running(case("many_threads"), "600") as workload:
        wait_until(lambda: len(threads(workload.pid)) > 2000 and all(
            state(workload.pid, tid) == "S" for tid in threads(workload.pid) - {workload.pid}))
        before = time.monotonic()
        sprof("record", "--off-cpu", "-p", workload.pid, "sleep", "0.5")
        elapsed = time.monotonic() - before
    idle = within(folded(*WAITS), "idle")
    assert 0.45 <= total(idle) / 2000 / SECOND <= elapsed
    assert share(idle, is_whole) >= 0.99


def test_short_waits_are_summed():
    program = """if True:
        import os, time
        there, back = os.pipe(), os.pipe()
        start = time.monotonic()
        if child := os.fork():
            for _ in range(30000):
                os.write(there[1], b"x")
                os.read(back[0], 1)
            with open("result", "w") as result:
                print(child, time.monotonic() - start, file=result)
            os.wait()
        else:
            for _ in range(30000):
                os.write(back[1], os.read(there[0], 1))
    """
    record("-g", sys.executable, "-c", program, options=["--off-cpu"])
    with open("result") as result:
        child, elapsed = result.read().split()
    wall = total(folded("--wall", "--pid", child)) / SECOND
    assert wall == pytest.approx(float(elapsed), rel=0.3)
    assert total(folded("--samples", "--pid", child, *WAITS)) < 100 + 2500 * float(elapsed)


def test_a_killed_recording_has_the_waits_so_far():
    need_bpf()
    with running("sleep", "600") as sleeper, recording("--off-cpu", "-p", sleeper.pid) as recorder:
        wait_until(lambda: total(folded(*WAITS, status=None)) > SECOND / 2)
        finish(recorder, signal.SIGKILL, -signal.SIGKILL)
    assert total(folded(*WAITS)) > SECOND / 2


def test_without_privilege_each_thread_gets_its_waiting_time():
    with ordinary_user() as user:
        if os.geteuid() and not user and "may not load" not in sprof("doctor", status=None).stdout:
            pytest.skip("this user may load BPF programs")
        before = time.monotonic()
        said = run("./sprof", "record", "--off-cpu", "sleep", "0.5", **user).stderr
        elapsed = time.monotonic() - before
        waits = folded("-f", *WAITS)
    assert re.search("no stacks.*\n.*(CAP_BPF|NO_BPF)", said)
    assert 0.45 <= total(waits) / SECOND <= elapsed
    assert {frames[-1] for frames, _ in waits} == {"[truncated]"} and "[unknown]" not in said


def test_cpus_and_cgroups_are_refused():
    assert "-C" in sprof("record", "--off-cpu", "-C", "0", "true", status=2).stderr
