"""What bpftrace and async-profiler print, as an input."""

import re

import pytest

from harness import (ROOT, case, folded, has_path, need_mount_namespace, need_program, run, share,
                     sprof)
from stacks import need_bpf

FIXTURES = ROOT / "tests/fixtures/text"
MAPS = """
    @plain[ustack, kstack, comm] = count(); @short[ustack(2), kstack(1)] = count();
    @perf[pid, kstack(perf), ustack(perf)] = sum(3); @names[comm] = count();
    @hist[ustack(1)] = hist(3); @steps[ustack(1)] = lhist(3, 0, 9, 1); @stats[ustack(1)] = stats(3);
    @minus[ustack(1)] = sum(-3); @text[ustack(1)] = comm; @last[tid] = ustack(2); @all = count();
"""


def weights(text, *options):
    return {";".join(frames): weight for frames, weight in folded(*options, "-i", "-", input=text)}


def fixture(name):
    return (FIXTURES / name).read_text()


def bpftrace(action, *options):
    """Traces a workload, which prints the maps at its last system call, while it has symbols."""
    need_bpf()
    need_mount_namespace()
    program = "profile:hz:199 /pid == cpid/ { %s }" % action
    prints = "".join(f"print({name}); clear({name});"
                     for name in re.findall(r"(@(?:plain|short|perf))\[", action))
    # bpftrace names addresses as it prints, which may be late, so it ends before the workload does.
    if prints:
        program += " interval:ms:50 { %s } interval:ms:420 { exit(); }" % prints
    return run("unshare", "--mount", "sh", "-c",
               'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh",
               need_program("bpftrace"), *options, "-c",
               f"{case('chain-fp')} {20 if prints else 0.4}", "-e", program).stdout


def test_each_kind_of_map_is_read_or_named():
    text = bpftrace(MAPS)
    said = sprof("folded", "-i", "-", input=text).stderr
    assert set(re.findall(r"left out: the map @(\w+)", said)) == {
        "hist", "steps", "stats", "minus", "text", "last", "all"}
    assert "@names has no stacks" in said and "skipped" not in said
    for name in "plain", "short", "perf":
        stacks = folded("--event", "@" + name, "-i", "-", input=text)
        counts = re.findall(rf"^@{name}\[.*?\]: (\d+)$", text, re.MULTILINE | re.DOTALL)
        assert sum(weight for _, weight in stacks) == sum(map(int, counts))
        assert share(stacks, lambda frames: has_path(frames, ["inner", "hot"])) > 0.5


@pytest.mark.parametrize("action, options, cause", [
    ("@[ustack] = count();", ["-f", "json"], "without -f json"),
    ("@[ustack] = hist(3);", [], "has histograms"),
    ('printf("%s", ustack);', [], "holds no map"),
])
def test_other_forms_are_refused_by_name(action, options, cause):
    assert cause in sprof("folded", "-i", "-", input=bpftrace(action, *options), status=1).stderr


def test_source_lines_and_inlined_frames():
    text = fixture("bpftrace_lines.txt")
    assert weights(text, "--annotate") == {"main;spin": 5, "main;spin;add_[i]": 7}
    lines = sprof("script", "-F", "ip,sym,srcline", "-i", "-", input=text).stdout
    assert re.findall(r"loop\.c:(\d+)", lines) == ["14", "30", "3", "15", "30"]


def test_a_kernel_stack_that_is_cut_before_its_entry():
    assert weights(fixture("bpftrace_short_kstack.txt")) == {
        "main;read;ksys_read;vfs_read;read_zero": 7}


def test_one_entry_shows_the_order_for_its_whole_map():
    vague = "@[\n    f+1\n,\n    k+1\n]: 2\n"
    assert "nothing shows which" in sprof("folded", "-i", "-", input=vague).stderr
    text = vague + "@[\n    g+1\n    main+1\n, ]: 1\n"
    assert weights(text, "--annotate") == {"f;k_[k]": 2, "main;g": 1}


@pytest.mark.parametrize("frames, expected", [
    ("    f@@V_1+4@/src/@x/a.c:3\n    g@plt+1", "g@plt;f@@V_1"),
    ("\t401000 f+0 (inlined)\n\t401000 g+9 (/app)", "g;f_[i]"),
    ("    ffffffff81000000", "ffffffff81000000_[k]"),
    (f"    {'ab' * 20} 0x1234", "0x1234"),
])
def test_each_mode_of_a_stack(frames, expected):
    assert weights(f"@[\n{frames}\n, a,b]: 1\n", "--annotate") == {"a,b;" + expected: 1}


def test_two_stacks_of_programs_are_not_joined():
    text = "@[\n    f+1\n    main+1\n,\n    g+1\n    main+1\n]: 1\n"
    assert "two stacks of one kind" in sprof("folded", "-i", "-", input=text, status=1).stderr


def test_the_tiers_of_a_java_method_are_one_row():
    report = sprof("report", "--stdio", "-g", "none", "--no-children", "-i", "-",
                   input=fixture("async_tiers.txt")).stdout
    assert re.findall(r"^ +(\S+)% .* (Shop\S+)", report, re.MULTILINE) == [
        ("60.00", "Shop.total"), ("40.00", "Shop.log")]


def test_a_java_signature_is_one_frame():
    text = "A.f(Lp/B;I)Lp/C;;A.g([Lp/B;)V_[j];A.h()Lp/C|;x 2\n"
    assert weights(text) == {"A.f(Lp/B|I)Lp/C|;A.g([Lp/B|)V;A.h()Lp/C|;x": 2}


@pytest.mark.parametrize("text, cause", [
    ("--- Execution profile ---\nTotal samples       : 2\n\n--- 20 ns (100.00%), 2 samples\n"
     "  [ 0] A.f\n  [ 1] A.main\n", "-o collapsed"),
    ("<!DOCTYPE html>\n<html lang='en'>\nf(1,2);g 3\n", "web page"),
    ("FLR\0\0\2\0\0", "jfrconv"),
])
def test_other_forms_of_async_profiler_are_refused_by_name(text, cause):
    assert cause in sprof("folded", "-i", "-", input=text, status=1).stderr


def test_a_thread_whose_name_looks_like_a_comment():
    text = "# Taken on 5\n# cmd : a;b 3\n# w 2\n# w;main;work 10\nother;main;work 5\n"
    assert weights(text) == {"# w": 2, "# w;main;work": 10, "other;main;work": 5}
    assert weights("# w;main 10\n") == {"# w;main": 10}
