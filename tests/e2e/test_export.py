"""The exchange formats, read back by the tools that they are for."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import profiles
from browser import chromium
from harness import ROOT, case, folded, need_program, run, sprof
from profiles import write_folded

SPEEDSCOPE = ROOT / "build/node/node_modules/speedscope/dist/release"


def export(name, *arguments):
    return json.loads(sprof("export", "--format", name, *arguments).stdout)


def json_stacks(profile):
    for row in profile["rows"]:
        names = [profile["functions"][frame["function"]]["name"]
                 for location in profile["stacks"][row["stack"]]
                 for frame in profile["locations"][location]["frames"]]
        yield names[::-1], row["weight"]


def speedscope_stacks(profile):
    for thread in profile["profiles"]:
        assert thread["endValue"] == sum(thread["weights"])
        for stack, weight in zip(thread["samples"], thread["weights"], strict=True):
            yield [profile["shared"]["frames"][frame]["name"] for frame in stack], weight


def firefox_stacks(profile):
    assert len({thread["tid"] for thread in profile["threads"]}) == len(profile["threads"])
    for thread in profile["threads"]:
        for table in thread.values():
            if isinstance(table, dict):
                assert {len(column) for column in table.values() if isinstance(column, list)} == {
                    table["length"]}
        samples, stacks = thread["samples"], thread["stackTable"]
        assert samples["time"] == sorted(samples["time"])
        assert all(prefix is None or prefix < row for row, prefix in enumerate(stacks["prefix"]))
        for stack, weight in zip(samples["stack"], samples["weight"]):
            names = []
            while stack is not None:
                function = thread["frameTable"]["func"][stacks["frame"][stack]]
                names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
                stack = stacks["prefix"][stack]
            yield names[::-1], weight


READERS = {"json": json_stacks, "speedscope": speedscope_stacks, "firefox": firefox_stacks}


def shares(stacks):
    weights = Counter()
    for frames, weight in stacks:
        weights[";".join(frames)] += weight
    total = sum(weights.values())
    return {stack: weight / total for stack, weight in weights.items()}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "inlined.data"
    sprof("record", "-q", "--call-graph", "fp", "-o", path, case("inlined-fp"), 0.3)
    return path


@pytest.fixture
def pprof():
    go = need_program("go")

    def pprof(inputs, *options):
        sprof("export", "-o", "profile.pb.gz", *inputs)
        result = run(go, "tool", "pprof", *options, "profile.pb.gz")
        assert "symboliz" not in result.stderr
        return result.stdout

    return pprof


@pytest.mark.parametrize("name", READERS)
def test_a_recording_has_the_stacks_of_folded(name, recording):
    expected = shares((frames[1:], weight) for frames, weight in folded("-i", recording))
    assert any("outer;mid;innermost" in stack for stack in expected)
    assert shares(READERS[name](export(name, "-i", recording))) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", READERS)
def test_hosts_and_text_without_times_or_threads_merge(name):
    inputs = ["-i", profiles.write_timed("a"), "-i", profiles.write_timed("b", "beta", 90000)]
    assert shares(READERS[name](export(name, *inputs))) == pytest.approx(
        {"main;parse;work": 0.375, "main;render;work": 0.375, "start;write;k_write": 0.25})
    hostile = write_folded("hostile", profiles.hostile())
    assert shares(READERS[name](export(name, "-i", hostile, "-i", hostile))) == pytest.approx(
        {f"main;{odd};leaf": 1 / len(profiles.HOSTILE_NAMES) for odd in profiles.HOSTILE_NAMES})


@pytest.mark.parametrize("name", READERS)
def test_what_a_filter_drops_is_not_exported(name):
    text = sprof("export", "--format", name, "-i", profiles.write_timed("a"), "--ignore", "render",
                 "--comms", "app", "--max-stack", 2).stdout
    assert shares(READERS[name](json.loads(text))) == {"parse;work": 1}
    assert not re.search('render|k_write|"main"|"io', text)


def test_json_is_as_documented(recording):
    profile = export("json", "-i", profiles.write_timed("a"))
    assert (profile["format"], profile["version"]) == ("sprof-profile", 1)
    assert profile["event"] == {"name": "cycles", "unit": "count", "samples": 400, "weight": 8000}
    assert profile["threads"][1] == {"pid": 10, "tid": 11, "comm": "io", "command_line": "",
                                     "cgroup": "", "source": 0}
    assert profile["sources"][0]["time_origin"] == 100 * 10**9
    assert profile["timeline"][:3] == [[0, 0, 30], [1, 10**6, 10], [0, 10**7, 30]]
    assert {entry["kind"] for entry in profile["objects"]} == {"user", "kernel"}
    keys = re.findall(r'"(\w+)":', sprof("export", "--format", "json", "-i", recording).stdout)
    assert set(keys) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/sharing.md").read_text()))


def test_recordings_of_one_host_keep_their_distance():
    inputs = ["-i", profiles.write_timed("a"), "-i", profiles.write_timed("b", start=110),
              "-i", profiles.write_timed("c", "beta", 500)]
    profile = export("json", *inputs)
    assert [source["time_origin"] // 10**9 for source in profile["sources"]] == [100, 100, 500]


def test_pprof_has_lines_inlines_and_mappings(pprof, recording):
    raw = pprof(["-i", recording], "-raw")
    assert re.search(r"innermost \S*inlined\.c:\d+.*\n\s+mid \S*inlined\.c:\d+.*\n\s+outer ", raw)
    assert re.search(r"/inlined-fp [0-9a-f]{40} \[FN\]\[FL\]\[LN\]\[IN\]", raw)
    samples = sum(count for _, count in folded("-i", recording, "--samples"))
    assert f"of {samples} total" in pprof(["-i", recording], "-top", "-sample_index=samples")


def test_pprof_has_weights_and_labels(pprof):
    inputs = ["-i", profiles.write_timed("a"), "-i", profiles.write_timed("b", "beta")]
    assert re.search(r"12000 +75.00%.* work\n +4000 +25.00%.* k_write\n", pprof(inputs, "-top"))
    top = pprof(inputs, "-top", "-tagfocus=host=beta", "-tagignore=comm=app")
    assert re.search(r"2000 +12.50%.* k_write", top) and "work" not in top
    assert re.search(r"pid: Total 16000.*\n.*100%\): 10\n", pprof(inputs, "-tags"))


def test_pprof_keeps_odd_names_of_text_without_threads(pprof):
    top = pprof(["-i", write_folded("hostile", profiles.hostile())], "-top")
    assert all(f"  {name}\n" in top for name in profiles.HOSTILE_NAMES)


def test_speedscope_opens_the_file(tmp_path):
    if not SPEEDSCOPE.exists():
        pytest.skip("speedscope is not installed: run make test")
    sprof("export", "-i", profiles.write_timed("a"), "-o", "a.speedscope.json")
    with chromium(tmp_path / "chromium") as browser:
        browser.open(SPEEDSCOPE / "index.html")
        browser.wait(lambda: browser.find("input[type=file]")).send_keys(
            str(tmp_path / "a.speedscope.json"))
        browser.wait(lambda: "app (tid 10)" in browser.text("body"))
        browser.type("3")
        browser.wait(lambda: "render" in browser.text("body"))
        rows = [row.text.split() for row in browser.driver.find_elements("css selector", "tr")]
    assert ["3,000", "(50%)", "0", "(<0.01%)", "parse"] in rows
    assert ["6,000", "(100%)", "6,000", "(100%)", "work"] in rows


@pytest.mark.parametrize("suffix, start", [
    (".html", b"<!DOCTYPE"), (".pb.gz", b"\x1f\x8b"), (".speedscope.json", b'{"$schema"'),
    (".firefox.json", b'{"meta"'), (".json", b'{"format"')])
def test_the_suffix_chooses_the_format(suffix, start):
    sprof("export", "-i", "-", "-o", "out" + suffix, input=profiles.SMALL)
    assert Path("out" + suffix).read_bytes().startswith(start)


@pytest.mark.parametrize("arguments, status, cause", [
    ([], 2, "--format"), (["--format", "xml"], 2, "speedscope"),
    (["--format", "json", "--focus", "absent"], 1, "no samples"),
    (["--format", "json", "-o", "small"], 2, "would be overwritten"),
    (["--format", "pprof", "-o", "/dev/full"], 1, "No space left")])
def test_a_failure_names_its_cause(arguments, status, cause):
    result = sprof("export", "-i", write_folded("small", profiles.SMALL), *arguments, status=status)
    assert cause in result.stderr and result.stdout == ""
