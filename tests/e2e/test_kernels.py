"""What sprof does about the faults and habits of kernels."""

import os
import re
from pathlib import Path

import pytest

from harness import SPROF, case, folded, need_root, run, sprof
from recording import CHAIN, samples
from stacks import assert_true_path, need_bpf, ways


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


def record_lookups(*options, rate=4000, seconds=1):
    """What sprof says of a loop of map look-ups, and the part of the due samples that it got."""
    need_root()
    need_bpf()
    said = sprof("record", *options, "-e", "cpu-clock", "-F", rate, case("map_lookups"),
                 seconds).stderr
    return said, samples() / (rate * seconds)


def test_the_walker_gives_way_where_it_costs_samples():
    said, part = record_lookups("-g", seconds=2)
    assert part > 0.85 and "stacks were copied" in said, said
    assert_true_path(folded("--samples"), ["main", "look_up"])


def test_the_walker_returns_after_a_burst_of_drops():
    need_root()
    need_bpf()
    said = sprof("record", "-g", "-e", "cpu-clock", "taskset", "-c", "0", "sh", "-c",
                 f"{case('map_lookups')} 0.1; sleep 2.2; {case('chain')} 1.5").stderr
    in_kernel, from_copies = ways(said)
    assert "stacks were copied" in said and in_kernel > from_copies, said


def test_samples_that_bpf_costs_are_counted_and_the_remedy_works():
    said, part = record_lookups("--call-graph", "bpf")
    counted = int(re.search(r"samples \((\d+)\) were dropped.*other BPF code", said)[1])
    assert 0.15 * (1 - part) < counted / 4000 < 1.05 - part, said
    assert "as root" not in said
    assert f"({counted}) were dropped" in sprof("report", "--stdio").stdout

    said, part = record_lookups(*re.search(r"record with (--call-graph \w+)", said)[1].split())
    assert part > 0.85 and "dropped" not in said, said


def test_a_rate_too_low_to_count_them_still_gets_the_cause():
    said, _ = record_lookups("-g", rate=99)
    assert re.search("went unsampled\n.*other BPF code.*--call-graph dwarf", said), said


def test_no_sample_counts_as_dropped_without_cause():
    need_bpf()
    said = sprof("record", "-g", "-a", case("chain"), 0.5).stderr
    assert "dropped" not in said and "copied" not in said, said
