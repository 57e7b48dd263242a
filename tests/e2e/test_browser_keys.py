"""The keys that the browser has in common with perf's, and trees too large to open at once."""

import re
from pathlib import Path

import pytest
from harness import SANITIZED, case, sprof
from recording import wait_until
from tmux import TABLE, expect_rows, open_report, rows, search


def expect_pattern(terminal, pattern):
    return wait_until(lambda: re.search(pattern, terminal.screen(), re.M), terminal.screen)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "perf.data"
    sprof("record", "-q", "-g", "-e", "cpu-clock,task-clock", "-c", 500000, "--sample-cpu", "-o",
          path, case("two_loops"), 0.3)
    return path


def test_right_scrolls_by_columns_and_never_cuts_a_number(terminal):
    name = "a_long_name_" * 12 + "end"
    open_report(terminal, "-n", stacks=f"main;{name};x 424\nmain;y 576\n")
    search(terminal, "a_long")
    terminal.press("e")
    for columns in "42.40% 0.00% 0", "0.00% 0", "0", "":
        start = f"- {columns}".strip() + " [.] a_"
        wait_until(lambda: rows(terminal.screen())[0].startswith(start), terminal.screen)
        assert rows(terminal.screen())[1].startswith("- 42.40% a_long")
        terminal.press("Right")
    wait_until(lambda: "42.40%" not in terminal.screen(), terminal.screen)
    assert "%" not in terminal.screen()
    terminal.press(*["Right"] * 40)
    terminal.expect("name_end")
    terminal.press(*["Left"] * 14)
    terminal.expect("Children", "- 42.40% a_long")


def test_e_opens_and_closes_one_level(terminal):
    open_report(terminal, "-S", "main")
    one_level = ["- 100.00% 0.00% [.] main", "- 100.00% main", "+ 60.00% parse", "+ 40.00% render"]
    terminal.press("e")
    expect_rows(terminal, *one_level)
    terminal.press("End", "e")
    expect_rows(terminal, *one_level[:3], "- 40.00% render", "30.00% allocate")
    terminal.press("Home", "e")
    expect_rows(terminal, "+ 100.00% 0.00% [.] main")


def test_escape_at_the_top_offers_to_quit(terminal):
    open_report(terminal)
    for answer in "Escape", "Enter":
        terminal.expect(TABLE, absent=["want to quit"])
        terminal.press("Escape")
        terminal.expect("Do you want to quit?")
        terminal.press(answer)
    assert terminal.exit_status() == 0


def test_h_hides_the_titles_and_p_prints_the_table(terminal):
    Path("perf.hist.0").write_text("earlier")
    open_report(terminal, stacks="".join(f"main;größe{n} {n}\n" for n in range(1, 2001)))
    terminal.press("End", "e", "P")
    terminal.expect("Wrote perf.hist.1", "Children", "größe1\n")
    printed = [" ".join(line.split()) for line in Path("perf.hist.1").read_text().splitlines()]
    assert printed[:3] == ["Children Self Symbol", "+ 100.00% 0.00% [.] main",
                           "+ 0.10% 0.10% [.] größe2000"]
    assert printed[2001:] == ["- 0.00% 0.00% [.] größe1", "- 0.00% main", "größe1"]
    assert Path("perf.hist.0").read_text() == "earlier"
    terminal.press("H")
    terminal.expect(TABLE, absent=["Children"])


def test_p_says_why_it_cannot_print(terminal):
    Path("gone").mkdir()
    Path("in.folded").write_text("main 1\n")
    terminal.sprof("report", "-i", Path("in.folded").resolve(), before="cd gone; rmdir ../gone;")
    terminal.expect(TABLE)
    terminal.press("P")
    terminal.expect("Cannot create perf.hist.0: No such file")


def test_s_zooms_to_a_socket_and_digits_choose_an_event(terminal, recording):
    open_report(terminal)
    terminal.press("S")
    terminal.expect("add socket to --sort")
    terminal.press("q")
    terminal.exit_status()
    terminal.sprof("report", "-i", recording, "--sort", "socket,symbol")
    terminal.expect(TABLE)
    terminal.press("S", "1")
    terminal.expect("event 'task-clock", "Socket: ", "[.] work")
    terminal.press("Escape", "2")
    terminal.expect("There is no event 2", absent=["Socket: "])


def test_every_tree_of_a_very_deep_stack_opens(terminal):
    """They have 128 million lines in all."""
    open_report(terminal, stacks=";".join(f"f{n:05}" for n in range(16000)) + " 5\n",
                before="" if SANITIZED else "ulimit -v 1000000;")
    terminal.press("E")
    expect_pattern(terminal, r"^- +100.00%.*\n +- 100.00% f\d+\n +f\d+$")
    terminal.press("End")
    expect_pattern(terminal, r"f15999\n.*q quit")
    terminal.press("C", "Home")
    terminal.expect("+ ", absent=["- "])


def test_the_cursor_passes_every_line_of_many_open_trees(terminal):
    """Rows weigh less as their number rises, and each has three lines when it is open."""
    open_report(terminal, "--no-children", "-g", "graph,0",
                stacks="".join(f"main;f{n} {2000 - n}\n" for n in range(1500)))
    terminal.press("E", *["NPage"] * 100)
    assert expect_pattern(terminal, r"\A.*\n.*\n-.* f900$")
    terminal.press(*["Up"] * 1200)
    assert expect_pattern(terminal, r"\A.*\n.*\n-.* f500$")
    terminal.press("End", "PPage", "c")
    expect_pattern(terminal, r"^\+.* f1490$")


def test_perfs_keys_in_an_annotation(terminal, recording):
    def figures(heading):
        """The sum of the column Self."""
        screen = terminal.expect(heading)
        return sum(float(figure) for figure in re.findall(r"([\d.]+)%? │", screen))

    terminal.sprof("report", "-i", recording, "--no-children")
    terminal.expect(TABLE)
    search(terminal, "helper")
    terminal.press("a")
    title = expect_pattern(terminal, r"(\d+) samples .* ([\d.]+)% self")
    samples, share = map(float, title.groups())
    terminal.press("l")
    terminal.expect(absent=["ret"])
    for key, heading, total in (("b", "local hits", 100), ("p", "global hits", share),
                                ("t", "[Period]", samples * 500000), ("t", "[Samples]", samples)):
        terminal.press(key)
        assert figures(heading) == pytest.approx(total, abs=0.05)
    terminal.press("l", "J", "O", "k", "P")
    screen = terminal.expect("Wrote helper.annotation", absent=["two_loops.c:"])
    # Only the target of the loop's one jump keeps its offset.
    assert re.findall(r"│.. +(\d*) +[0-9a-f]+:  ", screen) == ["1"]
    assert re.search(r"\| +1 +[0-9a-f]+:  ", Path("helper.annotation").read_text())
    terminal.press("k", "L")
    terminal.expect("reports/two_loops.c:")
    terminal.press("c")
    terminal.expect("sprof does not show the cycles")
    terminal.press("<")
    terminal.expect("work  two_loops", "[Samples]")
    search(terminal, " helper")
    terminal.press("Right")
    terminal.expect("helper  two_loops")
    terminal.press("Left", "Left")
    terminal.expect(TABLE)
