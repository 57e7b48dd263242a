"""Measures the false alarms and the catch rate of `sprof diff --fail-above 10%` on this machine.

Recordings of tests/cases/reports/mixed_work.c are made by turns: one as it is, and one with one of
its functions doing 30% more work. A false alarm is a failed gate between two unchanged recordings.
A catch is a failed gate that names the slower function.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, permutations

FUNCTIONS = ("checksum", "look_up", "sort", "format", "ask_kernel")
MOST_FALSE_ALARMS = 0.05
LEAST_CATCHES = 0.9
# Comparisons of recordings that were not made one after the other, for each of the two rates.
DISTANT_PAIRS = 150


def rounds_for(program: str, seconds: float) -> int:
    """Machines differ fourfold, so a run is sized by CPU time."""
    before = time_of_children()
    subprocess.run([program, "30"], check=True)
    return max(1, round(30 * seconds / (time_of_children() - before)))


def time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def failures(sprof: str, before: str, after: str) -> list[str]:
    result = subprocess.run([sprof, "diff", "--json", "--fail-above", "10%", before, after],
                            capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(result.stderr)
    return [each["name"] for each in json.loads(result.stdout)["functions"] if each["fails"]]


def rate(label: str, outcomes: list[bool]) -> float:
    share = sum(outcomes) / len(outcomes)
    print(f"{label:44} {sum(outcomes):3} of {len(outcomes):3}  {share:6.1%}", flush=True)
    return share


def some(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return random.Random(1).sample(pairs, min(len(pairs), DISTANT_PAIRS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sprof")
    parser.add_argument("program", help="the built mixed_work")
    parser.add_argument("--runs", default="10", help="in each recording (default: 10)")
    parser.add_argument("--run-seconds", type=float, default=0.2, help="default: 0.2")
    parser.add_argument("--seconds", type=float, default=170, help="to record for (default: 170)")
    options = parser.parse_args()
    rounds = str(rounds_for(options.program, options.run_seconds))
    slowed: list[str] = []

    with tempfile.TemporaryDirectory() as folder:
        def record(name: str, *change: str) -> None:
            subprocess.run([options.sprof, "record", "-q", "-g", "--runs", options.runs, "-o",
                            f"{folder}/{name}", options.program, rounds, *change], check=True)

        def alarms(first: int, second: int) -> bool:
            failed = failures(options.sprof, f"{folder}/same{first}", f"{folder}/same{second}")
            if failed:
                print(f"  false alarm, {first} to {second}: {', '.join(failed[:3])}")
            return bool(failed)

        def catches(first: int, second: int) -> bool:
            return slowed[second] in failures(options.sprof, f"{folder}/same{first}",
                                              f"{folder}/slow{second}")

        end = time.monotonic() + options.seconds
        for function in cycle(FUNCTIONS):
            if time.monotonic() > end and len(slowed) > 2:
                break
            record(f"same{len(slowed)}")
            record(f"slow{len(slowed)}", function, "30")
            slowed.append(function)

        count = len(slowed)
        distant = some([(first, second) for first, second in permutations(range(count), 2)])
        print(f"{2 * count} recordings of {options.runs} runs of {options.run_seconds} s")
        alarm_rates = [
            rate("False alarms, against the next recording",
                 [alarms(number, number + 1) for number in range(count - 1)]),
            rate("False alarms, between any two", [alarms(*pair) for pair in distant])]
        catch_rates = [
            rate("Caught, against the recording before",
                 [catches(number, number) for number in range(count)]),
            rate("Caught, against any", [catches(*pair) for pair in distant])]
    if max(alarm_rates) >= MOST_FALSE_ALARMS or min(catch_rates) < LEAST_CATCHES:
        sys.exit(f"missed: under {MOST_FALSE_ALARMS:.0%} false alarms, {LEAST_CATCHES:.0%} caught")


if __name__ == "__main__":
    main()
