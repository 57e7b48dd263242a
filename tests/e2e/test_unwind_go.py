"""Go programs that the system's linker made. They are built by the go that is first in PATH."""

import os

import pytest

from harness import case_source, has_path, need_program, run, share
from stacks import assert_true_path, is_whole, record, within

GO_PATH = ["runtime.main", "main.main", "main.top", "main.mid", "main.leaf"]


def build(tmp_path_factory, output, *flags):
    run(need_program("go"), "build", *flags, "-o", output, case_source("with_cgo.go"), timeout=600,
        env={**os.environ, "CGO_ENABLED": "1", "CC": need_program("gcc"),
             "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")})
    return f"./{output}"


# lld writes a pointer only in its relocation.
@pytest.mark.parametrize("flags", [
    [], ["-buildmode=pie"], ["-buildmode=pie", "-ldflags=-extldflags=-fuse-ld=lld"],
], ids=["plain", "pie", "pie by lld"])
def test_true_paths(flags, tmp_path_factory):
    if "lld" in "".join(flags):
        need_program("ld.lld")
    stacks = record("-g", build(tmp_path_factory, "program", *flags))[1]
    assert_true_path(stacks, GO_PATH)
    assert share(within(stacks, "c_leaf"), lambda frames: is_whole(frames)
                 and has_path(frames, ["runtime.main", "main.main"])
                 and has_path(frames, ["c_outer", "c_leaf"])) >= 0.9


def test_stripped(tmp_path_factory):
    run("strip", "-o", "program", build(tmp_path_factory, "named", "-buildmode=pie"))
    assert_true_path(record("-g", "./program")[1], GO_PATH)
