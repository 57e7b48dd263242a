"""What the tests of databases share: the server, pushing, and inputs with known dates."""

import os
import shutil

import pytest

import clickhouse
from harness import ROOT, sprof

FORMATS = ROOT / "tests/fixtures/formats"
EVER = ("--since", "2001-01-01")


def need_server():
    try:
        clickhouse.server_command()
    except clickhouse.Unavailable as reason:
        pytest.skip(str(reason))


def push(url, *arguments, **options):
    return sprof("push", "--to", url, *arguments, **options).stderr


def text(*arguments, **options):
    return sprof(*arguments, **options).stdout


def refusal(*arguments, status=1, **options):
    """What a command says that fails and prints no result."""
    result = sprof(*arguments, status=status, **options)
    assert result.stdout == ""
    return result.stderr


def fixture(file_name):
    """A copy that belongs to whoever runs the test."""
    return shutil.copy(FORMATS / file_name, file_name)


def stacks_at(path, time, *lines):
    """Writes folded stacks, whose date is that of their file."""
    with open(path, "wb") as file:
        file.writelines(os.fsencode(line) + b"\n" for line in lines)
    os.utime(path, (time, time))
    return path
