"""sprof record: its targets, its events and its options."""

import os
import re
import resource
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import SPROF, case, folded, has_path, need_program, need_root, run, share, sprof
from naming import build, build_id
from recording import (CHAIN, fields, finish, ordinary_user, paranoid_level, recording, running,
                       samples, stated_samples, threads, wait_until)
from stacks import assert_true_path

CLOCK = ("-e", "cpu-clock")
SCOPES = pytest.mark.parametrize("scope", [(), ("--per-thread",)], ids=["auto", "per-thread"])


def in_hot(frames):
    return "hot" in frames


def record_until(count, *arguments, **options):
    with recording(*arguments, **options) as recorder:
        wait_until(lambda: samples() >= count or recorder.poll() is not None)
        return finish(recorder, signal.SIGINT)


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


@SCOPES
@pytest.mark.guest(once=True)
def test_a_command_is_recorded_with_its_children_and_no_stranger(scope):
    with running(case("deep_recursion"), 100):
        said = sprof("record", *scope, "-g", "--no-compress", "sh", "-c",
                     f"{case('chain')} 0.4; true").stderr
    stacks = folded()
    assert_true_path(stacks, CHAIN)
    assert {frames[0] for frames, _ in stacks} <= {"sh", "chain"}
    assert b"deep_recursion" not in Path("perf.data").read_bytes()
    assert stated_samples(said) == [samples()]
    assert re.search(r"Stacks by (bpf|dwarf)", said)


@pytest.mark.parametrize("options", [(), ("--no-compress",), ("-z9", *CLOCK, "-e", "page-faults")])
def test_perf_reads_the_same_samples(options):
    perf = need_program("perf")
    sprof("record", "-g", *options, case("chain"), 0.2)
    theirs = run(perf, "script", "-G", "-F", "comm,tid,cpu,time,period").stdout.splitlines()
    assert theirs
    # perf 6.12 forgets a thread's name at its EXIT record, which its last samples may follow.
    theirs = [re.sub(r"^ *:\d+ ", "chain ", line) for line in theirs]
    assert sorted(line.split() for line in theirs) == sorted(fields("comm,tid,cpu,time,period"))


@pytest.mark.guest(once=True)
def test_the_whole_machine_has_running_processes_and_the_kernel_in_time_order():
    need_root()
    with running(case("chain"), 100), running("dd", "if=/dev/zero", "of=/dev/null"):
        with recording("-a", "-g", "-F", 999) as recorder:
            wait_until(lambda: samples() and min(
                sum(row == [comm] for row in fields("comm")) for comm in ("chain", "dd")) > 20)
            finish(recorder, signal.SIGINT)
    assert_true_path(folded("--comms", "chain"), CHAIN)
    assert any(name.endswith("_[k]") and "read" in name
               for frames, _ in folded("--annotate", "--comms", "dd") for name in frames)
    times = [float(row[0].rstrip(":")) for row in fields("time")]
    # A record may be stamped a moment before it can be seen.
    assert sum(later < earlier for earlier, later in zip(times, times[1:])) <= len(times) / 100


def test_chosen_cpus_name_what_was_mapped_on_others():
    need_root()
    cpu = max(os.sched_getaffinity(0))
    sprof("record", "-C", cpu, "taskset", "-c", cpu, case("chain"), 0.3)
    assert {row[0] for row in fields("cpu")} == {f"[{cpu:03}]"}
    assert any(in_hot(frames) for frames, _ in folded())


@SCOPES
@pytest.mark.guest(once=True)
def test_attaching_during_thread_churn_follows_new_threads_and_doubles_none(scope):
    with running(case("thread_churn"), 100) as target:
        wait_until(lambda: len(threads(target.pid)) > 100)
        record_until(300, *scope, *CLOCK, "-c", 1000000, "-p", target.pid)
    per_thread = Counter(row[0] for row in fields("tid"))
    assert len(per_thread) > 10
    # A thread runs for 5 ms at most, which is 5 samples, and 10 if they are doubled.
    assert sorted(per_thread.values())[len(per_thread) // 2] <= 7
    assert any(in_hot(frames) for frames, _ in folded())


@SCOPES
def test_one_thread_is_recorded_without_its_siblings(scope):
    program = ("import threading\ndef spin():\n    while True: pass\n"
               "threading.Thread(target=spin).start(); spin()")
    with running(sys.executable, "-c", program) as target:
        wait_until(lambda: len(threads(target.pid)) == 2)
        tid, = threads(target.pid) - {target.pid}
        record_until(50, *scope, "-t", tid)
    assert {row[0] for row in fields("tid")} == {str(tid)}


def test_the_end_of_every_target_ends_the_recording():
    with running(case("chain"), 100) as first, running(case("chain"), 100) as second:
        with recording("-p", f"{first.pid},{second.pid}") as recorder:
            wait_until(lambda: samples() and len({row[0] for row in fields("pid")}) == 2)
            first.kill()
            seen = samples()
            wait_until(lambda: samples() > seen)
            assert recorder.poll() is None
            second.kill()
            finish(recorder)


@SCOPES
def test_no_inherit_leaves_children_out(scope):
    sprof("record", *scope, "--no-inherit", "-F", 20000, "sh", "-c",
          f"{case('chain')} 0.1; exec {case('vdso')} 0.1")
    assert {row[0] for row in fields("comm")} - {"sh"} == {"vdso"}


def test_processes_shorter_than_a_period_are_sampled_in_proportion():
    need_root()
    for duration in 1, 5, 25:
        result = sprof("record", *CLOCK, "-F", 999, "bash", "-c",
                       f"TIMEFORMAT='%U %S'; time {case('short_lived')} {duration}")
        seconds = sum(map(float, re.search(r"^([\d.]+) ([\d.]+)$", result.stderr, re.M).groups()))
        if seconds >= 0.2:
            break
    # Time that a hypervisor takes away is sampled, and not counted as CPU time.
    assert 0.7 < samples() / (seconds * 999) < 1.5


def test_2000_threads_fit_1024_descriptors():
    need_root()
    with running(case("many_threads"), 100) as target:
        wait_until(lambda: len(threads(target.pid)) > 2000)
        record_until(100, "-g", "-p", target.pid, preexec_fn=limit(resource.RLIMIT_NOFILE, 1024))
    assert share(folded(), lambda frames: has_path(frames, ["main", "hot"])) > 0.9


def test_an_ordinary_user_is_told_how_many_descriptors_it_takes():
    if paranoid_level() < 1:
        pytest.skip("ordinary users may sample whole CPUs")
    with ordinary_user(case("many_threads")) as user:
        with running("./many_threads", 100, **user) as target:
            wait_until(lambda: len(threads(target.pid)) > 2000)
            said = run("./sprof", "record", "-p", target.pid, status=1, **user,
                       preexec_fn=limit(resource.RLIMIT_NOFILE, 1024)).stderr
            needed = int(re.search(r"ulimit -n (\d+)", said)[1])
            assert needed > 2000
            if needed > resource.getrlimit(resource.RLIMIT_NOFILE)[1]:
                pytest.skip("the hard limit on descriptors is too low to try the remedy")
            record_until(10, "-p", target.pid, program="./sprof", **user,
                         preexec_fn=limit(resource.RLIMIT_NOFILE, needed))


@pytest.mark.guest(once=True)
def test_an_ordinary_user_gets_whole_stacks_with_little_locked_memory():
    with ordinary_user(case("chain")) as user:
        run("./sprof", "record", "-g", "-F", 500, "./chain", 0.5, **user,
            preexec_fn=limit(resource.RLIMIT_MEMLOCK, 512 * 1024))
        assert_true_path(folded("-f"), CHAIN)


def test_500_libraries_are_named_after_attaching():
    path = build("lib.so", "-shared", "-fPIC", "-DHOT=hot_a", "-Wl,-Bsymbolic",
                 source="dlopen_plugin.c")
    library, identity = path.read_bytes(), bytes.fromhex(build_id(path))
    for number in range(500):
        Path(f"lib{number}.so").write_bytes(
            library.replace(b"hot_a", b"h%04d" % number).replace(identity, b"%020d" % number))
    program = """if True:
        import ctypes, sys
        libraries = [ctypes.CDLL(f"./lib{number}.so") for number in range(500)]
        open("ready", "w")
        sys.stdin.read()
        for library in libraries:
            library.entry(ctypes.c_double(0.002))
    """
    with running(sys.executable, "-c", program, stdin=subprocess.PIPE) as target:
        wait_until(lambda: os.path.exists("ready"))
        with recording(*CLOCK, "-p", target.pid,
                       preexec_fn=limit(resource.RLIMIT_NOFILE, 256)) as recorder:
            target.stdin.close()
            finish(recorder)
    named = {(name, Path(dso.strip("()")).name) for _, name, dso, *_ in
             fields("ip,sym,dso", "--no-inline") if re.fullmatch(r"h\d{4}", name)}
    assert named == {(f"h{number:04}", f"lib{number}.so") for number in range(500)}


@pytest.fixture
def cgroup():
    need_root()
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = ([mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]] +
             [mount[1] for mount in mounts if mount[2] == "cgroup2"])
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("no cgroup hierarchy to write to")
    folder = Path(roots[0], f"sprof-test-{os.getpid()}")
    folder.mkdir()
    yield folder
    folder.rmdir()


@pytest.mark.guest
def test_a_cgroup_is_recorded_alone_and_by_name(cgroup):
    with running(case("vdso"), 100), running(case("chain"), 100) as member:
        (cgroup / "cgroup.procs").write_text(str(member.pid))
        record_until(50, "-G", cgroup.name)
    assert {row[0] for row in fields("comm")} == {"chain"}
    assert f"/{cgroup.name}" in sprof("report", "--stdio", "--sort", "cgroup").stdout


def test_reports_tell_cgroups_apart(cgroup):
    with running(case("vdso"), 100) as other, running(case("chain"), 100) as member:
        (cgroup / "cgroup.procs").write_text(str(member.pid))
        record_until(200, "-p", f"{member.pid},{other.pid}")
    assert {row[0] for row in fields("comm")} == {"chain", "vdso"}
    kept = sprof("script", "-F", "comm", "--cgroups", f"/{cgroup.name}").stdout
    assert set(kept.split()) == {"chain"}
    rows = sprof("report", "--stdio", "-q", "--sort", "comm,cgroup").stdout
    assert re.findall(rf"(\S+) +/{cgroup.name}\b", rows) == ["chain"]


def test_the_command_keeps_its_huge_pages():
    probe = ["grep", "THP_enabled", "/proc/self/status"]
    assert sprof("record", *probe).stdout == run(*probe, status=None).stdout


@SCOPES
def test_a_delay_skips_the_start_but_not_its_mappings(scope):
    sprof("record", *scope, "-D", "1h", case("chain"), 0.05)
    assert samples() == 0
    sprof("record", *scope, "-D", 50, "--duration", 0.5, case("chain"), 100)
    assert share(folded(), in_hot) > 0.5


def test_a_fixed_period_is_kept():
    sprof("record", "-e", "page-faults:u", "-c", 7, sys.executable, "-c", "pass")
    sevenths = fields("period")
    sprof("record", "-e", "page-faults:u", "-c", 1, sys.executable, "-c", "pass")
    assert {row[0] for row in sevenths} == {"7"}
    assert 5 < samples() / len(sevenths) < 9


@SCOPES
def test_each_event_of_a_group_is_sampled(scope):
    sprof("record", *scope, "-e", "{cpu-clock:u,task-clock:u,page-faults/period=1/u}",
          "-c", 250000, "-e", "minor-faults/period=1/u", case("two_loops"), 0)
    counts = Counter(re.match(r"[\w-]+", row[0])[0] for row in fields("event"))
    assert counts["cpu-clock"] > 100 and counts["minor-faults"] > 10
    assert counts["task-clock"] == pytest.approx(counts["cpu-clock"], rel=0.1)
    assert counts["page-faults"] >= counts["minor-faults"]


def test_a_tracepoint_is_recorded_with_its_fields_and_filter():
    need_root()
    mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing"
    if run("unshare", "-m", "sh", "-c", mount, status=None).returncode:
        pytest.skip("cannot mount tracefs")
    run("unshare", "-m", "sh", "-c", f'{mount}; exec "$@"', "sh", SPROF, "record", "-g",
        "-e", "sched:sched_process_exec", "--filter", 'filename ~ "*/chain"',
        "sh", "-c", f"{case('chain')} 0; {case('vdso')} 0; {case('chain')} 0")
    assert samples() == 2
    assert sprof("script").stdout.count(f"filename={case('chain')} ") == 2


def test_a_rate_above_the_kernel_s_limit_is_capped():
    assert "perf_event_max_sample_rate" in sprof("record", *CLOCK, "-F", 10**9, "true").stderr
    assert "kernel's limit" not in sprof("record", *CLOCK, "-F", "max", "true").stderr


def test_the_command_line_of_a_wrapper_works():
    said = sprof("record", "-F", 997, "--call-graph", "dwarf,64000", "-g", "-N", "-B", "-z", "-o",
                 "out", case("chain"), 0.3).stderr
    assert "Stacks by dwarf" in said
    assert re.search(r"hot\S* .*\n.* inner\S* .*\n.* outer\S* .*\n.* main",
                     sprof("script", "-i", "out").stdout)


def test_stack_copies_reach_the_file_only_on_request():
    secret = {**os.environ, "SECRET": "kept-on-the-stack"}
    for options in (), ("--raw-stacks",):
        sprof("record", "--call-graph", "dwarf,65528", "-F", 500, "--no-compress", *options,
              case("secret"), 0.2, env=secret)
        assert (b"kept-on-the-stack" in Path("perf.data").read_bytes()) == bool(options)
        assert_true_path(folded(), ["main", "hot"])


@pytest.mark.parametrize("arguments, status, cause", [
    (["-F", "0"], 2, "not between"),
    (["-F", "9", "-c", "9"], 2, "cannot be combined"),
    (["-m", "0"], 2, "ring buffer"),
    (["--call-graph", "guess"], 2, "guess"),
    (["--call-graph", "dwarf,70000"], 2, "65528"),
    (["--call-graph", "fp", "--raw-stacks"], 2, "--call-graph dwarf"),
    (["--switch-output", "10"], 2, "not a time"),
    (["--switch-max-files", "2"], 2, "needs --switch-output"),
    (["--switch-output=1s", "-o", "-"], 1, "no file"),
    (["-k", "process_cputime_id"], 2, "choose monotonic"),
    (["-a", "--per-thread"], 1, "--per-thread"),
    (["-C", "65000"], 1, "CPU 65000"),
    (["-p", "4194303"], 1, "no running process"),
    (["-G", "no-such-cgroup"], 1, "cgroup"),
    (["-o", "missing/file"], 1, "cannot create missing/file"),
    (["-o", "."], 1, "Is a directory"),
])
def test_a_bad_request_is_refused_before_anything_happens(arguments, status, cause):
    assert cause in sprof("record", *arguments, "touch", "ran", status=status).stderr
    assert not os.listdir()
