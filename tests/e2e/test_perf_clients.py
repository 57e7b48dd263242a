"""Programs that run perf, with a link of that name to sprof in its place."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, SPROF, case_source, need_program, run
from naming import X86_ONLY

ZERO_X = ROOT / "build/node/node_modules/0x/cmd.js"
SCRIPT = """
function leaf(n) { let sum = 0; for (let i = 0; i < n; i++) sum += Math.sqrt(i); return sum; }
function caller() { while (process.cpuUsage().user < 7e5) leaf(1e6); }
caller();
"""


@pytest.fixture(autouse=True)
def link(in_scratch_folder, monkeypatch):
    Path("bin").mkdir()
    os.symlink(SPROF, "bin/perf")
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")


def samples_below(node, *path):
    """The samples in a tree of 0x that pass through the functions of path, in that order."""
    if re.match(rf"\W?{path[0]} ", node["name"]):
        if len(path) == 1:
            return node["value"]
        path = path[1:]
    return sum(samples_below(child, *path) for child in node.get("children", []))


def test_0x_draws_the_functions_of_a_script():
    node = need_program("node")
    if not ZERO_X.exists():
        pytest.skip("0x is not installed; make test does that")
    # 0x runs everything through sudo, and names a recording in /tmp that it never removes.
    Path("bin/sudo").write_text('#!/bin/bash\n[ "$1" = -E ] && shift\n'
                                'exec "${@/#\\/tmp\\/perf-/$HOME/perf-}"\n')
    Path("bin/sudo").chmod(0o755)
    Path("app.js").write_text(SCRIPT)
    run(node, ZERO_X, "--kernel-tracing", "--tree-debug", "--output-dir", "out", "app.js")
    (recording,) = Path().glob("perf-*.data")
    assert b"SPROFEXT" in recording.read_bytes()
    assert "leaf " in Path("out/flamegraph.html").read_text()
    (tree,) = Path("out").glob("stacks.*.json")
    (stacks,) = Path("out").glob("stacks.*.out")
    pid = run("perf", "script", "-G", "-F", "pid", "-i", recording).stdout.split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink()
    sampled = sum("leaf " in stack for stack in stacks.read_text().split("\n\n"))
    assert samples_below(json.loads(tree.read_text())["unmerged"], "caller", "leaf") == sampled > 9


def test_no_itrace_is_taken_as_bolt_19_gives_it():
    run("perf", "record", "-o", "perf.data", "true")
    command = ["perf", "script", "--show-mmap-events"]
    assert run(*command, "--no-itrace").stdout == run(*command).stdout != ""


@X86_ONLY
@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_perf2bolt_gives_a_profile_that_bolt_uses(linking):
    # It converts only if its own name has no version.
    bolt = Path(shutil.which("llvm-bolt-16") or need_program("llvm-bolt-19")).resolve()
    converter = bolt.with_name("perf2bolt")
    run("gcc", "-O2", "-fno-optimize-sibling-calls", linking, "-Wl,-q", "-o", "app",
        case_source("brief.c"))
    run("perf", "record", "-e", "cycles:u", "-o", "perf.data", "--", "./app")
    said = run(converter, "-nl", "-p", "perf.data", "-o", "app.fdata", "app").stdout
    assert "matched build-id and file name" in said
    counts = re.findall(r"^1 (\S+) \w+ (\d+)$", Path("app.fdata").read_text(), re.M)
    sampled = run("perf", "script", "-F", "ip,sym").stdout.count(" hot\n")
    assert sum(int(count) for name, count in counts if name == "hot") == sampled > 0
    said = run(bolt, "app", "-o", "bolted", "-data",
               "app.fdata", "-reorder-blocks=ext-tsp").stdout
    assert re.search(r"[1-9]\d* out of \d+ functions in the binary .* non-empty execution", said)
    run("./bolted")
