"""Reading branch stacks, against perf: on public files, and on made-up walks through real code."""

import re
import struct
from collections import Counter

import branch_files
import pytest
from harness import case, folded, shared, sprof
from like_perf import perf, rows
from peers import need_perf_6_1

PUBLIC = ["quipper/perf.data.callgraph_and_branch-3.8", "quipper/perf.data.branch_stack_spec",
          "autofdo/propeller_sample_1.perfdata1", "simpleperf/perf_b.data"]
PUBLIC_CALL_STACKS = "perfparser/vector_static_gcc.perf.lbr.data"


@pytest.fixture(scope="module", autouse=True)
def layout():
    need_perf_6_1()


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    return branch_files.with_branches(tmp_path_factory.mktemp("walked") / "perf.data")


def both(*arguments):
    return sprof(*arguments).stdout, perf(*arguments)


@pytest.mark.parametrize("name", [*PUBLIC, PUBLIC_CALL_STACKS])
@pytest.mark.parametrize("fields", ["pid,ip,brstack", "brstacksym"])
def test_public_branches_equal_perf(name, fields):
    ours, theirs = both("script", "-i", shared(f"public/perfdata/{name}"), "-G", "-F", fields)
    assert ours.split("\n") == theirs.split("\n") and "/-/-/" in ours


@pytest.mark.parametrize("name", PUBLIC)
def test_public_objects_equal_perf(name):
    """In the file from Linux 3.8 the kernel's mapping starts among the user's addresses, and perf
    believes it. It also gives some modules by name and others by path."""
    path = shared(f"public/perfdata/{name}")
    ours, theirs = (re.findall(r"0x(\w+)\((.*?)\)/", text) for text in
                    both("script", "-i", path, "-G", "-F", "brstack,dso"))
    assert len(ours) == len(theirs) > 0
    assert [our for our, their in zip(ours, theirs) if our != their and
            not our[1].endswith(f"/{their[1][1:-1]}.ko") and
            (their[1] != "[kernel.kallsyms]" or len(their[0]) == 16)] == []


@pytest.mark.parametrize("name", PUBLIC)
@pytest.mark.parametrize("options, columns", [("", 6), ("--sort dso_from,dso_to", 2),
                                              ("--sort mispredict,abort,in_tx", 3)])
def test_public_reports_equal_perf(name, options, columns):
    """perf cuts names to the width of the title, marks unmapped addresses as a hypervisor's, shows
    offsets in modules, and may have two rows for one pair of offsets."""
    def samples(report):
        counts = Counter()
        for row in rows(re.sub(r"\[k\] 0x(0000|ffffffffc)\w+", "[k] module", report)):
            counts[tuple(word[:20].replace("[H]", "[.]") for word in row[-columns:])] += int(row[1])
        return counts

    ours, theirs = both("report", "--stdio", "-i", shared(f"public/perfdata/{name}"), "-b", "-n",
                        *options.split())
    assert samples(ours) == samples(theirs) != Counter()
    assert rows(ours)[0][:2] == rows(theirs)[0][:2]


def test_public_call_stacks_equal_perf():
    """Where a sample has no branches, perf shows whatever bytes follow it as a frame."""
    path = shared(f"public/perfdata/{PUBLIC_CALL_STACKS}")
    branches = perf("script", "-i", path, "-G", "-F", "brstack").split("\n")
    ours, theirs = ([[frame for frame in stack.split() if not frame.startswith("ffff")]
                     for stack, listed in zip(text.split("\n\n"), branches) if listed]
                    for text in both("script", "-i", path, "-F", "ip"))
    assert ours == theirs and len(ours) > 15


@pytest.mark.parametrize("fields", ["brstack", "brstacksym", "ip,sym,dso,brstack",
                                    "brstacksym,dso"])
def test_named_branches_equal_perf(walked, fields):
    ours, theirs = both("script", "-i", walked, "-F", fields)
    assert ours.split("\n") == theirs.split("\n") and "/M/" in ours


def test_offsets_are_into_the_file(walked):
    addresses = sprof("script", "-i", walked, "-F", "brstack").stdout
    assert sprof("script", "-i", walked, "-F", "brstackoff").stdout == re.sub(
        r"0x(\w+)", lambda found: hex(int(found[1], 16) - branch_files.LOAD_ADDRESS), addresses)


@pytest.mark.parametrize("options", ["-F ip,brstackinsn", "-F ip,brstackinsnlen --max-blocks 2"])
def test_instructions_equal_perf(walked, options):
    """After the last branch, perf gives up at a branch that was not taken."""
    ours, theirs = (text.split("\n\n") for text in both("script", "-i", walked, *options.split()))
    assert len(ours) == len(theirs) > 100
    for our, their in zip(ours, theirs):
        assert our == their or our.startswith(their.removesuffix("\t... not reaching sample ..."))


@pytest.mark.parametrize("options", ["", "--sort dso_to,mispredict -n",
                                     "--sort addr_from,addr_to", "--sort srcline_from,srcline_to",
                                     "--sort dso,sym"])
def test_named_reports_equal_perf(walked, options):
    ours, theirs = both("report", "--stdio", "-i", walked, "-b", *options.split())
    theirs = theirs.split("# Branch Statistics")[0]
    assert Counter(rows(ours)) == Counter(rows(theirs)) != Counter()
    assert [line.split() for line in ours.split("\n") if line.startswith(("# Over", "# Sam"))] == \
        [line.split() for line in theirs.split("\n") if line.startswith(("# Over", "# Sam"))]


def test_blocks_have_the_cycles_of_the_walk(walked):
    cycles = Counter()
    for _, branches, _ in branch_files.walk(case("branches-lines"), 400):
        for (end, _, flags), (_, start, _) in zip(branches, branches[1:]):
            cycles[start, end] += flags >> 4 & 0xffff
    shown = sprof("report", "-i", walked, "--total-cycles").stdout
    total = sum(cycles.values())
    assert f"# Sampled cycles: {total}\n" in shown and "[branches.c:" in shown
    assert [row[0] for row in rows(shown)] == \
        [f"{100 * count / total:.2f}%" for _, count in cycles.most_common()]


def test_history_has_each_branch_before_the_sample(walked):
    shown = sprof("report", "-i", walked, "--branch-history", "-g", "folded,0,count", "-s", "comm",
                  "--no-inline").stdout
    lengths = Counter()
    for count, chain in re.findall(r"^(\d+) (.*)", shown, re.M):
        lengths[chain.count(";")] += int(count)
    assert lengths == Counter(2 * len(branches) for _, branches, _ in
                              branch_files.walk(case("branches-lines"), 400))


def test_call_stacks_that_fill_the_cpu_s_are_counted_in_a_warning():
    def said(*depths):
        at = branch_files.LOAD_ADDRESS + 0x1000
        samples = [(at, struct.pack("<3Q", 2, branch_files.USER_CONTEXT, at) +
                    branch_files.entries([(at, at, 0)] * depth)) for depth in depths]
        return sprof("folded", "-i", branch_files.write_recording(
            "deep.data", case("branches-lines"), samples,
            branch_files.CALLCHAIN | branch_files.BRANCH_STACK, branch_files.CALL_STACK)).stderr

    assert "2 of 4 stacks have 32 calls" in said(16, 32, 5, 32)
    assert "outer callers" not in said(16, 20, 5)


def test_call_stacks_are_the_calls_in_progress():
    path = branch_files.with_call_stacks("calls.data")
    for arguments in (["script"], ["script", "-G"], ["report", "--stdio", "-g", "none"]):
        ours, theirs = both(*arguments, "-i", path, "--no-inline")
        assert rows(ours) == rows(theirs) != []
    starts, _ = branch_files.disassemble(case("branches-lines"))

    def function(address):
        return max((start, name) for name, start in starts.items() if start <= address)[1]

    true = Counter(("walker", *(function(call[0]) for call in reversed(calls)), function(at))
                   for at, _, calls in branch_files.walk(case("branches-lines"), 400) if calls)
    assert {tuple(stack): weight // 1000
            for stack, weight in folded("-i", path, "--no-inline")} == true
