"""evlist, buildid-list and inject against perf, and the options of list, version and sprof."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest

from harness import SPROF, case, need_mount_namespace, need_root, run, sprof
from peers import need_perf_6_1, perf, perf_record
from test_events import counts, with_tracefs

EVENTS = ["-e", "{cpu-clock:u,faults:u},cs/period=3/u", "-d", "-I"]


@pytest.fixture(scope="module", params=["perf", "perf pipe", "sprof", "sprof pipe"])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "perf.data"
    is_pipe = "pipe" in request.param
    words = [*EVENTS, "-o", "-" if is_pipe else path, case("brief")]
    result = (sprof("record", *words, text=False) if "sprof" in request.param else
              perf_record(*words, text=False))
    if is_pipe:
        path.write_bytes(result.stdout)
    return path


@pytest.mark.parametrize("recording", ["perf", "sprof"], indirect=True)
@pytest.mark.parametrize("options", ["", "-F", "-v", "-g", "-F --trace-fields"])
def test_evlist_prints_what_perf_does(recording, options):
    need_perf_6_1()
    words = ["evlist", *options.split(), "-i", recording]
    assert sprof(*words).stdout == perf(*words).stdout != ""


def test_evlist_gives_the_fields_of_tracepoints():
    need_mount_namespace()
    with_tracefs(True, "record", "-e", "sched:sched_switch,sched:sched_process_exec", "true")
    assert sprof("evlist", "--trace-fields").stdout == \
        run("unshare", "-m", "perf", "evlist", "--trace-fields").stdout


def test_any_form_is_read_from_standard_input(recording):
    """For a pipe, perf makes up the names and knows no groups."""
    expected = b"{cpu-clock:u,faults:u}\ncs/period=3/u\n"
    for content in (recording.read_bytes(), gzip.compress(recording.read_bytes())):
        assert sprof("evlist", "-g", "-i", "-", input=content, text=False).stdout == expected


def test_the_sampled_binaries_are_listed(recording):
    identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", case("brief")).stdout)[1]
    for options in ([], ["-H"]):
        lines = sprof("buildid-list", *options, "-i", recording).stdout.splitlines()
        assert {f"{identity} {case('brief')}", f"{' ' * 40} {case('brief')}"} & set(lines)
    assert sprof("buildid-list", "-i", case("brief")).stdout == identity + "\n"


def test_the_build_ids_of_the_kernel_are_those_of_perf():
    need_root()
    assert sprof("buildid-list", "-k").stdout == perf("buildid-list", "-k").stdout
    ours, theirs = (run(program, "buildid-list", "-m").stdout.split()[:2]
                    for program in (SPROF, "perf"))
    assert ours == theirs


def test_inject_makes_a_private_copy(recording):
    sprof("inject", "--jit", "-i", recording, "-o", "copy")
    content = recording.read_bytes()
    assert Path("copy").read_bytes() == content
    assert os.stat("copy").st_mode & 0o777 == 0o600
    assert sprof("inject", input=content, text=False).stdout == content


def test_inject_does_not_pretend():
    sprof("record", "true")
    assert sprof("inject", "-bj", "--buildid-all", "-i", "perf.data", "-o", "copy").stderr == ""
    sprof("inject", "-i", "perf.data", "-o", "./perf.data", status=2)
    perf_record("--no-buildid", "--no-buildid-mmap", "true")
    assert "cannot add" in sprof("inject", "-b", "-i", "perf.data", "-o", "new", status=1).stderr
    assert not Path("new").exists()
    assert "keep the jit-" in sprof("inject", "-j", "-i", "perf.data", "-o", "new").stderr


@pytest.mark.parametrize("command", ["evlist", "buildid-list", "inject"])
def test_what_is_no_recording_is_an_error(command, recording):
    for content, cause in ((b"", "not a perf.data"), (b"a;b 1\n", "not a perf.data"),
                           (recording.read_bytes()[:20], "cannot read")):
        Path("bad").write_bytes(content)
        result = sprof(command, "-i", "bad", status=1)
        assert cause in result.stderr and result.stdout == ""


def test_list_describes_events():
    sprof("list", "--json", "-o", "events", "--unit", "software")
    events = {event["EventName"]: event for event in json.loads(Path("events").read_text())}
    faults = events["page-faults"]
    assert faults["EventAlias"] == "faults" and "duration_time" not in events
    assert sprof("list", "--desc", "--details", "page-faults").stdout.split("\n")[1:3] == [
        f"       [{faults['BriefDescription']}]", f"        {faults['Encoding']}"]
    by_terms, by_name = counts("-e", f"{faults['Encoding']}u,faults:u", "true")
    assert by_terms[0] == by_name[0] != "0"
    assert "no tables" in sprof("list", "metricgroup", status=1).stderr


def test_options_before_the_command():
    assert sprof("-vv").stdout == sprof("version", "--build-options").stdout
    assert re.search(r"^ +zstd: \[ on  \]$", sprof("-vv").stdout, re.M)
    assert {"record", "buildid-list"} < set(sprof("--list-cmds").stdout.split())
    for option, is_paged in (("--paginate", True), ("--no-pager", False)):
        shown = run("script", "-qec", f"{SPROF} {option} list sw", "/dev/null",
                    env={**os.environ, "TERM": "xterm", "SPROF_PAGER": "sed s/^/paged/"}).stdout
        assert "task-clock" in shown and ("paged" in shown) == is_paged
