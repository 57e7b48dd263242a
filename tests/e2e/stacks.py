"""What the tests of unwinding share."""

import functools
import re
import subprocess
import tempfile

import pytest

from harness import SPROF, case_source, folded, has_path, run, share, sprof

TRUNCATED = "[truncated]"
ENTRIES = {"_start", "clone", "clone3", "__clone", "__clone3", "thread_start"}


@functools.cache
def bpf_refusal():
    with tempfile.TemporaryDirectory() as folder:
        result = run(SPROF, "record", "--call-graph", "bpf", "true", cwd=folder, status=None)
    return result.stderr.strip() if result.returncode else None


def need_bpf():
    """Skips where BPF is out of reach. Programs that the verifier rejects are a failure."""
    if refusal := bpf_refusal():
        assert re.search("may not load|no BTF|without BPF|not permitted", refusal), refusal
        pytest.skip(refusal)


def record(mode, *command, options=(), **settings):
    """Records a command, and returns what sprof said and the stacks, weighted by samples."""
    if mode in ("bpf", "-g"):
        need_bpf()
    flags = ["-g"] if mode == "-g" else ["--call-graph", mode]
    settings.setdefault("timeout", 600)
    said = run(settings.pop("program", SPROF), "record", *flags, *options, "--", *command,
               **settings).stderr
    return said, folded("--samples", "--no-inline", "-f")


def within(stacks, function):
    return [(frames, weight) for frames, weight in stacks if function in frames[1:]]


def is_whole(frames):
    return TRUNCATED not in frames


def assert_true_path(stacks, path, least=0.99):
    """Of the samples in the last function of path, nearly all have all of it, up to an entry."""
    hot = within(stacks, path[-1])
    right = share(hot, lambda frames: has_path(frames, path) and is_whole(frames))
    assert right >= least, "\n".join(f"{';'.join(frames[:40])} {n}" for frames, n in hot[:20])


def ways(said):
    """How many samples were finished in the kernel, and how many from copies."""
    return [int(n) for n in re.search(r"(\d+) in the kernel, (\d+) from", said).groups()]


def compile_case(name, output, *flags, compiler="gcc"):
    """Builds a workload with other flags, or skips if this machine cannot."""
    command = [compiler, "-O2", "-g", "-fno-optimize-sibling-calls", "-fomit-frame-pointer",
               *flags, "-o", output, case_source(f"{name}.c")]
    try:
        result = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        pytest.skip(f"{compiler} is not installed")
    if result.returncode:
        pytest.skip(f"cannot build with {' '.join(flags)}: {result.stderr[-200:]}")
    return f"./{output}"


def script_stacks(*arguments):
    """The addresses of each sample's frames."""
    text = sprof("script", "-F", "tid,time,ip,dso", "--no-inline", *arguments).stdout
    return [block.strip().splitlines() for block in text.split("\n\n") if block.strip()]
