"""perf's further options of report, diff and annotate, against perf on the same file."""

import re
from collections import Counter

import pytest
from harness import case, need_root, shared, sprof
from like_perf import body, perf, record, rows, steady_part
from peers import need_perf_6_1

EQUAL = [
    "--hierarchy -g none", "--hierarchy -n --sort dso,sym", "--hierarchy -t , -g none",
    "--hierarchy --percent-limit 45 -g none", "--hierarchy --no-children --sort pid,sym",
    "-F overhead,sym -g none --no-children", "-F sym,sample -g none",
    "-F period,dso -s sym -g none", "-F +period -g none",
    "-F overhead_children,sym,sample -g none",
    "-s sym,period -g none --no-children", "-s sample,comm -g none",
    "-w 10,3,5,7 -g none --no-children",
    "-p ^(fold|emit)$ -g none --no-children", "-s parent -g none",
    "--ignore-callees ^apply$ --no-children", "--symbol-filter a --no-children -g none",
    "val", "-s socket -g none", "--socket-filter 0 -s comm -g none", "--group -g none",
    "--inline -T -g none", "--call-graph=none --demangle --demangle-kernel -m --skip-empty",
]


@pytest.fixture(scope="module", autouse=True)
def layout():
    need_perf_6_1()


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return steady_part(record(tmp_path_factory.mktemp("single"),
                              "-g --sample-cpu -e cpu-clock:u -c 250000", 0.2, 2))


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    need_root()
    return record(tmp_path_factory.mktemp("grouped"), "-s -e {cpu-clock,page-faults} -F 2000",
                  0.03, 3, 2)


def both(command, *arguments):
    return sprof(command, *arguments).stdout, perf(command, *arguments)


def without_hint(report, is_hierarchy):
    """The rule above a hierarchy is as long as perf's guess at the width of its last column."""
    lines = [line for line in body(report) if line not in ("", "#") and not line.startswith("# (")]
    return [line.rstrip(". ") for line in lines] if is_hierarchy else lines


@pytest.mark.parametrize("options", EQUAL)
def test_report_equals_perf(single, options):
    ours, theirs = both("report", "--stdio", *single, *options.split())
    assert rows(theirs)
    is_hierarchy = "--hierarchy" in options
    assert without_hint(ours, is_hierarchy) == without_hint(theirs, is_hierarchy)


def test_exclude_other_keeps_the_samples_with_a_parent(single):
    ours, theirs = both("report", "--stdio", *single, "-g", "none", "--no-children", "-p", "^fold$",
                        "-x")
    assert rows(ours) == rows(theirs) and {row[-1] for row in rows(ours)} == {"fold"}


@pytest.mark.parametrize("options", [
    "--group -n --show-total-period -s comm", "--group --group-sort-idx 1 -t ; -s comm,dso",
    "--group --hierarchy -s comm,dso", "--show-cpu-utilization -s comm",
    "-F overhead_us,overhead_sys,dso"])
def test_events_and_modes_side_by_side(grouped, options):
    ours, theirs = both("report", "--stdio", "-i", grouped, "--group", *options.split())
    assert re.findall("# (?:Samples|Event).*", ours) == re.findall("# (?:Samples|Event).*", theirs)
    assert Counter(rows(ours)) == Counter(rows(theirs))
    leading = int("--group-sort-idx" in options)
    assert [row[leading] for row in rows(ours)] == [row[leading] for row in rows(theirs)]


def test_a_group_has_the_call_trees_of_its_leader(tmp_path):
    path = record(tmp_path, "-g -e {cpu-clock:u,page-faults:u} -F 2000", 0.1)
    options = ["report", "-i", path, "-g", "folded,1", "-q", "eval"]
    together = sprof(*options, "--group").stdout
    alone = sprof(*options, "--event", "cpu-clock").stdout
    assert rows(together)[1:] == rows(alone)[1:] != []
    assert rows(together)[0][0:3:2] == rows(alone)[0][:2]


@pytest.mark.parametrize("option", ["--tasks", "--mmaps"])
def test_tasks_equal_perf(grouped, option):
    ours, theirs = both("report", "-i", grouped, option)
    assert ours == theirs and "| odd worker" in ours


def test_counts_of_threads_equal_perf(tmp_path):
    path = record(tmp_path, "-s -e page-faults:u -c 1", 0.001, 3, 2)
    ours, theirs = (text[text.index("PID"):].split("\n")
                    for text in both("report", "--stdio", "-i", path, "-T"))
    assert sorted(ours) == sorted(theirs) and len(ours) > 2
    raw = sprof("report", "-i", path, "-T", "--pretty", "raw").stdout
    assert [(row[0], row[1], row[-1]) for row in rows(raw[raw.index("PID"):])[1:]] == \
        rows("\n".join(ours[1:]))


def test_dump_has_perfs_records(single):
    ours, theirs = (re.findall(r"^\d+ \d+ 0x.*_(?:SAMPLE|MMAP2|COMM).*|^\.  0.*", text, re.M)
                    for text in both("report", *single[:2], "-D"))
    assert set(theirs) >= {line for line in ours if line[0] != "."} != set()
    assert {line for line in theirs if line[0] != "."} <= set(ours)
    assert {line for line in theirs if line.startswith(".  0000:  09")} <= set(ours)


def test_fields_of_a_tracepoint(tmp_path):
    need_root()
    path = record(tmp_path, "-e syscalls:sys_enter_prctl", 0.001, 3, 3)
    ours, theirs = both("report", "--stdio", "-i", path, "-n", "--sort", "trace")
    assert Counter(rows(ours)) == Counter(rows(theirs)) != Counter()
    assert "option=" in sprof("report", "-i", path, "--sort", "trace", "--raw-trace").stdout


@pytest.mark.parametrize("keys", ["local_weight,mem,snoop,tlb,locked,blocked,local_ins_lat",
                                  "weight,tlb", "mem"])
def test_memory_accesses_equal_perf(keys):
    path = shared("public/perfdata/quipper/perf.data.weight_struct")
    ours, theirs = both("report", "--stdio", "-i", path, "--mem-mode", "--sort", keys)
    assert "# Total weight : 1725\n" in ours
    assert Counter(rows(ours)) == Counter(rows(theirs))


@pytest.mark.parametrize("options, status, message", [
    ("--mem-mode", 1, "no memory accesses\n       record with -d"),
    ("-b", 1, "no branch stacks\n       record with -b"),
    ("--sort symbol_from", 1, "no branch stacks"),
    ("--sort trace", 1, "no fields of a tracepoint"),
    ("--sort dso_size", 2, "perf's sort key dso_size is not supported"),
    ("--hierarchy -F sym", 2, "cannot be combined with --fields"),
    ("-F nothing", 2, "unknown sort key 'nothing'"),
    ("-w 1,x", 2, "-w"), ("-p (", 1, "--parent"), ("one two", 2, "at most one symbol"),
    ("--switch-on nothing", 1, "no event 'nothing' for --switch-on"),
    ("--itrace=i1", 2, "perf inject --itrace"), ("--tui --hierarchy", 1, "--hierarchy"),
])
def test_what_cannot_be_shown_is_an_error(single, options, status, message):
    assert message in sprof("report", *single, *options.split(), status=status).stderr


def test_a_file_is_not_taken_for_a_symbol(single):
    assert "read it with -i" in sprof("report", single[1], status=2).stderr


def test_verbose_shows_paths_and_addresses(single):
    result = sprof("report", *single, "-v", "-g", "none")
    assert re.search(rf"{case('branches-static')} +0x[0-9a-f]+ +\[\.\] eval", result.stdout)
    assert f"binary {case('branches-static')}: build id" in result.stderr


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return [record(tmp_path_factory.mktemp("run"), "-e cpu-clock:u -c 250000", 0.05, seed)
            for seed in (1, 2, 3)]


@pytest.mark.parametrize("options, count", [
    ("-c ratio", 2), ("-c delta -p", 2), ("-c wdiff:2,3 -F", 2), ("--compute delta-abs -F -p", 2),
    ("-c ratio -F --order 0 -s sym", 2), ("-s comm,dso -t ;", 2),
    ("-c delta -C branches-static", 2), ("", 3)])
def test_diff_equals_perf(runs, options, count):
    ours, theirs = both("diff", *options.split(), *runs[:count])

    def steps(report):
        """Start-up has aliases, among which perf chooses in its own way."""
        return [row for row in rows(report.replace(";", " "))
                if row[-1] in ("parse", "eval", "apply", "branches-static")]

    assert Counter(steps(ours)) == Counter(steps(theirs)) != Counter()
    assert [row[:2] for row in steps(ours)] == [row[:2] for row in steps(theirs)]
    assert [line.split() for line in ours.split("\n")[:3]] == \
        [line.split() for line in theirs.split("\n")[:3]]


def test_diff_keeps_its_own_letters(runs):
    assert "Verdict" in sprof("diff", "-c", "branches-static", *runs[:2]).stdout
    assert "--json" in sprof("diff", "-c", "ratio", "--json", *runs[:2], status=2).stderr
    assert "two factors" in sprof("diff", "-c", "wdiff", *runs[:2], status=2).stderr
    assert "--order is 2" in sprof("diff", "--order", 2, *runs[:2], status=2).stderr


def figures(annotation):
    """The figures of each instruction that has samples, with its mnemonic."""
    return [(line[1].split(), line[2][:3]) for line in re.finditer(
        r"^ *((?:[0-9.]+ +)+?)(?:[0-9a-f]+: +)?[↑↓→←]? *([a-z]{2,})\b(?!\()(?!:)",
        annotation, re.M)]


@pytest.mark.parametrize("options", [
    "", "-n", "--show-total-period", "--percent-type global-period", "--percent-type local-hits"])
def test_stdio2_has_perfs_figures(runs, options):
    ours, theirs = (text[text.index("\neval() "):].split("\nSamples: ")[0] for text in
                    both("annotate", "--stdio2", "--no-source", "-i", runs[0], *options.split()))
    assert figures(ours) == figures(theirs) != []
    assert ours.split("\n")[1] == theirs.split("\n")[1]
    assert re.search(r"↑ j", ours)


def test_annotate_shows_a_group_bytes_and_paths(tmp_path):
    path = record(tmp_path, "-e {cpu-clock:u,task-clock:u} -c 250000", 0.05,
                  program="branches-lines")
    shown = sprof("annotate", "-i", path, "--group", "-n", "--asm-raw", "-P", "eval").stdout
    assert "of events 'cpu-clock:u, task-clock:u'" in shown and "/reports/branches.c:" in shown
    assert re.search(r" 55 +push", shown)
    counts = [sum(int(line[at:at + 7].strip() or 0) for line in shown.split("\n")[3:]
                  if not line.startswith("#")) for at in (0, 7)]
    table = sprof("report", "-i", path, "--group", "-F", "sample,sym", "eval").stdout
    assert [tuple(map(str, counts))] == [row[:2] for row in rows(table)]
