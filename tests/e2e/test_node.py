"""Node.js's frames, against the known call paths of tests/cases/runtimes/paths.js."""

import re
from collections import Counter
from pathlib import Path

import pytest

from harness import assert_or_known_fault, case_source, need_program, run, share, sprof
from recording import ordinary_user
from runtimes import SYSTEM, runtime_program, versions
from stacks import is_whole, need_bpf

WORKLOAD = case_source("paths.js")
MODES = pytest.mark.parametrize("mode", ["bpf", "dwarf"])
# What each part calls, from repeat() on. A sample may end anywhere along one of these.
PATHS = {
    "plain": ["left spin", "right spin"],
    "shortCalls": ["dispatch one", "dispatch two", "dispatch three"],
    "callbacks": ["compare spin", "replacer spin"],
    "nativeLeaf": [""],
    "methods": ["Shape größe 面积 spin"],
    "generators": ["produce spin"],
    "closures": ["callEven even spin", "callOdd odd spin"],
    "madeAndDropped": ["make made made", "callEven even inner_even spin",
                       "callOdd odd inner_odd spin"],
    "spent": [""],
}
TRUE_PATHS = [f"main repeat {part} {rest}".split()
              for part, rests in PATHS.items() for rest in rests]
STEADY = ["plain", "shortCalls", "callbacks", "nativeLeaf", "methods", "generators"]
MADE_FILE = re.compile(r"(even|odd)_\d+")
FRAME = re.compile(r"\s*[0-9a-f]+ (.*) \((.*)\)")
UNKNOWN = "[unknown]"


def record(mode, version, *arguments, flags=()):
    if mode == "bpf":
        need_bpf()
    return sprof("record", "--call-graph", mode, "-F", "1999", "--",
                 runtime_program("node", version), *flags, WORKLOAD, *arguments).stderr


def samples(*options):
    """The name and the object of each frame of each sample in the work, from the root."""
    text = sprof("script", "-f", "-F", "comm,ip,sym,dso", "--comms", "work", *options).stdout
    return [[FRAME.fullmatch(line).groups() for line in block.strip().splitlines()[:0:-1]]
            for block in filter(str.strip, text.split("\n\n"))]


def own_names(frames):
    """The workload's functions from main() on. One that was made must be in its own script."""
    names, script = [], None
    for name, path in frames:
        if MADE_FILE.fullmatch(path):
            script = script or path
            kind = path.partition("_")[0]
            known = {script: kind, f"inner_{script}": f"inner_{kind}"}
            names.append("made" if name.startswith("(anonymous") else known.get(name, name))
        elif name == "main" and path.endswith(WORKLOAD.name):
            names = [name]
        elif path.endswith(WORKLOAD.name) or path == "[node]":
            names.append(name)
    return tuple(names)


def is_possible(names):
    """An unknown frame may stand for any number of calls."""
    pattern = "".join(r"(\S+ )*" if name == UNKNOWN else re.escape(name) + " " for name in names)
    return "main" not in names or any(re.match(pattern, " ".join(path) + " ")
                                      for path in TRUE_PATHS)


def assert_true_paths(stacks, has_churn=False, floor=0.95):
    counts = Counter((own_names(frames), is_whole(["work"] + [name for name, _ in frames]))
                     for frames in stacks)

    def is_true(stack):
        names, whole = stack
        return whole and "repeat" in names and UNKNOWN not in names and is_possible(names)

    true = share(counts.items(), is_true)
    impossible = share(counts.items(), lambda stack: not is_possible(stack[0]))
    print(f"{len(stacks)} samples, {true:.2%} true, {impossible:.2%} impossible")
    others = "\n".join(f"{count} {stack}" for stack, count in counts.most_common()
                       if not is_true(stack))
    assert impossible <= 0.001 and (true >= 0.99 or has_churn), others
    assert_or_known_fault(true, 0.99, floor, "code that is dropped before it is read has no name")
    return {names for names, _ in counts}


def assert_reached(seen, parts):
    for path in TRUE_PATHS:
        assert path[2] not in parts or "make" in path or tuple(path) in seen, path


@versions("node")
@MODES
def test_paths(version, mode):
    record(mode, version, 0.2, *STEADY)
    stacks = samples()
    assert_reached(assert_true_paths(stacks), STEADY)
    zipping = [(frames, 1) for frames in stacks if "nativeLeaf" in own_names(frames)]
    assert share(zipping, lambda frames: any(name.partition(".")[0] == "deflate"
                                             for name, _ in frames)) > 0.5


@versions("node")
@MODES
def test_churn(version, mode):
    parts = ["closures", "madeAndDropped"]
    record(mode, version, 0.6, *parts, flags=["--expose-gc"])
    assert_reached(assert_true_paths(samples(), has_churn=True), parts)


@versions("node")
@pytest.mark.parametrize("tier", ["--jitless",
                                  "--always-sparkplug --max-optimized-bytecode-size=0", ""],
                         ids=["interpreted", "baseline", "optimized"])
def test_lines(version, tier):
    record("dwarf", version, 0.4, "plain", flags=tier.split())
    true_lines = {(line.rpartition("// line: ")[2], number)
                  for number, line in enumerate(WORKLOAD.read_text().splitlines(), 1)}
    text = sprof("script", "-F", "comm,ip,sym,srcline", "--comms", "work").stdout
    found = Counter(re.findall(r" (plain|left|right|spin)\b.*\n\s*(?:\S*paths\.js:(\d+))?", text))
    for function in ("plain", "left", "right"):
        lines = [(int(line or 0), count) for (name, line), count in found.items()
                 if name == function]
        assert share(lines, lambda line: (function, line) in true_lines) > 0.9, found


@versions("node")
def test_worker_thread(version):
    record("bpf", version, 0.4, "worker", "plain")
    assert_reached(assert_true_paths(samples()), ["plain"])


def test_short_lived_processes():
    need_bpf()
    sprof("record", "-g", "-F", "1999", "--", "sh", "-c", 'for i in 1 2 3 4 5 6; do "$@"; done',
          "sh", runtime_program("node", SYSTEM), WORKLOAD, 0.03, "plain")
    # A process may end before a recorder that is short of CPU time has read its code.
    assert_reached(assert_true_paths(samples(), has_churn=True, floor=0.8), ["plain"])


def test_ordinary_user():
    node = runtime_program("node", SYSTEM)
    with ordinary_user(WORKLOAD) as user:
        run("./sprof", "record", "-g", "-F", "1999", "--", node, WORKLOAD.name, 0.3, "plain",
            "callbacks", **user)
        assert_reached(assert_true_paths(samples()), ["plain", "callbacks"])


def test_unknown_version():
    """The stand-in exports what Node.js is known by."""
    Path("future.c").write_text("""
        int node_module_register, major __asm__("_ZN2v88internal7Version6major_E") = 99,
            minor __asm__("_ZN2v88internal7Version6minor_E") = 1;
        int main(void) { for (volatile int i = 0; i < 100000000; i++); }""")
    run(need_program("gcc"), "-rdynamic", "-o", "future", "future.c")
    said = sprof("record", "-g", "./future").stderr
    assert "Node.js with V8 99.1 is not a version that sprof knows" in said
    assert ";main" in sprof("folded").stdout
