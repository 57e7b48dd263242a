"""record --overwrite keeps the end of a run in memory."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SPROF, case, folded, need_program, need_root, run, share, sprof
from recording import CHAIN, fields, finish, running, samples, stated_samples, wait_until
from stacks import assert_true_path

CLOCK = ["-e", "cpu-clock", "-F", 2000]


def span(path="perf.data"):
    times = [float(row[0].rstrip(":")) for row in fields("time", "-G", "-i", path)]
    return max(times) - min(times)


def dumps():
    return sorted(Path().glob("perf.data.2*"))


def test_the_last_seconds_are_kept_with_stacks_and_the_names_of_a_file_that_is_gone():
    for name in ("early", "late"):
        shutil.copy(case("chain"), name)
    said = sprof("record", "-g", *CLOCK, "--overwrite=1s", "sh", "-c",
                 "./early 0.2; sleep 1; ./late 1.5; rm early late").stderr
    assert {row[0] for row in fields("comm", "-G")} <= {"late", "sh", "rm"}
    assert_true_path(folded("--comms", "late"), CHAIN)
    assert stated_samples(said) == [samples()] and os.listdir() == ["perf.data"]
    assert "CPU time" not in said + sprof("report", "--stdio").stdout
    # A busy machine may keep the workload waiting at either end.
    assert 0.5 < span() < 1.4


def test_perf_reads_the_file():
    sprof("record", "-g", *CLOCK, "--overwrite=300ms", "--no-compress", case("chain"), 0.8)
    text = run(need_program("perf"), "script", "-F", "ip,sym", "-G").stdout
    assert len(text.splitlines()) == samples() and " hot" in text


def test_a_size_bounds_the_file():
    workload = ["-e", "page-faults", "-c", 1, "-d", "--", "sh", "-c",
                "for i in $(seq 150); do /bin/true; done; exec ls"]
    sprof("record", "-o", "whole", *workload)
    sprof("record", "--overwrite=16K", *workload)
    assert 0 < samples() < samples("whole") / 2
    assert fields("comm")[-1] == ["ls"]
    assert not any("[unknown]" in row for row in fields("ip,dso"))


def test_a_signal_writes_all_up_to_that_moment_and_nothing_twice():
    script = "{0} 0.2; ln -s {0} last; ./last 0.02; kill -USR2 $PPID; read go; {1} 0.2".format(
        case("chain"), case("inlined"))
    with running(SPROF, "record", "-g", *CLOCK, "--overwrite", "sh", "-c", script,
                 stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
        (first,) = wait_until(dumps)
        assert sorted(os.listdir()) == ["last", first.name]
        said = finish(recorder)
    assert {"chain", "last"} <= {row[0] for row in fields("comm", "-G", "-i", first)}
    assert {row[0] for row in fields("comm", "-G")} - {"sh"} == {"inlined"}
    assert stated_samples(said) == [samples(first), samples()]


def test_nothing_is_written_before_it_is_asked_for():
    with running(SPROF, "record", "--overwrite", "sh", "-c", "touch began; read go",
                 stdin=subprocess.PIPE) as recorder:
        wait_until(Path("began").exists)
        recorder.send_signal(signal.SIGKILL)
    assert os.listdir() == ["began"]


def test_python_frames_that_were_first_seen_long_ago_keep_their_names():
    need_root()
    Path("app.py").write_text("import time\ndef spin():\n    end = time.time() + 1.3\n"
                              "    while time.time() < end: pass\nspin()\n")
    sprof("record", "-g", *CLOCK, "--overwrite=500ms", "/usr/bin/python3", "app.py")
    assert share(folded(), lambda frames: any("spin" in name for name in frames)) > 0.5


@pytest.mark.parametrize("options, cause", [
    (["--overwrite=30"], "not a time"), (["--overwrite=0s"], "above zero"),
    (["--overwrite", "--switch-output=1M"], "no file grows"),
    (["--overwrite", "-o", "-"], "name a file"),
    (["--overwrite", "-o", "absent/perf.data"], "cannot create")])
def test_what_cannot_work_is_refused_at_the_start(options, cause):
    result = sprof("record", *options, "touch", "ran", status=None)
    assert result.returncode and cause in result.stderr and not os.listdir()
