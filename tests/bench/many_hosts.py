"""The section on a fleet: 200 hosts for an hour, in one ClickHouse server and as files."""

import itertools
import os
import sys
import time
from pathlib import Path

import clickhouse
from measure import (PROGRAMS, SPROF, Absent, Command, describe, heading, in_turn, need,
                     output_of, row, run, samples_in, speed_row, target)
from sections import WORKLOADS, Settings, compile_templates

HOSTS = 200
MINUTES = 60
SAMPLES_A_FILE = 99 * 60
SAMPLES_A_PROGRAM = 100_000
HERTZ = 10_000
SINCE = ["--since", "3d"]


def workloads() -> dict[str, Command]:
    library = Path(os.__file__).parent
    return {
        "g++": compile_templates(),
        "python": ["env", "PYTHONPYCACHEPREFIX=cache", sys.executable, "-m", "compileall", "-qfl",
                   library],
        "sqlite3": [need("sqlite3"), ":memory:", f".read '{WORKLOADS / 'queries.sql'}'"],
        "xz": [need("xz"), "-c", SPROF],
    }


def record_minutes(folder: str, workload: Command, samples: int) -> dict[Path, int]:
    """Files with as many samples as a minute at 99 Hz has, but recorded in much less time.
    Returns the samples in each."""
    sizes: dict[Path, int] = {}
    os.mkdir(folder)
    while sum(sizes.values()) < samples:
        run([SPROF, "record", "-q", "-g", "-e", "cpu-clock", "-F", HERTZ,
             "-o", f"{folder}/perf.data", "--switch-output",
             f"{1000 * SAMPLES_A_FILE // HERTZ}ms", "--", *workload])
        for path in set(Path(folder).iterdir()) - set(sizes):
            try:
                sizes[path] = samples_in(str(path))
            except RuntimeError:
                path.unlink()
    return sizes


def link_fleet(sizes: dict[Path, int], samples: int) -> int:
    """Fills the folder fleet with links to the larger half of the files, up to so many samples."""
    os.mkdir("fleet")
    files = sorted(sorted(sizes, key=sizes.__getitem__)[len(sizes) // 2:])
    for number, path in enumerate(itertools.cycle(files)):
        if samples <= 0:
            break
        os.link(path, f"fleet/{number}.data")
        samples -= sizes[path]
    return number


def wait_for_merges(server: clickhouse.Server) -> None:
    quiet = 0
    while quiet < 15:
        quiet = 0 if server.sql("SELECT count() FROM system.merges") != "0" else quiet + 1
        time.sleep(1)


def measure_queries(settings: Settings, url: str, files: int) -> None:
    draw: Command = [SPROF, "flamegraph", "-o", "flame.svg"]
    query: Command = [*draw, "-i", url, *SINCE]
    whole, zone, service = in_turn(settings.runs, query, [*query, "--label", "zone=1"],
                                   [*query, "--cgroups", "/service0"])
    row("  flamegraph", describe(whole), "", "", target(whole.seconds, most=5, unit=" s"))
    speed_row("the same", whole, f"{files:,} files", run([*draw, "-i", "fleet"]), least=10)
    row("  half of the hosts, by label", describe(zone))
    row("  one cgroup of ten", describe(service))


def fleet(settings: Settings) -> None:
    try:
        server = clickhouse.Server(Path("server"))
    except clickhouse.Unavailable as reason:
        raise Absent(reason) from reason
    programs = workloads()
    files: dict[Path, int] = {}
    for name, workload in programs.items():
        files |= record_minutes(name, workload, settings.scaled(SAMPLES_A_PROGRAM))
    hosts = settings.scaled(HOSTS)
    with server:
        url = server.url("fleet")
        samples = int(output_of(PROGRAMS / "fill_fleet", url, hosts, MINUTES, *programs))
        wait_for_merges(server)
        answer = output_of(SPROF, "folded", "--samples", "-i", url, *SINCE).splitlines()
        if sum(int(line.rsplit(" ", 1)[1]) for line in answer) != samples:
            raise RuntimeError(f"the answer does not add up to {samples} samples")
        stacks = int(server.sql("SELECT uniqExact(id) FROM fleet.sprof_stacks"))
        heading(f"{hosts} hosts for an hour: {samples:,} samples, {stacks:,} stacks, "
                f"on ClickHouse {server.sql('SELECT version()')}")
        measure_queries(settings, url, link_fleet(files, samples))
        size = int(server.sql("SELECT sum(bytes_on_disk) FROM system.parts "
                              "WHERE active AND database = 'fleet'")) / samples
    in_files = sum(path.stat().st_size for path in Path("fleet").iterdir()) / samples
    row("  bytes a sample, with lines and objects", f"{size:.2f}", f"files: {in_files:.1f}",
        f"{in_files / size:.1f}x as small", target(size, most=8, unit=""))
