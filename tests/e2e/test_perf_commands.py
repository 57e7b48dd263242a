"""Runs each line of perf-commands.txt with perf and with sprof, and compares what they give."""

import os
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, SPROF, case, need_root, run, sprof
from peers import need_perf_6_1, perf, perf_record
from recording import wait_until

LINES = [line for line in (ROOT / "tests/fixtures/commands/perf-commands.txt").read_text()
         .splitlines() if line and not line.startswith("#")]
# perf records these to unwind later, and sprof unwinds at once.
STACK_COPY = {"REGS_USER", "STACK_USER", "ADDR", "DATA_SRC"}


def command_of(line):
    return next((word for word in line.split() if not word.startswith("-")), line)


def lines_of(*commands):
    return pytest.mark.parametrize("line", [line for line in LINES if command_of(line) in commands])


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    shutil.copy(case("brief-fp"), folder / "w")

    def record():
        """Now and then a sample falls in the C library, which has no frame pointers."""
        perf_record("-g", "-F", 300, "-e", "cpu-clock:u", "./w", cwd=folder)
        return set(perf("script", "-i", folder / "perf.data", "-G", "-F", "ip,sym")
                   .stdout.split()[1::2]) == {"hot"}

    wait_until(record)
    return folder


@pytest.fixture(autouse=True)
def files(in_scratch_folder, originals):
    os.symlink(originals / "w", "w")
    shutil.copy(originals / "perf.data", "perf.data")


def test_no_line_is_left_out():
    assert {command_of(line) for line in LINES} == {
        "record", "report", "script", "annotate", "diff", "stat", "list", "version", "--version",
        "--help", "buildid-list", "inject"}


def attributes():
    """What perf says of the first event in perf.data."""
    line = perf("evlist", "-v").stdout.splitlines()[0]
    line = line.replace("{ sample_period, sample_freq }", "rate")
    found = dict(re.findall(r"[:,] (\w+): ([\w|]+)", line))
    # Without a PMU, perf 7.3 samples a command by task-clock. Either clock counts its CPU time.
    if line.startswith(("cpu-clock", "task-clock")):
        found["config"] = "clock"
    return found


@lines_of("record")
def test_record(line):
    need_root()
    words = shlex.split(line)
    perf_record(*words[1:])
    theirs = attributes()
    os.remove("perf.data")
    sprof(*words)
    ours = attributes()
    for key in ("type", "config", "rate", "freq", "exclude_kernel", "exclude_user",
                "context_switch", "namespaces", "inherit_stat"):
        assert ours.get(key) == theirs.get(key), key
    assert ours["clockid"] == theirs.get("clockid", "1")
    wanted = set(theirs["sample_type"].split("|")) - {"ID"}
    if "STACK_USER" in wanted:
        wanted -= STACK_COPY
    assert wanted <= set(ours["sample_type"].split("|"))
    shown = perf("script", "-F", "ip,sym").stdout
    if "CALLCHAIN" in wanted:
        assert re.search(r" hot\n.* inner\n.* outer\n.* main\n", shown)
    else:
        assert Counter(shown.split()[1::2]).most_common(1)[0][0] == "hot"


def words_of(text):
    """The words of each line that is not empty, without our notes and perf's random tip."""
    text = re.sub(r"# Note: .*\n(#  .*\n)*#\n", "", text)
    text = re.sub(r"#\n# \(.*\)\n#\n", "", text)
    return [line.split() for line in text.splitlines() if line.strip()]


def rows(text):
    """The shares and the function of each row, without its call graph."""
    return re.findall(r"^ +([\d.% ]+%) .*\[\.\] (\w+)", text, re.M)


def own_shares_by_time(text):
    return sorted(re.findall(r"^ +\S+% +(\S+%) +([\d.]+) *$", text, re.M))


def without_rules(text):
    return [words for words in words_of(text) if set("".join(words)) != {"#", "."}]


def without_bpf_programs(text):
    return words_of(re.sub(r"^# (btf info|bpf_prog_info|\tsub_prog) .*", "", text, flags=re.M))


def rows_and_sampled_lines(text):
    return rows(text), set(re.findall(r"hot (brief.c:\d+)", text))


def without_lines_of_callers(text):
    return words_of(re.sub(r"^(\t.* (?!hot\+)\S+ \S+\n)  \S+:\d+$", r"\1", text, flags=re.M))


# What must still be equal where docs/reports.md lists a difference from perf.
PARTS = {
    "report --stdio -g graph,0.5,callee,address": rows_and_sampled_lines,
    "report --stdio --sort=dso,symbol --percent-limit 1": rows,
    "report --stdio --sort overhead,symbol": rows,
    "report --stdio -F overhead,sym": rows,
    "report --stdio --hierarchy": without_rules,
    "report --stdio -v": rows,
    "report --stdio --sort time": own_shares_by_time,
    "report --header-only": without_bpf_programs,
    "script --header": without_bpf_programs,
    "script -F +srcline --full-source-path": without_lines_of_callers,
}


@lines_of("report", "script")
def test_report_and_script(line):
    need_perf_6_1()
    words = shlex.split(line)
    theirs = perf(*words, status=None)
    ours = sprof(*words, status=None)
    assert bool(ours.returncode) == bool(theirs.returncode), ours.stderr
    part = PARTS.get(line, words_of)
    assert part(ours.stdout) == part(theirs.stdout)
    assert part(ours.stdout) or theirs.returncode


@lines_of("annotate")
def test_annotate(line):
    def shares(text):
        """The instructions that were sampled, by their address or their offset."""
        found = re.findall(r"(\d+\.\d\d)%? : +([0-9a-f]+)[ :]", text) or \
            re.findall(r"^ *(\d+\.\d\d) +(?:[0-9a-f]+:)?\W+([a-z]{3})", text, re.M)
        return [(share, place) for share, place in found if float(share)]

    words = shlex.split(line)
    ours, theirs = sprof(*words).stdout, perf(*words).stdout
    if "main" in words:
        # main has no samples of its own, so perf shows nothing, and sprof the call that has them.
        assert shares(theirs) == [] and re.search(r"100.00% +: .*<?outer", ours)
    else:
        assert shares(ours) == shares(theirs) != []


@lines_of("diff")
def test_diff(line):
    words = shlex.split(line)
    ours, theirs = sprof(*words).stdout, perf(*words).stdout
    if len(words) == 3:
        # With no option of perf's, the table is sprof's own.
        assert re.search(r"100.00% +\+0.00% +w +\[.\] hot", theirs)
        assert re.search(r"(\S+ms) +\1 +\+0.0% +\S+ +within noise +w +hot", ours)
    else:
        assert words_of(ours) == words_of(theirs)


@lines_of("stat")
def test_stat(line):
    def counted(text):
        """The events, in order, each with whether the machine has it."""
        found = re.findall(r"(?:^| )(<not \w+>|[\d,]*\d(?:\.\d+)?)[ ,]+(?:(?:msec|ns)[ ,]+)?"
                           r"(?!seconds|runs)([a-zA-Z][\w:-]{3,})(?:[ ,]|$)",
                           re.sub(r"#.*|^\S+: .*", "", text, flags=re.M), re.M)
        return [(name, count != "<not supported>") for count, name in found]

    need_root()
    need_perf_6_1()
    words = shlex.split(line)
    theirs, ours = perf(*words), sprof(*words)
    assert counted(ours.stderr) == counted(theirs.stderr) != []
    assert ours.stdout == theirs.stdout


@lines_of("list")
def test_list(line):
    def software(text):
        return set(text.split()) & set(perf("list", "--raw-dump", "sw").stdout.split())

    need_perf_6_1()
    words = shlex.split(line)
    assert software(sprof(*words).stdout) == software(perf(*words).stdout) != set()


@lines_of("version", "--version")
def test_version(line):
    os.symlink(SPROF, "perf")
    for said in (perf(line).stdout, run("./perf", line).stdout):
        assert re.match(r"perf version \d+\.\d+", said)


@lines_of("--help")
def test_help(line):
    def commands(text):
        return set(re.findall(r"^ +([a-z-]+)  ", text, re.M))

    assert commands(sprof(line).stdout) & commands(perf(line).stdout) >= {
        command_of(line) for line in LINES if not command_of(line).startswith("-")}


@lines_of("buildid-list")
def test_buildid_list(line):
    assert sorted(sprof(line).stdout.splitlines()) == sorted(perf(line).stdout.splitlines()) != []


@lines_of("inject")
def test_inject(line):
    words = shlex.split(line)
    perf(*words)
    theirs = perf("script", "-i", "j.data").stdout
    Path("j.data").unlink()
    sprof(*words)
    assert perf("script", "-i", "j.data").stdout == theirs != ""
