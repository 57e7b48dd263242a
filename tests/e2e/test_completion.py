"""The completions, in the real shells."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, SANITIZED, need_program, run
from project import commands, long_options

FOLDER = BUILD / "completion"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# Control-T prints the line as it stands, and clears it.
BASH = rf"""
source {BASH_COMPLETION}; source {FOLDER}/sprof.bash
show() {{ printf '<<%s>>\n' "$READLINE_LINE"; READLINE_LINE=; }}
bind -x '"\C-t": show'
PS1='ready> '
"""
ZSH = rf"""
mkdir functions; cp {FOLDER}/sprof.zsh functions/_sprof; fpath+=($PWD/functions)
autoload -U compinit; compinit -u -D
show() {{ printf '<<%s>>\n' "$BUFFER"; BUFFER=; }}
zle -N show; bindkey -e; bindkey '^T' show
PS1='ready> '
"""

LINES = {
    "sprof flameg": "sprof flamegraph",
    "sprof help anno": "sprof help annotate",
    "sprof report --percent-l": "sprof report --percent-limit",
    "sprof report -i only": "sprof report -i only.data",
    "sprof report --input=only": "sprof report --input=only.data",
    "sprof report --symfs some": "sprof report --symfs some-folder",
    "sprof export --format pp": "sprof export --format pprof",
    "sprof diff only": "sprof diff only.data",
    "sprof record --call-graph dw": "sprof record --call-graph dwarf",
    "sprof record -g -F 99 uniq-prog": "sprof record -g -F 99 uniq-program",
    "sprof record -go x --freq=9 -- uniq-prog": "sprof record -go x --freq=9 -- uniq-program",
    "sprof record -g cat only": "sprof record -g cat only.data",
    "sprof record uniq-program --call-gr": "sprof record uniq-program --call-gr",
}


@pytest.fixture(autouse=True)
def things_to_complete(in_scratch_folder, tmp_path, monkeypatch):
    if SANITIZED:
        pytest.skip("completion runs none of sprof's code")
    Path("some-folder").mkdir()
    Path("some-folder/uniq-program").touch(0o755)
    Path("only.data").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}/some-folder:{BUILD}:/usr/bin:/bin")
    monkeypatch.setenv("TERM", "vt100")


def read_until(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found


def after_tab(*shell):
    """Types each of LINES and a tab, and gives the lines that result."""
    terminal, other_end = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", *shell], stdin=other_end, stdout=other_end,
                          stderr=other_end) as process:
        try:
            read_until(terminal, "ready> ")
            results = {}
            for line in LINES:
                os.write(terminal, f"{line}\t\x14".encode())
                results[line] = read_until(terminal, "<<(.*)>>")[1].rstrip(" =/,")
            return results
        finally:
            process.kill()
            os.close(terminal)
            os.close(other_end)


def test_bash():
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    Path("rc").write_text(BASH)
    assert after_tab("bash", "--noprofile", "--rcfile", "rc") == LINES


def test_zsh():
    Path(".zshrc").write_text(ZSH)
    assert after_tab(need_program("zsh"), "--no-global-rcs") == LINES


def fish_offers(lines):
    script = f"source {FOLDER}/sprof.fish; for line in $argv; complete -C $line; echo @; end"
    result = run(need_program("fish"), "--no-config", "-c", script, *lines)
    assert result.stderr == ""
    return [[row.split("\t")[0].rstrip("/") for row in rows.splitlines()]
            for rows in result.stdout.split("@\n")[:-1]]


def test_fish():
    for (line, expected), offers in zip(LINES.items(), fish_offers(LINES), strict=True):
        assert offers[:1] == ([] if line == expected else [expected.split()[-1]]), line


def test_fish_offers_every_option():
    names = commands()
    for name, offers in zip(names, fish_offers(f"sprof {name} --" for name in names), strict=True):
        assert {offer for offer in offers if "=" not in offer} == long_options(name) | {"--help"}
