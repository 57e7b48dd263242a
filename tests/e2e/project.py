"""Running the project's own make targets, and asking the program for its tables."""

import os
import re

import pytest

from harness import BUILD, ROOT, SANITIZED, run, sprof


def make(*arguments, **options):
    """Uses the build that is under test as it is, whatever settings made it."""
    if SANITIZED:
        pytest.skip("the plain build covers the make targets")
    build = os.path.relpath(BUILD, ROOT)
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return run("make", "-s", "-C", ROOT, f"BUILD={build}", "-o", f"{build}/gen/settings",
               "-o", f"{build}/bpf/settings", *arguments, env=env, timeout=600, **options)


def commands():
    listed = sprof("help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  ([\w-]+)", listed, re.M)


def long_options(command):
    return set(re.findall(r"^  (?:-., |    )(--[\w-]+)", sprof(command, "--help").stdout, re.M))
