import os
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, case, need_program, need_root, run, sprof
from recording import ordinary_user

SOURCE = ROOT / "tests/cases/reports/two_loops.c"
INSTRUCTION = re.compile(r"^(.*?) : +([0-9a-f]+) [> ] *([0-9a-f]+):(?:  (.*))?$", re.M)


def place(mark):
    lines = SOURCE.read_text().splitlines()
    return next(f"two_loops.c:{i + 1}" for i, line in enumerate(lines) if line.endswith(mark))


def figures(text, wanted):
    """The figures of the first line that has some, and wanted after them."""
    line = re.search(rf"^([ \d.%]*\d[ %]*) : .*{re.escape(wanted)}", text, re.M)
    assert line, text
    return [float(word.rstrip("%")) for word in line[1].split()]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("annotate") / "perf.data"
    sprof("record", "-q", "-g", "-o", path, case("two_loops"), 1)
    return path


@pytest.mark.guest(once=True)
def test_samples_go_to_their_lines_and_calls(recording):
    text = sprof("annotate", "-i", recording, "work").stdout
    heavy, light = figures(text, place("/* HEAVY */")), figures(text, place("/* LIGHT */"))
    assert heavy[1] > light[1] > 0 and heavy[1] + light[1] > 95
    calls = [line for line in INSTRUCTION.findall(text) if line[3].endswith(" helper")]
    assert len(calls) == 1 and re.match(r"callq?|bl", calls[0][3])
    assert float(calls[0][0].split("%")[0]) > 2


def test_counts_agree_with_the_report(recording):
    text = sprof("annotate", "-i", recording, "-n", "helper", "--max-stack", 1).stdout
    report = sprof("report", "-i", recording, "-n", "--no-children", "-g", "none").stdout
    counted = sum(int(line[0].strip() or 0) for line in INSTRUCTION.findall(text))
    assert counted == int(re.search(r"% +(\d+) .*\] helper$", report, re.M)[1])


def test_instructions_and_jumps_agree_with_objdump(recording):
    dump = run(need_program("objdump"), "--disassemble=work", "--no-show-raw-insn",
               case("two_loops")).stdout
    listed = INSTRUCTION.findall(sprof("annotate", "-i", recording, "work").stdout)
    assert [line[1] for line in listed] == re.findall(r"^ +([0-9a-f]+):", dump, re.M)
    jumps = dict(re.findall(r"^ +([0-9a-f]+):.*<work\+0x([0-9a-f]+)>", dump, re.M))
    assert jumps and jumps == {line[1]: line[3].split()[-1] for line in listed if line[1] in jumps}


def test_without_a_symbol_the_hottest_comes_first(recording):
    text = sprof("annotate", "-i", recording, "--percent-limit", 2).stdout
    assert re.findall(r"^# (\S+) in /", text, re.M)[:2] == ["work", "helper"]


def test_source_text_is_found_under_a_prefix(recording):
    assert "SPIN(3000000); /* HEAVY */" in sprof("annotate", "-i", recording, "work").stdout
    options = ["annotate", "-i", recording, "work", "--prefix", ".", "--prefix-strip", 99]
    os.mkfifo("two_loops.c")
    text = sprof(*options).stdout
    assert place("/* HEAVY */") in text and "HEAVY" not in text
    os.unlink("two_loops.c")
    Path("two_loops.c").write_text(SOURCE.read_text().replace("HEAVY", "\x1b[2J"))
    os.utime("two_loops.c", (2**32, 2**32))
    text = sprof(*options).stdout
    assert "/* \\x1b[2J */" in text and "newer than the binary" in text


@pytest.mark.parametrize("fate, cause", [("deleted", "No such file"), ("replaced", "build id")])
def test_says_when_the_binary_is_not_the_one_that_ran(fate, cause):
    shutil.copy(case("two_loops"), "program")
    sprof("record", "-q", "./program", 0.3)
    kept = Path(f"root{Path.cwd()}")
    kept.mkdir(parents=True)
    shutil.move("program", kept)
    if fate == "replaced":
        shutil.copy(case("two_loops-fp"), "program")
    result = sprof("annotate", "work", status=1)
    assert "cannot disassemble work" in result.stderr and cause in result.stderr
    assert figures(result.stdout, place("/* HEAVY */"))[0] > 0
    assert not any(line[3] for line in INSTRUCTION.findall(result.stdout))
    assert " helper\n" in sprof("annotate", "work", "--symfs", "root").stdout


def test_inlined_function_stands_for_its_host():
    sprof("record", "-q", case("inlined"), 0.3)
    text = sprof("annotate", "mid").stdout
    assert text.startswith("# outer in ") and "(inlined innermost)" in text


@pytest.mark.guest
def test_running_kernel():
    need_root()
    try:
        open("/proc/kcore", "rb").close()
    except OSError:
        pytest.skip("/proc/kcore cannot be read")
    sprof("record", "-q", "timeout", 1, "dd", "if=/dev/zero", "of=/dev/null", status=124)
    text = sprof("annotate", "--dsos", "[kernel.kallsyms]", "--percent-limit", 0.1).stdout
    assert re.search(r"^.* :  +ffff[0-9a-f]{12} .*:  (callq?|bl) +[a-z_]\w+$", text, re.M), text


def test_ordinary_user():
    with ordinary_user(case("two_loops")) as user:
        run("./sprof", "record", "-q", "./two_loops", 0, **user)
        assert " helper\n" in run("./sprof", "annotate", "work", **user).stdout


def test_unknown_symbol(recording):
    assert "'absent'" in sprof("annotate", "-i", recording, "absent", status=1).stderr
    assert "one symbol" in sprof("annotate", "-i", recording, "a", "b", status=2).stderr
