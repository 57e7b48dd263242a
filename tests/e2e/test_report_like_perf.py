"""report and script against the installed perf, on recordings that perf made."""

import re
from collections import Counter

import pytest
from harness import need_root, sprof
from like_perf import body, perf, record, steady_part

LOAD_ADDRESS = 0x400000
CHAIN_MODES = [f"{mode},{threshold},{order}"
               for mode in ("graph", "fractal", "flat", "folded")
               for threshold, order in (("0.5", "caller"), ("3", "callee"), ("0", "callee"))]
REPORTS = [
    "", "-n", "--no-children", "-g none", "--no-children -g none -n --show-total-period",
    "-G --no-children", "-g callee,2,graph", "-g fractal,20", "-g graph,1,count",
    "-g fractal,5,callee,period", "-g folded,0,count", "--percent-limit 8", "-q",
    "--max-stack 3 --no-children",
    "--sort comm", "--sort dso", "--sort pid,dso,sym", "--sort cpu,comm --no-children",
    "--sort sym --no-children", "--sort sym,dso -g none", "-t , -n", "-t ; --no-children",
    "--no-children --symbols eval", "--no-children --symbols eval,parse",
    "--no-children --dsos branches-static", "--comms branches-static", "-U -g none",
    "--no-children --symbols eval,parse -g none --percentage relative",
    *(f"-g {mode} {children}" for mode in CHAIN_MODES
      for children in ("--children", "--no-children")),
]
SCRIPTS = [
    "", "-G", "--ns", "--max-stack 2", "-F comm", "-F pid,tid", "-F +pid", "-F -period,-dso",
    "-F comm,cpu,time,event", "-F ip", "-F tid,ip,sym", "-F period,ip,sym,symoff,dso",
    "-G -F ip,dso", "-G -F comm,ip,sym",
]


def comparable(lines):
    """sprof has the layout of perf 6.1. That of 6.12 has wider columns, and gives a frame's
    address in the program where 6.1 gave its offset in the file."""
    if perf("version").startswith("perf version 6.1."):
        return lines
    return [re.sub(r"^\t +([0-9a-f]+)", lambda frame: f"{int(frame[1], 16) % LOAD_ADDRESS:x}",
                   line).split() for line in lines]


@pytest.fixture(scope="module", params=["few samples, with many ties", "many samples"])
def single(request, tmp_path_factory):
    period, seed = (4000000, 1) if "few" in request.param else (250000, 2)
    return steady_part(record(tmp_path_factory.mktemp("single"),
                              f"-g --sample-cpu -e cpu-clock:u -c {period}", 0.4, seed))


@pytest.fixture(scope="module")
def threaded(tmp_path_factory):
    need_root()
    return record(tmp_path_factory.mktemp("threaded"), "-g -e cpu-clock -F 2000", 0.1, 3, 3)


@pytest.mark.parametrize("options", REPORTS)
def test_report_equals_perf(single, options):
    arguments = ["report", "--stdio", *single, *options.split()]
    assert body(sprof(*arguments).stdout) == body(perf(*arguments))


@pytest.mark.parametrize("options", SCRIPTS)
def test_script_equals_perf(single, options):
    arguments = ["script", *single, *options.split()]
    ours, theirs = sprof(*arguments).stdout, perf(*arguments)
    assert comparable(ours.split("\n")) == comparable(theirs.split("\n"))


@pytest.mark.parametrize("options", ["--sort comm -n", "--sort pid -n --no-children",
                                     "--symbols parse,eval -n --no-children",
                                     "--sort comm -c even"])
def test_threads_with_kernel_frames_have_perfs_rows(threaded, options):
    """Rows of equal weight in different threads have no set order in perf."""
    arguments = ["report", "--stdio", "-i", threaded, "-g", "none", *options.split()]
    assert Counter(body(sprof(*arguments).stdout)) == Counter(body(perf(*arguments)))


def test_each_event_has_a_table_and_stats_count_records(tmp_path):
    path = record(tmp_path, "-e cpu-clock:u,page-faults:u -F 2000", 0.1)
    for arguments in (["report", "--stdio", "--sort", "comm", "-n"], ["report", "--stats"],
                      ["script", "-F", "comm,tid,time,period,event,ip"]):
        ours, theirs = sprof(*arguments, "-i", path).stdout, perf(*arguments, "-i", path)
        assert comparable(body(ours)) == comparable(body(theirs))
    chosen = sprof("report", "-i", path, "--event", "page-faults").stdout
    assert re.findall(r"of event '(.*)'", chosen) == ["page-faults:u"]
    assert "page-faults" not in sprof("script", "-i", path, "--event", "cpu-clock").stdout
    assert "also has page-faults:u" in sprof("folded", "-i", path).stderr
    assert "it has: cpu-clock:u, " in sprof("folded", "-i", path, "--event", "x", status=1).stderr
