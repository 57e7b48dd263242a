"""Each guest leaves recordings in /share, and opens those of the other architecture."""

import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import case, has_path, run, sprof
from machine import CPU_FEATURES, RATE, at_least, in_hot, record_until, count_of, stacks_in
from recording import CHAIN

RECORDINGS = Path("/share/recordings")
VIEWS = [["report", "--stdio", "-n"], ["report", "--stdio", "--no-children", "--sort", "srcline"],
         ["script"], ["folded"], ["stacks"]]
FOREIGN = [folder for folder in sorted(RECORDINGS.glob("*"))
           if not folder.name.startswith(platform.machine())]

for_each_foreign_guest = pytest.mark.parametrize("folder", [
    pytest.param(folder, id=folder.name) for folder in FOREIGN
] or [pytest.param(None, marks=pytest.mark.skip("no guest of the other architecture has run"))])


def views(path):
    return "".join(sprof(*view, "-i", path).stdout for view in VIEWS)


def copy_program(program, symfs):
    """Copies a program and its libraries, each to the path by which the kernel knows it."""
    libraries = run(program, env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    for name in [program, *re.findall(r"(/\S+) \(", libraries)]:
        path = Path(name).resolve()
        copy = symfs / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def assert_whole(stacks):
    whole = count_of(stacks, lambda frames: has_path(frames, CHAIN) and frames[1] == "_start")
    assert whole and whole >= 0.95 * count_of(stacks, in_hot), stacks


def test_leave_recordings():
    program = case("chain-pac" if "paca" in CPU_FEATURES else "chain")
    folder = Path(f"{platform.machine()}-{platform.release()}")
    copy_program(program, folder / "symfs")

    for name, flags in ("plain", ["-g"]), ("raw", ["--call-graph", "dwarf,8192", "--raw-stacks"]):
        stacks, _ = record_until(at_least(20, in_hot), *flags,
                                 command=lambda seconds: [program, seconds])
        assert_whole(stacks)
        shutil.move("perf.data", folder / f"{name}.data")
    # With SVE, perf 6.1 asks for a register that only hardware events have.
    event = "cycles" if "sve" in CPU_FEATURES else "cpu-clock"
    run("perf", "record", "-N", "--no-bpf-event", *RATE, "-e", event, "--call-graph", "dwarf",
        "-o", folder / "perf.data", program, 1)
    assert_whole(stacks_in(folder / "perf.data"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("views.txt").write_text(views("plain.data"))
    shutil.copytree(folder, RECORDINGS / folder.name, copy_function=shutil.copyfile,
                    dirs_exist_ok=True)


@for_each_foreign_guest
def test_a_foreign_recording_gives_the_same_reports(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert views("plain.data") == Path("views.txt").read_text()


@for_each_foreign_guest
@pytest.mark.parametrize("name", ["raw.data", "perf.data"])
def test_foreign_raw_stacks_unwind_with_symfs(folder, name):
    assert_whole(stacks_in(folder / name, "--symfs", folder / "symfs"))


@for_each_foreign_guest
def test_this_machines_program_of_the_same_path_is_not_used(folder):
    assert not count_of(stacks_in(folder / "perf.data"), in_hot)
