"""Runs sprof and its peers in turn on the same work. docs/performance.md describes the method."""

import argparse
import contextlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import always_on
import compiled_runtimes
import many_hosts
import overload
import probes
import python_runtime
import sections
from measure import HERE, PROGRAMS, SPROF, Absent, output_of, row

USUAL = [sections.reports, sections.copies, sections.recording, sections.real, sections.growth,
         overload.burst, overload.large_table,
         sections.processes, sections.jit, sections.dwarf, sections.off_cpu, sections.walk,
         sections.rings, python_runtime.python, compiled_runtimes.java, compiled_runtimes.node,
         probes.probes, many_hosts.fleet, always_on.steady, always_on.merging]
ALL = {section.__name__.replace("_", "-"): section
       for section in [*USUAL, sections.memory, always_on.ten_minutes]}


def prefer_newest_perf() -> None:
    """Puts it first in PATH. Where it cannot be fetched or run, the installed one is the peer."""
    fetched = subprocess.run([HERE.parent / "readers/fetch.sh", "perf"], text=True,
                             stdout=subprocess.PIPE)
    path = Path(fetched.stdout.strip())
    if not fetched.returncode and not subprocess.run([path, "--version"],
                                                     capture_output=True).returncode:
        os.environ["PATH"] = f"{path.parent}{os.pathsep}{os.environ['PATH']}"


def describe_machine() -> None:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    print(f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
          f"Linux {platform.release()}, load {os.getloadavg()[0]:.2f}")
    print(", ".join(output_of(tool, "--version").strip()
                    for tool in (str(SPROF), "perf", "samply") if shutil.which(tool)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*",
                        help=f"{', '.join(ALL)}; by default all but the last two")
    parser.add_argument("--runs", type=int, default=3, help="runs of each command (3)")
    parser.add_argument("--scale", type=float, default=1, help="the size of the work (1)")
    parser.add_argument("--installed-perf", action="store_true",
                        help="compare with the perf in PATH, and not with the newest")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(ALL):
        parser.error(f"no section is called {min(unknown)}; there are {', '.join(ALL)}")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be above 0")

    status, start = 0, time.monotonic()
    if not options.installed_perf:
        prefer_newest_perf()
    os.chdir(PROGRAMS)
    describe_machine()
    row("\nWork", " sprof", " Against", " Ratio", " Target")
    for section in [ALL[name] for name in options.sections] or USUAL:
        with tempfile.TemporaryDirectory(dir=PROGRAMS) as folder, contextlib.chdir(folder):
            try:
                section(sections.Settings(options.runs, options.scale))
            except Absent as reason:
                print(f"  skipped {section.__name__}: {reason}")
            except RuntimeError as failure:
                print(f"  FAILED {section.__name__}: {failure}")
                status = 1
    print(f"\nMedians of up to {options.runs} runs; {time.monotonic() - start:.0f} s in all")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Absent as lack:
        sys.exit(str(lack))
