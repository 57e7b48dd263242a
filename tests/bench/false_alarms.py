"""Measures how often `sprof diff --fail-above` fails between runs of one unchanged program.

Usage: false_alarms.py SPROF RUNS EVENT PROGRAM [ARGUMENT...]
"""

import subprocess
import sys
import tempfile
from itertools import permutations

GATES = ("0%", "10%")


def fails(sprof: str, *arguments: str) -> bool:
    result = subprocess.run([sprof, "diff", *arguments], capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(result.stderr)
    return result.returncode == 1


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    sprof, runs, event, *program = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{run}.data" for run in range(int(runs))]
        for path in paths:
            subprocess.run([sprof, "record", "-q", "-g", "-e", event, "-o", path, *program],
                           check=True)
        pairs = list(permutations(paths, 2))
        for options in (list[str](), ["--normalize"]):
            for gate in GATES:
                arguments = ["--fail-above", gate, *options]
                alarms = sum(fails(sprof, *arguments, *pair) for pair in pairs)
                print(f"{' '.join(arguments):30} {alarms} of {len(pairs)} ordered pairs")


if __name__ == "__main__":
    main()
