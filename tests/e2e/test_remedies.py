"""Each note names the true cause of its gap, and following its remedy closes the gap."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import (ROOT, SPROF, case, case_source, folded, need_program, need_root, run, share,
                     sprof)
from recording import finish, ordinary_user, paranoid_level, recording, running, samples
from stacks import TRUNCATED, need_bpf

CUT = "stacks are truncated"
CLOCK = ["-e", "cpu-clock"]


def note(said, gap):
    """The lines below the warning of a gap, or None if there is no such warning."""
    found = re.search(rf"{gap}.*\n((?:#? {{5,}}\S.*\n)*)", said)
    return found and re.sub(r"(?m)^#? +", "", found[1])


def record(*arguments, gap=CUT, program=SPROF, **user):
    """The note that the recorder gives, which a report of the recording must give too."""
    remedy = note(run(program, "record", *arguments, **user).stderr, gap)
    assert note(sprof("folded", "-f").stderr, gap) == remedy
    return remedy


def modes(remedy):
    return [["--call-graph", mode] for mode in re.findall(r"--call-graph ([\w,]*\w)", remedy)]


def test_root_with_too_small_a_copy():
    need_root()
    need_bpf()
    remedy = record("--call-graph", "dwarf,1024", case("deep_recursion"), 0.1)
    assert "deeper than" in remedy and "root" not in remedy and len(modes(remedy)) == 2
    for mode in modes(remedy):
        assert record(*mode, case("deep_recursion"), 0.1) is None


def test_a_user_whose_copy_is_the_largest_is_told_of_root_alone():
    need_root()
    need_bpf()
    with ordinary_user(case("big_frame")) as user:
        remedy = record("--call-graph", "dwarf,65528", "-F", 500, "./big_frame", 0.2,
                        program="./sprof", **user)
    assert "as root" in remedy and modes(remedy) == [["--call-graph", "bpf"]]
    assert record(*modes(remedy)[0], case("big_frame"), 0.1) is None


def test_an_alternate_stack_is_not_blamed_on_the_size_of_the_copy():
    need_root()
    need_bpf()
    command = [case("signal_handler"), 0.1, "alternate"]
    remedy = record("--call-graph", "dwarf", *command)
    assert "another stack" in remedy and modes(remedy) == [["--call-graph", "bpf"]]
    assert record(*modes(remedy)[0], *command) is None


@pytest.mark.parametrize("mode", ["bpf", "dwarf"])
def test_jit_code_needs_a_frame_pointer_and_no_option_of_ours(mode):
    if mode == "bpf":
        need_bpf()
    remedy = record("--call-graph", mode, case("no_rules"), 0.1, "no frame pointer")
    assert "JIT code" in remedy and "root" not in remedy and not modes(remedy)
    assert record("--call-graph", mode, case("no_rules"), 0.1) is None


def test_code_whose_instructions_give_no_rules_needs_directives():
    def record_with(directives):
        run(need_program("gcc"), "-O2", *directives, "-o", "moving", case_source("moving_sp.c"))
        return record("-g", "./moving", 0.1)

    remedy = record_with([])
    assert ".cfi directives" in remedy and "root" not in remedy and not modes(remedy)
    assert record_with(["-DWITH_DIRECTIVES"]) is None


def test_a_copy_that_perf_made_and_a_binary_that_has_moved():
    def with_perf(size):
        run(need_program("perf"), "record", "-N", "-B", *CLOCK, "-F", 500, "--call-graph", size,
            "-o", "perf.data", "./moved", 0.1)
        return note(sprof("folded").stderr, CUT)

    shutil.copy(case("deep_recursion"), "moved")
    assert with_perf(modes(with_perf("dwarf,1024"))[0][1]) is None
    kept = Path("kept" + os.getcwd())
    kept.mkdir(parents=True)
    shutil.move("moved", kept)
    assert "--symfs" in note(sprof("folded").stderr, CUT)
    for library in re.findall(r"/\S+", run("ldd", kept / "moved").stdout):
        copy = Path("kept" + os.path.realpath(library))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    assert note(sprof("folded", "--symfs", "kept").stderr, CUT) is None


def test_waits_without_bpf_are_not_truncated_stacks():
    need_root()
    need_bpf()
    with ordinary_user(case("off_cpu")) as user:
        run("./sprof", "record", "-g", "--off-cpu", "./off_cpu", 0.5, **user)
        said = sprof("folded", "-f", "--wall").stderr
    assert CUT not in said and "record as root" in note(said, "waiting time has no stack")
    sprof("record", "-g", "--off-cpu", case("off_cpu"), 0.5)
    assert "no stack" not in sprof("folded", "--wall").stderr
    assert share(folded("--wall"), lambda frames: TRUNCATED in frames) < 0.01


def test_root_without_capabilities_is_not_told_to_be_root():
    need_root()
    if paranoid_level() > 2:
        pytest.skip("kernel.perf_event_paranoid forbids ordinary users")
    run(need_program("setpriv"), "--bounding-set", "-all", SPROF, "record", "-g", "--off-cpu",
        case("off_cpu"), 0.2)
    said = sprof("folded", "--wall").stderr
    assert "sprof doctor" in note(said, "waiting time has no stack") and "as root" not in said


def test_short_threads_escape_only_their_own_events():
    need_root()
    command = [*CLOCK, "-F", 100, case("short_lived"), 1.5]
    remedy = record("--per-thread", *command, gap="went unsampled")
    assert "record without --per-thread" in remedy and "root" not in remedy
    escaping = samples()
    assert "threads that end" not in sprof("record", *command).stderr
    assert samples() > 1.5 * escaping


def test_the_kernel_s_time_is_left_out_by_choice_or_by_privilege():
    need_root()
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=20000"]
    gap = "in the kernel, which was not sampled"
    remedy = record(*CLOCK, "--all-user", *command, gap=gap)
    assert "without :u or --all-user" in remedy and "root" not in remedy
    assert record(*CLOCK, *command, gap=gap) is None
    if paranoid_level() == 2:
        with ordinary_user() as user:
            remedy = record(*CLOCK, *command, gap=gap, program="./sprof", **user)
        assert "as root" in remedy and ":u" not in remedy


def test_lost_samples_of_a_fixed_period():
    def stalled(*options):
        with recording(*CLOCK, "--per-thread", *options, case("chain"), 0.4) as recorder:
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            return note(finish(recorder, signal.SIGCONT), "were lost")

    remedy = stalled("-c", 250000, "-m", "4K")
    assert "(-c)" in remedy and "-F" not in remedy and "(-m)" in remedy
    for options in ["-c", 250000, "-m", "2M"], ["-c", 20000000, "-m", "4K"]:
        os.remove("perf.data")
        assert "(-m)" not in (stalled(*options) or "")


def test_larger_buffers_are_not_offered_if_they_had_room():
    need_root()
    remedy = record(*CLOCK, "-c", 10000, "-m", "16M", case("chain"), 0.2, gap="were lost")
    assert remedy is None or ("had room" in remedy and "(-m)" not in remedy)


def test_a_file_that_hides_its_precision_gets_no_remedy_that_cannot_help():
    run(case("precise_skid"), 600)
    stream = bytearray(Path("pebs.data").read_bytes())
    at = 16
    while at < len(stream):
        kind = int.from_bytes(stream[at:at + 4], "little")
        if kind == 64:  # PERF_RECORD_HEADER_ATTR, with precise_ip in bits 15 and 16 of its flags
            stream[at + 49] &= 0x7f
            stream[at + 50] &= 0xfe
        elif kind == 9:  # PERF_RECORD_SAMPLE, with PERF_RECORD_MISC_EXACT_IP
            stream[at + 5] &= 0xbf
        at += int.from_bytes(stream[at + 6:at + 8], "little")
    Path("hidden.data").write_bytes(stream)
    remedy = note(sprof("folded", "-i", "hidden.data").stderr, CUT)
    assert "do not belong together" in remedy and ": record" not in remedy


def test_top_gives_the_cause_too():
    with running(case("deep_recursion"), 60) as process:
        result = sprof("top", "--stdio", "-d", "500ms", "--iterations", 2, "--call-graph",
                       "dwarf,256", "-p", process.pid)
    assert "deeper than" in result.stdout + result.stderr


def test_inputs_that_store_no_cause_get_no_guess():
    said = sprof("folded", "-i", "-", input="[truncated];f 9\nmain;f 1\n").stderr
    assert note(said, CUT) == "a text does not say why; the recording itself may\n"
    said = sprof("folded", "-f", "-i", ROOT / "tests/fixtures/formats/version-1.data").stderr
    assert "as root" not in said


def test_unnamed_code_is_told_of_once_in_a_pipe_to_script():
    run("strip", "-o", "stripped", case("chain"))
    run("objcopy", "--remove-section", ".note.gnu.build-id", "stripped")
    said = run("sh", "-c", f"{SPROF} record -o - ./stripped 0.1 | {SPROF} script -i -").stderr
    assert said.count("unnamed code of stripped") == 1
