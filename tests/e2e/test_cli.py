"""Help, usage errors, the standard streams, and the manuals."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, SPROF, case, folded, need_program, run, sprof
from project import commands, long_options


def test_the_overview_and_the_version():
    overview = sprof("help").stdout
    assert {"record", "report", "flamegraph", "help"} <= set(commands())
    assert sprof("--help").stdout == sprof("-h").stdout == sprof(status=2).stdout == overview
    assert re.fullmatch(r"sprof \d+\.\d+\.\d+\n", sprof("--version").stdout)
    assert sprof("version").stdout == sprof("--version").stdout


def test_every_command_has_help():
    for name in commands():
        text = sprof(name, "--help").stdout
        assert text.startswith(f"Usage: sprof {name} ") and "(null)" not in text
        assert f"sprof {name}" in text.partition("\nExamples:\n")[2]
        assert text == sprof("help", name).stdout == sprof(name, "-h").stdout


def test_every_example_uses_options_that_exist():
    for name in commands():
        examples = sprof(name, "--help").stdout.partition("\nExamples:\n")[2]
        for line in re.findall(r"^  (?!#).*?\bsprof ([^|>;&\n]*)", examples, re.M):
            command, *words = shlex.split(line.partition(" -- ")[0])
            used = {re.sub("^--(no-)?|=.*", "", word) for word in words if word.startswith("--")}
            assert used <= {re.sub("^--(no-)?", "", name) for name in long_options(command)}, line


@pytest.mark.parametrize("words, said", [
    (["reprot"], "did you mean 'sprof report'?"),
    (["help", "flame"], "did you mean 'sprof flamegraph'?"),
    (["sched"], "perf has it, but sprof does not"),
    (["\x1b[2J"], "unknown command '\\x1b[2J'"),
    (["--verbose"], "unknown option --verbose"),
    (["report", "--stdoi"], "did you mean --stdio?"),
    (["report", "-i"], "'sprof report --help' lists the options"),
    (["folded", "stray"], "unexpected argument 'stray'"),
])
def test_bad_usage_says_what_to_do(words, said):
    result = sprof(*words, status=2)
    assert said in result.stderr and result.stdout == ""


@pytest.mark.parametrize("script, cause", [
    ('"$0" help >&-', "Bad file descriptor"),
    ('"$0" help > /dev/full', "No space left"),
    ('ulimit -f 0; "$0" help > file', "File too large"),
])
def test_output_that_is_lost_is_an_error(script, cause):
    assert f"standard output: {cause}" in run("sh", "-c", script, SPROF, status=1).stderr


def test_a_reader_that_left_ends_it_silently():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        result = subprocess.run([SPROF, "help"], stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_no_message_lands_in_a_recording_when_the_streams_are_closed():
    run("sh", "-c", '"$0" record --no-compress "$1" 0.2 <&- >&- 2>&-', SPROF, case("chain"))
    assert b"sprof: " not in Path("perf.data").read_bytes()
    assert any("hot" in frames for frames, _ in folded())


def test_each_manual_has_every_option_of_its_command():
    def rendered(page):
        text = run(need_program("man"), "-l", BUILD / "man" / page,
                   env={**os.environ, "MANWIDTH": "1000", "LC_ALL": "C"}).stdout
        assert not re.search(r"@[A-Z]+@", text)
        return text

    overview = rendered("sprof.1")
    for name in commands():
        text = rendered(f"sprof-{name}.1")
        assert f"sprof-{name}(1)" in overview
        assert long_options(name) <= set(re.findall(r"--[\w-]+", text))
        assert {"NAME", "SYNOPSIS", "DESCRIPTION", "EXAMPLES"} <= set(text.splitlines())
