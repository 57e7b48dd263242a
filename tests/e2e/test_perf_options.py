"""Every option in perf's own help is either built or refused by name, as sprof's manuals say."""

import functools
import re

import pytest

from harness import BUILD, ROOT, need_program, run, sprof
from peers import fetch

COMMANDS = ["record", "report", "script", "stat", "annotate", "diff", "top", "list", "evlist",
            "buildid-list", "inject", "version"]
REFUSED_HEADING = ".SS Options of perf that are refused\n"
# perf's name for a letter, and the other name of the same option, under which sprof has the letter.
SYNONYMS = {
    ("stat", "--json-output"): "--json",
}
# Letters that keep the meaning of sprof's first release. docs/perf.md lists them.
OTHER_LETTERS = re.findall(r"^\| `(\w+) (-\w)` \| `(--[\w-]+)` \|",
                           (ROOT / "docs/perf.md").read_text(), re.M)


def perf_options(program, command):
    """The letter, the name and whether it needs a value, for each option. Either may be empty."""
    result = run(program, command, "-h", status=None)
    found = re.findall(r"^    (?:(-\w)(?:, )?|    (?=--))(--[\w-]+)?( <| \.\.\.)?",
                       result.stdout + result.stderr, re.M)
    assert found, result.stderr
    return [(letter, name, bool(value)) for letter, name, value in found]


@functools.cache
def manual(command):
    """The entries of the manual's options and of its refusals, by each of their spellings."""
    page = run(BUILD / "generate", ROOT / f"man/sprof-{command}.1.in", command).stdout
    options = page.split("\n.SH OPTIONS\n")[1].split("\n.SH ")[0].replace("\\-", "-")
    return [{spelling: entry for entry in re.findall(r"^\.TP\n(.*)", part, re.M)
             for spelling in re.findall(r"\\fB(-[\w-]+)\\fR", entry)}
            for part in options.partition(REFUSED_HEADING)[::2]]


def is_negation(command, name):
    opposite = name.replace("--no-", "--") if name.startswith("--no-") else "--no-" + name[2:]
    return opposite in manual(command)[0] and \
        sprof(command, name, "--help", status=None).returncode == 0


def faults(command, letter, name, needs_value):
    built, refused = manual(command)
    if (command, letter, name) in OTHER_LETTERS:
        letter = ""
    for spelling in filter(None, (letter, name)):
        if spelling in built and needs_value and "\\fI" not in built[spelling]:
            yield f"{spelling} takes no value"
        elif spelling in built and not needs_value and "\\fR \\fI" in built[spelling]:
            yield f"{spelling} needs a value"
        elif spelling not in built and spelling not in refused and \
                not is_negation(command, spelling):
            yield f"{spelling} is neither built nor refused"
    ours = re.findall(r"--[\w-]+", built.get(letter, ""))
    if name and ours and ours[0] not in (name, SYNONYMS.get((command, name))):
        yield f"{letter} is {ours[0]}, and not {name}"


@pytest.mark.parametrize("release", ["installed", "newest"])
@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_of_perf_is_built_or_refused(command, release):
    program = need_program("perf") if release == "installed" else fetch("perf")
    found = [fault for option in perf_options(program, command)
             for fault in faults(command, *option)]
    assert not found, "; ".join(found)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_lists_what_is_refused_and_nothing_that_is_built(command):
    built, refused = manual(command)
    assert not built.keys() & refused.keys()
    for spelling in refused:
        cause, alternative, _ = sprof(command, spelling, status=2).stderr.splitlines()
        assert re.match(rf"sprof: perf's (\S+/)?{spelling}(/\S+)? is not supported: \S", cause)
        assert alternative.strip()


@pytest.mark.parametrize("release", ["installed", "newest"])
def test_so_is_each_option_before_the_command(release):
    program = need_program("perf") if release == "installed" else fetch("perf")
    ours = sprof("--list-opts").stdout.split()
    for name in run(program, "--list-opts").stdout.split():
        assert name in ours or f"perf's {name} is not supported" in sprof(name, status=2).stderr


def test_the_check_finds_what_it_is_for():
    assert list(faults("evlist", "-Z", "--zebra", False)) == [
        "-Z is neither built nor refused", "--zebra is neither built nor refused"]
    assert list(faults("evlist", "-F", "--force", True)) == [
        "-F takes no value", "--force takes no value", "-F is --freq, and not --force"]
    assert ("-i", "--input", True) in perf_options(need_program("perf"), "evlist")
