"""What a recorder costs that stays on, and what many of its files cost to read."""

import contextlib
import ctypes
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clickhouse import Server, Unavailable
from measure import (PROGRAMS, SPROF, Absent, Command, describe, heading, in_turn, megabytes, need,
                     row, run, target, words)
from sections import (ENDLESS_ROUNDS, WORKLOADS, Settings, compile_templates, memory_of, record,
                      report)

SAMPLING = ["record", "-q", "-a", "-g", "-e", "cpu-clock", "-F", 99]
WINDOW_SECONDS = 10
# The first windows read the binaries and build their unwind tables.
WARM_UP_WINDOWS = 3
FILES = 100


@dataclass
class Usage:
    """A reading after each window."""
    percents: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)


@contextlib.contextmanager
def started(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(words(command), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          env={**os.environ, "HOME": os.getcwd()},
                          start_new_session=True) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def cpu_seconds(pid: int) -> float:
    """Of all the threads of a process, those that have ended included."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise RuntimeError(f"process {pid} has no clock")
    return time.clock_gettime(clock.value)


def forever(command: Command) -> Command:
    return ["sh", "-c", 'while "$@"; do :; done', "sh", *command]


def queries() -> Command:
    return forever([need("sqlite3"), ":memory:", f".read '{WORKLOADS / 'queries.sql'}'"])


def services() -> list[Command]:
    return [*([PROGRAMS / "generated", ENDLESS_ROUNDS] for _ in os.sched_getaffinity(0)),
            queries(),
            forever(["sh", "-c", "ls -l /usr/bin | sort | wc; sleep 0.5"])]


def builds() -> list[Command]:
    return [forever([*compile_templates(), "-o", f"{cpu}.o"]) for cpu in os.sched_getaffinity(0)]


def watch(recorders: list[Command], workloads: list[Command], windows: int) -> list[Usage]:
    """Runs all the recorders at once, so that they see the same host."""
    usages = [Usage() for _ in recorders]
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(started(command)) for command in workloads]
        processes = [stack.enter_context(started(command)) for command in recorders]
        time.sleep((WARM_UP_WINDOWS + 0.5) * WINDOW_SECONDS)
        for _ in range(windows):
            before = [cpu_seconds(process.pid) for process in processes]
            time.sleep(WINDOW_SECONDS)
            for process in processes + others:
                if process.poll() is not None:
                    raise RuntimeError(f"{process.args!r} ended with status {process.returncode}")
            for process, earlier, usage in zip(processes, before, usages):
                usage.percents.append((cpu_seconds(process.pid) - earlier) / WINDOW_SECONDS * 100)
                usage.sizes.append(memory_of(process.pid))
    return usages


def compare(title: str, workloads: list[Command], windows: int) -> dict[str, Usage]:
    if os.geteuid() != 0:
        raise Absent("recording the whole machine needs root")
    window = f"{WINDOW_SECONDS}s"
    rotate = [f"--switch-output={window}", "--switch-max-files", 3]
    recorders: dict[str, Command] = {
        "files": [SPROF, *SAMPLING, *rotate, "-o", "ours.data"],
        "--overwrite=30s": [SPROF, *SAMPLING, "--overwrite=30s", "-o", "kept.data"]}
    heading(f"-a -g -F 99 for {windows} windows of {WINDOW_SECONDS} s, beside {title}")
    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(Server(Path("server")))
            recorders["--push"] = [SPROF, *SAMPLING, "--push", server.url("steady"),
                                   "--push-interval", window, "--push-dir", "waiting"]
        except Unavailable as reason:
            print(f"  the row of --push is skipped: {reason}")
        theirs, *ours = watch([[need("perf"), *SAMPLING, *rotate, "-o", "theirs.data"],
                               *recorders.values()], workloads, windows)
        pushed = "SELECT count() FROM steady.sprof_samples"
        if "--push" in recorders and not int(server.sql(pushed)):
            raise RuntimeError("nothing was pushed")
    peer = statistics.mean(theirs.percents)
    for name, usage in zip(recorders, ours):
        percent, size = statistics.mean(usage.percents), max(usage.sizes)
        row(f"  {name}: the recorder's share of a core", f"{percent:.2f}%", f"perf: {peer:.2f}%",
            f"{percent / peer:.2f}x", target(percent, most=0.5, unit="%"))
        row("    its memory, with BPF's", megabytes(size), f"perf: {megabytes(max(theirs.sizes))}",
            f"{size / max(theirs.sizes):.2f}x", target(size / 1e6, most=100, unit=" MB"))
    return dict(zip(recorders, ours))


def steady(settings: Settings) -> None:
    compare("services on every CPU", services(), settings.scaled(4))
    compare("a compiler on every CPU", builds(), settings.scaled(4))


def ten_minutes(settings: Settings) -> None:
    fifth = settings.scaled(12)
    for name, usage in compare("services on every CPU", services(), 5 * fifth).items():
        for what, values in (("CPU time", usage.percents),
                             ("memory", list(map(float, usage.sizes)))):
            ratio = sum(values[-fifth:]) / sum(values[fifth:2 * fifth])
            row(f"  {name}: {what}, last fifth to second", "", "", f"{ratio:.2f}x",
                target(ratio, most=1.1))


def merging(settings: Settings) -> None:
    count = settings.scaled(FILES)
    heading(f"{count} files of one program")
    Path("regex.cc").write_text('#include <regex>\nint main() { std::regex r("a"); }\n')
    run(record(SPROF, "one.data", [need("clang++"), "-c", "regex.cc"]))
    os.mkdir("copies")
    for number in range(count):
        os.link("one.data", f"copies/{number}")
    os.mkdir("windows")
    with started(queries()) as loop:
        run(record(SPROF, "windows/perf.data", ["sleep", 0.2 * count], "-g", "--switch-output",
                   "200ms", "--tree", "-p", loop.pid))
    for folder, title in (("copies", "copies of a recording of clang++"),
                          ("windows", "successive windows of sqlite3")):
        files = sorted(Path(folder).iterdir())
        run([SPROF, "merge", "-q", "-o", "merged", folder])
        inputs = (str(files[len(files) // 2]), folder, "merged")
        one, *many = in_turn(settings.runs, *(report(SPROF, path) for path in inputs))
        for work, cost in zip((f"report on {title}", "  on the file of sprof merge"), many):
            ratio = cost.peak_bytes / one.peak_bytes
            row(f"  {work}", describe(cost), f"one file: {describe(one)}",
                f"{ratio:.2f}x the memory", target(ratio, most=2))
        size, whole = os.path.getsize("merged"), sum(map(os.path.getsize, files))
        row("    its size", f"{size / 1e6:.1f} MB", f"{len(files)} files: {whole / 1e6:.1f} MB",
            f"{whole / size:.1f}x as small")
