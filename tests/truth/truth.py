"""Runs the oracle on real programs, and prints how true sprof's stacks are in each."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("SPROF_BUILD", HERE.parents[1] / "build")).resolve()

MOST_FALSE = 0.0001
LEAST_TRUE = 0.99

SQL = """
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
select count(distinct printf('%d of %s', i * 7919 % 1009, hex(i))), sum(i / 3.0) from n
"""

PYTHON = """
import json, os, re
def work(i):
    text = json.dumps({"k": [i, i / 3, str(i)]})
    return sorted(re.sub(r"\\d", lambda digit: digit[0] * 2, text).split()), json.loads(text)
work(0)
os.getppid()
for i in range(100000):
    work(i)
"""


@dataclass
class Workload:
    title: str
    command: str  # a shell would split it at spaces, and "{}" stands for the argument
    start: str = ""  # the function at which stepping starts, or else at the first instruction
    build: str = ""  # a shell command, in which $here is this folder
    argument: str = ""
    outgrows_copy: bool = False  # a known miss: a copy of the default size truncates it


def generated(seed: int, flags: str) -> str:
    return f"{sys.executable} $here/generate.py {seed} . && gcc -O2 {flags} mixed.c mixed.s"


WORKLOADS = {
    "sqlite3": Workload("sqlite3", "/usr/bin/sqlite3 :memory: {}", "sqlite3_step", argument=SQL),
    "python3": Workload("python3", "/usr/bin/python3 -c {}", "getppid", argument=PYTHON),
    "throws": Workload("A C++ program that throws", "./a.out", "work",
                       "g++ -O2 $here/workloads/throws.cc"),
    "gmp": Workload("GMP", "./a.out", "work", "gcc -O2 $here/workloads/bignum.c -lgmp -Wl,-z,now"),
    "x264": Workload("x264", "/usr/bin/x264 --quiet --threads 1 --tune zerolatency --qp 40 "
                     "--input-res 32x32 -o out.264 clip.yuv", "x264_encoder_encode",
                     outgrows_copy=True),
    "openssl": Workload("OpenSSL's ciphers", "./a.out", "work",
                        "gcc -O2 -fno-inline $here/workloads/ciphers.c -lcrypto"),
    "glibc": Workload("Signals and longjmp with glibc", "./a.out", "work",
                      "gcc -O2 $here/workloads/library.c -lm"),
    "musl": Workload("The same with musl, static and stripped", "./a.out", "",
                     "musl-gcc -O2 -static -s $here/workloads/library.c"),
    "generated": Workload("Generated C and assembly", "./a.out", "work", generated(1, "")),
    "stripped": Workload("Another, stripped", "./a.out", "work",
                         generated(2, "-s -Wl,--export-dynamic-symbol=work")),
}


@dataclass
class Counts:
    true: int
    truncated: int
    false: int
    in_kernel: int
    steps: int

    @property
    def judged(self) -> int:
        return self.true + self.truncated + self.false

    def is_seldom_false(self) -> bool:
        return self.false <= MOST_FALSE * self.judged

    def meets_target(self) -> bool:
        return self.is_seldom_false() and self.true >= LEAST_TRUE * self.judged > 0

    def __str__(self) -> str:
        return f"{self.true / self.judged:.2%} / {self.false / self.judged:.3%}"


def write_clip(path: Path) -> None:
    """Frames of 32 by 32 in which a noisy slope drifts, so that there is motion to search for."""
    chance = random.Random(1)
    path.write_bytes(bytes((x * 5 + y * 3 + frame * 7) % 200 + chance.randrange(24)
                           for frame in range(60) for y in range(48) for x in range(32)))


def judge(workload: Workload, steps: int, witnesses: list[str],
          sprof: Path = BUILD / "sprof") -> tuple[dict[str, Counts], str]:
    """The counts of each witness, and the oracle's whole report."""
    with tempfile.TemporaryDirectory() as folder:
        write_clip(Path(folder, "clip.yuv"))
        subprocess.run(workload.build, shell=True, check=True, cwd=folder,
                       env={**os.environ, "here": str(HERE)})
        command = [str(BUILD / "truth" / "oracle"), "-n", str(steps)]
        command += [f"-w{witness}" for witness in witnesses]
        command += ["-f", workload.start] if workload.start else []
        command += [str(sprof), *(word.format(workload.argument)
                                  for word in workload.command.split())]
        report = subprocess.run(command, check=True, cwd=folder, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, text=True).stdout
    return {name: Counts(*map(int, re.findall(r"\d+", figures)))
            for name, figures in re.findall(r"^(\w+): (.*)", report, re.MULTILINE)}, report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000000, help="instructions of each program")
    parser.add_argument("--sprof", type=Path, default=BUILD / "sprof", help="the build to judge")
    parser.add_argument("--verbose", action="store_true", help="list the functions at fault")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    options = parser.parse_args()
    status = 0
    print("Each cell is the share of stacks that are true and whole / false.\n\n"
          "| Program | `bpf` | `dwarf` | libunwind | Finished in the kernel |\n"
          "|---|---|---|---|---|")
    for name in options.names or WORKLOADS:
        counts, report = judge(WORKLOADS[name], options.steps, ["bpf", "dwarf", "libunwind"],
                               options.sprof.resolve())
        bpf, dwarf = counts["bpf"], counts["dwarf"]
        is_excused = WORKLOADS[name].outgrows_copy and dwarf.is_seldom_false()
        print(f"| {WORKLOADS[name].title} | {' | '.join(map(str, counts.values()))} "
              f"| {min(bpf.in_kernel / bpf.judged, 1):.0%} |", flush=True)
        if not (bpf.meets_target() and (dwarf.meets_target() or is_excused)):
            status = 1
        elif not options.verbose:
            continue
        print(report, file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
