import contextlib
import re
import subprocess

import pytest
from harness import SPROF, case, need_root, sprof
from recording import ordinary_user, running, wait_until


@pytest.fixture
def start():
    with contextlib.ExitStack() as started:
        yield lambda *command, **options: started.enter_context(running(*command, **options))


def tables(stream):
    """Yields the text of each table once the next has begun."""
    table = ""
    for line in stream:
        if line.startswith("# sprof top:") and table:
            yield table
            table = ""
        table += line
    yield table


def start_top(start, *arguments):
    top = start(SPROF, "top", "-e", "cpu-clock", "-d", "100ms", "--iterations", 900, *arguments,
                stdout=subprocess.PIPE, text=True)
    return top, tables(top.stdout)


def samples_of(table, symbol):
    row = re.search(rf"^ +[\d.]+% +(\d+) .*\[\.\] {symbol}$", table, re.M)
    return int(row[1]) if row else 0


@pytest.mark.guest
def test_stdio_shows_stacks_of_a_process_until_it_exits(start):
    workload = start(case("chain"), 600)
    top, printed = start_top(start, "-g", "--no-children", "-p", workload.pid)
    assert any(re.search(r"\[\.\] hot\n.*hot\n +inner\n +outer\n +main\n", table, re.S)
               for table in printed)
    workload.kill()
    workload.wait()
    assert sum(1 for _ in printed) < 800
    assert top.wait() == 0


def test_iterations_and_entries_bound_the_output(start):
    workload = start(case("two_loops"), 600)
    text = sprof("top", "-e", "cpu-clock", "-p", workload.pid, "-d", "0.1",
                 "--iterations", 3).stdout
    assert len(re.findall(r"^# sprof top: \d{4}-.*, \d+ samples/s, \d+ lost$", text, re.M)) == 3
    _, printed = start_top(start, "-n", "-E", 1, "-p", workload.pid)
    table = next(table for table in printed if samples_of(table, "work") >= 50)
    assert len(re.findall(r"^ +[\d.]+%", table, re.M)) == 1


@pytest.mark.parametrize("options, shown, hidden", [
    ("--hierarchy", r"%  +chain\S* *\n {5,}[\d.]+% +\[\.\] hot$", None),
    ("--show-cpu-utilization -s sym", r"^ +([\d.]+%) +0\.00% +\1  \[\.\] hot$", None),
    ("-K --no-children --call-graph dwarf,8192,folded,1", r"^[\d.]+% hot;.*main", r"\[k\]"),
    ("--group -e task-clock -s sym", r"^ +[\d.]+% +[1-9][\d.]+%  \[\.\] hot$", None),
    ("--fields sample,sym -f 30", r"^ +\d+  \[\.\] hot$", r"^ +[12]?\d  \["),
    ("--hide_user_symbols", r"^# Samples: +[1-9]", r"\[\.\]")])
def test_layouts_and_filters_of_perf(start, options, shown, hidden):
    workload = start(case("chain"), 600)
    _, printed = start_top(start, "-p", workload.pid, *options.split())
    table = next(table for table in printed if re.search(shown, table, re.M))
    assert not hidden or not re.search(hidden, table, re.M)


@pytest.mark.parametrize("zero", [False, True])
def test_old_samples_fade_and_are_forgotten(start, zero):
    workload, idle = start(case("chain"), 600), start("sleep", 600)
    _, printed = start_top(start, "-n", "-p", f"{workload.pid},{idle.pid}",
                           *["-z"] * zero)
    assert any(samples_of(table, "hot") >= (1 if zero else 30) for table in printed)
    workload.kill()
    workload.wait()
    quiet = (samples_of(table, "hot") for table in printed if ", 0 samples/s" in table)
    first = next(quiet)
    assert (first == 0) == zero
    assert zero or any(samples <= first / 4 for samples in quiet)


def test_whole_machine_with_filters(start):
    need_root()
    start(case("two_loops"), 600)
    _, printed = start_top(start, "--comms", "two_loops", "--ignore", "^work$", "-s", "comm,sym")
    table = next(table for table in printed if "[.] helper" in table)
    assert "[.] work" not in table
    assert set(re.findall(r"^ +[\d.]+% +(\S+)", table, re.M)) == {"two_loops"}


def test_ordinary_user_watches_their_own_process(start):
    with ordinary_user(case("chain")) as user:
        workload = start("./chain", 600, **user)
        top = start("./sprof", "top", "-g", "-d", "0.1", "--iterations", 900, "-p", workload.pid,
                    stdout=subprocess.PIPE, text=True, **user)
        assert any("[.] outer" in table for table in tables(top.stdout))


def test_browser_follows_freezes_and_annotates(start, terminal):
    workload = start(case("two_loops"), 600)
    terminal.sprof("top", "-e", "cpu-clock", "-g", "--no-children", "-d", "100ms",
                   "-p", workload.pid)
    terminal.expect("[.] work", "[.] helper")
    terminal.press("/")
    terminal.type("helper")
    terminal.press("e")
    opened = terminal.expect(" main", absent=["[.] work"])
    wait_until(lambda: terminal.screen() != opened)
    terminal.expect(" main")
    terminal.press("a")
    terminal.expect("helper  two_loops", "SPIN(1000000)")
    terminal.press("q", "g")
    terminal.expect("▏main")
    terminal.press("q", "f")
    terminal.expect("[frozen]")
    workload.kill()
    workload.wait()
    terminal.press("f")
    terminal.expect("[target exited]")
    terminal.press("q")
    assert terminal.exit_status() == 0


@pytest.mark.parametrize("arguments, status, cause", [
    (["-d", "0"], 2, "shortest delay"),
    (["--iterations", "0"], 2, "at least 1"),
    (["--call-graph", "fp,twig"], 2, "unknown word 'twig'"),
    (["--sort", "mem"], 1, "record, and then"),
    (["--focus", "("], 1, "--focus"),
    (["-p", "4194303"], 1, "4194303"),
    (["--tui"], 1, "not a terminal"),
])
def test_bad_usage(arguments, status, cause):
    assert cause in sprof("top", *arguments, status=status).stderr
