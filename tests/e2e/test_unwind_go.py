"""Go programs that the system's linker made, and the runtime's switches of stack. They are
built by the go that is first in PATH."""

import os
import platform

import pytest

from harness import assert_or_known_fault, case_source, has_path, need_program, run, share
from stacks import OMITTED, TRUNCATED, assert_true_path, is_whole, record, within

GO_PATH = ["runtime.main", "main.main", "main.top", "main.mid", "main.leaf"]


def build(tmp_path_factory, output, *flags, source="with_cgo.go"):
    run(need_program("go"), "build", *flags, "-o", output, case_source(source), timeout=600,
        env={**os.environ, "CGO_ENABLED": "1", "CC": need_program("gcc"),
             "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")})
    return f"./{output}"


# lld writes a pointer only in its relocation.
@pytest.mark.parametrize("flags", [
    [], ["-buildmode=pie"], ["-buildmode=pie", "-ldflags=-extldflags=-fuse-ld=lld"],
], ids=["plain", "pie", "pie by lld"])
def test_true_paths(flags, tmp_path_factory):
    if "lld" in "".join(flags):
        need_program("ld.lld")
    stacks = record("-g", build(tmp_path_factory, "program", *flags))[1]
    assert_true_path(stacks, GO_PATH)
    assert share(within(stacks, "c_leaf"), lambda frames: is_whole(frames)
                 and has_path(frames, ["runtime.main", "main.main"])
                 and has_path(frames, ["c_outer", "c_leaf"])) >= 0.9


def test_stripped(tmp_path_factory):
    run("strip", "-o", "program", build(tmp_path_factory, "named", "-buildmode=pie"))
    assert_true_path(record("-g", "./program")[1], GO_PATH)


@pytest.fixture(scope="module")
def switches(tmp_path_factory):
    program = tmp_path_factory.mktemp("switches") / "switches"
    build(tmp_path_factory, program, source="go_switches.go")
    return program


def record_go(mode, *command):
    """Without the suffix that the linker gives to assembly functions."""
    return [([name.removesuffix(".abi0") for name in frames], count)
            for frames, count in record(mode, *command)[1]]


def go_profile(program, path):
    """The stacks of Go's own profile, from the root, without inlined frames."""
    text = run("go", "tool", "pprof", "-traces", "-noinlines", program, path, timeout=600).stdout
    return [[line.split()[-1] for line in reversed(trace.strip().splitlines())]
            for trace in text.split("-----------+")[1:-1] for trace in [trace.lstrip("-")]]


def callers_of(function, frames):
    """The Go code outside `function`, with a recursion as one frame. Go hides some frames."""
    outer = [name for name in frames[:frames.index(function)]
             if name not in ("runtime.goexit", "runtime.morestack")
             and not name.startswith(("main.main.func", "main.main.gowrap"))]
    return tuple(name for name, after in zip(outer, [*outer[1:], None]) if name != after)


@pytest.mark.parametrize("place, function, path", [
    ("grow", "runtime.copystack", ["main.deep", "runtime.morestack", "runtime.newstack"]),
    ("system", "runtime.callers.func1", ["runtime.callers", "runtime.systemstack"]),
], ids=["morestack", "systemstack"])
def test_system_stack_agrees_with_go(switches, place, function, path):
    stacks = within(record_go("-g", switches, place, "cpu.pprof"), function)
    assert share(stacks, lambda frames: is_whole(frames) and has_path(frames, path)) >= 0.97
    theirs = {callers_of(function, frames) for frames in go_profile(switches, "cpu.pprof")
              if function in frames}
    assert theirs
    # Go keeps only the innermost frames of a deep stack.
    assert share(stacks, lambda frames: any(
        len(other) > 1 and callers_of(function, frames[1:])[-len(other):] == other
        for other in theirs)) >= 0.95


def test_cgo_with_a_callback_that_moves_the_stack(switches):
    stacks = record_go("-g", switches, "cgo")
    for function in ("c_leaf", "main.deep"):
        assert share(within(stacks, function), lambda frames: is_whole(frames) and has_path(
            frames, ["main.callC", "main._Cfunc_c_outer", "runtime.cgocall", "runtime.asmcgocall"])
            and "c_outer" in frames) >= 0.97


def reaches_through_any_gap(frames, outer):
    return is_whole(frames) and has_path(frames, outer) and frames.count(OMITTED) <= 1


@pytest.mark.parametrize("mode", ["-g", "dwarf"])
def test_signal_handler(switches, mode):
    if mode == "dwarf" and platform.machine() != "x86_64":
        pytest.skip("needs x86_64")
    stacks = within(record_go(mode, switches, "signal"), "runtime.sigtramp")
    # The runtime's own signals interrupt other code.
    assert share(stacks, lambda frames: "main.kill" in frames) >= 0.7
    assert share(stacks, lambda frames: reaches_through_any_gap(frames, ["main.main"])) >= 0.9
    assert mode == "dwarf" or not within(stacks, OMITTED)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")
def test_system_stack_from_a_copy(switches):
    stacks = within(record_go("dwarf", switches, "system"), "runtime.callers.func1")
    true = share(stacks, lambda frames: reaches_through_any_gap(frames, ["main.main", "main.walk"])
                 and frames[frames.index("runtime.systemstack") - 1]
                 in ("runtime.callers", OMITTED))
    assert_or_known_fault(true, 0.97, 0.9, "some copies do not lead back to the goroutine")


def test_morestack_from_a_copy_is_marked(switches):
    stacks = within(record_go("dwarf", switches, "grow"), "runtime.copystack")
    assert share(stacks, lambda frames: frames[1] == TRUNCATED) == 1
