"""Runs the reading commands of this build and of a release, and lists where they differ.

The inputs are the fixtures, the public files, and a few recordings that the release makes here.
Standard output, standard error and the exit status must all be equal.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = ROOT.parent / "shared/public"

# Every input is read by these. OTHER stands for the input before it.
COMMON_VIEWS = ["report --stdio --header -n -i INPUT", "script -i INPUT"]
# The project's own inputs are read by all of these too, and the public ones by a few in turn.
FURTHER_VIEWS = [
    "folded -i INPUT",
    "flamegraph -i INPUT",
    "export --format json -i INPUT",
    "stacks -i INPUT",
    "diff OTHER INPUT",
    "annotate --stdio -i INPUT",
    "export --format pprof -i INPUT",
    "report --stats -i INPUT",
    "report --stdio --no-children -g fractal,0.5,callee --sort dso,symbol -i INPUT",
    "export --format html -i INPUT",
    "folded --samples --annotate --no-inline --no-demangle -i INPUT",
    "flamegraph --reverse --inverted --short-names -i INPUT",
    "export --format speedscope -i INPUT",
    "report --header-only -I -i INPUT",
    "diff --json --normalize --fail-above 1% INPUT INPUT",
    "report --stdio -g folded --sort comm,pid,srcline --show-total-period -i INPUT",
    "export --format firefox -i INPUT",
    "script --ns -G -F comm,tid,time,event,ip,sym,dso -i INPUT",
    "flamegraph --diff OTHER -i INPUT",
    "folded --wall -i INPUT",
    "report --stdio -g flat --max-stack 4 --focus a --time 10%-60% -i INPUT",
]
VIEWS_IN_TURN = 2
RECORDINGS = {
    "inlined.data": "-g CASES/inlined 0.1",
    "raw-stacks.data": "--call-graph dwarf,8192 --raw-stacks -F 500 CASES/signal_handler 0.1",
    "waits.data": "-g --off-cpu CASES/off_cpu 0.2",
}


class Result(NamedTuple):
    status: bytes
    stdout: bytes
    stderr: bytes


class Program:
    """A build of sprof, run so that its path, its version and the user's settings do not show."""

    def __init__(self, path: Path, home: Path) -> None:
        self.path = path.resolve()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        self.version = subprocess.check_output([self.path, "--version"]).strip()

    def run(self, arguments: list[str]) -> Result:
        done = subprocess.run(["sprof", *arguments], executable=self.path, env=self.environment,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
        return Result(b"%d\n" % done.returncode,
                      done.stdout.replace(self.version, b"sprof VERSION"), done.stderr)


def find_release(release: str, build: Path) -> Path:
    """Returns the binary that is named, or builds the commit that is named, once."""
    if Path(release).is_file():
        return Path(release)
    commit = subprocess.run(["git", "rev-parse", "--verify", "-q", f"{release}^{{commit}}"],
                            cwd=ROOT, capture_output=True, text=True).stdout.strip()
    if not commit:
        sys.exit(f"compare: {release} is neither a file nor a commit")
    folder = build / "releases" / commit
    if not (folder / "build/sprof").exists():
        print(f"building {release} in {folder}", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        sources = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=sources, check=True)
        subprocess.run(["make", "-s", "-C", folder, f"-j{os.cpu_count()}"], check=True,
                       env={"PATH": os.environ["PATH"], "HOME": str(Path.home())})
    return folder / "build/sprof"


def make_recordings(release: Program, cases: Path, folder: Path) -> list[Path]:
    made = []
    for name, options in RECORDINGS.items():
        words = [word.replace("CASES", str(cases)) for word in options.split()]
        result = release.run(["record", "-o", str(folder / name), *words])
        if int(result.status):
            print(f"left out {name}: {result.stderr.decode(errors='replace').strip()}")
        else:
            made.append(folder / name)
    return made


def public_files() -> list[Path]:
    if not PUBLIC.exists():
        print("left out the public files: ../shared/public is absent")
    return sorted(path for path in PUBLIC.glob("*/**/*") if path.is_file())


def command_lines(own: list[Path], public: list[Path], every_view: bool) -> list[list[str]]:
    inputs = own + public
    lines = []
    for index, path in enumerate(inputs):
        further = FURTHER_VIEWS if every_view or path in own else [
            FURTHER_VIEWS[(index * VIEWS_IN_TURN + turn) % len(FURTHER_VIEWS)]
            for turn in range(VIEWS_IN_TURN)]
        names = {"INPUT": str(path), "OTHER": str(inputs[index - 1])}
        lines += [[*(names.get(word, word) for word in view.split()), "-f"]
                  for view in COMMON_VIEWS + further]
    return lines


def compare(release: Program, ours: Program, line: list[str], folder: Path) -> bool:
    """Returns whether the results are equal. If they are not, it keeps them in the folder."""
    before, after = release.run(line), ours.run(line)
    parts = [part for part in Result._fields if getattr(before, part) != getattr(after, part)]
    for side, result in ("release", before), ("build", after):
        for part in parts:
            (folder / side).mkdir(parents=True, exist_ok=True)
            (folder / side / part).write_bytes(getattr(result, part))
    if parts:
        print(f"{' and '.join(parts)} of: sprof {shlex.join(line)}\n"
              f"    diff -ra {folder}/release {folder}/build", flush=True)
    return not parts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of this build")
    parser.add_argument("release", help="a commit, or a built sprof")
    parser.add_argument("--all", action="store_true", help="read every input by every view")
    parser.add_argument("--only", default="", metavar="REGEX", help="run matching command lines")
    options = parser.parse_args()

    folder = options.build.resolve() / "compare"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    release = Program(find_release(options.release, options.build), folder)
    ours = Program(options.build / "sprof", folder)
    own = sorted((ROOT / "tests/fixtures/formats").iterdir())
    own += make_recordings(release, options.build.resolve() / "cases", folder)
    lines = [line for line in command_lines(own, public_files(), options.all)
             if re.search(options.only, " ".join(line))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        equal = sum(pool.map(lambda index: compare(release, ours, lines[index],
                                                   folder / str(index)), range(len(lines))))
    print(f"{equal} of {len(lines)} commands give the same result")
    return 0 if 0 < equal == len(lines) else 1


if __name__ == "__main__":
    sys.exit(main())
