"""Drives each path that uses threads. `make test-threads` runs this under ThreadSanitizer."""

import os
import random
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import SPROF, case, folded, has_path, need_root, run, share, sprof
from recording import CHAIN, finish, ordinary_user, recording, running, samples, wait_until
from stacks import assert_true_path

# Above these sizes a file is read ahead, and a report is sorted and written by several threads.
PREFETCHED_BYTES = 256 * 1024
THREADED_STACKS = 20000
# New processes keep the threads that build tables and collect symbols busy, past their first tick.
ROUND = f"{case('chain')} 0.2; ls / >/dev/null"
BUSY = f"for i in 1 2 3 4 5 6 7 8; do {ROUND}; done"
# A slow recorder loses samples, so the time that a file takes to grow varies.
UNTIL_LARGE = f"while [ $(wc -c <perf.data) -le {PREFETCHED_BYTES} ]; do {ROUND}; done"


def chain_share(*arguments):
    return share(folded(*arguments), lambda frames: has_path(frames, CHAIN))


@pytest.mark.parametrize("stacks", ["-g", "--call-graph=dwarf"])
def test_a_recording_is_written_and_read_in_the_background(stacks):
    sprof("record", stacks, "--no-compress", "--sample-cpu", "-F", 10000,
          "--", "sh", "-c", f"{BUSY}; {UNTIL_LARGE}")
    assert os.path.getsize("perf.data") > PREFETCHED_BYTES
    assert_true_path(folded(), CHAIN)
    assert "hot" in sprof("script", "-F", "+srcline").stdout
    assert "hot" in sprof("report", "--stdio", "--sort", "symbol,srcline").stdout


def test_rotation_while_symbols_are_collected():
    Path("parts").mkdir()
    sprof("record", "-g", "--switch-output=300ms", "-o", "parts/part", "--", "sh", "-c", BUSY)
    assert len(os.listdir("parts")) > 2
    assert chain_share("-i", "parts") > 0.5


def test_the_whole_machine_until_a_signal():
    need_root()
    with running(case("chain"), 600) as work, recording("-a", "-g", "-F", 499) as recorder:
        wait_until(lambda: samples() > 1000)
        finish(recorder, signal.SIGINT)
    assert chain_share("--pid", work.pid) > 0.5


def test_top_records_on_one_thread_and_reports_on_another():
    with running(case("chain"), 600) as work:
        tables = sprof("top", "--stdio", "-g", "-p", work.pid, "-d", "300ms", "--iterations", 8)
    assert "hot" in tables.stdout


def test_a_large_report_does_not_depend_on_timing():
    choose = random.Random(1).randrange
    stacks = [";".join(f"f{depth}_{choose(6)}" for depth in range(8))
              for _ in range(THREADED_STACKS)]
    Path("stacks").write_text("".join(f"{stack} 1\n" for stack in stacks))
    assert {";".join(frames) for frames, _ in folded("-i", "stacks")} == set(stacks)
    one_cpu = str(min(os.sched_getaffinity(0)))
    for command in ("report --stdio", "report --stdio --no-children -g graph,0.01,callee",
                    "folded", "flamegraph -o -"):
        words = [*command.split(), "-i", "stacks"]
        threaded = sprof(*words).stdout
        assert "f7_5" in threaded
        assert threaded == run("taskset", "-c", one_cpu, SPROF, *words).stdout


def test_a_tree_with_a_threshold_is_the_whole_tree_without_its_light_nodes():
    choose = random.Random(2).choices
    stacks = Counter(tuple(choose("abcdefgh", [40, 20, 9, 3, 1, 1, 1, 1], k=6))
                     for _ in range(THREADED_STACKS))
    Path("stacks").write_text("".join(f"{';'.join(stack)} {n}\n" for stack, n in stacks.items()))
    report = sprof("report", "--stdio", "-q", "-g", "folded,1,callee,count", "--max-stack", 3,
                   "--no-children", "--sort", "symbol", "-i", "stacks").stdout
    ends = Counter()
    for stack, count in stacks.items():
        ends[";".join(stack[:-4:-1])] += count
    assert {chain: int(count) for count, chain in re.findall(r"^(\d+) (\S+)$", report, re.M)} == {
        chain: count for chain, count in ends.items() if count >= THREADED_STACKS / 100}


def test_an_ordinary_user_s_rings_are_drained_among_busy_threads():
    with ordinary_user(case("thread_burst")) as user:
        run("./sprof", "record", "-g", "./thread_burst", 0.6, 24, **user, start_new_session=True)
        assert_true_path(folded("-f"), ["start_thread", "work"])
        samples_of = sprof("script", "-f", "-G", "-F", "tid,time").stdout.splitlines()
    assert len({line.split()[0] for line in samples_of}) >= 24
    # A pass over the rings that was overtaken must not count twice.
    assert len(set(samples_of)) == len(samples_of)
