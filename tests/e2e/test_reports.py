"""report, folded, stacks and script on small profiles whose every number is known."""

import os
import pty
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import SPROF, case, folded, shared, sprof

SAMPLES = [
    # comm, pid/tid, CPU, time, period, then frames from the leaf
    ("web", "10/10", 0, 1, 100, ["ffffffff81000010 do_read+0x10 ([kernel.kallsyms])",
                                 "2008 read+0x8 (/lib/libc.so.6)", "1104 main+0x4 (/bin/web)"]),
    ("web", "10/11", 1, 2, 300, ["1210 hash+0x10 (inlined)", "1210 parse+0x10 (/bin/web)",
                                 "1108 main+0x8 (/bin/web)"]),
    ("web", "10/11", 1, 3, 200, ["1220 parse+0x20 (/bin/web)", "1108 main+0x8 (/bin/web)"]),
    ("a;b c", "20/20", 0, 4, 400, ["3004 x;y+0x4 (/bin/db)"]),
]
READ = "web;main;read;do_read 100"
HASH = "web;main;parse;hash 300"
PARSE = "web;main;parse 200"
ODD = "a:b c;x:y 400"


@pytest.fixture(autouse=True)
def profile(in_scratch_folder):
    Path("perf.data").write_text("".join(
        f"{comm} {ids} [{cpu:03}] {time}.000000: {period} cycles: \n"
        + "".join(f"\t{frame}\n" for frame in frames) + "\n"
        for comm, ids, cpu, time, period, frames in SAMPLES))


def lines(*arguments):
    return sprof(*arguments).stdout.splitlines()


def rows(*arguments):
    return [" ".join(line.split()) for line in lines("report", "-q", "-g", "none", *arguments)
            if line]


@pytest.mark.guest
def test_folded_is_sorted_and_weighs_by_period():
    assert lines("folded") == [ODD, PARSE, HASH, READ]
    assert [weight for _, weight in folded("--samples")] == [1, 1, 1, 1]
    assert lines("folded", "--annotate")[2:] == ["web;main;parse;hash_[i] 300",
                                                 "web;main;read;do_read_[k] 100"]


def test_folded_lines_are_in_byte_order():
    stacks = ["a;b 1", "a.c;d 1", "a 1", "a<x>;b 1", "ab 1", "a;b.1 1", "a;b;c 1", "é 1", "B 1"]
    assert sprof("folded", "-i", "-", input="\n".join(stacks)).stdout.splitlines() == sorted(stacks)


def test_enough_stacks_for_two_threads_are_folded_alike():
    chance = random.Random(1)
    stacks = [";".join(chance.choices(["a", "ab", "a_[k]", "a.b", "z"], k=chance.randint(2, 14)))
              for _ in range(40000)]
    totals = Counter(stack.replace("_[k]", "") for stack in stacks)
    result = sprof("folded", "-i", "-", input="".join(f"{stack} 1\n" for stack in stacks))
    assert result.stdout.splitlines() == sorted(f"{stack} {n}" for stack, n in totals.items())


@pytest.mark.parametrize("options, kept", [
    ("--comms web", [PARSE, HASH, READ]), ("--pid 20", [ODD]), ("--tid 10,20", [ODD, READ]),
    ("-C 1", [PARSE, HASH]), ("--dsos db", [ODD]), ("--dsos /bin/web", [PARSE, HASH]),
    ("--symbols parse,read", [PARSE, HASH]), ("--symbols hash", [HASH]),
    ("--time 2,3", [PARSE, HASH]), ("--time 50%/2", [ODD, PARSE]), ("--focus ^rea", [READ]),
    ("--ignore hash|x.y", [PARSE, READ]), ("--focus main --ignore parse", [READ]),
])
def test_every_command_takes_the_same_filters(options, kept):
    options = options.split()
    weights = sorted(int(line.split()[-1]) for line in kept)
    assert lines("folded", *options) == kept
    assert sorted(map(int, lines("script", "-F", "period", *options))) == weights
    assert lines("stacks", *options)[-1] == f"total samples == {len(kept)}"
    table = rows("--no-children", "--show-total-period", *options)
    assert sum(int(row.split()[1]) for row in table) == sum(weights)


def test_cycles_add_up_over_types_of_core():
    Path("hybrid").write_text("".join(
        f"a 1 1.0: {period} {event}: \n\t10 main+0x0 (/a)\n\n" for period, event in
        ((1, "cpu_core/cycles/P"), (2, "cpu_atom/cycles/P"))))
    result = sprof("folded", "-i", "hybrid")
    assert (result.stdout, result.stderr) == ("a;main 3\n", "")
    assert lines("folded", "-i", "hybrid", "--event", "cpu_atom/cycles/") == ["a;main 2"]
    for options, counts in (([], ["1", "2"]), (["--event", "cycles"], ["3"])):
        report = sprof("report", "-i", "hybrid", *options).stdout
        assert re.findall(r"approx.\): (\d+)", report) == counts


def test_a_list_can_come_from_a_file():
    Path("names").write_text("do_read\r\nx;y\n")
    assert lines("folded", "--symbols", "file://names") == [ODD, READ]


def test_inlined_functions_have_children_but_no_self():
    assert rows("--comms", "web", "--sort", "sym")[:3] == [
        "60.00% 0.00% [.] main", "50.00% 50.00% [.] parse", "30.00% 0.00% [.] hash (inlined)"]


def test_a_chosen_row_keeps_its_children():
    assert rows("--symbols", "main,read", "--sort", "sym") == ["60.00% 0.00% [.] main",
                                                               "10.00% 0.00% [.] read"]


def test_sorting_by_symbol_drops_only_the_entry_from_its_chain():
    report = lines("report", "-q", "--sort", "sym", "--focus", "do_read",
                   "--percentage", "relative")
    assert [line.strip() for line in report if "---" in line] == ["---main", "---read",
                                                                  "---do_read"]


def test_threads_processes_and_inputs_are_sort_keys():
    assert rows("--no-children", "-s", "tid") == ["50.00% 11:web", "40.00% 20:a;b c",
                                                  "10.00% 10:web"]
    assert rows("--no-children", "-s", "tgid") == ["60.00% 10:web", "40.00% 20:a;b c"]
    Path("one").write_text("main;f 3\n")
    Path("two").write_text("main;f 1\n")
    assert rows("-i", "one", "-i", "two", "--no-children", "-s", "host,sym") == [
        "75.00% one [.] f", "25.00% two [.] f"]


def test_a_large_report_is_the_same_on_one_thread_and_on_two():
    """Both thresholds come to one sample, but only the first is high enough for threads."""
    stacks = "".join(";".join(f"f{digit}" for digit in str(n)) + " 1\n" for n in range(12345))
    two, one = (sprof("report", "-i", "-", "-g", threshold, input=stacks).stdout
                for threshold in ("0.01", "0.009"))
    assert len(one) > 2 << 20 and one.split("\n") == two.split("\n")


def test_stacks_shows_the_top_and_says_what_that_covers():
    result = sprof("stacks", "-i", "-", "--top", "2", "--depth", "2",
                   input="a;b;c 5\nx;b;c 2\na;d 3\ne 1\n")
    assert result.stdout.split() == "d a 3 c b 7 d a 3 c b 7 total samples == 10".split()
    assert "90.9% of the profile" in result.stderr
    assert "libc.so.6`read+0x8" in sprof("stacks").stdout


def test_stacks_reproduces_the_pairs_of_the_dtrace_reference():
    path = shared("reference/dtrace-stacks-and-pairs.txt")

    def parts(text):
        *stacks, pairs = [tuple(block.split()) for block in text.split("\n\n")]
        return (sorted(stack for stack in stacks if "`" in stack[0]),
                sorted(zip(pairs[:-4:3], pairs[1:-4:3], pairs[2:-4:3])), pairs[-4:])

    stacks, pairs, total = parts(sprof("stacks", "--top", "0", "-i", path).stdout)
    assert (stacks, pairs, total) == parts(path.read_text())
    assert len(pairs) == 13 and total[-1] == "2480"


@pytest.mark.parametrize("arguments, cause", [
    ("report --sort uncle", "unknown sort key 'uncle'"), ("report -g graph,twig", "'twig'"),
    ("report -g 101", "above 100%"), ("report -t .", "separator"),
    ("script -F size", "unknown field 'size'"), ("script -F +pid,tid", "+ or -"),
    ("folded --focus (", "not a regular expression"), ("folded --time 3,2", "not a range"),
    ("folded --wall", "--off-cpu"), ("script --wall", "--off-cpu"), ("folded --pid x", "--pid"),
    ("folded --cgroups /", "do not name their cgroups"), ("script --cgroups /", "cgroups"),
    ("folded --unwinder x", "unknown unwinder"), ("stacks -i missing", "missing"),
    ("folded -o no/file", "cannot write to no/file"), ("script -o /dev/full", "No space left"),
])
def test_bad_usage_names_its_cause(arguments, cause):
    result = sprof(*arguments.split(), status=None)
    assert result.returncode in (1, 2) and cause in result.stderr and not result.stdout


def test_a_failure_leaves_the_earlier_output_whole():
    sprof("script", "-o", "out")
    earlier = Path("out").read_text()
    sprof("script", "-o", "out", "-i", "perf.data", "-i", "missing", status=1)
    assert Path("out").read_text() == earlier and sorted(os.listdir()) == ["out", "perf.data"]


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_the_pager_and_colour(no_colour):
    environment = dict(os.environ, TERM="xterm", SPROF_PAGER="cat > paged", NO_COLOR=no_colour)
    controller, terminal = pty.openpty()
    with open(controller), open(terminal):
        subprocess.run([SPROF, "report", "--stdio"], stdout=terminal, env=environment, check=True)
    paged = Path("paged").read_text()
    assert ("\033[31m" in paged) == (not no_colour)
    assert re.sub("\033\\[\\d*m", "", paged) == sprof("report").stdout


def test_source_lines_and_inlined_frames_of_a_real_program():
    sprof("record", "-q", "-g", "-e", "cpu-clock:u", "-o", "real", case("inlined"), 0.3)
    assert rows("-i", "real", "--no-children", "-s", "srcline,srcfile,sym")[0].endswith(
        " inlined.c:6 inlined.c [.] innermost (inlined)")
    assert "mid (inlined) inlined.c:10" in sprof("report", "-i", "real", "-g", "srcline").stdout
    assert "\n  inlined.c:6 (inlined)\n" in sprof("script", "-i", "real", "-F", "+srcline").stdout
    assert "(inlined)" not in sprof("report", "-i", "real", "--no-inline").stdout
