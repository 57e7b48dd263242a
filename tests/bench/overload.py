"""The sections in which the recorder may fall behind: it then loses samples, or cuts stacks."""

import os
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from measure import (BUILD, HERE, SPROF, Absent, Command, heading, need, output_of, row, run,
                     samples_in, target)
from sections import Settings, record

NOBODY = 65534


def spread(shares: list[float]) -> str:
    return f"{statistics.median(shares):.2f}% ({min(shares):.2f} to {max(shares):.2f})"


def lost_percent(path: str) -> float:
    found = re.search(r"Total Lost Samples: (\d+)",
                      output_of(SPROF, "report", "--stdio", "-g", "none", "-i", path))
    assert found
    return 100 * int(found[1]) / (int(found[1]) + samples_in(path))


def burst(settings: Settings) -> None:
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        raise Absent("kernel.perf_event_paranoid forbids ordinary users")
    as_user: Command = [] if os.geteuid() else [
        need("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    heading("An ordinary user records 200 busy threads, with stack copies at 4 kHz")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        sprof, workload = (shutil.copy(path, folder)
                           for path in (SPROF, BUILD / "cases/thread_burst"))
        shares = []
        for number in range(settings.runs):
            path = f"{folder}/{number}.data"
            run([*as_user, *record(sprof, path, [workload, 6 * settings.scale])])
            shares.append(lost_percent(shutil.copy(path, "burst.data")))
    row("  samples lost", spread(shares), "", "",
        f"none: {'MISSED' if statistics.median(shares) else 'met'}")


def truncated_percent(path: str) -> float:
    lines = [line.rsplit(" ", 1)
             for line in output_of(SPROF, "folded", "--samples", "-i", path).splitlines()]
    return 100 * sum(int(count) for stack, count in lines if "[truncated]" in stack) / sum(
        int(count) for _, count in lines)


def large_table(settings: Settings) -> None:
    # The benchmark's empty home folder would hide the toolchain from rustup.
    homes = [f"{name}={os.environ.get(name, Path.home() / folder)}"
             for name, folder in (("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"))]
    source = HERE.parent / "cases/questions/built/hot_line.rs"
    compile_once = ["env", *homes, need("rustc"), "-O", source, "-o", "program"]
    heading("A short run of rustc, whose unwind tables are built as it runs")
    cut, lost = [], []
    for _ in range(settings.runs):
        run(record(SPROF, "rustc.data", compile_once))
        cut.append(truncated_percent("rustc.data"))
        lost.append(lost_percent("rustc.data"))
    row("  stacks truncated", spread(cut), "", "", target(statistics.median(cut), most=1, unit="%"))
    row("  samples lost", spread(lost))
