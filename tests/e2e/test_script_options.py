"""perf's further fields and options of script, against perf on the same file."""

import re
from pathlib import Path

import branch_files
import pytest
from harness import case, need_root, shared, sprof
from like_perf import perf, record
from peers import need_perf_6_1
from profiles import write_timed

SHOW = [f"--show-{kind}-events" for kind in ("task", "mmap", "switch", "namespace", "cgroup",
                                             "lost", "bpf", "text-poke")]


@pytest.fixture(scope="module", autouse=True)
def layout():
    need_perf_6_1()


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    need_root()
    return record(tmp_path_factory.mktemp("full"),
                  "-d -W --phys-data --data-page-size --code-page-size -I --user-regs=ax,sp,ip "
                  "--switch-events --namespaces --all-cgroups --sample-cpu -k mono "
                  "-e page-faults:u,cpu-clock:u -F 1000", 0.02, 3, 2)


def both(*arguments):
    return sprof("script", *arguments).stdout, perf("script", *arguments)


@pytest.mark.parametrize("options", [
    "-F misc,tod,time,iregs,uregs", "-F tod --ns", "-L -F comm,tid,cpu,time",
    "-F addr,data_src,weight,ins_lat,ip,phys_addr,data_page_size,code_page_size",
    "-F sw:tid,event -F hw:pid", "-a -F event,time --switch-on cpu-clock:u",
    "-F event,time --switch-on cpu-clock:u --switch-off page-faults:u --show-on-off-events",
    *(f"-F comm,pid,tid,cpu,misc,time {option}" for option in SHOW[:5]),
    "-F comm,tid,time,ip " + " ".join(SHOW), "-C 0 -F time --show-switch-events"])
def test_script_equals_perf(full, options):
    ours, theirs = both("-i", full, *options.split())
    assert ours.split("\n") == theirs.split("\n")


def test_rounds_are_all_there(full):
    ours, theirs = both("-i", full, "-F", "time", "--show-round-events")
    assert sorted(ours.split("\n")) == sorted(theirs.split("\n")) and "FINISHED_ROUND" in ours


def test_perf_reads_the_same_records_in_our_file():
    sprof("record", "-g", "--", case("branches-static"), 0.02, 3, 1)
    ours, theirs = both("-F", "comm,tid,time", *SHOW[:2])
    assert ours == theirs and "PERF_RECORD_FORK" in ours


def test_data_sources_equal_perf():
    path = shared("public/perfdata/quipper/perf.data.weight_struct")
    ours, theirs = both("-i", path, "-F", "addr,data_src,weight,ins_lat")
    assert ours == theirs and "LVL L3 or L3 hit" in ours


def test_code_and_source_equal_perf(tmp_path):
    path = record(tmp_path, "-e cpu-clock:u -c 500000", 0.05, program="branches-lines")
    for options in ("-F ip,insn,insnlen", "-F ip,srccode", "-F ip,srcline --full-source-path"):
        ours, theirs = both("-i", path, "-S", "eval,parse", *options.split())
        assert ours.split() == theirs.split() and re.search(r"insn: |STEPS|/branches.c:", ours)
    assert re.search(r" eval\t\t[a-z]+", sprof("script", "-i", path, "-F", "ip,sym,disasm").stdout)
    address, offset = re.search(r"(\w+) \(\S+\+0x(\w+)\)",
                                sprof("script", "-i", path, "-F", "ip,dsoff").stdout).groups()
    assert int(address, 16) - int(offset, 16) == branch_files.LOAD_ADDRESS


def test_stacks_stop_as_in_perf(tmp_path):
    path = record(tmp_path, "-g -e cpu-clock:u -c 500000", 0.05)
    ours, theirs = both("-i", path, "-S", "eval,fold", "-F", "ip,sym", "--stop-bt", "parse,eval")
    assert ours == theirs and " run\n" not in ours != ""


def test_bpf_output_equals_perf():
    path = branch_files.with_bpf_output("o.data", [b"Raise a BPF event!\0\0", bytes(range(12))])
    ours = sprof("script", "-i", path, "-F", "bpf-output").stdout
    theirs = perf("script", "-i", path)
    assert ours.split() == re.sub(r".*walker.*", "", theirs).split() and "BPF string" in ours


def test_each_event_gets_a_file_and_a_type_can_be_left_out(full):
    Path("p.data").write_bytes(full.read_bytes())
    assert sprof("script", "-i", "p.data", "--per-event-dump").stdout == ""
    for event in ("cpu-clock:u", "page-faults:u"):
        assert Path(f"p.data.{event}.dump").read_text() == \
            sprof("script", "-i", full, "--event", event).stdout != ""
    assert sprof("script", "-i", full, "-F", "sw:").stdout == ""


def test_records_keep_their_place_among_held_samples(full):
    """A share of the time is known only at the end, so every line is held back until then."""
    options = ["script", "-i", full, "-F", "time,iregs", "--show-task-events"]
    assert sprof(*options, "--time", "0%-100%").stdout == sprof(*options).stdout


@pytest.mark.parametrize("options, status, message", [
    ("-F iregs", 1, "recorded without the field iregs\n       leave it out, or record with -I"),
    ("-F tod", 1, "record with -k mono"), ("-F brstackinsn", 1, "record with -b"),
    ("-F pid,ip,brstack", 0, "no branch stacks"), ("-F +flags", 2, "AUX traces"),
    ("-F -flags", 0, ""), ("-F other:ip", 2, "unknown type of event 'other'"),
    ("-s x.py", 2, "pipe sprof script into your program"),
])
def test_what_cannot_be_shown_is_named(options, status, message):
    path = branch_files.with_bpf_output("o.data", [bytes(4)])
    assert message in sprof("script", "-i", path, *options.split(), status=status).stderr


def test_text_has_no_records():
    write_timed("timed.txt")
    assert "needs a recording" in sprof("script", "-i", "timed.txt", "-F", "misc", status=1).stderr
    assert "needs a recording" in sprof("report", "-i", "timed.txt", "-b", status=1).stderr
