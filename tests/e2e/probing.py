"""What the tests of probes share, here and in the guests."""

import os
import platform
import re

import pytest

from harness import case, folded, has_path, need_root, run, sprof
from stacks import TRUNCATED, is_whole

CALLS = 1000
PATH = ["outer", "inner", "probed"]
KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))


def need_pmu(name):
    need_root()
    if not os.path.exists(f"/sys/bus/event_source/devices/{name}"):
        pytest.skip(f"the kernel has no {name}s")


def stacks_of(event=None):
    return folded("--no-inline", *(["--event", event] if event else []))


def assert_every_call(stacks, ending):
    """There is one sample for each call, and its whole stack has that ending."""
    assert sum(weight for _, weight in stacks) == CALLS, stacks
    for frames, _ in stacks:
        assert frames[-len(ending):] == ending and is_whole(frames), frames


def counts(*arguments):
    lines = sprof("stat", "-x", "|", "-o", "-", *arguments).stdout.splitlines()
    rows = [line.split("|") for line in lines if "|" in line]
    return {row[2]: int(row[0]) for row in rows}


def defined_probes(pid):
    """What the sprof with that pid has in tracefs, which need not be mounted here."""
    script = ("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; "
              "cat /sys/kernel/tracing/[uk]probe_events")
    return re.findall(rf"sprof_\w+_{pid}/\S+", run("unshare", "--mount", "sh", "-c", script).stdout)


def assert_sites(mode, *options, prefix=(), rounds=3000):
    """Records the workload `allocate`, and holds each site against what it says of itself."""
    result = sprof("record", f"--alloc={mode}", *options, "--", *prefix, case("allocate"), rounds,
                   timeout=600)
    stacks = stacks_of()
    sites = [line.split() for line in result.stdout.splitlines()]
    assert len(sites) == 13
    for site, allocated, kept in sites:
        own = [(frames, weight) for frames, weight in stacks if site in frames]
        for frames, _ in own:
            assert TRUNCATED not in frames
            assert site == "handed" or is_whole(frames) and has_path(frames, ["main", site]), frames
        expected = int(kept if mode == "live" else allocated)
        assert sum(weight for _, weight in own) == pytest.approx(expected, rel=0.05), site
    assert not any("refused" in frames and weight > 1 << 20 for frames, weight in stacks)
    return result.stderr
