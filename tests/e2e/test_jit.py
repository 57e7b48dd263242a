"""JIT code gets its names from perf maps and jitdump files, and keeps them."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import case, folded, need_mount_namespace, need_program, need_root, run, share, sprof
from naming import copy_with_libraries, perf_record, record, report
from recording import NOBODY, finish, recording, running, samples, wait_until

EVENT = ["-g", "-e", "cpu-clock:u"]
SCRIPT = """
    function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }
    for (let i = 0; i < 300; i++) hot(1e6);"""


@pytest.fixture(autouse=True)
def remove_perf_maps():
    """Removes the maps of the processes that perf.data holds."""
    yield
    forget_maps()


def forget_maps():
    for pid in set(sprof("script", "-G", "-F", "pid", status=None).stdout.split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def jit_stacks(*arguments):
    """The stacks whose leaf is JIT code."""
    return [(frames, weight) for frames, weight in folded("--annotate", *arguments)
            if frames[-1].endswith("_[j]")]


def assert_mostly(pattern):
    stacks = jit_stacks()
    assert share(stacks, lambda frames: re.search(pattern, frames[-1])) >= 0.9, stacks


def assert_unnamed():
    assert share(jit_stacks(), lambda frames: frames[-1].startswith("0x")) == 1


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag):
    record(need_program("node"), flag, "-e", SCRIPT)
    forget_maps()
    for path in Path().glob("jit-*.dump"):
        path.unlink()
    assert_mostly(r"[*~^+]hot")


def test_node_without_its_flag_or_runtimes():
    said = sprof("record", *EVENT, "--no-runtimes", "--", need_program("node"), "-e", SCRIPT).stderr
    assert_unnamed()
    assert "--perf-basic-prof" in said and "--perf-basic-prof" in report()


def test_java_without_runtimes():
    Path("App.java").write_text("""class App {
        static int hot(int n) { int s = 0; for (int i = 0; i < n; i++) s = s * 31 + i; return s; }
        public static void main(String[] arguments) {
            long sum = 0;
            for (int i = 0; i < 1500; i++) sum += hot(1000000);
            System.out.println(sum); } }""")
    run(need_program("javac"), "App.java")
    sprof("record", *EVENT, "--no-runtimes", "--", need_program("java"),
          "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "App")
    forget_maps()
    assert_mostly(r"App\.(hot|main)")


@contextlib.contextmanager
def runtime(*command, **options):
    """The stand-in for a runtime, once it has announced its first function."""
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1,
                 **options) as process:
        announce(process, "first")
        yield process


def announce(process, name):
    process.stdin.write(f"{name}\n")
    assert process.stdout.readline() == "running\n"


def wait_for_more_samples(count):
    enough = samples() + count
    wait_until(lambda: samples() >= enough)


def record_process(pid):
    with recording(*EVENT, "-p", pid) as recorder:
        wait_for_more_samples(100)
        return finish(recorder, signal.SIGINT)


@pytest.mark.parametrize("way", ["map", "dump"])
@pytest.mark.guest(once=True)
def test_a_reused_address_is_named_by_its_time(way):
    rate = min(4000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    with runtime(case("jit"), way) as app, recording(*EVENT, "-p", app.pid) as recorder:
        wait_for_more_samples(rate // 2)
        announce(app, "second")
        wait_for_more_samples(rate * 5 // 4)
        finish(recorder, signal.SIGINT)
    # Each function runs on a thread of its own name, which tells what the name should be.
    stacks = jit_stacks()
    named = {(frames[0], frames[-1]) for frames, _ in stacks if not frames[-1].startswith("0x")}
    assert named == {("first", "first_[j]"), ("second", "second_[j]")}
    if way == "dump":
        assert share(stacks, lambda frames: frames[-1].startswith("0x")) == 0


def test_a_recording_by_perf_uses_a_map_only_where_it_is_unambiguous():
    os.mkfifo("said")
    perf_record("sh", "-c", f"(echo first; read line < said; sleep 0.3) | {case('jit')} map > said")
    assert_mostly("^first")
    pid = sprof("script", "-G", "-F", "pid", "--comms", "first").stdout.split()[0]
    path = Path(f"/tmp/perf-{pid}.map")
    path.write_text(path.read_text() + path.read_text().replace("first", "second"))
    assert_unnamed()


def test_a_map_in_a_container(tmp_path):
    need_mount_namespace()
    copy_with_libraries(case("jit"), tmp_path / "root")
    os.mkdir("root/tmp")
    with runtime("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
                 "mount -t tmpfs none root/tmp && exec chroot root /jit map") as outer:
        record_process(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip())
    assert_mostly("^first")


@pytest.mark.parametrize("fault,cause", [("owner", "belongs to user"), ("link", "no regular file"),
                                         ("fifo", "no regular file"), ("stale", "same pid")])
def test_a_doubtful_map_is_not_used(fault, cause):
    need_root()
    with runtime(case("jit"), "map") as app:
        path = Path(f"/tmp/perf-{app.pid}.map")
        if fault == "owner":
            os.chown(path, NOBODY, NOBODY)
        elif fault == "stale":
            os.utime(path, (1, 1))
        elif fault == "link":
            shutil.move(path, "target")
            path.symlink_to(Path("target").resolve())
        else:
            path.unlink()
            os.mkfifo(path)
        said = record_process(app.pid)
    assert_unnamed()
    assert cause in said


def test_a_map_of_200000_functions_adds_only_those_that_ran():
    with runtime(case("jit"), "map") as app:
        with open(f"/tmp/perf-{app.pid}.map", "a") as file:
            file.writelines(f"{0x10000000 + i * 64:x} 40 idle_{hash((i, i)):x}\n"
                            for i in range(200000))
        record_process(app.pid)
    assert_mostly("^first")
    assert os.path.getsize("perf.data") < 500000
