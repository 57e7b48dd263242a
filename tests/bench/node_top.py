"""Prints the TypeScript compiler's hottest functions, by sprof and by `node --cpu-prof`.

Usage: node_top.py SPROF NODE TSC [OPTION OF RECORD]...

Both sample the main thread of one run. V8 gives the time of native code to the function that called
it, and that of its collector to none, so sprof's samples are counted in the same way.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

FRAME = re.compile(r"\s*[0-9a-f]+ (.*) \((.*)\)")
# The collector, and the writing of V8's own profile.
UNSEEN = re.compile("CollectGarbage|node::profiler::")
SHOWN = 10


def by_v8(path: Path) -> Counter[str]:
    profile = json.loads(path.read_text())
    frames = {node["id"]: node["callFrame"] for node in profile["nodes"]}
    return Counter(frame["functionName"] or f"(anonymous:{frame['lineNumber'] + 1})"
                   for frame in map(frames.__getitem__, profile["samples"]) if frame["url"])


def by_sprof(sprof: str, path: Path) -> Counter[str]:
    text = subprocess.run([sprof, "script", "-i", path, "-F", "pid,tid,ip,sym,dso"], check=True,
                          capture_output=True, text=True).stdout
    counts: Counter[str] = Counter()
    for block in filter(str.strip, text.split("\n\n")):
        heading, *lines = block.strip().splitlines()
        frames = [match.groups() for match in map(FRAME.fullmatch, lines) if match]
        names = [name for name, file in frames if re.search(r"\.js$|^node:|^\[node\]$", file)]
        if names and len(set(heading.strip().split("/"))) == 1 and not UNSEEN.search(block):
            counts[names[0]] += 1
    return counts


def main(sprof: str, node: str, compiler: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "empty.ts").touch()
        subprocess.run([sprof, "record", "-g", "-F", "1999", *options, "-o", folder / "perf.data",
                        "--", node, "--cpu-prof", "--cpu-prof-interval=500",
                        f"--cpu-prof-dir={folder}", "--cpu-prof-name=v8.json", compiler, "--noEmit",
                        "--lib", "esnext,dom", "--typeRoots", folder, folder / "empty.ts"],
                       check=True)
        ours, theirs = by_sprof(sprof, folder / "perf.data"), by_v8(folder / "v8.json")
    print(f"{ours.total()} samples by sprof, {ours['[unknown]']} unknown; {theirs.total()} by V8")
    for function, _ in (Counter(dict(ours.most_common(SHOWN))) +
                        Counter(dict(theirs.most_common(SHOWN)))).most_common():
        print(f"{ours[function] / ours.total():6.1%} {theirs[function] / theirs.total():6.1%}  "
              f"{function}")


if __name__ == "__main__":
    main(*sys.argv[1:])
