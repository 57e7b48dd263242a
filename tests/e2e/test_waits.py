"""`sprof waits` on the scenes of tests/cases/waits/known_waits.c, whose answers are known."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, case, case_source, has_path, need_program, run, sprof
from recording import ordinary_user, running, wait_until
from stacks import need_bpf

MS = 10**6


def record(*command, options=()):
    need_bpf()
    sprof("record", "-q", "--off-cpu", *options, "--", *command)


def waits(*options):
    return json.loads(sprof("waits", "--json", *options).stdout)


def names(entry):
    return [frame["function"] for frame in entry["stack"]]


def site(ranking, function, kind):
    return next(each for each in ranking["sites"]
                if each["kind"] == kind and each["site"]["function"] == function)


@pytest.mark.parametrize("scene, function, kind, thread, path", [
    ("lock", "want_lock", "lock", "holder", ["release_lock", "hold_lock"]),
    ("pipe", "read_pipe", "pipe", "producer", ["write_pipe", "start_producer", "main"]),
    ("socket", "await_reply", "network", "server", ["send_reply", "serve"]),
    ("poll", "await_reply", "network", "server", ["send_reply", "serve"]),
    ("child", "reap_child", "child", "offspring", ["do_exit"]),
])
def test_a_wait_has_its_site_kind_totals_and_waker(scene, function, kind, thread, path):
    record(case("known_waits"), scene, 8)
    result = waits()
    found = site(result["busy"], function, kind)
    assert found["count"] == 8 and found["threads"] == 1
    assert 20 * MS <= found["total_ns"] / 8 <= found["longest_ns"] <= found["total_ns"] - 140 * MS
    assert has_path(names(found), [function, "main"])
    waker = next(waker for waker in found["wakers"] if waker["kind"] == "thread")
    # A busy kernel may leave the delivery of a packet to ksoftirqd.
    assert waker["count"] >= (5 if kind == "network" else 8)
    assert waker["comm"] == thread and waker["tid"] != found["tid"]
    assert has_path(names(waker), path) and "bpf" not in names(waker)[0]
    assert site(result["idle"], "await_work", "lock")["threads"] == 2
    assert site(result["idle"], "tick", "sleep")["comm"] == "ticker"
    assert not any("await_work" in names(each) for each in result["busy"]["sites"])


@pytest.mark.guest
def test_the_kernel_takes_the_programs_whole_and_they_name_a_waker():
    """An emulated thread runs too long as it starts to count as idle, so that is left out."""
    need_bpf()
    assert "refuses" not in sprof("record", "--off-cpu", case("known_waits"), "lock", 3).stderr
    waker = site(waits()["busy"], "want_lock", "lock")["wakers"][0]
    assert waker["comm"] == "holder" and has_path(names(waker), ["release_lock", "hold_lock"])


def test_the_table_and_its_options():
    record(case("known_waits"), "lock", 3)
    line = case_source("known_waits.c").read_text().split("/* WAITS */")[0].count("\n") + 1
    table = sprof("waits", "--kind", "lock").stdout
    busy, idle = table.split("only idled")
    assert re.search(rf" 3 +\S+ m?s  lock +want_lock \(known_waits.c:{line}\) > \w*mutex_lock"
                     r".*\n +stack: want_lock < main .*\n +100% woken by holder \(tid \d+\) "
                     r"in release_lock .*\n +stack: release_lock < hold_lock", busy)
    assert "usleep" not in table and "await_work" in idle and "stack:" not in idle
    assert "stack: await_work" in sprof("waits", "--idle").stdout
    assert "stack: want_lock < ...\n" in sprof("waits", "--depth", "1").stdout
    assert "stack: release_lock < hold_lock\n" in sprof("waits", "--own").stdout
    assert re.search("stack: try_to_wake_up .*futex.* release_lock",
                     sprof("waits", "--kernel").stdout)
    assert "more site" in sprof("waits", "--top", "1").stdout.split("only idled")[0]
    assert site(waits("--own=^main$")["busy"], "main", "lock")["calls"]["function"] == "want_lock"
    assert "the kinds are" in sprof("waits", "--kind", "locks", status=2).stderr
    assert "--depth" in sprof("waits", "--max-stack", "3", status=2).stderr


def test_another_clock_and_an_event_of_user_space_lose_nothing():
    record(case("known_waits"), "lock", 3, options=["-k", "realtime", "-e", "cpu-clock:u"])
    found = site(waits()["busy"], "want_lock", "lock")
    assert found["count"] == 3 and found["wakers"][0]["comm"] == "holder"


def test_a_timer_is_not_taken_for_the_thread_that_it_interrupts():
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    record(*pinned, "sh", "-c", '"$0" 600 & "$1" sleep 8; kill $!', case("chain"),
           case("known_waits"))
    found = site(waits()["busy"], "take_nap", "sleep")
    assert found["count"] == 8 and found["longest_ns"] >= 60 * MS
    assert [waker["kind"] for waker in found["wakers"]] == ["timer"]


def test_a_wait_that_is_written_in_parts_counts_once():
    record(case("known_waits"), "stuck", 1)
    found = site(waits()["busy"], "want_lock", "lock")
    assert found["count"] == 1 and found["longest_ns"] == found["total_ns"] >= 1500 * MS
    assert [waker["comm"] for waker in found["wakers"]] == ["holder"]
    ranking = waits("--time", "+0.6,+1.2", "--kind", "lock")["busy"]
    # A part is placed by the time at which it was written, so two can overlap a little.
    assert all(each["longest_ns"] == each["total_ns"] < 700 * MS for each in ranking["sites"])


def test_short_waits_keep_their_count():
    """The kernel's own count of the times that the thread blocked is the oracle."""
    program = """if True:
        import os, resource
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        there, back = os.pipe(), os.pipe()
        def answer():
            os.write(back[1], os.read(there[0], 1))
        if not os.fork():
            for _ in range(3000):
                answer()
            os._exit(0)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        for _ in range(3000):
            os.write(there[1], b"x")
            os.read(back[0], 1)
        print(os.getpid(), resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)
    """
    need_bpf()
    pid, blocked = sprof("record", "--off-cpu", sys.executable, "-c", program).stdout.split()
    sites = waits("--pid", pid, "--kind", "pipe")["busy"]["sites"]
    assert sum(each["count"] for each in sites) == pytest.approx(int(blocked), rel=0.01)
    wakers = [waker for each in sites for waker in each["wakers"]]
    assert sum(waker["count"] for waker in wakers
               if waker.get("pid", int(pid)) != int(pid)) >= 0.99 * int(blocked) > 1000


def test_python_has_its_lines_and_its_pool_idles():
    Path("app.py").write_text("""if True:
        import threading, time
        from concurrent.futures import ThreadPoolExecutor
        pool, lock, held = ThreadPoolExecutor(1), threading.Lock(), threading.Event()
        pool.submit(int).result()
        def hold():
            with lock:
                held.set()
                time.sleep(0.7)
        def want():
            held.wait()
            lock.acquire()
        threading.Thread(target=hold).start()
        want()
    """)
    record(sys.executable, "app.py")
    result = waits("--kind", "lock")
    found = site(result["busy"], "want", "lock")
    assert found["site"]["line"] == 12 and found["wakers"][0]["site"]["function"] == "hold"
    assert any("_worker" in names(each) for each in result["idle"]["sites"])


def test_a_waker_outside_the_target_has_a_name_but_no_user_frames():
    need_bpf()
    with running(case("known_waits"), "pipe", 30000) as reader:
        wait_until(lambda: len(os.listdir(f"/proc/{reader.pid}/task")) > 1)
        sprof("record", "-q", "--off-cpu", "-p", reader.pid, "sleep", "0.5")
    waker = site(waits()["busy"], "read_pipe", "pipe")["wakers"][0]
    assert waker["comm"] == "producer" and not waker["recorded"]
    assert {frame["object"] for frame in waker["stack"]} == {"[kernel.kallsyms]"}
    assert "which was not recorded" in sprof("waits").stdout


def test_the_recording_names_wakers_without_the_binary_and_perf_reads_it():
    shutil.copy(case("known_waits"), "program")
    record("./program", "lock", 3)
    result = run(need_program("perf"), "script")
    assert "want_lock" in result.stdout and "unknown" not in result.stderr.lower()
    os.remove("program")
    assert "release_lock" in names(site(waits()["busy"], "want_lock", "lock")["wakers"][0])


def test_an_ordinary_user_gets_totals_and_is_told_what_is_missing():
    with ordinary_user() as user:
        if os.geteuid() and not user and "may not load" not in sprof("doctor", status=None).stdout:
            pytest.skip("this user may load BPF programs")
        shutil.copy(case("known_waits"), "program")
        run("./sprof", "record", "--off-cpu", "./program", "sleep", "8", **user)
        result = sprof("waits", "-f", "--json")
        table = sprof("waits", "-f").stdout
    assert re.search("no call site, kind or waker\n.*(CAP_BPF|doctor)", result.stderr)
    found = next(each for each in json.loads(result.stdout)["busy"]["sites"]
                 if each["comm"] == "program" and each["kind"] == "unknown")
    assert found["count"] >= 8 and found["longest_ns"] >= 60 * MS and found["site"] is None
    assert re.search(r"unknown +program \(tid", table)


def test_a_recording_without_waits_says_how_to_get_them():
    fixture = ROOT / "tests/fixtures/formats/version-1.data"
    assert "--off-cpu" in sprof("waits", "-f", "-i", fixture, status=1).stderr


def test_a_stored_recording_keeps_its_wakers_runs_and_command_lines():
    """It is of `record --off-cpu --runs 2 ./known_waits lock 3`."""
    fixture = ROOT / "tests/fixtures/formats/waits-and-runs.data"
    found = site(waits("-f", "-i", fixture)["busy"], "want_lock", "lock")
    assert (found["count"], found["threads"]) == (6, 2)
    assert names(found["wakers"][0])[-4:-2] == ["release_lock", "hold_lock"]
    assert "./known_waits lock 3" in sprof("report", "-f", "-i", fixture, "-s", "cmdline").stdout
    assert "from 2 runs" in sprof("diff", "-f", fixture, fixture).stdout
