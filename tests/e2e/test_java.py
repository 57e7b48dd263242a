"""HotSpot's frames, against the known call paths of tests/cases/runtimes/java/Paths.java."""

import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import (ROOT, SPROF, assert_or_known_fault, folded, has_path, need_mount_namespace,
                     need_program, need_root, run, share, sprof)
from java_paths import (KEEP_SLOW, STEADY, TRUE_PATHS, assert_true_paths, is_true, own_path,
                        work_stacks)
from recording import wait_until
from runtimes import SYSTEM, runtime_program, versions
from stacks import TRUNCATED, is_whole, need_bpf

SOURCES = ROOT / "tests/cases/runtimes/java"
MODES = pytest.mark.parametrize("mode", ["bpf", "dwarf"])


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    """Gives the command that runs the workload on a version, which is compiled once for all."""
    folder = tmp_path_factory.mktemp("java")

    def build(javac):
        run(javac, "-J-XX:TieredStopAtLevel=1", "--release", 11, "-encoding", "UTF-8", "-d", folder,
            SOURCES / "Paths.java")
        run(need_program("gcc"), "-O2", "-fno-optimize-sibling-calls", "-fomit-frame-pointer",
            "-shared", "-fPIC", "-o", folder / "libpaths.so", SOURCES / "paths.c")

    def command(version, *flags):
        program = runtime_program("java", version)
        if not (folder / "libpaths.so").exists():
            build(program.resolve().with_name("javac"))
        return [program, *KEEP_SLOW, *flags, f"-Djava.library.path={folder}", "-cp", folder,
                "Paths"]

    return command


def record(mode, *command, options=()):
    if mode == "bpf":
        need_bpf()
    return sprof("record", "--call-graph", mode, *options, "--", *command).stderr


@MODES
@versions("java")
def test_every_kind_of_call_has_its_true_path(java, version, mode):
    # Few of a part's samples fall in fast(), so its part runs three times.
    record(mode, *java(version), 150, *STEADY, "adapters", "adapters", options=["-F", 2999])
    stacks = work_stacks()
    assert_true_paths(stacks)
    seen = {own_path(frames) for frames, _ in stacks}
    for path in TRUE_PATHS:
        if path[2] in STEADY and path[2] != "dispatch":
            assert path in seen
    assert any(path[-1:] == ("Cube.area",) for path in seen)
    # From 25 on, the VM does not export the names of single stubs.
    assert share([stack for stack in stacks if "Paths.stubs" in stack[0]],
                 lambda frames: re.search("arraycopy|StubRoutines", frames[-1])) >= 0.5
    # Some of these calls were inlined, and a method is one row in whatever form it ran.
    assert {own_path(frames) for frames, _ in work_stacks("--no-inline")} - seen
    rows = sprof("report", "--stdio", "--no-children", "-g", "none", "--comms", "work").stdout
    assert len(re.findall(r" Paths\.spin\b", rows)) == 1


@MODES
@pytest.mark.parametrize("flag", ["-Xint", "-XX:TieredStopAtLevel=1"])
def test_each_tier_alone_has_true_paths(java, flag, mode):
    record(mode, *java(SYSTEM, flag), 100, "dispatch", "adapters", "jni", options=["-F", 2999])
    assert_true_paths(work_stacks())


@MODES
@versions("java")
def test_no_name_is_wrong_while_classes_are_unloaded(java, version, mode):
    record(mode, *java(version, "-Xmx32m", "-Xlog:class+unload:file=unloaded"), 700, "unloading",
           options=["-F", 2999])
    stacks = work_stacks()
    with open("unloaded") as log:
        assert log.read().count("Made") >= 5
    # A class has no name if it is gone before the recorder has read it, which depends on the load.
    # In a copy it has none either if anything was unloaded between the sample and that reading.
    assert_true_paths(stacks, least=0.8 if mode == "bpf" else 0.5)
    assert len({frame for frames, _ in stacks for frame in frames if "$Made" in frame}) >= 3
    try:
        assert_true_paths(stacks)
    except AssertionError:
        pytest.xfail("under 99% are true, as classes that are unloaded early have no names")


@MODES
@versions("java")
def test_callers_are_at_the_lines_of_their_calls(java, version, mode):
    record(mode, *java(version), 200, "plain", "jni")
    source = (SOURCES / "Paths.java").read_text(encoding="utf-8").splitlines()
    text = sprof("script", "-F", "comm,ip,sym,srcline", "--comms", "work").stdout
    calls = Counter()
    for block in text.split("\n\n"):
        frames = re.findall(r"\w Paths\.(\w+).*\n\s+(?:Paths\.java:(\d+))?", block)
        for (callee, _), (caller, line) in zip(frames, frames[1:]):
            # A native method has no lines.
            if caller != "throughC":
                calls[caller, callee, f"{callee}(" in source[int(line or 0) - 1]] += 1
    for caller, callee in ("plain", "left"), ("plain", "right"), ("jni", "throughC"):
        assert calls[caller, callee, True]
    assert share(calls.items(), lambda call: call[2]) >= 0.99, calls


@MODES
def test_vms_that_end_as_soon_as_their_work_does(java, mode):
    command = shlex.join(map(str, [*java(SYSTEM, "-Dlinger=0"), 50, "plain"]))
    record(mode, "sh", "-c", "; ".join([command] * 5), options=["-F", 2999])
    # A thread's start and end are in the VM's own code.
    stacks = [stack for stack in work_stacks() if own_path(stack[0]) or not is_whole(stack[0])]
    assert_true_paths(stacks, least=0.9)
    assert_or_known_fault(share(stacks, is_true), 0.99, 0.9,
                          "young code is often deoptimized, and may be gone before it is named")


@MODES
def test_a_vm_in_a_container_under_another_path(java, mode):
    """Outside the namespace, the paths of the VM and of the native library lead to nothing."""
    need_mount_namespace()
    program, *_, classes, main = java(SYSTEM)
    Path("jdk").mkdir()
    Path("app").mkdir()
    record(mode, "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
           'mount --bind "$0" jdk && mount --bind "$1" app && '
           'jdk/bin/java -Djava.library.path=$PWD/app -cp app "$2" 150 plain jni',
           program.resolve().parents[1], classes, main, options=["-F", 2999])
    assert f"{Path.cwd()}/jdk/lib/server/libjvm.so" in sprof("script", "-F", "ip,dso").stdout
    assert_true_paths(work_stacks())


@MODES
def test_a_vm_among_all_processes(java, mode):
    """As a server would, it outlives the recording. Other tests may run the same workload."""
    need_root()
    if mode == "bpf":
        need_bpf()
    command = [*java(SYSTEM, "-Dwaits=true", "-Dstays=true"), 300, "plain", "jni"]
    with start_waiting(command) as process:
        sprof("record", "--call-graph", mode, "-a", "-F", 999, "--", "sh", "-c",
              f"echo > /proc/{process.pid}/fd/0; head -n 1 /proc/{process.pid}/fd/1")
    assert_true_paths(work_stacks("--pid", process.pid))


def test_the_first_samples_of_a_running_vm_have_their_methods(java):
    need_root()
    need_bpf()
    with start_waiting([*java(SYSTEM, "-Dwaits=true", "-Dstays=true"), 20000, "plain"]) as process:
        run("sh", "-c", f"echo > /proc/{process.pid}/fd/0")
        wait_until(lambda: "work\n" in run("sh", "-c", f"cat /proc/{process.pid}/task/*/comm",
                                           status=None).stdout)
        sprof("record", "-g", "-a", "-F", 4999, "sleep", 0.3)
        process.kill()
    text = sprof("script", "-F", "comm,ip,sym", "--pid", process.pid, "--comms", "work").stdout
    first = text.split("\n\n")[:20]
    assert sum("Thread.run" in stack for stack in first) >= 15, first


def test_waits_have_their_true_paths(java):
    record("bpf", *java(SYSTEM), 0, "waiting", options=["--off-cpu"])
    stacks = folded("--event", "offcpu-time", "--comms", "work")
    for caller, callee in ("nap", "java.lang.Thread.sleep"), ("await", "java.lang.Object.wait"):
        assert sum(nanoseconds for frames, nanoseconds in stacks if is_true(frames) and
                   has_path(frames, [f"Paths.{caller}", callee])) >= 0.9 * 50 * 2e6


@pytest.mark.parametrize("mode, part, cause", [
    ("bpf", "abyss", "have more frames of Java"),
    ("dwarf", "abyss", "are deeper than the part of the stack that was copied"),
    ("bpf", "throwing", "end at a frame of Java"),
    ("dwarf", "throwing", "end at a frame of Java"),
])
def test_a_cut_stack_is_explained(java, mode, part, cause):
    said = record(mode, *java(SYSTEM), 400, part, options=["-F", 2999])
    assert re.findall(r"% of those in the recording (.*)", said)[0].startswith(cause), said
    assert "precise" not in said and "PreserveFramePointer" not in said


def start_waiting(command):
    process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


def record_waiting(process, mode):
    """Records the workload, which begins its work when the recording does, to its end."""
    if mode == "bpf":
        need_bpf()
    release = f"echo > /proc/{process.pid}/fd/0; tail --pid={process.pid} -f /dev/null -s 0.1"
    recorder = subprocess.Popen([SPROF, "record", "--call-graph", mode, "-p", str(process.pid),
                                 "--", "sh", "-c", release], stderr=subprocess.PIPE, text=True)
    assert process.wait(120) == 0
    said = recorder.communicate(timeout=120)[1]
    assert recorder.returncode == 0, said
    return said


@MODES
def test_a_vm_that_is_already_running(java, mode):
    with start_waiting([*java(SYSTEM, "-Dwaits=true"), 200, "plain", "jni"]) as process:
        found = sprof("doctor", "-p", process.pid, status=None).stdout
        assert re.search(r"HotSpot \d+\S* in \S+libjvm.so", found)
        record_waiting(process, mode)
    assert_true_paths(work_stacks())


def pretend_version(pid, version):
    """Changes the major version in the memory of a VM, which goes on unharmed."""
    with open(f"/proc/{pid}/maps") as maps:
        start, library = re.search(r"^(\w+)-.* (/\S+/libjvm.so)$", maps.read(), re.M).groups()
    exports = run(need_program("nm"), "-D", library).stdout
    table = int(start, 16) + int(re.search(r"(\w+) \w gHotSpotVMStructs\b", exports)[1], 16)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        def read(address, size=8):
            memory.seek(address)
            return memory.read(size)

        def word(address):
            return int.from_bytes(read(address), "little")

        entry = word(table)
        while not read(word(entry + 8), 32).startswith(b"_vm_major_version\0"):
            entry += 48
        memory.seek(word(entry + 40))
        memory.write(version.to_bytes(4, "little"))


@MODES
@pytest.mark.parametrize("frame_pointers", "-+")
def test_an_unknown_version_has_no_false_stacks(java, mode, frame_pointers):
    command = java(SYSTEM, "-Dwaits=true", f"-XX:{frame_pointers}PreserveFramePointer")
    with start_waiting([*command, 200, "jni"]) as process:
        pretend_version(process.pid, 99)
        said = record_waiting(process, mode)
    assert re.search(r"HotSpot \S+ is not a version that sprof knows", said)
    stacks = [stack for stack in work_stacks() if stack[0][-1] == "native_spin"]
    if frame_pointers == "+":
        assert share(stacks, is_whole) >= 0.99
    else:
        assert share(stacks, lambda frames: frames[1] == TRUNCATED and
                     frames[3:] == ["Java_Paths_throughC", "native_spin"]) >= 0.99
