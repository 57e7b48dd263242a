"""No command writes over one of its inputs, whatever name that file goes by."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import SPROF, sprof

STACKS = "app;main;work 30\napp;main;rest 10\n"
READERS = [["folded"], ["stacks"], ["script"], ["report"], ["report", "--stats"],
           ["report", "--header-only"], ["flamegraph"], ["export", "--format", "json"]]
each_reader = pytest.mark.parametrize("command", READERS, ids=" ".join)


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    Path("runs").mkdir()
    for name in "in", "other", "perf.data", "perf.data.old", "runs/a":
        Path(name).write_text(STACKS)
    os.symlink("in", "soft")
    os.link("in", "hard")
    os.symlink("../in", "runs/linked")


def assert_refused(*arguments, **streams):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, **streams}
    result = subprocess.run([SPROF, *arguments], stderr=subprocess.PIPE, text=True, timeout=60,
                            **streams)
    assert "is an input, and would be overwritten" in result.stderr
    assert result.returncode == 2
    assert contents() == before


@each_reader
def test_any_name_of_an_input_is_refused(command):
    for source, output in [("in", "./in"), ("in", "soft"), ("soft", "in"), ("in", "hard"),
                           ("runs", "runs/a"), ("runs", "in")]:
        assert_refused(*command, "-i", "other", "-i", source, "-o", output)
    assert_refused(*command, "-o", "perf.data")


@pytest.mark.parametrize("command", READERS + [["annotate"]], ids=" ".join)
def test_standard_output_that_is_an_input_is_refused(command):
    with open("in", "a") as output:
        assert_refused(*command, "-i", "in", stdout=output)


@each_reader
def test_standard_input_that_is_the_output_is_refused(command):
    with open("in") as source:
        assert_refused(*command, "-i", "-", "-o", "soft", stdin=source)


@pytest.mark.parametrize("option", ["--kallsyms=in", "--vmlinux=in", "--comms=a,file://in",
                                    "--dsos=file://in", "--symbols=file://in"])
def test_a_file_that_an_option_reads_is_refused(option):
    assert_refused("folded", option, "-o", "hard")


def test_both_sides_of_a_comparison_are_refused():
    for output in "soft", "other":
        assert_refused("diff", "in", "other", "-o", output)
        assert_refused("flamegraph", "--diff", "in", "-i", "other", "-o", output)
    assert_refused("diff", "-o", "perf.data.old")
    assert_refused("diff", "-o", "perf.data")


@pytest.mark.parametrize("command", ["folded", "script"])
def test_a_profiled_binary_is_refused(command):
    Path("samples").write_text(f"app 1 1.0: 1 cycles:\n\t1000 main ({Path.cwd()}/other)\n\n")
    os.symlink("other", "link")
    for output in "other", "link":
        assert_refused(command, "-i", "samples", "-o", output)


def test_a_link_to_another_file_is_written_through():
    Path("other").write_text("an earlier and longer result\n" * 100)
    os.symlink("other", "link")
    sprof("folded", "-i", "in", "-o", "link")
    assert Path("link").is_symlink()
    assert Path("other").read_text() == sprof("folded", "-i", "in").stdout


@pytest.mark.parametrize("command", ["stat", "record"])
def test_the_program_to_run_is_refused(command):
    shutil.copy(shutil.which("true"), "program")
    assert_refused(command, "-o", "program", "./program")


def test_stat_spares_the_input_of_its_command():
    with open("in") as source:
        assert_refused("stat", "-o", "in", "cat", stdin=source)


def test_a_result_beside_the_inputs_can_be_replaced():
    for title in "first", "second":
        sprof("flamegraph", "-i", "runs", "--title", title, "-o", "runs/graph.svg")
    assert "second" in Path("runs/graph.svg").read_text()


def test_script_does_not_read_its_own_output_from_a_folder():
    Path("many").mkdir()
    Path("many/a").write_text("app 1 1.0: 1 cycles:\n\t1000 main (/bin/app)\n\n" * 10000)
    expected = sprof("script", "-i", "many").stdout
    sprof("script", "-i", "many", "-o", "many/z")
    assert Path("many/z").read_text() == expected
