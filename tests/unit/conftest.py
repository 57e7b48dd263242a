"""Shows each case of each cmocka program to pytest as a test."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPROF_BUILD", ROOT / "build")).resolve()


def pytest_collect_file(parent, file_path):
    if file_path.match("test_*.c"):
        return Program.from_parent(parent, path=file_path)
    return None


class Program(pytest.File):
    def collect(self):
        self.cases = list(dict.fromkeys(re.findall(r"cmocka_unit_test\w*\(\s*(\w+)",
                                                   self.path.read_text())))
        assert self.cases, "it lists no cmocka_unit_test()"
        return [Case.from_parent(self, name=name) for name in self.cases]

    @functools.cached_property
    def result(self):
        return subprocess.run([BUILD / self.path.relative_to(ROOT).with_suffix("")], cwd=ROOT,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=600,
                              stderr=subprocess.STDOUT, text=True, errors="backslashreplace")

    def outcomes(self, case):
        return re.findall(rf"\[ *(OK|SKIPPED|FAILED) *\] {case}$", self.result.stdout, re.M)

    def failed_outside_cases(self):
        """As it does when it leaks."""
        return self.result.returncode != 0 and all(
            set(self.outcomes(case)) <= {"OK", "SKIPPED"} for case in self.cases)


class Case(pytest.Item):
    def runtest(self):
        outcomes, result = self.parent.outcomes(self.name), self.parent.result
        is_last = self.name == self.parent.cases[-1]
        if f"] {self.name}\n" not in result.stdout and self.name != self.parent.cases[0]:
            pytest.fail("the program ended before this case", pytrace=False)
        if not outcomes or "FAILED" in outcomes or is_last and self.parent.failed_outside_cases():
            pytest.fail(f"exit status {result.returncode}\n{result.stdout}", pytrace=False)
        if "SKIPPED" in outcomes:
            said = result.stdout.partition(f"] {self.name}\n")[2].partition("[  SKIPPED ]")[0]
            pytest.skip(f"{self.name}: {said.strip() or 'cannot run here'}")

    def reportinfo(self):
        return self.path, 0, self.name
