"""The stretches of time that `sprof summary` finds, and those that it must not."""

import random

import pytest

from harness import case, sprof
from stacks import need_bpf
from summaries import paste, paste_all, summary, summary_text, write_script

LIBC = "/usr/lib/libc.so.6"
SERVE = ["main", "serve"]
COMPACT = ["main", "compact", "copy"]


def stretches(stack_at, seconds=10, rate=500, threads=1):
    """stack_at(time, thread, random) gives the stack of a program, or None if it is not running."""
    choose = random.Random(1)
    samples = [("app", 10 + thread, 100 + step / rate, stack)
               for step in range(seconds * rate) for thread in range(threads)
               if (stack := stack_at(step / rate, thread, choose))]
    part = summary(*write_script("timed", samples, 10**9 // rate))["stretches"]
    assert part["searched"]
    return part["rows"]


def starts(row):
    return [round(each["start_ns"] / 1e9, 1) for each in row["occurrences"]]


def noise(choose):
    return ["main", "serve", f"step{int(choose.expovariate(0.3))}"]


def stall(time):
    return 3 <= time < 3.2


@pytest.mark.parametrize("stack_at, function, times, options", [
    (lambda t, n, r: COMPACT if stall(t % 10) else noise(r), "compact", [3, 13, 23],
     {"seconds": 24, "rate": 99}),
    (lambda t, n, r: COMPACT if stall(t) or r.random() < 0.05 else noise(r), "compact", [3], {}),
    (lambda t, n, r: COMPACT if stall(t) and not n else noise(r), "compact", [3],
     {"threads": 12, "seconds": 5, "rate": 200}),
    (lambda t, n, r: COMPACT if stall(t) else noise(r) if t == 0 or r.random() < 0.02 else None,
     "compact", [3], {}),
    (lambda t, n, r: COMPACT if stall(t) or stall(t - 1) else noise(r), "compact", [3, 4], {}),
    (lambda t, n, r: COMPACT if t >= 7 else noise(r), "compact", [7], {}),
    (lambda t, n, r: [*SERVE, ("memmove", LIBC)] if stall(t) else noise(r), "memmove", [3], {}),
    (lambda t, n, r: SERVE if t == 0 or 3 <= t < 4 or r.random() < 0.02 else None, "main", [3], {}),
], ids=["repeated at 99 Hz", "over a background", "in one of many threads", "in an idle server",
        "twice in a row", "a last phase", "in a library", "more of the same"])
def test_an_unusual_stretch_is_found(stack_at, function, times, options):
    row = next(row for row in stretches(stack_at, **options) if row["kind"] == "function")
    assert row["function"] == function and starts(row) == pytest.approx(times, abs=0.11)
    assert row["start_ns"] == row["occurrences"][0]["start_ns"]
    assert row["caller"] == ("serve" if function == "memmove" else None)


def test_the_usual_work_after_a_stall_is_no_stretch():
    def stack_at(time, thread, choose):
        if 3 <= time < 4:
            return COMPACT
        return SERVE if choose.random() < (0.4 if time >= 6 else 0.03) else None

    assert [row["function"] for row in stretches(stack_at)] == ["compact"]


def test_a_pause_is_found():
    (row,) = stretches(lambda t, n, r: None if stall(t) else SERVE)
    assert (row["kind"], row["function"], row["time"]) == ("pause", "serve", "+2.998,+3.200")
    paste_all("-i", "timed")
    assert not summary("-i", "timed", "--time", "+0,+2 +4,+6")["stretches"]["rows"]


@pytest.mark.parametrize("stack_at", [
    lambda t, n, r: noise(r),
    lambda t, n, r: COMPACT if t % 0.4 < 0.06 else SERVE,
    lambda t, n, r: COMPACT if t % 2 < 0.8 else SERVE,
    lambda t, n, r: noise(r) if r.random() < (1 if 4 < t < 6 else 0.2) else None,
    lambda t, n, r: (COMPACT if t % 1 < 0.12 else SERVE) if r.random() < 0.2 else None,
    lambda t, n, r: noise(r) if t % 1 < 0.1 else None,
    lambda t, n, r: noise(r) if r.random() < 0.01 else None,
    lambda t, n, r: [("_dl_start", "/usr/lib/ld.so")] if t < 0.1 else noise(r),
], ids=["random", "a quick loop", "a slow loop", "a changing load", "a loop on a busy machine",
        "a timer", "nearly idle", "start-up"])
def test_a_steady_program_has_none(stack_at):
    assert stretches(stack_at) == []


def first_time():
    return float(sprof("script", "-F", "time", "-G").stdout.split(":")[0])


def test_the_spike_is_named_with_its_time():
    start, end = map(float, sprof("record", "-g", case("spike")).stdout.split())
    part = summary()["stretches"]
    (row,) = (row for row in part["rows"] if row["kind"] == "function")
    origin = first_time()
    assert row["function"] == "compact_cache" and row["percent"] > 90
    first, last = (origin + row[key] / 1e9 for key in ("start_ns", "end_ns"))
    assert start - 0.002 <= first < last <= end + 0.002
    assert f"--time {row['time']} " in summary_text()
    whole = summary("--focus", "compact_cache")["trust"]["samples"]
    inside = summary("--focus", "compact_cache", "--time", row["time"])["trust"]["samples"]
    assert inside > 0.9 * whole
    assert "compact_cache" in paste(part["command"]).stdout or part["rows"][0]["kind"] == "pause"


def test_a_stall_in_a_wait_is_named():
    need_bpf()
    sprof("record", "--off-cpu", case("spike"), "sleep")
    part = summary()["stretches"]
    row = part["rows"][0]
    assert (row["kind"], row["function"], row["in_wait"]) == ("pause", "flush_log", True)
    assert "flush_log" in paste(part["command"]).stdout


def test_no_function_of_a_steady_recording_stands_out():
    sprof("record", "-g", case("spike"), "steady")
    assert [row for row in summary()["stretches"]["rows"] if row["kind"] == "function"] == []
