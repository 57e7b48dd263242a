"""Workloads without frame pointers carry their true paths, in the kernel and from copies."""

import os
import platform
import re
import signal

import pytest

from harness import case, folded, has_path, need_program, run, share, sprof
from recording import CHAIN, finish, ordinary_user, recording, running, samples, wait_until
from stacks import (TRUNCATED, assert_true_path, compile_32_bit_case, compile_case, is_whole,
                    need_bpf, record, script_stacks, ways, within)

SECONDS = os.environ.get("SPROF_CASE_SECONDS", "0.4")
MODES = ["-g", "dwarf"]
both_ways = pytest.mark.parametrize("mode", MODES)

PATHS = {
    "chain": CHAIN,
    "deep_recursion": ["main"] + ["recurse"] * 500 + ["hot"],
    "frameless_leaf": ["main", "caller", "leaf"],
    "short_lived": ["main", "child", "hot"],
    "main_exited": ["worker", "hot"],
    "realigned": ["main", "outer", "realigned"],
    "plt_calls": ["main", "call_often"],
    "no_tables": ["main", "framed", "plain", "aligned", "leaf"],
    "in_register": ["main", "outer", "inner"],
    "untouched_stack": ["main", "spacious", "child", "hot"],
}


@both_ways
@pytest.mark.parametrize("name", PATHS)
def test_true_path(mode, name, request):
    if (name, mode) == ("untouched_stack", "dwarf"):
        # How many copies are cut depends on how soon the recorder sees the first.
        request.applymarker(pytest.mark.xfail(
            strict=False, raises=AssertionError,
            reason="copies end at an untouched page until sprof has read it"))
    assert_true_path(record(mode, case(name), SECONDS)[1], PATHS[name])


@pytest.mark.parametrize("name", ["chain", "deep_recursion", "frameless_leaf"])
def test_ordinary_user(name):
    with ordinary_user(case(name)) as user:
        said, stacks = record("auto", f"./{name}", SECONDS, program="./sprof", **user)
    assert "dwarf" in said
    assert_true_path(stacks, PATHS[name])


@both_ways
@pytest.mark.parametrize("flags", [
    ["-static"], ["-no-pie"], ["-fuse-ld=lld"], ["-fuse-ld=gold"],
    ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
    ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-gz"],
], ids=" ".join)
def test_other_builds(mode, flags):
    assert_true_path(record(mode, compile_case("chain", "chain", *flags), SECONDS)[1], CHAIN)


@both_ways
def test_debug_frame_in_a_debug_file(mode):
    compile_case("chain", "chain", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    objcopy = need_program("objcopy")
    run(objcopy, "--only-keep-debug", "--compress-debug-sections", "chain", "chain.debug")
    run(objcopy, "--strip-all", "--add-gnu-debuglink=chain.debug", "chain")
    assert_true_path(record(mode, "./chain", SECONDS)[1], CHAIN)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86_64 compiler")
@both_ways
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_32_bit_process(mode, flag):
    program = compile_32_bit_case("chain", flag)
    assert_true_path(record(mode, program, SECONDS)[1], CHAIN)


@pytest.mark.parametrize("name, path", [
    ("big_frame", ["main", "outer", "big", "hot"]),
    ("very_deep", ["main"] + ["recurse"] * 1500 + ["hot"]),
], ids=["big_frame", "very_deep"])
def test_beyond_any_copy(name, path):
    assert_true_path(record("-g", case(name), SECONDS)[1], path)


def test_a_deep_stack_is_whole_before_its_table_is_loaded():
    """Under env, the program is not known in advance."""
    said, stacks = record("-g", "env", case("large_table"), SECONDS)
    assert_true_path(stacks, ["main", "wide"] + ["recurse"] * 40 + ["hot"])
    assert ways(said)[1] > 0


def test_a_table_too_large_for_the_first_array_serves_the_walk_in_bpf():
    program = compile_case("large_table", "larger", '-DFUNCTIONS="400000"')
    said, stacks = record("-g", program, SECONDS)
    assert_true_path(stacks, ["main", "wide"] + ["recurse"] * 40 + ["hot"])
    assert ways(said)[0] > 9 * ways(said)[1]


@pytest.mark.parametrize("mode, arguments", [
    ("dwarf", ["big_frame", SECONDS]),
    ("dwarf,1024", ["deep_recursion", SECONDS]),
])
def test_unfinished_stacks_say_so(mode, arguments):
    said, stacks = record(mode, case(arguments[0]), *arguments[1:])
    for frames, _ in within(stacks, "hot"):
        assert frames[1] == TRUNCATED
        assert set(frames[2:frames.index("hot")]) <= {"big", "recurse"}
    assert within(stacks, "hot") and re.search("truncated|unfinished", said)


def crosses_signal(frames):
    """main > interrupted > the trampoline > handler > hot."""
    return (is_whole(frames) and has_path(frames, ["main", "interrupted"])
            and has_path(frames, ["handler", "hot"])
            and frames.index("handler") - frames.index("interrupted") == 2)


@pytest.mark.parametrize("mode, stack", [("-g", []), ("-g", ["alternate"]), ("dwarf", [])])
def test_signal_handler(mode, stack):
    hot = within(record(mode, case("signal_handler"), SECONDS, *stack)[1], "hot")
    assert share(hot, crosses_signal) >= 0.99


@both_ways
def test_vdso(mode):
    stacks = record(mode, case("vdso"), SECONDS)[1]
    in_vdso = re.compile("vdso[]+]|__vdso_|__kernel_clock")
    inside = [stack for stack in stacks if in_vdso.search(";".join(stack[0][1:]))]
    assert share(inside, lambda frames: is_whole(frames) and has_path(
        [re.sub("^_*|@.*", "", name) for name in frames],
        ["main", "poll_clock", "clock_gettime"])) >= 0.99


@both_ways
def test_library_replaced_at_the_same_address(mode):
    stacks = record(mode, case("dlopen_reuse"), SECONDS, case("liba.so"), case("libb.so"))[1]
    for hot in ("hot_a", "hot_b"):
        assert_true_path(stacks, ["main", "run", "entry", hot])


@both_ways
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_plt_stubs_and_the_resolver(mode, linker):
    program = compile_case("plt_calls", "plt_calls", f"-fuse-ld={linker}", "-Wl,-z,lazy")
    stacks = record(mode, program, SECONDS, env={**os.environ, "LD_BIND_NOT": "1"})[1]
    assert share(stacks, lambda frames: any("ld-linux" in name or "_dl_" in name
                                            for name in frames)) > 0.3
    assert share(stacks, is_whole) >= 0.98
    assert_true_path(stacks, ["main", "call_often"])


@both_ways
@pytest.mark.guest(once=True)
def test_code_without_rules(mode):
    hot = within(record(mode, case("no_rules-fp"), SECONDS)[1], "hot")
    assert share(hot, lambda frames: is_whole(frames) and has_path(frames, ["main", "outer"])
                 and frames.index("hot") - frames.index("outer") == 2) >= 0.99
    hot = within(record(mode, case("no_rules-fp"), SECONDS, "no frame")[1], "hot")
    assert share(hot, lambda frames: frames[1] == TRUNCATED and frames[3] == "hot") == 1


def test_frame_pointers_that_lead_nowhere_are_cut():
    stacks = record("fp", need_program("xz"), "-k", "-c", "-9", need_program("gcc"),
                    text=False)[1]
    assert share(stacks, lambda frames: any(name.startswith("0x") or name == "[unknown]"
                                            for name in frames)) < 0.02
    assert within(stacks, TRUNCATED)


def test_steady_workload_is_finished_in_the_kernel():
    in_kernel, from_copies = ways(record("-g", case("chain"), "1")[0])
    assert in_kernel >= 0.95 * (in_kernel + from_copies) > 0


@pytest.mark.parametrize("target", ["-p", "-a"])
def test_running_process(target):
    need_bpf()
    with running(case("big_frame"), "600") as workload:
        wait_until(lambda: "big_frame" in os.readlink(f"/proc/{workload.pid}/exe"))
        with recording("-g", target, *([workload.pid] if target == "-p" else [])) as recorder:
            wait_until(lambda: samples() and sum(weight for frames, weight in folded(
                "--samples", "--pid", workload.pid, status=None) if "main" in frames) > 1000)
            assert "bpf" in finish(recorder, signal.SIGINT)
    chosen = ["--no-inline", "--pid", workload.pid]
    if target == "-a":
        # Of a whole machine, a table is loaded only once a sample has needed it.
        blocks = sprof("script", "--ns", "-F", "time,ip,sym", *chosen).stdout.split("\n\n")
        loaded = next(block.split(":")[0].strip() for block in blocks if " main\n" in block)
        chosen += ["--time", f"{loaded},"]
    assert_true_path(folded("--samples", *chosen), ["main", "outer", "big", "hot"])


def test_processes_shorter_than_a_period():
    need_bpf()
    # The shell's `times` tells the CPU time of the workload alone.
    result = run(*["bash", "-c", '"$0" record -g -F 999 bash -c \'"$0" 1.5; times\' "$1"'],
                 case("..") / "sprof", case("short_lived"))
    times = re.findall(r"(\d+)m([\d.]+)s", result.stdout)
    expected = 999 * sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)
    assert samples() == pytest.approx(expected, rel=0.2)


@pytest.mark.guest(once=True)
@pytest.mark.parametrize("name", ["chain", "deep_recursion", "signal_handler", "realigned",
                                  "plt_calls", "vdso", "main_exited"])
def test_libunwind_agrees_on_every_frame(name):
    record("dwarf", case(name), SECONDS, options=["--raw-stacks", "-F", "500"])
    assert_back_ends_agree()


@pytest.mark.parametrize("flags", [["-static"], ["-fno-asynchronous-unwind-tables"]], ids=" ".join)
def test_libunwind_agrees_without_an_index(flags):
    record("dwarf", compile_case("chain", "chain", *flags), SECONDS, options=["--raw-stacks"])
    assert_back_ends_agree()


def assert_back_ends_agree():
    ours, theirs = script_stacks(), script_stacks("--unwinder", "libunwind")
    assert len(ours) == len(theirs) > 0
    assert share(folded("--samples", "--no-inline"), is_whole) > 0.5
    finished = 0
    for mine, other in zip(ours, theirs):
        # libunwind gives up sooner, as on a register that an epilogue has popped.
        if "truncated" in other[-1] or "truncated" in mine[-1]:
            common = min(len(mine), len(other)) - 1
            assert mine[:common] == other[:common]
        else:
            assert mine == other
            finished += 1
    assert finished >= len(ours) / 2


def test_libunwind_while_recording():
    said, stacks = record("dwarf", case("chain"), SECONDS, options=["--unwinder", "libunwind"])
    assert_true_path(stacks, CHAIN)


def test_stack_copies_recorded_by_perf():
    run(need_program("perf"), "record", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-N",
        "--user-callchains", "-o", "perf.data", case("chain"), SECONDS)
    assert_true_path(folded("--samples", "--no-inline"), CHAIN)
