"""--time from the start and by the time of day, --sort time, and the order of `script`."""

import datetime
import os
import re
import time

import pytest

from harness import case, folded, sprof
from profiles import write_timed
from stacks import need_bpf
from summaries import table


def work(*options):
    """The samples in parse, which has 100 in the first second, and in render, which is next."""
    stacks = folded("-c", "app", *options)
    return [sum(weight for frames, weight in stacks if name in frames) // 30
            for name in ("parse", "render")]


@pytest.mark.parametrize("span, counts", [
    ("+0.5,+1.195", [50, 20]), ("+500ms,", [50, 100]), (",+0.095", [10, 0]),
    ("+0,+0.095 +1.9,", [10, 10]), ("100.5,101.195", [50, 20])])
def test_from_the_start(span, counts):
    assert work("-i", write_timed("timed"), "--time", span) == counts
    shown = sprof("script", "-i", "timed", "-c", "app", "--time", span).stdout
    assert [shown.count("parse+"), shown.count("render+")] == counts


def test_each_input_counts_from_its_own_start():
    write_timed("early")
    write_timed("late", "beta", start=900)
    assert work("-i", "early", "-i", "late", "--time", "+0.5,+1.195") == [100, 40]


@pytest.mark.parametrize("span", ["+3,+2", "+1,14:05", "25:00,", "+x,", "14:05Z,"])
def test_a_bad_range_is_refused(span):
    said = sprof("folded", "-i", write_timed("timed"), "--time", span, status=1).stderr
    assert "not a range" in said


@pytest.mark.parametrize("command", ["report", "script", "summary"])
def test_a_range_that_misses_says_what_there_is(command):
    said = sprof(command, "-i", write_timed("timed"), "--time", "0.5,1").stderr
    assert "outside the recording" in said
    for span in re.findall(r"(?:is|or) ([+\d.,]+) ", said):
        assert work("-i", "timed", "--time", span) == [100, 100]


def test_the_time_of_day():
    before = time.time()
    sprof("record", case("chain"), "0.2")
    after = time.time()
    zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))

    def samples(start, end, form):
        span = ",".join(datetime.datetime.fromtimestamp(each, zone).strftime(form)
                        for each in (start, end))
        return sprof("script", "-F", "time", "--time", span,
                     env={**os.environ, "TZ": "XXX-5:30"}).stdout.split()

    every = sprof("script", "-F", "time").stdout.split()
    for form in "%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f%z":
        assert samples(before - 0.05, after + 0.05, form) == every
        assert samples(before - 60, before - 0.05, form) == []
        assert samples(after + 0.05, after + 60, form) == []
    said = sprof("folded", "-i", write_timed("timed"), "--time", "14:05,14:06", status=1).stderr
    assert "does not tell the time of day" in said


def test_sort_by_time():
    def rows(*options):
        return table(sprof("report", "-i", "timed", "--no-children", "-g", "none", *options).stdout)

    write_timed("timed")
    by_second = rows("--sort", "time,overhead,comm", "--time-quantum", "1s")
    assert [(percent, rest.split()) for percent, rest in by_second] == [
        (37.5, ["100.000000", "app"]), (12.5, ["100.000000", "io"]),
        (37.5, ["101.000000", "app"]), (12.5, ["101.000000", "io"])]
    assert [rest for _, rest in rows("--sort", "time")] == [
        f"{100 + i / 10:.6f}" for i in range(20)]


def test_waits_are_in_order_and_spread_over_their_intervals():
    need_bpf()
    sprof("record", "--off-cpu", case("known_waits"), "lock", 10)
    lines = [line.split()
             for line in sprof("script", "-G", "--ns", "-F", "time,event").stdout.splitlines()]
    times = [float(moment.rstrip(":")) for moment, _ in lines]
    assert times == sorted(times) and len({event for _, event in lines}) == 2

    report = ["report", "--event", "offcpu-time", "--no-children", "-g", "none",
              "--show-total-period"]
    rows = [rest.split() for _, rest in
            table(sprof(*report, "--sort", "time,tid,state", "--time-quantum", "10ms").stdout)]
    weights = [int(row[0]) for row in rows]
    # Waits of under a millisecond are summed, and the sum has only one time.
    assert weights.count(10**7) >= 10 and max(weights) < 12 * 10**6
    assert sum(weights) == sum(weight for _, weight in folded("--event", "offcpu-time"))
    said = sprof(*report, "--sort", "time", "--time-quantum", "1", status=1).stderr
    assert "a longer one" in said
