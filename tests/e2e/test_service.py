"""The systemd unit and its settings file, as `make install` lays them out."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import need_program, need_root, run
from project import make
from recording import finish, running, samples, wait_until

UNIT = "lib/systemd/system/sprof-record.service"
SETTINGS = "etc/sprof-record.conf"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def values(path, key):
    return re.findall(rf"^{key}=(.*)", path.read_text(), re.M)


def commands(prefix, key, **changes):
    """The unit's command lines, expanded by the rules of systemd.service(5)."""
    (path,) = values(prefix / UNIT, "EnvironmentFile")
    settings = {name: value.strip('"') for name, value in
                re.findall(r"^(\w+)=(.*)", Path(path).read_text(), re.M)} | changes

    def expand(word):
        if re.fullmatch(r"\$\w+", word):
            return settings[word[1:]].split()
        word = re.sub(r"\$\{(\w+)\}", lambda found: settings[found[1]], word)
        return [word.replace("$$", "$").replace("%%", "%")]

    return [[part for word in shlex.split(line) for part in expand(word)]
            for line in values(prefix / UNIT, key)]


def test_systemd_finds_no_fault(prefix):
    verify = [need_program("systemd-analyze"), "verify", "--man=no"]
    result = run(*verify, prefix / UNIT)
    assert "sprof" not in result.stdout + result.stderr
    Path("broken.service").write_text((prefix / UNIT).read_text().replace("bin/sprof", "bin/x"))
    assert "bin/x" in run(*verify, "./broken.service", status=1).stderr


def test_every_example_of_the_settings_is_a_valid_command(prefix):
    examples = values(prefix / SETTINGS, "#?SPROF_OUTPUT")
    assert len(examples) == 3
    for example in examples:
        (command,) = commands(prefix, "ExecStart", SPROF_OUTPUT=example.strip('"'))
        run(*command, "--dry-run")


def test_the_commands_tidy_up_record_and_finish_a_file_on_reload(prefix):
    need_root()
    Path("perf.data").write_text("left by a crash")
    Path("perf.data.2001010100000000").touch()
    os.utime("perf.data.2001010100000000", (0, 0))
    for command in commands(prefix, "ExecStartPre"):
        run(*command)
    (kept,) = Path().iterdir()
    assert re.fullmatch(r"perf\.data\.\d{16}", kept.name) and kept.read_text() == "left by a crash"
    kept.unlink()
    with running(*commands(prefix, "ExecStart")[0], stderr=subprocess.PIPE, text=True) as service:
        wait_until(samples)
        run(*commands(prefix, "ExecReload", MAINPID=str(service.pid))[0])
        wait_until(lambda: list(Path().glob("perf.data.2*")))
        finish(service, signal.SIGTERM)
    assert len(list(Path().glob("perf.data.2*"))) >= 2


def test_changed_settings_outlive_an_upgrade_and_a_removal(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    (tmp_path / SETTINGS).write_text("SPROF_SAMPLING=-a\n")
    make("install", f"PREFIX={tmp_path}")
    make("uninstall", f"PREFIX={tmp_path}")
    assert (tmp_path / SETTINGS).read_text() == "SPROF_SAMPLING=-a\n"
    assert not (tmp_path / UNIT).exists()
