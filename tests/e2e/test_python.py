"""CPython's frames, against the known call paths of tests/cases/runtimes/paths.py."""

import os
import re
import sys
from collections import Counter

import pytest

from harness import case_source, folded, has_path, need_program, run, share, sprof
from python_paths import PATHS, WORKLOAD, assert_true_paths, python_stacks, record, true_paths
from runtimes import SYSTEM, runtime_program, versions
from stacks import ways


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
    if version != SYSTEM and not os.path.exists(library):
        pytest.skip(f"conda-forge's {version} comes without libpython")
    (tmp_path / "host.c").write_text("int Py_BytesMain(int, char **);\n"
                                     "int main(int n, char **v) { return Py_BytesMain(n, v); }\n")
    run(need_program("gcc"), "-o", "host", "host.c", library,
        f"-Wl,-rpath,{library.rpartition('/')[0]}")
    record("env", f"PYTHONHOME={python.parents[1]}", "./host", WORKLOAD, 0.2, "callbacks")
    assert_true_paths(python_stacks(), version)


def with_copied_stacks():
    """The start of a command whose stacks are copied, as all are while a table is being built."""
    run(need_program("gcc"), "-shared", "-fPIC", "-o", "odd.so", case_source("built/odd_start.c"))
    return "env", "LD_PRELOAD=./odd.so"


@versions("python3")
def test_stacks_that_are_copied_keep_their_python_frames(version):
    said = record(*with_copied_stacks(), runtime_program("python3", version), WORKLOAD, 0.1, *PATHS,
                  options=["-F", 999])
    in_kernel, from_copies = ways(said)
    assert from_copies > 4 * in_kernel
    assert_true_paths(python_stacks(), version, from_copies=True)


def test_stacks_that_are_copied_stay_in_time_order():
    """What is sent ahead of a copy has a later time than the kernel gave its sample."""
    record(*with_copied_stacks(), "sh", "-c", '"$@" & "$@"; wait', "sh", sys.executable, WORKLOAD,
           0.4, "deep")
    times = [float(time.rstrip(":"))
             for time in sprof("script", "-G", "-F", "time", "--ns").stdout.split()]
    assert sum(later < earlier for earlier, later in zip(times, times[1:])) <= len(times) / 100


def test_waits_that_are_copied_keep_their_python_frames():
    record(*with_copied_stacks(), sys.executable, "-c",
           "import time\ndef nap(_): time.sleep(0.1)\ndef rest(): set(map(nap, 'abc'))\nrest()",
           options=["--off-cpu"])
    assert sum(weight for frames, weight in folded("--event", "offcpu-time")
               if has_path(frames, ["<module>", "rest", "nap"])) >= 0.3e9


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


@versions("python3")
def test_pause_gives_true_paths_and_all_of_the_time(version):
    said = sprof("record", "--pause", "-e", "cpu-clock", runtime_program("python3", version),
                 WORKLOAD, 0.4, "callbacks", "through_c", "threads").stderr
    assert "--pause stopped threads" in said and "native stacks only" not in said
    # A thread's last sample comes after its last stop, and has no Python frames.
    counts = python_stacks()
    assert sum(count for (names, _), count in counts.items() if not names) <= 4
    assert_true_paths(Counter({stack: count for stack, count in counts.items()
                               if "repeat" in stack[0]}), version)
    assert sum(weight for _, weight in folded()) >= 1e9
