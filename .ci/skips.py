"""usage: skips.py LOG...

Lists the skips and expected failures in the logs of CI's stages, each named STAGE.log. The exit
status is 1 if a skip is not in expected-skips.txt, or if a log counts more skips than it lists.
"""

import os
import platform
import re
import sys
from collections import Counter
from pathlib import Path

EXPECTED = Path(__file__).with_name("expected-skips.txt")


def circumstances(stage: str) -> set[str]:
    """The words by which expected-skips.txt can refer to this stage of this run."""
    return {"any", stage.removesuffix("-rest"), platform.machine(),
            "root" if os.geteuid() == 0 else "unprivileged"}


def is_expected(stage: str, reason: str) -> bool:
    entries = (line.split(maxsplit=1) for line in EXPECTED.read_text().splitlines()
               if line.strip() and not line.startswith("#"))
    return any(where in circumstances(stage) and re.fullmatch(pattern, reason)
               for where, pattern in entries)


def check(log: Path) -> bool:
    text = log.read_text(errors="replace")
    skips: Counter[str] = Counter()
    for count, reason in re.findall(r"^SKIPPED \[(\d+)\] \S+: (.*)", text, re.M):
        skips[reason] += int(count)
    failures = re.findall(r"^XFAIL (.*)", text, re.M)
    counted = sum(map(int, re.findall(r"^\d+ passed, \d+ failed, (\d+) skipped$", text, re.M)))
    if unlisted := counted - skips.total() - len(failures):
        skips["the log gives no reason"] = unlisted

    unexpected = {reason for reason in skips if not is_expected(log.stem, reason)}
    for reason, count in sorted(skips.items()):
        print(f"{log.stem:9} {count:4} {'UNEXPECTED: ' * (reason in unexpected)}{reason}")
    for failure in failures:
        print(f"{log.stem:9} {1:4} known fault: {failure}")
    return not unexpected


if __name__ == "__main__":
    if not all([check(Path(name)) for name in sys.argv[1:]]):
        sys.exit("mend the cause of each unexpected skip, or explain it in .ci/expected-skips.txt")
