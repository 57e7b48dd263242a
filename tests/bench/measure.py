"""Timing commands in turn, and printing the results."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("SPROF_BUILD", HERE.parents[1] / "build")).resolve()
SPROF = BUILD / "sprof"
PROGRAMS = BUILD / "bench"

# A command is not started again once its runs add up to this many seconds.
ENOUGH = 30
# Some of perf's reports would take many minutes.
PATIENCE = 20
TIMED_OUT = 124
MEGABYTE = 1e6


class Absent(Exception):
    """Something that a section needs is not here."""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: float
    output: str = ""
    stopped: bool = False


def need(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise Absent(f"{program} is not installed")
    return path


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def run(command: Command, keep_output: bool = False, limit: int = 0) -> Cost:
    """Runs a command once, with an empty home folder, so that no cache outlives it."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        home = Path(folder).resolve()
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "SPROF_BUILD": str(BUILD)}
        # A child of Python would inherit its peak memory, so a small program stands between.
        wrapper = [need("time"), "-f", "%M", "-o", home / "peak"]
        if limit:
            wrapper += ["timeout", "--foreground", str(limit)]
        with open(home / "out" if keep_output else os.devnull, "w+") as out, \
                open(home / "errors", "w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(words([*wrapper, *command]), env=env, stdout=out,
                                       stderr=errors, stdin=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        stopped = bool(limit) and process.returncode == TIMED_OUT
        if process.returncode and not stopped:
            raise RuntimeError(f"{' '.join(words(command))}: status {process.returncode}\n"
                               f"{(home / 'errors').read_text(errors='replace')[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime,
                    int((home / "peak").read_text().split()[-1]) * 1024,
                    (home / "out").read_text() if keep_output else "", stopped)


def output_of(*command: object) -> str:
    return run(command, keep_output=True).output


def in_turn(runs: int, *commands: Command, patience: int = PATIENCE) -> list[Cost]:
    """Runs each command once a round, and gives the medians of each. A report by perf is stopped
    after patience seconds, unless that is 0."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, costs):
            if sum(cost.seconds for cost in taken) < ENOUGH and not (taken and taken[-1].stopped):
                taken.append(run(command, limit=patience if is_peer_report(command) else 0))
    return [Cost(statistics.median(cost.seconds for cost in taken),
                 statistics.median(cost.cpu_seconds for cost in taken),
                 statistics.median(cost.peak_bytes for cost in taken),
                 stopped=any(cost.stopped for cost in taken)) for taken in costs]


def reported_seconds(command: Command) -> float:
    """py-spy may fail as its child exits, so the workload's last words count, not the status."""
    result = subprocess.run(words(command), capture_output=True, text=True, check=False)
    served = re.search(r"^served \S+ (\S+)", result.stdout, re.M)
    if not served:
        raise RuntimeError(f"{' '.join(words(command))}: {result.stderr[-2000:]}")
    return float(served[1])


def slowdowns(runs: int, commands: dict[str, Command]) -> dict[str, float]:
    """The median time that each command's workload reports, against that of the one "alone"."""
    rounds = [{name: reported_seconds(command) for name, command in commands.items()}
              for _ in range(runs)]
    return {name: statistics.median(times[name] / times["alone"] for times in rounds)
            for name in commands}


def is_peer_report(command: Command) -> bool:
    return command[0] == "perf" and command[1] != "record"


def samples_in(recording: str) -> int:
    found = re.search(r"SAMPLE events: *(\d+)",
                      output_of(SPROF, "report", "--stats", "-i", recording))
    if not found or not int(found[1]):
        raise RuntimeError(f"{recording} has no samples")
    return int(found[1])


def row(*cells: str) -> None:
    widths = (44, 18, 30, 20, 0)
    print("".join(f"{cell} ".ljust(width) for cell, width in zip(cells, widths)).rstrip())
    sys.stdout.flush()


def heading(title: str) -> None:
    print(f"\n{title}")


def target(ratio: float, least: float = 0, most: float = 0, unit: str = "x") -> str:
    if not least and not most:
        return ""
    met = ratio >= least if least else ratio <= most
    return f"{'>=' if least else '<='} {least or most:g}{unit}: {'met' if met else 'MISSED'}"


def megabytes(size: float) -> str:
    return f"{size / MEGABYTE:,.0f} MB"


def describe(cost: Cost) -> str:
    return f"{'over ' if cost.stopped else ''}{cost.seconds:.3g} s, {megabytes(cost.peak_bytes)}"


def speed_row(work: str, ours: Cost, peer: str, theirs: Cost, least: float = 0) -> None:
    ratio = theirs.seconds / ours.seconds
    row(f"  {work}", describe(ours), f"{peer}: {describe(theirs)}",
        f"{'over ' if theirs.stopped else ''}{ratio:.1f}x as fast", target(ratio, least))


def cpu_row(work: str, ours: Cost, peer: str, theirs: Cost, most: float = 0) -> None:
    ratio = ours.cpu_seconds / theirs.cpu_seconds
    row(f"  {work}", f"{ours.cpu_seconds:.2f} s", f"{peer}: {theirs.cpu_seconds:.2f} s",
        f"{ratio:.3f}x", target(ratio, most=most))


def growth_row(work: str, large: Cost, small: Cost, most: float = 0) -> None:
    ratio = large.seconds / small.seconds
    row(f"  {work}", describe(large), f"a tenth: {describe(small)}", f"{ratio:.1f}x the time",
        target(ratio, most=most))
