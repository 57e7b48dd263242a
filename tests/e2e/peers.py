"""The other programs that read and write recordings, which tests compare sprof with."""

import functools
import os

import pytest

from harness import ROOT, need_program, run

# Tests run with a home of their own, which must not hold the cache.
ENVIRONMENT = dict(os.environ)


@functools.cache
def fetch(reader):
    """The path of the newest perf, or of hotspot's parser."""
    result = run(ROOT / "tests/readers/fetch.sh", reader, status=None, timeout=900, env=ENVIRONMENT)
    if result.returncode:
        pytest.skip(f"cannot fetch {reader}: {result.stderr.strip()[-200:]}")
    return result.stdout.strip()


def perf(*arguments, **options):
    """Runs the installed perf."""
    return run(need_program("perf"), *arguments, **options)


def perf_record(*arguments, **options):
    """Without these options, perf fills a cache, takes a second to stop one of its threads, and
    writes to standard output because that is a pipe."""
    return perf("record", "-N", "--no-bpf-event", "-o", "perf.data", *arguments, **options)


@functools.cache
def perf_version():
    return perf("version").stdout


def need_perf_6_1():
    if not perf_version().startswith("perf version 6.1."):
        pytest.skip("the layout is that of perf 6.1")
