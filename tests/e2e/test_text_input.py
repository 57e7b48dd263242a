"""Profiles in text, and merging several inputs."""

import gzip
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, SHARED, folded, shared, sprof

SCRIPT = """\
Web Content 2  71/72 [003]  9.000001:   10 cycles:u:
\t    1010 operator() (a, b)+0x4 (inlined)
\t    1010 run(int) [clone .cold]+0x4 (/opt/my app (old)/a.out)
\t    2020 main+0x20 (/opt/my app (old)/a.out)

dd 9  9.000002:   30 cycles:u:
\t    3030 café+0x1 (/bin/dd)"""

DTRACE = """\
CPU     ID                    FUNCTION:NAME
  0  64091                        :tick-60s

  bash
              unix`trap+0x2c7

              libc.so.1`read+0xa
              bash`main
                7
"""

BPFTRACE = """\
Attaching 1 probe...

@[
    read+20
    main+8
,
    vfs_read+12
    entry_SYSCALL_64_after_hwframe+110
, my cat]: 5
@[
    0x4010
]: 2
"""

TEXTS = {
    "script": (SCRIPT, {"Web Content 2;main;run(int) [clone .cold];operator() (a, b)": 10,
                        "dd;café": 30}),
    "dtrace": (DTRACE, {"bash;main;read;trap": 7}),
    "bpftrace": (BPFTRACE, {"my cat;main;read;entry_SYSCALL_64_after_hwframe;vfs_read": 5,
                            "0x4010": 2}),
    "folded": ("my app;f(a, b) 3\nmy app 1\nmy app;f(a, b) 2\n",
               {"my app;f(a, b)": 5, "my app": 1}),
}

PROSE = "Here is the profile; sorry for the delay.\nTaken on rack 42\n\n"

FORMS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be-unmarked": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "prose": lambda text: (PROSE + text).encode(),
}


def weights(*arguments, **options):
    return {";".join(frames): weight for frames, weight in folded(*arguments, **options)}


def sample_count(*arguments):
    output = sprof("report", "--stats", *arguments).stdout
    return int(re.search(r"SAMPLE events: +(\d+)", output)[1])


def public(*patterns):
    return sorted(str(path.relative_to(SHARED)) for pattern in patterns
                  for path in (SHARED / "public").glob(pattern) if path.is_file()) or ["public"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", TEXTS)
def test_each_format_in_each_form(kind, form, tmp_path):
    text, expected = TEXTS[kind]
    (tmp_path / "in").write_bytes(FORMS[form](text))
    assert weights("-i", tmp_path / "in") == expected
    warnings = sprof("folded", "-i", tmp_path / "in").stderr
    assert ("skipped 2 lines" in warnings) if form == "prose" else ("skipped" not in warnings)


def test_text_comes_through_a_pipe():
    assert weights("-i", "-", input=SCRIPT) == TEXTS["script"][1]


@pytest.mark.parametrize("text, expected", [
    ("cat 5 cycles:\n\t10 f (/a)\n", {"cat;f": 1}),
    ("cat 5 7 cycles:\n\t10 f (/a)\n", {"cat;f": 7}),
    ("cat 5\n\t      10 f (/a)\n\ncat 5\n\t      10 f (/a)\n", {"cat;f": 2}),
    ("\n\t      10 f\n\t      20 g\n", {"g;f": 1}),
    ("   cat 5 [001] 1.5: 3 cycles:  10 f+0x1 (/a)\n", {"cat;f": 3}),
    ("cat 5 [001] 1.5: sched:sched_switch: prev_comm=cat\n\t10 f (/a)\n", {"cat;f": 1}),
    ("cat 5 1.5: 3 cycles:\n\t10 _ZN1a1fEv+0x1 (/a)\n", {"cat;a::f": 3}),
    ("a;b 0.002\na;c 0.25\n", {"a;b": 2, "a;c": 250}),
    ("a;b 200.6\na;c 0.2\n", {"a;b": 201, "a;c": 1}),
    ("main 4\nother 5\n", {"main": 4, "other": 5}),
])
def test_choices_of_fields_and_counts(text, expected):
    assert weights("-i", "-", input=text) == expected


def test_annotations_survive():
    line = "a;b_[j];c_[i];d_[k] 3\n"
    assert sprof("folded", "--annotate", "-i", "-", input=line).stdout == line
    assert weights("--no-inline", "-i", "-", input=line) == {"a;b;d": 3}


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b"Dear team,\nsee you at 10\nBye\n", "not a profile"),
    (b"\x7fELF\x02\x01\x01" + bytes(200), "not a profile"),
    (b"a;b 1 2\na;c 3 4\n", "two counts"),
    (b"a;b 18446744073709551615\na;c 1\n", "64 bits"),
    (b"a;" * 20000 + b"b 1\n", "deeper than the limit"),
    (b"a;" + b"b" * 70000 + b" 1\n", "longer than the limit"),
    (gzip.compress(b"a" * 20_000_000), "longer than the limit"),
    (gzip.compress(b"a;b 1\n" * 1000)[:-12], "cut short"),
], ids=range(9))
def test_refusals_name_their_cause(content, cause, tmp_path):
    (tmp_path / "in").write_bytes(content)
    result = sprof("folded", "-i", tmp_path / "in", status=None)
    assert result.returncode == 1 and cause in result.stderr and not result.stdout


@pytest.mark.parametrize("name", public("script/*/*"))
def test_public_script_loses_no_sample(name):
    text = shared(name).read_text(errors="replace")
    headings = re.findall(r"^(?!#)(?:\S.*:[ \t]*| +\S+ \d+ \d+\.\d+: .*)$", text, re.MULTILINE)
    if not text:
        assert "empty" in sprof("folded", "-f", "-i", shared(name), status=1).stderr
        return
    assert sample_count("-f", "-i", shared(name)) == len(headings)
    is_odd = name.endswith(("empty-line.txt", "weird-stack-line.txt"))
    assert re.findall(r"skipped (\d+) line", sprof("folded", "-f", "-i", shared(name)).stderr) == (
        ["1"] if is_odd else [])


@pytest.mark.parametrize("name", public("dtrace/*"))
def test_public_dtrace_loses_no_sample(name):
    counts = re.findall(r"^ +(\d+)$", shared(name).read_text(), re.MULTILINE)
    assert sample_count("-f", "-i", shared(name)) == sum(map(int, counts))


@pytest.mark.parametrize("name", public("folded/**/*.txt", "*/**/results/*"))
def test_public_folded_loses_no_sample(name):
    content = shared(name).read_bytes()
    text = content.decode("utf-16" if "utf16" in name else "utf-8")
    counts = [float(line.split()[-1]) for line in text.splitlines() if line and line[0] != "#"]
    if not content:
        assert "empty" in sprof("folded", "-f", "-i", shared(name), status=1).stderr
        return
    assert sample_count("-f", "-i", shared(name)) == sum(round(count) for count in counts)


def test_script_agrees_with_the_upstream_folding():
    folder = shared("public/script/flamegraph")
    expected = Counter()
    for line in (folder / "results/perf-dd-stacks-01-collapsed-all.txt").read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        expected[stack] += int(weight)
    # The upstream tool drops the last sample, which no empty line follows.
    expected["dd;[unknown];system_call_[k]"] += 10101010
    assert weights("-f", "--annotate", "-i", folder / "perf-dd-stacks-01.txt") == expected


def test_the_reference_pairs_follow_from_its_stacks():
    path = shared("reference/dtrace-stacks-and-pairs.txt")

    def last_lines(text):
        return sorted(line.split() for line in text.splitlines()[-14:])

    assert last_lines(sprof("stacks", "-f", "--top", "0", "-i", path).stdout) == last_lines(
        path.read_text())


def test_the_script_of_a_recording_folds_as_the_recording_does():
    recording = ROOT / "tests/fixtures/formats/version-1.data"
    script = sprof("script", "-f", "-i", recording).stdout
    assert weights("-i", "-", input=script) == weights("-f", "-i", recording) != {}


def test_a_folder_merges_hosts_and_precisions(tmp_path):
    for host, event, period in ("north", "cycles:ppp", 30), ("south", "cycles", 10):
        (tmp_path / host).write_text(f"# hostname : {host}\ncat 5 1.5: {period} {event}:\n"
                                     "\t10 f (/a)\n")
    (tmp_path / "north.old").write_text("cat;stale 99\n")
    (tmp_path / "README").write_text("Profiles of two hosts.\n")
    assert weights("-i", tmp_path) == {"cat;f": 40}
    assert weights("-i", tmp_path / "north", "-i", tmp_path / "south") == {"cat;f": 40}
    result = sprof("report", "--stdio", "--no-children", "--sort", "host", "-i", tmp_path)
    assert re.findall(r"^ +(\S+)% +(north|south)", result.stdout, re.MULTILINE) == [
        ("75.00", "north"), ("25.00", "south")]
    assert "README, which is not a profile" in result.stdout + result.stderr


def test_a_folder_with_no_profile_is_an_error(tmp_path):
    assert "holds no profile" in sprof("folded", "-i", tmp_path, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_pairs_across_reads_and_broken_pairs(encoding):
    lines = "app;\U0001f600\U0001f600 1\n" * 40000 + "app;x\ud800y\udc00 2\n"
    Path("saved").write_bytes(lines.encode(encoding, "surrogatepass"))
    assert weights("-i", "saved") == {"app;\U0001f600\U0001f600": 40000, "app;x\ufffdy\ufffd": 2}
