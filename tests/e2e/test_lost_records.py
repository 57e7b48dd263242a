"""What follows when the rings overflow while whole CPUs are sampled for a command."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from harness import case, folded, need_root, run, sprof
from recording import finish, recording, wait_until
from stacks import assert_true_path, within

RATE = 4000


@pytest.mark.parametrize("mode", [["-g"], ["--call-graph", "dwarf"]])
def test_a_child_whose_fork_was_lost_is_sampled(mode):
    need_root()
    said = sprof("record", *mode, "-e", "cpu-clock", "-F", RATE, case("lost_fork")).stderr
    assert "missed some new tasks" in said
    stacks = folded("--samples")
    assert sum(count for _, count in within(stacks, "child_hot")) > 0.25 * RATE
    assert_true_path(stacks, ["main", "child_hot"], least=0.9)


def spin(steps):
    return f"i=0; while [ $i -lt {steps} ]; do i=$((i+1)); done"


def record_with_a_stop(script, meanwhile):
    """Stops the recorder once the script has come to rest, and calls meanwhile()."""
    need_root()
    # Each ring holds about 0.2 s of samples.
    with recording("--call-graph", "dwarf,1024", "-m", "1M", "-e", "cpu-clock", "sh", "-c",
                   f"{spin(5000)}; : >idle; read line; {script}; : >done; read line; :",
                   stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: os.path.exists("idle"))
        time.sleep(0.5)  # several of the recorder's passes over the rings
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        meanwhile(recorder)
        return finish(recorder, signal.SIGCONT)


def overflow_every_ring():
    for cpu in sorted(os.sched_getaffinity(0))[:4]:
        run("taskset", "-c", cpu, sys.executable, "-c",
            "import time\nwhile time.process_time() < 0.4: pass")


def resume_script(recorder):
    print(file=recorder.stdin, flush=True)
    wait_until(lambda: os.path.exists("done"))


def test_the_lost_samples_of_other_processes_are_not_the_target_s():
    said = record_with_a_stop(":", lambda _: overflow_every_ring())
    assert "were lost" not in said + sprof("report", "--stdio").stdout


def test_a_target_that_runs_behind_rings_that_others_filled_hears_of_it():
    said = record_with_a_stop(
        spin(400000), lambda recorder: (overflow_every_ring(), resume_script(recorder)))
    assert re.search("were lost|went unsampled\n.*larger buffers", said), said
