"""The tests here change sysctls and take CPUs offline, so they run only inside a guest."""

import os
import platform
import re
import sys
from pathlib import Path

import pytest

END_TO_END = Path(__file__).resolve().parents[1] / "e2e"
IN_GUEST = bool(os.environ.get("SPROF_IN_GUEST"))

sys.path.append(str(END_TO_END))
collect_ignore_glob = [] if IN_GUEST else ["*"]


def pytest_configure(config):
    config.addinivalue_line("markers", "guest(once=True): here, runs in the first guest only")


def pytest_report_collectionfinish():
    if not IN_GUEST:
        return []
    from harness import sprof

    sprof("record", "-o", "/tmp/event.data", "true")
    header = sprof("report", "--header-only", "-i", "/tmp/event.data").stdout
    event = re.search(r"event : name = ([^,]+)", header)[1]
    return [f"architecture {platform.machine()}, kernel {platform.release()}, event {event}, "
            f"pages of {os.sysconf('SC_PAGESIZE') // 1024} KiB"]


def runs_here(item):
    marker = item.get_closest_marker("guest")
    if END_TO_END not in item.path.parents and not marker:
        return True
    return marker and ("SPROF_FIRST_GUEST" in os.environ or not marker.kwargs.get("once"))


def pytest_collection_modifyitems(items):
    if IN_GUEST:
        items[:] = filter(runs_here, items)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def kernel_setting():
    """Writes to a file of /proc/sys or /sys, and restores it after the test."""
    earlier = {}

    def change(path, value):
        earlier.setdefault(path, Path(path).read_text())
        Path(path).write_text(f"{value}\n")

    yield change
    for path, value in earlier.items():
        Path(path).write_text(value)
