"""pprof profiles as inputs: those that Go wrote, sprof's own exports, and files made here."""

import gzip
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import case, case_source, folded, has_path, need_program, run, share, sprof

GO_EVENTS = [("cpu", "cpu"), ("heap", "inuse_space"), ("heap", "inuse_objects"),
             ("heap", "alloc_space"), ("allocs", "alloc_objects"), ("block", "delay"),
             ("block", "contentions"), ("mutex", "delay"), ("goroutine", "goroutine")]


@pytest.fixture(scope="module")
def from_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go-profiles")
    run(need_program("go"), "build", "-o", folder / "program", case_source("go_profiles.go"),
        timeout=600, env={**os.environ, "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")})
    run("./program", cwd=folder)
    return folder


def weights(*arguments):
    return Counter({";".join(frames): weight for frames, weight in folded(*arguments)})


def weights_by_go(path, *options):
    text = run("go", "tool", "pprof", "-traces", "-symbolize=none", *options, path,
               timeout=600).stdout
    found = Counter()
    for trace in re.split(r"^-+\+-+\n", text, flags=re.M)[1:-1]:
        lines = [line for line in trace.splitlines() if not re.match(r" *\w+:  ", line)]
        weight, lines[0] = re.match(r" *(\d+)\w* +(.*)", lines[0]).groups()
        found[";".join(line.strip().removesuffix(" (inline)") for line in lines[::-1])] += \
            int(weight)
    return +found


@pytest.mark.parametrize("kind, event", GO_EVENTS)
def test_every_stack_has_the_weight_that_go_gives_it(from_go, kind, event):
    path = from_go / f"{kind}.pprof"
    unit = ["-unit=ns"] if event in ("cpu", "delay") else ["-unit=B"] * event.endswith("space")
    expected = weights_by_go(path, f"-sample_index={event}", *unit)
    assert expected and weights("-i", path, "--event", event) == expected


def test_the_known_paths_of_a_go_program(from_go):
    stacks = folded("-i", from_go / "cpu.pprof")
    assert share(stacks, lambda frames: has_path(frames, ["main.heavy", "main.spin", "main.mix"]))
    assert not any("main.mix" in frames for frames, _ in
                   folded("-i", from_go / "cpu.pprof", "--no-inline"))
    assert "go_profiles.go:" in sprof("report", "--stdio", "-i", from_go / "cpu.pprof", "--sort",
                                      "srcline").stdout
    heap = sprof("report", "--stdio", "-i", from_go / "heap.pprof", "--no-children", "-n",
                 "--show-total-period").stdout
    assert re.search(r" 100 +409600 .* main\.block$", heap, re.M)


@pytest.mark.parametrize("kind, event", [("cpu", "cpu"), ("heap", "inuse_space"),
                                         ("allocs", "alloc_space"), ("block", "delay")])
def test_the_default_event_is_that_of_pprof(from_go, kind, event):
    path = from_go / f"{kind}.pprof"
    assert weights("-i", path) == weights("-i", path, "--event", event)


@pytest.mark.parametrize("kind", ["heap", "block", "mutex", "goroutine"])
def test_the_text_form_is_refused_with_a_remedy_that_works(from_go, kind):
    assert "go tool pprof -proto PROGRAM FILE" in sprof(
        "folded", "-i", from_go / f"{kind}.txt", status=1).stderr
    Path("converted").write_bytes(run("go", "tool", "pprof", "-proto", from_go / "program",
                                      from_go / f"{kind}.txt", text=False).stdout)
    assert any(name.startswith(("main.", "sync.")) for frames, _ in folded("-i", "converted")
               for name in frames)


def test_an_export_reads_back_the_same_and_compares_with_its_recording():
    sprof("record", "-q", "-e", "cpu-clock", "--call-graph", "fp", case("inlined-fp"), 0.2)
    sprof("export", "-o", "own.pb.gz")
    assert weights("-i", "own.pb.gz") == weights()
    by_thread = ["report", "--stdio", "-n", "-g", "none", "--sort", "host,cgroup,pid,dso,symbol"]
    assert sprof(*by_thread, "-i", "own.pb.gz").stdout == sprof(*by_thread).stdout
    sprof("diff", "--fail-above", 1, "perf.data", "own.pb.gz")


def number(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def message(*fields):
    return b"".join(number(key * 8) + number(value) if isinstance(value, int) else
                    number(key * 8 + 2) + number(len(value)) + value for key, value in fields)


def write_pprof(samples, types=(("wall", "milliseconds"),), mapping=None, more=()):
    """Each sample is (names or addresses from the leaf, values, labels). The strings come first,
    ids are large, and repeated numbers are not packed: all as the format allows."""
    strings, fields, locations = {"": 0}, [], {}

    def text(value):
        return strings.setdefault(value, len(strings))

    fields += [(1, message((1, text(name)), (2, text(unit)))) for name, unit in types]
    for frames, values, labels in samples:
        ids = [locations.setdefault(frame, (1 << 40) + len(locations)) for frame in frames]
        fields.append((2, message(
            *((1, each) for each in ids), *((2, value) for value in values),
            *((3, message((1, text(key)), (3, value) if isinstance(value, int) else
                          (2, text(value)))) for key, value in labels.items()))))
    for frame, each in locations.items():
        if isinstance(frame, int):
            fields.append((4, message((1, each), (2, 1), (3, frame))))
        else:
            fields += [(4, message((1, each), (4, message((1, each))))),
                       (5, message((1, each), (3, text(frame))))]
    if mapping:
        fields.append((3, message((1, 1), (2, mapping[0]), (5, text(mapping[1])),
                                  (6, text(mapping[2])))))
    Path("made").write_bytes(message(*((6, each.encode()) for each in strings), *fields, *more))
    return "made"


def test_units_labels_and_linkage_names():
    write_pprof([(["_ZN3app4leafEv", "main"], [3], {"host": "a", "pid": 7, "comm": "web"}),
                 (["main"], [5], {"host": "b", "thread_name": "db", "other": "x"}),
                 ([], [1], {"host": "a", "pid": "8", "comm": "web"})])
    assert weights("-i", "made") == {"web;main;app::leaf": 3e6, "db;main": 5e6,
                                     "web;[unknown]": 1e6}
    assert weights("-i", "made", "--pid", 7, "--no-demangle") == {"web;main;_ZN3app4leafEv": 3e6}
    hosts = sprof("report", "--stdio", "--no-children", "-g", "none", "--sort", "host", "-i",
                  "made").stdout
    assert re.findall(r"([\d.]+)% +(\w+)", hosts) == [("55.56", "b"), ("44.44", "a")]
    assert "pprof profile" in sprof("folded", "-i", "made", "--time", "1,2", status=1).stderr


def test_addresses_are_named_only_by_the_binary_with_their_build_id():
    program, base = str(case("chain")), 0x7000_0000_0000
    build_id = re.search(r"Build ID: (\w+)", run(need_program("readelf"), "-n", program).stdout)[1]
    main = int(re.search(r"(\w+) T main$", run("nm", program).stdout, re.M)[1], 16)
    samples = [([base + main], [1], {})] * 10
    assert folded("-i", write_pprof(samples, mapping=(base, program, build_id)))[0][0][0] == "main"
    for other in ("00" * 19 + "01", ""):
        write_pprof(samples, mapping=(base, program, other))
        assert "main" not in sprof("folded", "-i", "made").stdout
        assert "build id" in sprof("report", "--stdio", "-i", "made").stdout


def test_negative_values_are_never_added_up():
    types = [("alloc_space", "bytes"), ("inuse_space", "bytes")]
    result = sprof("folded", "-i", write_pprof([(["f"], [8, -8], {})], types))
    assert result.stdout == "f 8\n" and "left out inuse_space" in result.stderr
    assert "sprof diff" in sprof("folded", "-i", write_pprof([(["f"], [-1], {})]), status=1).stderr


@pytest.mark.parametrize("more, cause", [
    ([(2, message((1, 99), (2, 1)))], "a location that it lacks"),
    ([(2, message((2, 1), (2, 1)))], "one value for each"),
    ([(5, message((1, 5), (2, 99)))], "a string that it lacks"),
    ([(5, message((1, 1 << 40)))], "used twice"),
    ([(2, message((2, (1 << 63) - 1)))], "64 bits"),
])
def test_damage_is_named(more, cause):
    assert cause in sprof("folded", "-i", write_pprof([(["f"], [1], {})], more=more),
                          status=1).stderr


def test_a_file_that_is_cut_short_is_an_error(from_go):
    whole = gzip.decompress((from_go / "cpu.pprof").read_bytes())
    assert sprof("folded", "-i", "-", input=whole, text=False).stdout
    for size in (len(whole) // 2, len(whole) - 1):
        assert b"cut short" in sprof("folded", "-i", "-", input=whole[:size], text=False,
                                     status=1).stderr
