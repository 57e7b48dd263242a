"""The output of `perf script` as an input, with each field that perf can print."""

import re
from collections import Counter

import pytest

from harness import ROOT, case, folded, need_program, run, sprof

FIXTURES = ROOT / "tests/fixtures/text"
EVERYTHING = ["-d", "--phys-data", "--data-page-size", "--code-page-size", "-W", "--sample-cpu",
              "-k", "monotonic", "--user-regs", "-I"]
RECORDINGS = {
    "stacks": ["-e", "cpu-clock", "-F", "200", "-g"],
    "flat": ["-e", "cpu-clock", "-F", "200"],
    "faults": ["-e", "page-faults", "-c", "1"],
}
# Fields that a profile has no place for, and which always print something here.
UNUSED = {"data_src", "uregs", "insnlen", "phys_addr", "data_page_size", "code_page_size"}


def weights(text, *options):
    return {";".join(frames): weight for frames, weight in folded(*options, "-i", "-", input=text)}


def read(text, fields):
    """Each sample of the text as sprof reads it, and what sprof says."""
    result = sprof("script", "-i", "-", "-F", fields, input=text)
    # With dsoff, perf names the vDSO by a temporary copy.
    return re.sub(r"/tmp/perf-vdso\.so-\w+", "[vdso]", result.stdout), result.stderr


@pytest.fixture(scope="module", params=RECORDINGS)
def script(request, tmp_path_factory):
    """Runs perf script on a recording of a thread whose name holds a blank and a number."""
    perf, folder = need_program("perf"), tmp_path_factory.mktemp("perf")
    (folder / "worker 1").symlink_to(case("chain-fp"))
    run(perf, "record", "-N", "-B", "--all-user", *EVERYTHING, *RECORDINGS[request.param],
        "-o", folder / "data", folder / "worker 1", 0.05)

    def print_with(*options, status=0):
        return run(perf, "script", "-i", folder / "data", *options, status=status)

    return print_with


def test_no_field_changes_a_sample(script):
    shown = "comm,tid,cpu,time,period,event,ip,sym,symoff,dso"
    names = re.search(r"Fields: (\S+)", script("-F", "none", status=None).stderr)[1].split(",")
    plain = script().stdout
    expected, accepted = read(plain, shown)[0], []
    assert "worker 1" in expected and len(names) >= 38
    for name in names:
        printed = script("-F", "+" + name, status=None)
        if printed.returncode or name == "metric":
            continue
        accepted.append("+" + name)
        samples, said = read(printed.stdout, shown) if printed.stdout != plain else (expected, "")
        assert samples == expected and "skipped" not in said, name
        assert name in said or name not in UNUSED, name
    samples, said = read(script("-F", ",".join(accepted)).stdout, shown)
    assert samples == expected and "skipped" not in said
    assert UNUSED <= {name[1:] for name in accepted}


@pytest.mark.parametrize("fields", [
    "ip,sym", "comm,ip,sym", "tid,ip,sym", "period,ip,sym", "event,ip,sym", "time,ip,sym",
    "cpu,ip,sym,dso", "comm,time,ip,sym", "comm,tid,ip,sym", "comm,period,event,ip,sym",
    "comm,tid,period,ip,sym", "comm,pid,tid,event,ip,sym", "time,period,ip,sym", "comm,tid,time,ip",
])
def test_any_choice_of_fields_reads_back(script, fields):
    shown = fields.removesuffix(",ip")
    expected = read(script("-F", "+pid").stdout, shown)[0]
    for extra in "", ",misc,addr,uregs,phys_addr":
        samples, said = read(script("-F", fields + extra).stdout, shown)
        assert samples == expected and "skipped" not in said, extra


def test_data_addresses_and_the_latency_layout(script):
    def addresses(text):
        return Counter(line.split()[0] for line in text.splitlines() if line.strip())

    assert addresses(read(script("-F", "+addr").stdout, "addr")[0]) == addresses(
        script("-F", "addr").stdout)
    shown = "comm,tid,cpu,ip"
    assert read(script("-L").stdout, shown)[0] == read(script().stdout, shown)[0]


def test_the_mode_is_no_part_of_the_name():
    assert weights((FIXTURES / "script_misc.txt").read_text(), "--samples") == {
        "demo;main;work": 1, "demo;main;clear_page": 1}


def test_source_lines_are_kept_and_mark_inlined_frames():
    text = (FIXTURES / "script_srcline.txt").read_text()
    assert weights(text, "--annotate", "--samples") == {"demo;main;outer;helper_[i]": 1}
    samples, said = read(text, "ip,sym,srcline")
    assert re.findall(r"demo\.c:\d+.*", samples) == ["demo.c:3 (inlined)", "demo.c:8", "demo.c:12"]
    assert not said


HEADING = "app     7  1000.000001:         10 cycles: "
FRAME = "            1010 work+0x1 (/app)"
BRANCH = "/P/-/-/3/COND/- "


# These need hardware or a guest, so they follow the formats in perf's builtin-script.c.
@pytest.mark.parametrize("before, after, name", [
    ("VM:   42 VCPU:001 ", "\n", "vcpu"),
    ("", f" 0x1010 (/app)/0x1020 (/app){BRANCH}\n", "brstack"),
    ("", f"add+0x1 (/app)/main+0x2 (/app){BRANCH}\n", "brstacksym"),
    ("", "\n\tadd+4:\n\t0000000000001010\tinsn: 75 02\t# PRED 3 cycles [3]\n"
         "\t... not reaching sample ...\n\n", "brstackinsn"),
    ("", "\t\tadd $1, %rax\n", "disasm"),
    ("", " \t IPC: 0.50 (5/10) \n", "ipc"),
    ("", "\n|12       a = b;\n", "srccode"),
    ("", "\napp     7  1000.000001: \tmetric:    0.50  insn per cycle\n", "metric"),
    ("", "\n      BPF output: 0000: 68 69 00 00  hi..\n                  0008: 00 00  ..\n"
         "      BPF string: \"hi\"\n\n", "bpf-output"),
])
@pytest.mark.parametrize("layout", [f" {FRAME}", f"\n\t{FRAME}\n"], ids=["flat", "stack"])
def test_fields_of_other_machines(layout, before, after, name):
    result = sprof("folded", "-i", "-", input=(before + HEADING + layout + after) * 2)
    assert result.stdout == "app;work 20\n"
    assert name in result.stderr and "skipped" not in result.stderr


def test_branches_that_run_into_the_name_are_refused():
    text = f"{HEADING}             1010 workadd/main{BRANCH}\n"
    assert "brstacksym" in sprof("folded", "-i", "-", input=text, status=1).stderr


def test_cgroups_are_read_and_the_remedy_is_for_a_text():
    text = "".join(f"{HEADING} {cgroup}\n\t{FRAME}\n\n" for cgroup in ("/a", "/b c", "/b c"))
    assert weights(text, "--cgroups", "/b c") == {"app;work": 20}
    said = sprof("folded", "--cgroups", "/a", "-i", FIXTURES / "script_misc.txt", "-f",
                 status=1).stderr
    assert "-F +cgroup" in said and "record with --all-cgroups" not in said


@pytest.mark.parametrize("comm", ["# w", "dd", "tmux: server", "a 1 U", "K"])
def test_names_that_look_like_something_else(comm):
    for text in (f"{comm}     7  1000.000001: cycles: \n\t{FRAME}\n",
                 f"{comm:>16}     7 cycles:  {FRAME}\n"):
        assert weights(text) == {f"{comm};work": 1}


@pytest.mark.parametrize("seconds", [7, 12015, 1201500])
def test_a_number_ends_the_name_whatever_the_uptime(seconds):
    """From 10,000 seconds on the time fills its field, and the heading shows no padding."""
    text = f"worker 1 {seconds:5}.395302: \n\t{FRAME}\n\n" * 2
    assert weights(text) == {"worker 1;work": 2}


def test_diff_suggests_an_event_only_if_both_sides_have_it(tmp_path):
    def write(name, *events):
        (tmp_path / name).write_text("".join(f"app 7 1.5: 1 {event}:\n\t10 f (/a)\n\n"
                                             for event in events))

    write("a", "faults", "cycles:u")
    write("b", "misses", "cycles")
    write("c", "misses")
    suggested = re.search(r"(--event \S+),", sprof("diff", "a", "b", status=None).stderr)[1]
    sprof("diff", *suggested.split(), "a", "b")
    said = sprof("diff", "a", "c", status=None).stderr
    assert "--event" not in said[said.index("cannot compare"):] and "--normalize" in said
    sprof("diff", "--normalize", "a", "c")
