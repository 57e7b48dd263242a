"""The browser, in tmux. Most tests read folded stacks, whose percentages are known exactly."""

import os
import random
import re
import signal
import stat
from pathlib import Path

import pytest
from harness import case, sprof
from recording import wait_until
from tmux import STACKS, TABLE, expect_rows, open_report, search


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Two programs and two events."""
    path = tmp_path_factory.mktemp("browser") / "perf.data"
    sprof("record", "-q", "-g", "-e", "cpu-clock,task-clock", "-o", path, "sh", "-c",
          f"{case('two_loops')} 0.4; {case('chain')} 0.2")
    return path


def test_table_switches_between_children_and_self(terminal):
    open_report(terminal)
    expect_rows(terminal, "+ 100.00% 0.00% [.] main", "+ 60.00% 0.00% [.] parse",
                "+ 50.00% 50.00% [.] allocate", "+ 40.00% 40.00% [.] lex",
                "+ 40.00% 10.00% [.] render", "+ 20.00% 0.00% [.] build")
    terminal.press("s")
    expect_rows(terminal, "+ 50.00% [.] allocate", "+ 40.00% [.] lex", "+ 10.00% [.] render")
    terminal.press("L")
    terminal.type("45")
    expect_rows(terminal, "+ 50.00% [.] allocate")


def test_trees_open_and_close(terminal):
    open_report(terminal, "-S", "main")
    terminal.press("Enter")
    one_level = ["- 100.00% 0.00% [.] main", "- 100.00% main", "+ 60.00% parse", "+ 40.00% render"]
    expect_rows(terminal, *one_level)
    terminal.press("End", "+")
    expect_rows(terminal, *one_level[:3], "- 40.00% render", "30.00% allocate")
    for opens, closes in ("*c", "EC"):
        terminal.press(opens)
        expect_rows(terminal, *one_level[:2], "- 60.00% parse", "40.00% lex", "- 20.00% build",
                    "allocate", "- 40.00% render", "30.00% allocate")
        terminal.press(closes)
        expect_rows(terminal, "+ 100.00% 0.00% [.] main")


def test_trees_show_callers_or_callees(terminal):
    open_report(terminal)
    search(terminal, "build")
    terminal.press("*")
    expect_rows(terminal, "- 20.00% 0.00% [.] build", "- 20.00% build", "allocate")
    terminal.press("r")
    expect_rows(terminal, "- 20.00% 0.00% [.] build", "- 20.00% build", "parse", "main")
    terminal.press("Escape")
    terminal.expect("[.] lex")


def test_flame_graph_zooms_and_sums_matches(terminal):
    open_report(terminal)
    terminal.press("g")
    screen = terminal.expect("all (1000 samples, 100.00%)", "render")
    assert re.search(r"^▏parse {54}▏render$", screen, re.M)
    search(terminal, "alloc")
    terminal.expect("matched 50.00%")
    terminal.press("Down", "Down", "Right", "Enter")
    terminal.expect("render (400 samples, 40.00%)", absent=["parse"])
    terminal.press("Escape")
    terminal.expect("parse")
    terminal.press("r", "Down")
    terminal.expect("allocate (500 samples, 50.00%)")


def test_help_lists_the_keys(terminal):
    open_report(terminal)
    terminal.press("?")
    terminal.expect("annotate this function", "zoom to this thread", "next or previous event")
    terminal.press("q")
    terminal.expect(TABLE)


def test_zoom_to_thread_and_object_and_switch_event(terminal, recording):
    terminal.sprof("report", "-i", recording, "--no-children", "-g", "none")
    terminal.expect("event 'cpu-clock", "[.] work", "[.] hot")
    search(terminal, "helper")
    terminal.press("t", "Escape")
    terminal.expect("Thread: two_loops", "[.] work", absent=["[.] hot"])
    terminal.press("t")
    terminal.expect("[.] hot", absent=["Thread:"])
    search(terminal, "hot")
    terminal.press("m")
    terminal.expect("Annotate hot", "Zoom to chain")
    terminal.press("d", "Escape")
    terminal.expect("DSO: chain", "[.] hot", absent=["[.] work", "/hot"])
    terminal.press("Escape")
    terminal.expect("[.] work", absent=["DSO:"])
    terminal.press("Tab")
    terminal.expect("event 'task-clock", "[.] work")
    terminal.press("i")
    terminal.expect("cmdline :")


def test_annotation_follows_calls(terminal, recording):
    terminal.sprof("report", "-i", recording)
    terminal.expect(TABLE)
    search(terminal, "work")
    terminal.press("a")
    terminal.expect("work  two_loops", "/* HEAVY */", "/* LIGHT */")
    search(terminal, " helper")
    terminal.press("Enter")
    terminal.expect("helper  two_loops")
    terminal.press("q", "l")
    wait_until(lambda: re.search(r"% │ +two_loops.c:\d+ .*HEAVY", terminal.screen()),
               terminal.screen)
    terminal.press("q", "q")
    assert terminal.exit_status() == 0


def test_annotate_opens_the_browser(terminal, recording):
    terminal.sprof("annotate", "-i", recording, "helper")
    terminal.expect("helper  two_loops", "SPIN(1000000)")
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_annotation_without_code_says_why(terminal):
    open_report(terminal)
    terminal.press("a")
    terminal.expect("cannot disassemble main")
    terminal.press("Enter", "Tab", "l", "s", "End", "q")
    terminal.expect(TABLE)


def test_every_view_survives_any_size(terminal, recording):
    terminal.sprof("report", "-i", recording, "--no-children")
    terminal.expect(TABLE)
    for key, hint in (("E", "q quit"), ("g", "Esc reset"), ("q", "q quit"), ("a", "q back"),
                      ("?", "scroll  q back")):
        terminal.press(key)
        for width, height in ((1, 1), (12, 3), (130, 41)):
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.press("Down", "Up")
        wait_until(lambda: hint in terminal.screen().splitlines()[40], terminal.screen)


def test_survives_random_keys(terminal, recording):
    keys = [*"+*ecECrstdkagmLnVFi?/lojHN SJObpf<>01", "Enter", "Enter", "Escape", "Tab", "BTab",
            "Up", "Down", "Down", "Left", "Right", "Home", "End", "NPage", "PPage"]
    terminal.sprof("report", "-i", recording)
    terminal.expect(TABLE)
    chance = random.Random(1)
    # The "n" declines the offer to quit.
    for _ in range(10):
        terminal.press(*" ".join("Space" if key == " " else key.replace("Escape", "Escape n")
                                 for key in chance.choices(keys, k=100)).split())
    terminal.press(*["Escape"] * 100, "n", "/", "z", "z")
    terminal.expect("Show symbols that contain: zz")
    terminal.press("Enter", "q")
    assert terminal.exit_status() == 0


def test_wide_and_hostile_names_stay_text(terminal):
    stacks = "main;関数_größe 2\nmain;a\x1b[2Jb 1\n"
    screen = open_report(terminal, "--sort", "symbol,dso", stacks=stacks)
    assert "a\\x1b[2Jb" in screen
    columns = {line.rindex("[") + line.count("関数") * 2 for line in screen.splitlines()[2:5]}
    assert "関数_größe" in screen and len(columns) == 1
    terminal.press("q")
    terminal.exit_status()
    open_report(terminal, stacks=stacks, before="LC_ALL=C")
    terminal.expect("??_gr??e")


@pytest.mark.parametrize("before, coloured", [("", True), ("NO_COLOR=1", False)])
def test_colour(terminal, before, coloured):
    open_report(terminal, before=before)
    assert bool(re.search(r"\x1b\[([\d;]+;)?[34][0-8][;m]", terminal.screen("-e"))) == coloured


def test_reads_data_from_standard_input(terminal):
    Path("in.folded").write_text(STACKS)
    terminal.sprof("report", "-i", "-", before="cat in.folded |")
    terminal.expect(TABLE, "[.] lex")
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_long_load_shows_progress(terminal):
    os.mkfifo("slow", stat.S_IRWXU)
    terminal.sprof("report", "-i", "-", before="cat slow |")
    with open("slow", "w") as pipe:
        def feed():
            pipe.write(STACKS * 5000)
            pipe.flush()
            return "reading" in terminal.screen()
        wait_until(feed, terminal.screen)
    terminal.expect(TABLE, "[.] lex")


def assert_restored(terminal, modes):
    wait_until(lambda: terminal.modes() == modes and terminal.state("alternate_on") == "0" and
               terminal.state("cursor_flag") == "1" and
               terminal.state("keypad_cursor_flag") == "0", terminal.screen)


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGABRT,
                                    signal.SIGSEGV], ids=str)
def test_terminal_is_restored_on_any_exit(terminal, ending):
    modes = terminal.modes()
    open_report(terminal)
    assert terminal.modes() != modes and terminal.state("alternate_on") == "1"
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(terminal.pid(), ending)
    assert_restored(terminal, modes)
    assert (terminal.exit_status() == 0) == (ending == "q")


def test_suspend_and_resume(terminal):
    modes = terminal.modes()
    open_report(terminal)
    terminal.press("C-z")
    terminal.expect("Stopped")
    assert_restored(terminal, modes)
    terminal.type("fg")
    terminal.expect(TABLE, "[.] lex")
    terminal.press("Down", "Enter")
    terminal.expect("- 60.00% parse")
    terminal.press("q")
    assert_restored(terminal, modes)


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_can_be_killed_while_suspended(terminal):
    modes = terminal.modes()
    open_report(terminal)
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.type("kill %1; bg")
    wait_until(lambda: has_ended(terminal.pid()))
    assert_restored(terminal, modes)


def test_ends_when_the_terminal_goes_away(terminal):
    # A hang-up comes with SIGCONT, which can undo the stop that LeakSanitizer then waits for.
    open_report(terminal, before="trap '' HUP; ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0")
    terminal.tmux("kill-server")
    wait_until(lambda: has_ended(terminal.pid()))


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_plain_terminal_gets_text(terminal, kind):
    Path("in.folded").write_text(STACKS)
    terminal.sprof("report", "-i", "in.folded", "-g", "none", before=f"TERM={kind} PAGER=cat")
    terminal.expect("# Children", "[.] lex")


def test_tui_is_refused_without_a_terminal():
    assert "not a terminal" in sprof("report", "--tui", status=1).stderr
    assert "--stdio" in sprof("report", "--tui", "--stdio", status=1).stderr
