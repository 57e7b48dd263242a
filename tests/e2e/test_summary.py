"""`sprof summary`: its figures, its commands, and the inputs that it must make sense of."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, SPROF, case, run, shared, sprof
from peers import perf_record
from profiles import HOSTILE_NAMES, SMALL, as_folded, hostile, random_stacks, write_folded
from stacks import need_bpf
from summaries import environment, paste, paste_all, summary, summary_text, table, write_script

LIBC = "/usr/lib/libc.so.6"
KERNEL = "[kernel.kallsyms]"
MS = 10**6
# A second of one CPU. Each stack has its share in percent.
MIX = [
    ("app", 10, 30, ["main", "parse"]),
    ("app", 10, 20, ["main", "parse", ("malloc", LIBC), ("sys_brk", KERNEL)]),
    ("app", 10, 10, ["main", "walk", "walk", ("qsort", LIBC), "compare<int, long>"]),
    ("app", 10, 5, ["main", "walk", ("qsort", LIBC), "compare<char>"]),
    ("it's a", 20, 15, [("_start", "/usr/bin/gzip"), ("deflate", "/usr/bin/gzip")]),
    ("swapper", 0, 20, [("do_idle", KERNEL)]),
]


def mixed(name="mix"):
    stacks = [(comm, tid, frames) for comm, tid, share, frames in MIX for _ in range(share)]
    return write_script(name, [(*stacks[i * 37 % 100][:2], 50 + i / 1000, stacks[i * 37 % 100][2])
                               for i in range(1000)])


def rows(part, *keys):
    return [tuple(row[key] for key in keys) for row in part["rows"]]


def test_every_figure_of_a_known_profile():
    result = summary(*mixed())
    overview = result["overview"]
    assert (result["format"], result["version"]) == ("sprof-summary", 1)
    assert [overview[f"{kind}_ns"] for kind in ("duration", "cpu", "user", "kernel", "idle_cpu")] \
        == [999 * MS, 800 * MS, 600 * MS, 200 * MS, 200 * MS]
    assert overview["blocked_ns"] is None and not result["waits"]["recorded"]
    assert overview["programs"] == [{"name": "app", "percent": 81.25},
                                    {"name": "it's a", "percent": 18.75}]
    assert rows(result["own_functions"], "function", "percent", "callee", "callee_percent") == [
        ("parse", 62.5, "malloc", 25), ("compare<...>", 18.75, None, 0)]
    assert rows(result["other_functions"], "function", "object", "percent") == [
        ("deflate", "gzip", 18.75)]
    assert sorted(rows(result["paths"], "program", "functions", "percent")) == [
        ("app", ["main", "parse"], 37.5), ("app", ["main", "parse", "malloc", "sys_brk"], 25),
        ("app", ["main", "walk", "compare<...>"], 18.75), ("it's a", ["_start", "deflate"], 18.75)]
    assert result["stretches"]["searched"] and not result["stretches"]["rows"]
    assert (result["trust"]["samples"], result["trust"]["margin_percent"]) == (800, 3.46)


@pytest.mark.parametrize("name", ["plain", "two words", "it's $HOME `id` *", "-dash", "new\nline!",
                                  os.fsdecode(b"bad\xff\x1b[31m")])
def test_commands_work_with_any_file_name(name):
    assert len(paste_all(*mixed(name))) == 6


@pytest.mark.parametrize("options", [
    ["--comms", "app"], ["-c", "it's a"], ["--focus", "^(parse|qsort)$"],
    ["--pid=10", "--max-stack", "1"], ["--time", "+0.1,+0.2 +0.5,+0.55", "--tid", "10,20"],
    ["-d", "libc.so.6,app"], ["-S", "sys_brk"], ["--own=^(walk|deflate)$", "--ignore", "do_idle"],
    ["-c", "app", "--short-names", "--no-inline"]])
def test_commands_show_the_same_samples(options):
    result = summary(*mixed(), *options)
    paste_all("-i", "mix", *options)
    assert result["overview"]["filters"]
    part = result["own_functions"] if result["own_functions"]["rows"] else result["other_functions"]
    shown = {rest.split("[.] ")[-1]: percent
             for percent, rest in table(paste(part["command"]).stdout)}
    for row in part["rows"]:
        # With --focus, the command keeps template arguments, and so shows such rows apart.
        stem = row["function"].partition("<")[0]
        same = sum(percent for name, percent in shown.items() if name.startswith(stem))
        assert same == pytest.approx(row["percent"], abs=0.02), shown


def test_commands_leave_out_the_output_and_name_this_program():
    shutil.copy("/bin/false", "sprof")
    sprof("summary", *mixed(), "-o", "out", env={**environment(), "PATH": os.getcwd()})
    commands = re.findall(r"More: (.*)", Path("out").read_text())
    assert commands and all(line.startswith(f"{SPROF} ") and " -o" not in line
                            and "--output" not in line for line in commands)
    assert "More: sprof report" in summary_text("-i", "mix")


def test_a_pipe_is_said_to_be_needed_again():
    assert "piped in again" in summary_text("-i", "-", input=SMALL)


@pytest.mark.parametrize("options", [[], ["-o", "my file"], ["--timestamp-filename"]])
def test_record_ends_with_a_command_that_works(options):
    said = sprof("record", *options, "true", env=environment()).stderr
    command = re.fullmatch(r"\[ sprof record: To read it: (sprof summary.*) \]",
                           said.splitlines()[-1])[1]
    assert "What ran" in paste(command).stdout


def test_record_does_not_point_to_what_cannot_be_read():
    assert "summary" not in sprof("record", "-o", "/dev/null", "true").stderr
    assert b"summary" not in sprof("record", "-o", "-", "true", text=False).stderr


def test_without_stacks_or_lines_it_says_what_to_do():
    shutil.copy(case("chain"), "app")
    run("strip", "app")
    sprof("record", "./app", "0.2")
    text = summary_text()
    assert summary()["own_functions"]["rows"][0]["function"].startswith("app+0x")
    assert "record with -g" in text and "build it with -g" in text and "is stripped" in text
    paste_all()


@pytest.mark.parametrize("recorder, mode", itertools.product(["sprof", "perf"], ["fp", "dwarf"]))
def test_stacks_by_frame_pointers_are_not_passed_off_as_whole(recorder, mode):
    options = ["-e", "cpu-clock", "--call-graph", mode, case("chain"), "0.1"]
    perf_record(*options) if recorder == "perf" else sprof("record", *options)
    assert summary()["trust"]["frame_pointers_only"] == (mode == "fp")
    assert ("were not unwound" in summary_text()) == (mode == "fp")


def test_a_system_program_has_no_own_code():
    sprof("record", "-g", "gzip", "-k", "-c", "-1", SPROF, text=False)
    result = summary()
    assert not result["own_functions"]["rows"] and result["paths"]["rows"]
    assert result["other_functions"]["rows"][0]["object"] == "gzip"
    assert "--own" not in " ".join(paste_all())


def test_other_events_are_named_and_can_be_chosen():
    sprof("record", "-g", "-e", "cpu-clock,page-faults", case("chain"), "0.1")
    assert re.search(r"Not shown +page-faults", summary_text())
    overview = summary("--event", "page-faults")["overview"]
    assert overview["event"].startswith("page-faults") and overview["cpu_ns"] is None
    for command, text in paste_all("--event", "page-faults").items():
        assert "--stats" in command or "of event 'cpu-clock" not in text


def test_no_samples_is_said_and_is_no_error():
    sprof("record", "-e", "alignment-faults", "true")
    assert "the recording has no samples" in summary_text()
    assert summary()["trust"]["samples"] == 0
    paste_all()
    assert "passes the filters" in summary_text(*mixed(), "--comms", "nobody")


def test_the_largest_wait_has_its_site_and_waker():
    need_bpf()
    sprof("record", "--off-cpu", case("known_waits"), "lock", 8)
    result = summary()
    wait = next(row for row in result["waits"]["rows"] if row["kind"] == "lock")
    assert (wait["function"], wait["count"]) == ("want_lock", 8)
    assert (wait["waker"]["thread"], wait["waker"]["function"]) == ("holder", "release_lock")
    assert result["overview"]["blocked_ns"] >= wait["total_ns"] >= 160 * MS
    assert re.search(r"lock .* in want_lock \(known_waits.c:\d+\); 8 times.* by holder",
                     summary_text())
    assert "want_lock" in paste(result["waits"]["command"]).stdout
    for options in ["--wall"], ["--event", "offcpu-time", "-S", "want_lock"], ["--max-stack", "2"]:
        paste_all(*options)


def test_folded_stacks_have_no_margin_and_no_times():
    result = summary("-i", write_folded("small", SMALL))
    assert rows(result["own_functions"], "function", "percent", "total_percent")[:2] == [
        ("lex", 40, 40), ("draw", 28, 28)]
    assert result["trust"]["margin_percent"] is None and not result["stretches"]["searched"]
    paste_all("-i", "small")


def test_paths_of_scattered_stacks_still_hold_most_of_the_time():
    stacks = [(["main", ("load", "plan", "plan", "run")[i % 4], *frames[1:]], count)
              for i, (frames, count) in enumerate(random_stacks(2000, 6, 200))]
    paths = summary("-i", write_folded("wide", as_folded(stacks)))["paths"]["rows"]
    assert paths[0]["functions"] == ["main", "plan"] and paths[0]["goes_on"]
    assert sum(path["percent"] for path in paths) > 99


def test_ties_do_not_depend_on_the_order_of_the_input():
    lines = [f"main;f{number % 6};std::g{number} 5\n" for number in range(12)]
    texts = [summary_text("-i", write_folded("ties", "".join(order)))
             for order in (lines, lines[::-1])]
    assert texts[0] == texts[1]


def test_names_stay_text():
    write_folded("odd", hostile().replace(";leaf", "") + "main;a\x1b[2Jb 1\n")
    names = {row["function"] for row in summary("-i", "odd")["own_functions"]["rows"]}
    assert names >= {HOSTILE_NAMES[-1], "a\\x1b[2Jb"}
    assert max(map(len, summary_text("-i", "odd").splitlines())) < 160


def test_many_warnings_fit_in_sixty_lines():
    os.mkdir("inputs")
    for number in range(40):
        write_folded(f"inputs/{number}", f"main;f{number} 100.5\n")
    assert len(summary("-i", "inputs")["trust"]["warnings"]) >= 40
    assert "more warnings" in summary_text("-i", "inputs")


def test_the_fixtures_and_public_recordings():
    paths = [*sorted((ROOT / "tests/fixtures/formats").glob("*.data")),
             *sorted(shared("public/perfdata").rglob("*.data"))[::8]]
    readable = [path for path in paths
                if not sprof("folded", "-f", "-i", path, status=None).returncode]
    assert len(readable) > 3
    for path in readable:
        summary("-f", "-i", path)
