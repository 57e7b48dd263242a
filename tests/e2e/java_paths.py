"""The known call paths of tests/cases/runtimes/java/Paths.java, and how stacks are held to them."""

import re

from harness import folded, share
from stacks import TRUNCATED, is_whole

SOLIDS = ["Cube", "Ball", "Cone"]
# What each part calls, from repeat() on. A sample may end anywhere along one of these.
PATHS = {
    "plain": ["left spin", "right spin"],
    "dispatch": [f"byInterface {solid}.area" for solid in SOLIDS] +
                [f"byClass {solid}.volume" for solid in SOLIDS],
    "adapters": ["slow fast"],
    "jni": ["throughC Java_Paths_throughC native_spin",
            "throughC Java_Paths_throughC native_middle callback spin"],
    "stubs": ["copy"],
    "deep": ["descend " * 41 + "spin"],
    "names": ["𝑓größe spin"],
    "unloading": ["Loader.<init>", "Loader.make Even.<init>", "Loader.make Odd.<init>",
                  "callEven Even.applyAsInt spin", "callOdd Odd.applyAsInt spin"],
}
STEADY = [part for part in PATHS if part != "unloading"]
TRUE_PATHS = [("Work.run", "repeat", part, *rest.split())
              for part, rests in PATHS.items() for rest in rests]
TRUE_PATHS += [("Work.run", "repeat", "cpuNanos", "Java_Paths_cpuNanos")]
TRUE_PATHS += [("Work.run", "repeat", "waiting", wait) for wait in ("nap", "await")]
UNKNOWN = "[unknown]"
KEEP_SLOW = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Paths::slow"]


def own_name(frame):
    """The short name of a frame of the workload's own, or None."""
    if re.fullmatch(r"Java_Paths_\w+|native_(spin|middle)|\[unknown\]", frame):
        return frame
    if frame.startswith(("Paths.", "Paths$")):
        return re.sub(r"Made(\d+)", lambda made: "Odd" if int(made[1]) % 2 else "Even", frame[6:])
    return None


def work_stacks(*options):
    return folded("--samples", "--comms", "work", *options)


def own_path(frames):
    return tuple(filter(None, map(own_name, frames)))


def is_possible(frames):
    """A frame without a name may stand for several, as may the cut of a truncated stack."""
    names = ("?",) * (TRUNCATED in frames) + own_path(frames)
    pattern = "".join(r"(\S+ )*" if name in ("?", UNKNOWN) else re.escape(name) + " "
                      for name in names)
    return any(re.match(pattern, " ".join(path) + " ") for path in TRUE_PATHS)


def is_true(frames):
    return (is_whole(frames) and is_possible(frames) and UNKNOWN not in frames and
            "java.lang.Thread.run" in frames)


def assert_true_paths(stacks, least=0.99):
    true, impossible = share(stacks, is_true), 1 - share(stacks, is_possible)
    print(f"{sum(n for _, n in stacks)} samples, {true:.2%} true, {impossible:.3%} impossible")
    assert impossible <= 0.001, [stack for stack in stacks if not is_possible(stack[0])]
    assert true >= least, [stack for stack in stacks if not is_true(stack[0])]
