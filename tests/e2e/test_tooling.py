"""The project's own checks must be able to fail, and its set-up must do only what it says."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, need_program, run


def write(path, text, mode=0o644):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(mode)


@pytest.mark.parametrize("path, text, fault", [
    ("src/base/a.c", "#include <sprof/load/load.h>", "base may not include load"),
    ("include/sprof/task/a.h", "#include <sprof/symbol/symbol.h>", "task may not include symbol"),
    ("src/load/a.c", '#include "../cli/message.h"', "reaches out of its folder"),
    ("src/load/text/a.c", '#include "symbol/elf/binary.h"', "is private to symbol"),
    ("src/load/text/a.c", '#include "load/builder.h"', ""),
    ("src/other/a.c", "", "other is in no row"),
    ("src/load/a.c", "/*\n */ exit(1);", "a.c:2: only cli may use exit"),
    ("src/base/a.c", "pthread_create(&t, 0, f, 0);", "only thread_start() may create"),
    ("src/base/thread.c", "pthread_create(&t, 0, f, 0);", ""),
    ("src/load/a.c", 'fputs("x", stderr);', "only cli may use stderr"),
    ("src/load/a.c", '#include <sprof/task/task.h>\n/* exit(1) */ f("puts()"); _exit(1);', ""),
    ("src/cli/a.c", "#include <sprof/tui/browser.h>\nexit(1);", ""),
])
def test_the_check_of_the_layers(path, text, fault):
    write(path, text)
    assert fault in run(sys.executable, ROOT / ".ci/layers.py", ".", status=int(bool(fault))).stdout


def test_a_crowded_folder_is_a_fault():
    for number in range(17):
        write(f"src/load/text/{number}.c", "")
    assert "17 C sources" in run(sys.executable, ROOT / ".ci/layers.py", ".", status=1).stdout


@pytest.fixture
def mocks(tmp_path):
    """An environment whose package tools only write down how they were called."""
    need_program("apt-get")
    write("mock/apt-get", f'#!/bin/sh\necho "apt-get $*" >> {tmp_path}/calls\n', 0o755)
    write("mock/sudo", f'#!/bin/sh\necho sudo >> {tmp_path}/calls\nexec "$@"\n', 0o755)
    write("mock/id", '#!/bin/sh\necho "${MOCK_UID:-0}"\n', 0o755)
    write("calls", "")
    env = {name: value for name, value in os.environ.items()
           if not name.startswith("MAKE") and name != "NO_BPF"}
    return {**env, "PATH": f"{tmp_path}/mock:{os.environ['PATH']}"}


@pytest.mark.parametrize("uid", ["0", "1000"])
def test_setup_installs_only_what_is_missing_and_says_so(mocks, uid):
    shutil.copy(ROOT / ".ci/setup", ".")
    write("packages/present.txt", "# comment\n\ndpkg\nabsent-a unless=sh\nabsent-b arch=none\n")
    write("packages/lacking.txt", "absent-c\nabsent-d unless=absent-program\nabsent-c\n")
    assert run("./setup", "present", env=mocks).stdout == Path("calls").read_text() == ""
    said = run("./setup", "present", "lacking", env={**mocks, "MOCK_UID": uid}).stdout
    calls = Path("calls").read_text()
    assert said.endswith("apt-get: absent-c absent-d\n")
    assert calls.endswith("install -y --no-install-recommends absent-c absent-d\n")
    assert ("sudo" in said) == ("sudo" in calls) == (uid != "0")


def test_plain_make_names_what_is_missing_and_installs_nothing(mocks, tmp_path):
    write("mock/pkg-config", '#!/bin/sh\ncase "$*" in *capstone*) exit 1; esac\n', 0o755)
    said = run("make", "-C", ROOT, f"BUILD={tmp_path}/build", "CLANG=absent", env=mocks,
               status=2).stderr
    assert "recommends libcapstone-dev " in said and " clang" in said and "NO_BPF=1" in said
    assert Path("calls").read_text() == ""
    assert not list(tmp_path.rglob("*.o"))


def copy_runner(behaviour):
    """Copies .ci/run to where it installs nothing, and where make runs this script."""
    write(".ci/setup", "#!/bin/sh\n", 0o755)
    for name in "run", "skips.py", "expected-skips.txt":
        shutil.copy(ROOT / ".ci" / name, ".ci")
    write("mock/make", f"#!/bin/sh\n{behaviour}\n", 0o755)


@pytest.mark.parametrize("behaviour, last_line", [
    ("true", "2 passed, 0 failed, 0 skipped"),
    ("false", "0 passed, 2 failed, 0 skipped"),
    ("echo 'SKIPPED [1] a.py:1: ../shared/a is absent'; echo 5 passed, 0 failed, 1 skipped",
     "10 passed, 0 failed, 2 skipped"),
    ("echo 5 passed, 0 failed, 1 skipped", "10 passed, 1 failed, 2 skipped"),
    ("echo 5 passed, 0 failed, 0 skipped; false", "10 passed, 2 failed, 0 skipped"),
    ("echo 5 passed, 3 failed, 0 skipped", "10 passed, 6 failed, 0 skipped"),
])
def test_the_runner_counts_every_stage(mocks, behaviour, last_line):
    copy_runner(behaviour)
    result = run(".ci/run", "lint", "fuzz", env=mocks, status=int(" 0 failed" not in last_line))
    assert result.stdout.splitlines()[-1] == last_line


@pytest.mark.parametrize("stage, body, status, listed", [
    ("guests", "pytest.skip('this CPU has no SVE')", 0, "1 this CPU has no SVE"),
    ("sanitize", "pytest.skip('this CPU has no SVE')", 1, "1 UNEXPECTED: this CPU has no SVE"),
    ("guests", "pytest.skip('perf is not installed')", 1, "1 UNEXPECTED: perf is not installed"),
    ("guests", "pytest.xfail('a limit')", 0, "1 known fault: test_one.py::test_one - "),
])
def test_the_runner_lists_skips_and_fails_on_an_unexpected_one(mocks, stage, body, status, listed):
    for name in "conftest.py", "pytest.ini":
        shutil.copy(ROOT / "tests" / name, ".")
    write("test_one.py", f"import pytest\ndef test_one(): {body}\n")
    copy_runner(f"{sys.executable} -m pytest test_one.py")
    assert listed in run(".ci/run", stage, env=mocks, status=status).stdout.split("== skips")[1]
