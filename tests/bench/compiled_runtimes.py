"""What recording costs a warm Java or Node.js program, beside the runtime's own profiler."""

import os
from pathlib import Path

from measure import SPROF, Absent, Command, heading, need, output_of, row, run, slowdowns, target
from sections import WORKLOADS, Settings

ORDERS = 20_000
HERTZ = 999


def compare(settings: Settings, title: str, program: Command, peer: str, profiled: Command) -> None:
    if os.geteuid():
        raise Absent("the walk in BPF needs root")
    record = [SPROF, "record", "-q", "-e", "cpu-clock", "-F", HERTZ]
    ratio = slowdowns(settings.runs, {
        "alone": program,
        "-g": [*record, "-g", "-o", "ours.data", "--", *program],
        "copies": [*record, "--call-graph", "dwarf", "--", *program],
        "--no-runtimes": [*record, "-g", "--no-runtimes", "--", *program],
        peer: profiled,
    })
    if "handleOrder" not in output_of(SPROF, "folded", "-i", "ours.data"):
        raise RuntimeError(f"the recording of {title} lacks its functions")
    heading(f"The time that a warm {title} program takes, against its time alone")
    row(f"  record -g at {HERTZ} Hz", f"{ratio['-g']:.3f}x", f"{peer}: {ratio[peer]:.3f}x", "",
        target(ratio["-g"], most=1.03))
    row("  the same with --no-runtimes", f"{ratio['--no-runtimes']:.3f}x")
    row("  from stack copies", f"{ratio['copies']:.3f}x")


def java(settings: Settings) -> None:
    javac = Path(need("javac")).resolve()
    run([javac, "-d", ".", WORKLOADS / "Orders.java"])
    vm, work = javac.with_name("java"), ["-cp", ".", "Orders", settings.scaled(ORDERS)]
    flight = "-XX:StartFlightRecording=filename=theirs.jfr,jdk.ExecutionSample#period=1ms"
    compare(settings, "Java", [vm, *work], "JFR", [vm, flight, *work])


def node(settings: Settings) -> None:
    vm, work = need("node"), [WORKLOADS / "orders.js", settings.scaled(ORDERS)]
    compare(settings, "Node.js", [vm, *work], "--cpu-prof", [vm, "--cpu-prof", *work])
