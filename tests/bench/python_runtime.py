"""A Python web server under load: what recording costs it, and its top ten beside py-spy's."""

import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from measure import SPROF, Absent, Command, heading, output_of, row, slowdowns, target
from sections import WORKLOADS, Settings

REQUESTS = 5000
HERTZ = 999


def our_leaves() -> Counter[str]:
    """By the innermost Python function, under py-spy's name for it. The client is left out."""
    leaves: Counter[str] = Counter()
    text = output_of(SPROF, "script", "-F", "comm,ip,sym,dso", "-i", "ours.data", "--focus",
                     "handle_request")
    for block in text.split("\n\n"):
        for name, path in re.findall(r"[0-9a-f]+ (.*) \((.*)\)", block):
            if path.endswith((".py", ">")):
                leaves[f"{name.rpartition('.')[2]} ({os.path.basename(path)})"] += 1
                break
    return leaves


def their_leaves() -> Counter[str]:
    leaves: Counter[str] = Counter()
    for name, path, count in re.findall(r"handle_request.*;(\S+) \(([^;]*?)(?::\d+)?\) (\d+)$",
                                        Path("theirs.txt").read_text(), re.M):
        leaves[f"{name} ({os.path.basename(path)})"] += int(count)
    return leaves


def compare_leaves() -> None:
    ours, theirs = our_leaves(), their_leaves()
    top = [[name for name, _ in leaves.most_common(10)] for leaves in (ours, theirs)]
    row("  top ten functions", "", "", f"{len(set(top[0]) & set(top[1]))} in common")
    for name in dict.fromkeys(top[0] + top[1]):
        row(f"    {name}", f"{ours[name] / ours.total():.1%}",
            f"py-spy: {theirs[name] / theirs.total():.1%}")


def python(settings: Settings) -> None:
    if os.geteuid():
        raise Absent("the walk in BPF needs root")
    server: Command = [sys.executable, WORKLOADS / "web_server.py", settings.scaled(REQUESTS)]
    record = [SPROF, "record", "-q", "-e", "cpu-clock"]
    commands: dict[str, Command] = {
        "alone": server,
        "-g": [*record, "-F", HERTZ, "-g", "-o", "ours.data", "--", *server],
        "--no-runtimes": [*record, "-F", HERTZ, "-g", "--no-runtimes", "--", *server],
        "--pause": [*record, "--pause", "--", *server],
    }
    if spy := shutil.which("py-spy"):
        commands["py-spy"] = [spy, "record", "--rate", HERTZ, "--format", "raw", "--output",
                              "theirs.txt", "--", *server]
    ratio = slowdowns(settings.runs, commands)
    heading("The time that a Python web server takes, against its time alone")
    row(f"  record -g at {HERTZ} Hz", f"{ratio['-g']:.3f}x",
        f"py-spy: {ratio['py-spy']:.3f}x" if spy else "", "", target(ratio["-g"], most=1.03))
    row("  the same with --no-runtimes", f"{ratio['--no-runtimes']:.3f}x")
    row("  record --pause, at 99 Hz", f"{ratio['--pause']:.3f}x")
    if spy:
        compare_leaves()
    else:
        print("  py-spy is not in PATH, so its rows are skipped; conda-forge has it")
