"""Each level of privilege gets all that the kernel allows, and is told how to get the rest."""

import ctypes
import errno
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest

from harness import SPROF, run, sprof
from machine import IS_ARM64, at_least, chain, in_hot, on_true_path, record_until

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
KPTR_RESTRICT = "/proc/sys/kernel/kptr_restrict"
FP = ["--call-graph", "fp"]


@pytest.fixture(autouse=True)
def in_open_folder(in_scratch_folder, monkeypatch):
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o777)
    monkeypatch.chdir(folder)
    yield
    shutil.rmtree(folder)


def as_user(*capabilities):
    """A stand-in for sprof() that runs it as nobody."""
    names = ",".join(f"+{name}" for name in capabilities)
    flags = [f"--inh-caps={names}", f"--ambient-caps={names}"] if names else []
    return lambda *arguments, **options: run(
        "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *flags, SPROF, *arguments,
        **options)


def read_zeros(seconds):
    return ["dd", "if=/dev/zero", "of=/dev/null", f"count={int(seconds * 50000)}"]


def in_kernel_read(frames):
    return "vfs_read" in frames


def verdicts(recorder, **options):
    lines = re.findall(r"^(ok|no)  (.{13})", recorder("doctor", **options).stdout, re.M)
    return {name.strip(): verdict == "ok" for verdict, name in lines}


@pytest.mark.parametrize("level", [-1, 0, 1, 2])
def test_paranoid_level(level, kernel_setting):
    kernel_setting(PARANOID, level)
    user = as_user()
    _, said = record_until(at_least(10, on_true_path), "-g", command=chain, recorder=user)
    assert ("only user space" in said) == (level == 2)
    if level <= 1:
        record_until(at_least(1, in_kernel_read), *FP, command=read_zeros,
                     recorder=user)
    whole = user("record", "-F", "100", "-a", "true", status=0 if level <= 0 else 1)
    assert level <= 0 or f"paranoid is {level}" in whole.stderr and "paranoid=0" in whole.stderr
    found = verdicts(user)
    assert found["user space"]
    assert found["kernel space"] == found["kallsyms"] == (level <= 1)
    assert found["all CPUs"] == (level <= 0)


def test_paranoid_3_leaves_only_root(kernel_setting):
    kernel_setting(PARANOID, 3)
    for command in "record", "stat":
        said = as_user()(command, "true", status=1).stderr
        assert "paranoid is 3" in said and "paranoid=2" in said
    assert not verdicts(as_user(), status=1)["user space"]
    assert "paranoid is 3" in as_user("perfmon")("record", "true", status=1).stderr
    record_until(at_least(5, in_hot), command=chain)


@pytest.mark.parametrize("restriction, recorder", [(1, as_user()), (2, sprof)], ids=["1", "2"])
def test_hidden_kernel_addresses_get_no_names(restriction, recorder, kernel_setting):
    kernel_setting(PARANOID, 1)
    kernel_setting(KPTR_RESTRICT, restriction)
    _, said = record_until(at_least(10, bool), *FP, command=read_zeros, recorder=recorder)
    assert "kptr_restrict" in said
    assert not verdicts(recorder)["kallsyms"]
    report = recorder("report", "--stdio", "-g", "none", "--sort", "symbol").stdout
    names = re.findall(r"\[k\] (\S+)", report)
    assert names and all(re.match(r"0x[0-9a-f]+$|\[unknown\]", name) for name in names), names


def test_root_names_the_kernel_at_kptr_restrict_1(kernel_setting):
    kernel_setting(KPTR_RESTRICT, 1)
    record_until(at_least(1, in_kernel_read), *FP, command=read_zeros)


def test_cap_perfmon_samples_the_machine_without_bpf():
    _, said = record_until(at_least(10, on_true_path), "-a", "-g", command=chain,
                           recorder=as_user("perfmon"))
    assert "only user space" not in said and "dwarf" in said
    found = verdicts(as_user("perfmon"))
    assert found["all CPUs"] and found["kernel space"] and not found["BPF"]


def test_three_capabilities_stand_in_for_root():
    user = as_user("perfmon", "bpf", "syslog")
    record_until(at_least(1, in_kernel_read), "--call-graph", "bpf",
                 command=read_zeros, recorder=user)
    assert verdicts(user)["BPF"]


def without_btf(*arguments, **options):
    return run("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"',
               "sh", SPROF, *arguments, **options)


def remove_bpf_call():
    """Installs a seccomp filter that answers as a kernel built without bpf() does."""
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    fail_with, allow = 0x50000, 0x7fff0000
    set_seccomp, filter_mode = 22, 2
    steps = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, 280 if IS_ARM64 else 321),
             (give, 0, 0, fail_with | errno.ENOSYS), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(set_seccomp, ctypes.c_ulong(filter_mode), program) == 0


def without_bpf(*arguments, **options):
    return sprof(*arguments, preexec_fn=remove_bpf_call, **options)


@pytest.mark.parametrize("recorder, cause", [(without_btf, "BTF"), (without_bpf, "BPF")])
def test_stacks_fall_back_to_copies_with_a_note(recorder, cause):
    _, said = record_until(at_least(10, on_true_path), "-g", command=chain, recorder=recorder)
    assert cause in said and "dwarf" in said
    assert cause in recorder("record", "--call-graph", "bpf", "true", status=1).stderr
    assert not verdicts(recorder)["BPF"]
