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


@pytest.mark.guest(once=True)
def test_wall_time_is_shared_as_the_workload_measures_it():
    record("-g", case("off_cpu_timed"), "2", "times", options=["--off-cpu"])
    with open("times") as file:
        measured = {name: float(value) for name, value in map(str.split, file)}
    stacks = [stack for stack in folded("--wall", "--no-inline")
              if any(has_path(stack[0], ["main", name]) for name in measured)]
    assert share(folded(*WAITS), is_whole) >= 0.99
    for name in "wait_db", "wait_cache":
        assert 0 < total(within(folded(*WAITS), name)) / SECOND <= 1.01 * measured[name]
    shares = {name: share(stacks, lambda frames: name in frames) for name in measured}
    expected = pytest.approx({name: seconds / sum(measured.values())
                              for name, seconds in measured.items()}, abs=0.03)
    if "SPROF_IN_GUEST" in os.environ and shares != expected:
        pytest.xfail("an emulated PMU is throttled, so running time gets too little weight")
    assert shares == expected


def test_waits_have_kernel_stacks_without_the_tracer():
    record("-g", case("off_cpu"), "0.3", options=["--off-cpu"])
    waits = within(folded(*WAITS), "wait_db")
    assert share(waits, lambda frames: "schedule" in frames[-1]) > 0.99
    assert not any("bpf" in name for frames, _ in waits for name in frames)


def test_perf_reads_the_event():
    record("-g", case("off_cpu"), "0.3", options=["--off-cpu"])
    report = run(need_program("perf"), "report", "--stdio").stdout
    assert "wait_db" in report[report.index("offcpu-time"):]


@pytest.mark.guest(once=True)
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


def record_ping_pong(rounds, pause):
    """Returns the pid of the side that answers, and its elapsed and CPU time by its own clocks."""
    program = f"""if True:
        import os, time
        # Neither side then preempts the other, so the waits repeat at one stack.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        there, back = os.pipe(), os.pipe()
        if os.fork():
            for _ in range({rounds}):
                end = time.monotonic() + {pause}
                while time.monotonic() < end:
                    pass
                os.write(there[1], b"x")
                os.read(back[0], 1)
            os.wait()
        else:
            start, ran = time.monotonic(), time.thread_time()
            for _ in range({rounds}):
                os.write(back[1], os.read(there[0], 1))
            ran, elapsed = time.thread_time() - ran, time.monotonic() - start
            os.write(1, b"%d %f %f" % (os.getpid(), elapsed, ran))
            os._exit(0)
    """
    need_bpf()
    said = sprof("record", "--off-cpu", "-e", "cpu-clock", sys.executable, "-c", program).stdout
    pid, elapsed, ran = said.split()
    return pid, float(elapsed), float(ran)


def test_the_weight_of_short_waits_is_exact():
    pid, elapsed, ran = record_ping_pong(2000, 0.0004)
    # The scheduler's clock puts a few microseconds of each switch on the other side.
    waited = total(within(folded("--pid", pid, *WAITS), "Py_RunMain")) / SECOND
    assert waited == pytest.approx(elapsed - ran, rel=0.03)


def test_short_waits_are_summed():
    pid, elapsed, _ = record_ping_pong(30000, 0)
    assert total(folded("--samples", "--pid", pid, *WAITS)) < 100 + 2500 * elapsed
    # Running time, which is about half of this, is only sampled.
    assert total(folded("--wall", "--pid", pid)) / SECOND == pytest.approx(elapsed, rel=0.1)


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


def test_without_privilege_a_wait_that_began_during_the_delay_counts():
    with ordinary_user() as user:
        run("./sprof", "record", "--off-cpu", "--delay", 500, "sh", "-c", "sleep 2; true", **user)
        waits = folded("-f", *WAITS)
    for comm in "sh", "sleep":
        assert total([wait for wait in waits if wait[0][0] == comm]) / SECOND > 0.5, comm


def test_cpus_and_cgroups_are_refused():
    assert "-C" in sprof("record", "--off-cpu", "-C", "0", "true", status=2).stderr
