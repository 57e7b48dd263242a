"""What sprof does about the faults and habits of kernels."""

import os
import re
from pathlib import Path

import pytest

from harness import SPROF, case, folded, need_root, run
from recording import CHAIN
from stacks import assert_true_path, need_bpf


def on_debian(version, *arguments, status=0):
    """Runs sprof where /proc describes Debian 12's kernel, and hides how it was built."""
    need_root()
    need_bpf()
    Path("osrelease").write_text("6.1.0-9-amd64\n")
    Path("version").write_text(f"#1 SMP PREEMPT_DYNAMIC Debian {version}-1 (2023-05-08)\n")
    mounts = ("mount --bind osrelease /proc/sys/kernel/osrelease && "
              "mount --bind version /proc/sys/kernel/version && "
              "mount --bind /dev/null /proc/kallsyms")
    if run("unshare", "-m", "sh", "-c", mounts, status=None).returncode:
        pytest.skip("cannot mount over files of /proc")
    return run("unshare", "-m", "sh", "-c", f'{mounts} && exec "$@"', "sh", SPROF, *arguments,
               status=status)


def test_a_kernel_that_can_deadlock_gets_copies_and_a_note():
    said = on_debian("6.1.27", "record", "-g", case("chain"), 0.3).stderr
    assert "Stacks by dwarf" in said and "Linux 6.1.27 can deadlock" in said
    assert_true_path(folded("--samples"), CHAIN)


def test_nothing_else_walks_on_a_kernel_that_can_deadlock():
    said = on_debian("6.1.27", "record", "--call-graph", "bpf", "true", status=1).stderr
    assert "can deadlock" in said and not os.path.exists("perf.data")
    said = on_debian("6.1.27", "record", "--off-cpu", "--call-graph", "dwarf", "true").stderr
    assert re.search("--off-cpu can give no stacks.*can deadlock", said)
    assert re.search(r"^no +BPF .*can deadlock", on_debian("6.1.27", "doctor").stdout, re.M)


def test_the_mended_kernel_of_the_same_name_walks():
    assert "Stacks by bpf" in on_debian("6.1.37", "record", "-g", "true").stderr
