"""What a probe and --alloc cost the program that they watch."""

import os
import statistics

from measure import (HERE, PROGRAMS, SPROF, Absent, Command, cpu_row, heading, in_turn, need,
                     output_of, row)
from sections import Settings

CALLS = 100_000
QUERIES = HERE / "workloads" / "queries.sql"


def probes(settings: Settings) -> None:
    if os.geteuid():
        raise Absent("probes need root")
    record: Command = [SPROF, "record", "-q"]

    def microseconds(size: int, *recorder: object) -> float:
        return statistics.median(
            float(output_of(*recorder, PROGRAMS / "allocator", settings.scaled(CALLS), size))
            for _ in range(settings.runs)) / 1000

    heading("The CPU time of a malloc and its free, under probes")
    for size, options in [(64, "-g -e uprobe:libc:malloc"), (64, "--alloc"), (8192, "--alloc"),
                          (64, "--alloc=live")]:
        alone, probed = microseconds(size), microseconds(size, *record, *options.split())
        row(f"  {options}, {size} bytes", f"{probed:.2f} us", f"alone: {alone:.3f} us",
            f"{probed / alone:.0f}x")
    heading("The CPU time of sqlite3 and the recorder")
    workload: Command = [need("sqlite3"), ":memory:", f".read '{QUERIES}'"]
    alone_cost, *costs = in_turn(settings.runs, workload, [*record, "--alloc", *workload],
                                 [*record, "--alloc=live", *workload])
    for option, cost in zip(["--alloc", "--alloc=live"], costs):
        cpu_row(option, cost, "alone", alone_cost)
