"""What the end-to-end tests share: paths, running programs, and reading folded stacks."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPROF_BUILD", ROOT / "build")).resolve()
SPROF = BUILD / "sprof"
SHARED = ROOT.parent / "shared"
SANITIZED = "SPROF_SANITIZED" in os.environ


def run(*command, status=0, timeout=120, text=True, **options):
    """Runs a command and checks its exit status, unless status is None."""
    if text:
        options.setdefault("errors", "backslashreplace")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], capture_output=True,
                            timeout=timeout, text=text, **options)
    assert status is None or result.returncode == status, result.stderr
    return result


def sprof(*arguments, **options):
    return run(SPROF, *arguments, **options)


def case(name):
    """A workload of tests/cases, as `make cases` builds it."""
    return BUILD / "cases" / name


def case_source(file_name):
    """The source of a workload, in whichever folder of tests/cases holds it."""
    (path,) = (ROOT / "tests" / "cases").glob(f"*/{file_name}")
    return path


def need_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_mount_namespace():
    """A chroot whose root is not a mount point cannot make one."""
    need_root()
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"../shared/{path} is absent")
    return SHARED / path


def folded(*arguments, **options):
    """The output of `sprof folded` as a list of (frames from comm to leaf, weight)."""
    lines = sprof("folded", *arguments, **options).stdout.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines)
    return [(stack.split(";"), int(weight)) for stack, weight in pairs]


def has_path(frames, path):
    """Whether the names of path follow each other somewhere in frames."""
    return any(frames[i:i + len(path)] == list(path) for i in range(len(frames)))


def share(stacks, predicate):
    """The part of the weight of stacks whose frames satisfy predicate."""
    total = sum(weight for _, weight in stacks)
    assert total > 0, "no samples"
    return sum(weight for frames, weight in stacks if predicate(frames)) / total


def assert_or_known_fault(value, target, floor, reason):
    """For a documented fault that costs a varying part: a miss of target is an expected failure."""
    assert value >= floor
    if value < target:
        pytest.xfail(f"{reason}: {value:.2%} against {target:.0%}")
