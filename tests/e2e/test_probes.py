"""Probes and breakpoints. Those of the kernel, and any on a whole machine's libraries, are tested
in the guests."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import SPROF, case, case_source, need_mount_namespace, need_program, run, sprof
from probing import (CALLS, KERNEL, PATH, assert_every_call, counts, defined_probes, need_pmu,
                     stacks_of)
from recording import finish, ordinary_user, recording, running, samples, wait_until
from stacks import need_bpf

PROBE = "uprobe:./calls:probed"
RETURN = "uretprobe:./calls:probed"
MARKER = "usdt:./calls:shop:sale"
WRITES = "mem:0x10000000/8:w"


@pytest.fixture(autouse=True)
def own_copy(in_scratch_folder):
    """A probe on whole CPUs would also count the calls of other tests."""
    need_pmu("uprobe")
    shutil.copy(case("calls"), "calls")


@pytest.mark.parametrize("mode", ["bpf", "dwarf"])
def test_every_call_has_its_true_stack(mode):
    if mode == "bpf":
        need_bpf()
    said = sprof("record", "--call-graph", mode, "-e", f"{PROBE},{MARKER}", "./calls").stderr
    assert f"{2 * CALLS} {'in the kernel' if mode == 'bpf' else 'from stack copies'}" in said
    assert_every_call(stacks_of(PROBE), ["main", *PATH])
    assert_every_call(stacks_of(MARKER), ["main", *PATH])


def test_first_instruction_with_frame_pointers():
    shutil.copy(case("calls-fp"), "calls")
    assert "as with -g" in sprof("record", "--call-graph", "fp", "-e",
                                 "uprobe:./calls:descend,uprobe:./calls:idle", "./calls").stderr
    ((frames, weight),) = stacks_of("uprobe:./calls:idle")
    assert (frames[-4:], weight) == ([*PATH, "idle"], CALLS)
    depths = [frames[frames.index("main"):] for frames, _ in stacks_of("uprobe:./calls:descend")]
    assert sorted(depths) == [["main"] + ["descend"] * depth for depth in range(1, 11)]


def test_returns_are_in_their_callers_even_when_nested():
    need_bpf()
    sprof("record", "-g", "-e", f"{RETURN},uretprobe:./calls:descend", "./calls")
    assert_every_call(stacks_of(RETURN), ["main", "outer", "inner"])
    depths = [(frames[frames.index("main"):], weight)
              for frames, weight in stacks_of("uretprobe:./calls:descend")]
    assert sorted(depths) == [(["main"] + ["descend"] * depth, 1) for depth in range(10)]


@pytest.mark.parametrize("who", ["thread", "fork", "family"])
def test_threads_and_children_are_followed(who):
    if KERNEL < (6, 12):
        pytest.skip("before Linux 6.12 the kernel takes uprobes from grandchildren")
    command = ["sh", "-c", f"./calls {who}; true"]
    sprof("record", "-g", "-e", PROBE, "--", *command)
    assert_every_call(stacks_of(), PATH)
    assert counts("-e", PROBE, "--", *command) == {PROBE: CALLS}


def test_running_process_alone():
    with running("./calls", "wait", stdin=subprocess.PIPE) as target:
        with recording("-g", "-e", PROBE, "-p", target.pid) as recorder:
            run("./calls")
            target.stdin.close()
            finish(recorder)
    assert_every_call(stacks_of(), ["main", *PATH])


def test_period_and_delay():
    run("taskset", "-c", min(os.sched_getaffinity(0)), SPROF, "record", "-g", "-c", "10", "-e",
        PROBE, "./calls")
    assert samples() == CALLS // 10
    assert "(0 samples" in sprof("record", "-g", "-D", "60s", "-e", PROBE, "./calls").stderr


@pytest.mark.parametrize("mode", ["auto", "none"])
def test_whole_cpus_use_the_pmu(mode):
    need_mount_namespace()
    with recording("-a", "--call-graph", mode, "-e", PROBE) as recorder:
        assert not defined_probes(recorder.pid)
        run("./calls")
        finish(recorder, signal.SIGINT)
    assert [(frames[-1], weight) for frames, weight in stacks_of()] == [("probed", CALLS)]


def test_nothing_stays_after_a_kill():
    need_mount_namespace()
    with running("./calls", "wait", stdin=subprocess.PIPE) as target:
        with recording("-g", "-e", PROBE, "-p", target.pid, start_new_session=True) as recorder:
            assert defined_probes(recorder.pid)
            os.killpg(recorder.pid, signal.SIGKILL)
        wait_until(lambda: not defined_probes(recorder.pid))
        target.stdin.close()
        assert target.wait() == 0


def test_breakpoint():
    need_pmu("breakpoint")
    sprof("record", "-g", "-e", WRITES, "./calls", "thread")
    assert_every_call(stacks_of(), PATH)
    assert counts("-e", f"{WRITES},{RETURN},{MARKER}", "./calls") == dict.fromkeys(
        [WRITES, RETURN, MARKER], CALLS)


def test_top():
    with running("sh", "-c", "while ./calls; do sleep 0.05; done"):
        table = sprof("top", "--stdio", "-d", "300ms", "--iterations", "3", "-e", PROBE).stdout
    assert re.search(r"100\.00% +calls +\[\.\] probed", table), table


def test_demangled_names_and_globs():
    run(need_program("g++"), "-O2", "-o", "my shop", case_source("overloads.cc"))
    names = {"shop::Cart::add": 5, "_ZN4shop4Cart3addEi": 3, "shop::pair<int, char>": 7}
    events = ",".join(f"uprobe:./my shop:{name}" for name in names)
    assert list(counts("-e", events, "./my shop").values()) == list(names.values())
    assert counts("-e", "uprobe:./my shop:shop::Cart::*", "./my shop") == {
        "uprobe:./my shop:shop::Cart::add": 5, "uprobe:./my shop:shop::Cart::clear": 1}
    sprof("record", "-e", "uprobe:./my shop:shop::*", "./my shop")
    assert {frames[-1]: weight for frames, weight in stacks_of()} == {
        "shop::Cart::add": 5, "shop::Cart::clear": 1, "shop::pair<int, char>": 7}


def test_list():
    everything = sprof("list", "--raw-dump", "./calls").stdout.split()
    assert everything[0] == MARKER and PROBE in everything
    assert sprof("list", "--raw-dump", "uprobe:./calls:*ner").stdout == "uprobe:./calls:inner\n"
    assert "uprobe:libc:getppid" in sprof("list", "uprobe:libc:getp*").stdout


def test_perf_reads_the_recording():
    sprof("record", "-g", "-e", PROBE, "./calls")
    text = run(need_program("perf"), "script", "-F", "event,ip,sym").stdout
    assert text.count(PROBE) == text.count(" inner\n") == CALLS


@pytest.mark.parametrize("event, cause", [
    ("uprobe:./calls:porbed", "the nearest names are: probed"),
    ("usdt:./calls:shop:sail", "the nearest names are: shop:sale"),
    ("uprobe:./calls", "write it as uprobe:PATH:FUNCTION"),
    ("uprobe:./absent:main", "No such file"),
    ("uprobe:/etc/passwd:main", "ELF"),
    ("uprobe:libc:strlen", "indirect function"),
    ("uretprobe:./calls:_start", "no return"),
    ("mem:0x10000001/8:w", "cannot watch that address"),
])
def test_bad_probe(event, cause):
    result = sprof("record", "-e", event, "touch", "ran", status=None)
    assert result.returncode and cause in result.stderr
    assert not os.path.exists("ran") and not os.path.exists("perf.data")


def test_missing_feature_or_privilege_is_named():
    if not os.path.exists("/sys/bus/event_source/devices/kprobe"):
        assert "CONFIG_KPROBE_EVENTS" in sprof("stat", "-e", "kprobe:x", "true", status=None).stderr
    with ordinary_user(case("calls")) as options:
        assert "run as root" in run("./sprof", "stat", "-e", PROBE, "./calls", status=1,
                                    **options).stderr
