"""The true call paths of tests/cases/runtimes/paths.py, and a recording's against them."""

import re
from collections import Counter

from harness import case_source, share, sprof
from stacks import is_whole, need_bpf

WORKLOAD = case_source("paths.py")
# What each part calls, from repeat() on. A sample may end anywhere along one of these.
PATHS = {
    "plain": ["left spin", "right spin"],
    "callbacks": ["mapped key spin"],
    "generators": ["outer_generator inner_generator spin"],
    "coroutines": ["awaiting awaited spin", "awaiting awaited sleep __sleep0"],
    "through_c": ["compare spin"],
    "native_leaf": [""],
    "methods": ["Shape.__init__ Shape.größe Shape.面积 spin"],
    "deep": ["descend " * 201 + "spin"],
    "made_and_dropped": ["<module>", "call_even even spin", "call_odd odd spin"],
}
STARTS = ["<module> main", "<module> main forks",
          "Thread._bootstrap Thread._bootstrap_inner Thread.run"]
MADE_NAME = re.compile(r"(even|odd)_\d{3}_?")
FRAME = re.compile(r"\s*[0-9a-f]+ (.*) \((.*)\)")


def record(*command, options=()):
    need_bpf()
    return sprof("record", "-g", *options, "--", *command).stderr


def python_stacks(*options, comm="work"):
    """Counts the samples by their Python functions, from the root, and whether they are whole."""
    counts = Counter()
    text = sprof("script", "-F", "comm,ip,sym,dso", "--comms", comm, *options).stdout
    for block in filter(str.strip, text.split("\n\n")):
        frames = [FRAME.fullmatch(line).groups() for line in block.strip().splitlines()[:0:-1]]
        names = tuple(own_name(name, path) for name, path in frames
                      if path.endswith((".py", ">")) or path == "[python]")
        counts[names, is_whole([comm] + [name for name, _ in frames])] += 1
    return counts


def own_name(name, path):
    """A made function counts as "even" or "odd" only in the file that it was made with."""
    made = MADE_NAME.fullmatch(name)
    return made[1] if made and path == f"<{name}>" else name


def true_paths(version):
    """3.10 keeps no qualified name with its code."""
    paths = (f"{start} repeat {part} {rest}" for start in STARTS
             for part, rests in PATHS.items() for rest in rests)
    return [tuple(re.sub(r"\w+\.", "", path).split() if version == "python3.10" else path.split())
            for path in paths]


def assert_true_paths(counts, version, least=0.99, from_copies=False):
    """A stack without Python frames is not true, but only one with false ones is impossible.

    A copy ends at a page that the stack is just growing into. Such a stack is marked, and is not
    true, but it is possible if its frames are a run of a true path.
    """
    paths = true_paths(version)
    possible = {names for names, _ in counts
                if any(all(name in (true, "[unknown]") for name, true in zip(names, path)) and
                       len(names) <= len(path) for path in paths)}
    stacks = list(counts.items())
    true = share(stacks, lambda stack: stack[0] in possible and stack[1] and
                 "repeat" in stack[0] and "[unknown]" not in stack[0])
    cut = {(names, whole) for names, whole in counts if from_copies and not whole and
           any(f" {' '.join(names)} " in f" {' '.join(path)} " for path in paths)}
    impossible = share(stacks, lambda stack: stack[0] not in possible and stack not in cut)
    print(f"{version}: {counts.total()} samples, {true:.2%} true, {impossible:.3%} impossible")
    assert impossible <= 0.001, [stack for stack in stacks if stack[0][0] not in possible]
    assert true >= least, counts.most_common(30)
