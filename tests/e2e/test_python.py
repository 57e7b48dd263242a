"""CPython's frames, against the known call paths of tests/cases/runtimes/paths.py."""

import re
from collections import Counter

import pytest

from harness import case_source, folded, has_path, need_program, run, share, sprof
from runtimes import SYSTEM, runtime_program, versions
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


def assert_true_paths(counts, version, least=0.99):
    """A stack without Python frames is not true, but only one with false ones is impossible."""
    paths = true_paths(version)
    possible = {names for names, _ in counts
                if any(all(name in (true, "[unknown]") for name, true in zip(names, path)) and
                       len(names) <= len(path) for path in paths)}
    stacks = list(counts.items())
    true = share(stacks, lambda stack: stack[0] in possible and stack[1] and
                 "repeat" in stack[0] and "[unknown]" not in stack[0])
    impossible = share(stacks, lambda stack: stack[0] not in possible)
    print(f"{version}: {counts.total()} samples, {true:.2%} true, {impossible:.3%} impossible")
    assert impossible <= 0.001, [stack for stack in stacks if stack[0][0] not in possible]
    assert true >= least, counts.most_common(30)


@versions("python3")
def test_every_kind_of_call_has_its_true_path(version):
    record(runtime_program("python3", version), WORKLOAD, 0.1, *PATHS, "threads", "forks")
    counts = python_stacks()
    assert_true_paths(counts, version)
    seen = {names for names, _ in counts}
    for path in true_paths(version):
        if path[:3] == ("<module>", "main", "repeat") and path[-1] == "spin":
            assert path in seen
    assert any("forks" in names for names in seen)
    assert any(names and names[0].endswith("_bootstrap") for names in seen)

    stacks = folded("--no-inline")
    in_compare = [stack for stack in stacks if "compare" in stack[0]]
    assert share(in_compare, lambda frames: "ffi_call" in frames[
        frames.index("through_c"):frames.index("compare")]) >= 0.99
    assert any("deflate" in frames for frames, _ in stacks if "native_leaf" in frames)


@versions("python3")
def test_callers_are_at_the_lines_of_their_calls(version):
    record(runtime_program("python3", version), WORKLOAD, 0.1, "threads")
    source = WORKLOAD.read_text().splitlines()
    text = sprof("script", "-F", "comm,ip,sym,srcline", "--comms", "work").stdout
    stacks = [re.findall(r"[0-9a-f]+ (\S+)\n\s+paths\.py:(\d+)", block)
              for block in text.split("\n\n")]
    calls = Counter((callee, source[int(line) - 1]) for frames in stacks
                    for (callee, _), (caller, line) in zip(frames, frames[1:])
                    if caller in ("plain", "left", "key"))
    assert len(calls) >= 4
    assert share(list(calls.items()), lambda call: f"{call[0]}(" in call[1]) >= 0.99
    in_spin = Counter(source[int(line) - 1] for frames in stacks for name, line in frames
                      if name == "spin")
    assert "the hot line" in in_spin.most_common(1)[0][0]


@versions("python3")
def test_processes_that_are_gone_before_their_frames_are_named(version):
    record("sh", "-c", 'for i in $(seq 15); do "$0" "$1" 0.02 plain; done',
           runtime_program("python3", version), WORKLOAD)
    assert_true_paths(python_stacks(), version)


@versions("python3")
def test_python_as_a_library_of_another_program(version, tmp_path):
    python = runtime_program("python3", version)
    library = run(python, "-c", "import sysconfig as s; print(s.get_config_var('LIBDIR') + "
                  "'/libpython' + s.get_config_var('LDVERSION') + '.so.1.0')").stdout.strip()
    (tmp_path / "host.c").write_text("int Py_BytesMain(int, char **);\n"
                                     "int main(int n, char **v) { return Py_BytesMain(n, v); }\n")
    run(need_program("gcc"), "-o", "host", "host.c", library,
        f"-Wl,-rpath,{library.rpartition('/')[0]}")
    record("env", f"PYTHONHOME={python.parents[1]}", "./host", WORKLOAD, 0.2, "callbacks")
    assert_true_paths(python_stacks(), version)


def test_the_evaluator_is_hidden_unless_it_is_asked_for():
    record(runtime_program("python3", SYSTEM), WORKLOAD, 0.1, "callbacks")
    for options, has_evaluator in (([], False), (["--runtime-internals"], True)):
        in_key = [stack for stack in folded(*options) if "key" in stack[0]]
        assert share(in_key, lambda frames: has_evaluator == has_path(
            frames, ["_PyEval_EvalFrameDefault", "key"])) >= 0.99
        assert share(in_key, lambda frames: has_evaluator != has_path(
            frames, ["callbacks", "mapped", "key"])) >= 0.99


@pytest.mark.parametrize("options, note", [(["--no-runtimes"], False),
                                           (["--call-graph", "dwarf"], True)])
def test_native_stacks_only(options, note):
    said = sprof("record", "-g", *options, runtime_program("python3", SYSTEM), WORKLOAD, 0.1,
                 "plain").stderr
    assert ("CPython has native stacks only" in said) == note
    assert {names for names, _ in python_stacks()} == {()}
    assert share(folded("--comms", "work"),
                 lambda frames: "_PyEval_EvalFrameDefault" in frames) >= 0.99
