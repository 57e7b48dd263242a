"""HotSpot's frames on arm64. java.sh runs this, as emulation makes it too slow for the others."""

import shutil
from pathlib import Path

import pytest

from harness import assert_or_known_fault, run, share, sprof
from java_paths import (KEEP_SLOW, STEADY, TRUE_PATHS, assert_true_paths, is_true, own_path,
                        work_stacks)


@pytest.fixture(scope="module")
def java():
    """The command that runs the workload, on the C library of its Java's own release."""
    (root,) = Path("/work").glob("arm64-jre-*")
    (program,) = root.glob("usr/lib/jvm/java-??-openjdk-arm64/bin/java")
    shutil.copytree("/work/java", root / "java")
    for folder in "proc", "tmp":
        (root / folder).mkdir(exist_ok=True)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    run("mount", "-t", "proc", "proc", root / "proc")
    return ["chroot", root, "/" / program.relative_to(root), *KEEP_SLOW, "-Dlinger=2000",
            "-Djava.library.path=/java", "-cp", "/java"]


def name_entry(frames):
    """That C library is stripped, and is not the one in which the tests know where clone() is."""
    is_entry = frames[1].startswith("libc") and frames[3:4] == ["thread_native_entry"]
    return [frames[0], "clone", *frames[2:]] if is_entry else frames


@pytest.mark.parametrize("mode, tiers", [
    ("bpf", "-XX:+TieredCompilation"), ("dwarf", "-XX:+TieredCompilation"),
    ("bpf", "-Xint"), ("bpf", "-XX:TieredStopAtLevel=1")])
def test_every_kind_of_call_has_its_true_path(java, mode, tiers):
    said = sprof("record", "--call-graph", mode, "-e", "cpu-clock", "-F", 499, *java, tiers,
                 "Paths", 2000, *STEADY, timeout=600).stderr
    assert "HotSpot" not in said, said
    stacks = [(name_entry(frames), count) for frames, count in work_stacks()]
    assert_true_paths(stacks, least=0.8)
    seen = {own_path(frames) for frames, _ in stacks}
    assert all(path in seen for path in TRUE_PATHS if path[2] in ("plain", "jni", "deep"))
    assert_or_known_fault(share(stacks, is_true), 0.99, 0.8,
                          "some stacks are cut in stubs, or by a recorder that emulation slows")
