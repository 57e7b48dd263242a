"""What the newest perf and hotspot's parser make of a recording, and the layout that they need."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import case, run, sprof
from peers import fetch
from recording import samples

CARRIER, FEATURE, ATTR, SAMPLE = 65, 80, 64, 9
SMALLEST_CARRIER = 80
SAMPLE_STREAM_ID, SAMPLE_CGROUP = 1 << 9, 1 << 21
# hotspot's parser knows the fields up to PERF_SAMPLE_TRANSACTION.
KNOWN_TO_HOTSPOT = (1 << 18) - 1

FORMS = {
    "file": [],
    "plain file": ["--no-compress"],
    "pipe": ["-o", "-"],
    "plain pipe": ["--no-compress", "-o", "-"],
    "plain file of two events": ["--no-compress", "-e", "cpu-clock,task-clock"],
}
PLAIN_FORMS = [form for form in FORMS if "plain" in form]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    paths = {}
    for form, options in FORMS.items():
        folder = tmp_path_factory.mktemp("form")
        paths[form] = folder / "perf.data"
        result = sprof("record", "-g", "-F", 500, *options, case("chain"), 0.3, cwd=folder,
                       text=False)
        if "pipe" in form:
            paths[form].write_bytes(result.stdout)
    return paths


def records(path):
    """The type and the bytes of each record of a file or pipe that is not compressed."""
    content = Path(path).read_bytes()
    is_pipe = struct.unpack_from("<Q", content, 8) == (16,)
    at, size = (16, len(content) - 16) if is_pipe else struct.unpack_from("<QQ", content, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", content, at)
        yield kind, content[at:at + size]
        at += size


def sample_type(path):
    content = Path(path).read_bytes()
    attrs = [record[8:] for kind, record in records(path) if kind == ATTR]
    attr = attrs[0] if attrs else content[struct.unpack_from("<Q", content, 24)[0]:]
    return struct.unpack_from("<Q", attr, 24)[0]


@pytest.mark.parametrize("form", PLAIN_FORMS)
def test_the_layout_suits_them(recordings, form):
    found = list(records(recordings[form]))
    assert min(len(record) for kind, record in found if kind == CARRIER) == SMALLEST_CARRIER
    assert all(len(record) > 16 for kind, record in found if kind == FEATURE)
    assert sample_type(recordings[form]) & ~KNOWN_TO_HOTSPOT == 0


def test_a_compressed_file_keeps_the_field_that_perf_sorts_by(recordings):
    assert sample_type(recordings["file"]) & (SAMPLE_CGROUP | SAMPLE_STREAM_ID) == SAMPLE_CGROUP


@pytest.mark.parametrize("options", [["--no-compress"], ["-z0"]], ids=" ".join)
def test_all_cgroups_keeps_that_field_without_compression(options, tmp_path):
    path = tmp_path / "perf.data"
    sprof("record", "--all-cgroups", *options, "-o", path, case("chain"), 0.1)
    assert sample_type(path) & (SAMPLE_CGROUP | SAMPLE_STREAM_ID) == SAMPLE_CGROUP
    rows = run("perf", "report", "--stdio", "-q", "--sort", "cgroup", "-i", path).stdout
    assert re.search(r"100.00% +/", rows), rows


def test_every_form_names_the_same_cgroup(recordings):
    def cgroups(path):
        rows = sprof("report", "--stdio", "-q", "-g", "none", "--no-children", "--sort", "cgroup",
                     "-i", path).stdout
        return set(re.findall(r"% +(\S+)", rows))

    (expected,) = cgroups(recordings["file"])
    assert expected.startswith("/")
    assert all(cgroups(path) == {expected} for path in recordings.values())


@pytest.mark.parametrize("form", FORMS)
def test_the_newest_perf_reads_it_without_a_warning(recordings, form):
    result = run(fetch("perf"), "script", "-G", "-F", "tid,time", "-i", recordings[form])
    assert result.stderr == ""
    assert len(result.stdout.splitlines()) == samples(recordings[form]) > 0


@pytest.mark.parametrize("form", PLAIN_FORMS)
def test_hotspot_parses_every_sample(recordings, form):
    path = recordings[form]
    source = {"input": path.read_bytes()} if "pipe" in form else {}
    result = subprocess.run([fetch("hotspot"), "--print-stats",
                             *([] if source else ["--input", path])],
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120, **source)
    said = result.stdout.decode()
    assert result.returncode == 0 and "not fully parsed" not in said, said
    assert f"samples: {samples(path)}\n" in said
