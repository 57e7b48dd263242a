"""What the tests of `sprof summary` share: both of its forms, and the commands that it prints."""

import json
import os
import re
from pathlib import Path

from harness import BUILD, run, sprof

ON_PATH = {"PATH": f"{BUILD}:{os.environ['PATH']}"}


def environment():
    """That of a user who has installed sprof, and does not use sudo."""
    return {**{name: value for name, value in os.environ.items() if name != "SUDO_UID"}, **ON_PATH}


def summary_text(*options, **more):
    text = sprof("summary", *options, env=environment(), **more).stdout
    assert text.count("\n") <= 60, text
    assert not re.search(r"\b(nan|inf)\b|\(null\)|[\x00-\x09\x0b-\x1f]", text), text
    return text


def summary(*options):
    """The JSON, once the text has been checked too."""
    summary_text(*options)
    return json.loads(sprof("summary", "--json", *options, env=environment()).stdout)


def paste(command):
    return run("bash", "-c", command, env=environment())


def paste_all(*options):
    """Runs each command of the text as a shell would, and returns what each printed."""
    commands = re.findall(r"^  More: (.*)$", summary_text(*options), re.M)
    assert commands
    return {command: paste(command).stdout for command in commands}


def table(text):
    """The rows of a report without children, as (percent, the rest)."""
    return [(float(percent), rest.strip())
            for percent, rest in re.findall(r"^ +([\d.]+)% +(\S.*)$", text, re.M)
            if not rest.startswith(("|", "-"))]


def write_script(name, samples, period=1_000_000):
    """Writes (comm, tid, time, frames) as `perf script` text of cpu-clock.

    Frames go from the root. Each is a function of /srv/app, or a pair of function and object.
    """
    with Path(name).open("w", encoding="utf-8") as out:
        for comm, tid, time, frames in sorted(samples, key=lambda sample: sample[2]):
            out.write(f"{comm} {tid}/{tid} [000] {time:.6f}: {period} cpu-clock:\n")
            for frame in reversed(frames):
                function, path = frame if isinstance(frame, tuple) else (frame, "/srv/app")
                base = 0xffffffff81000000 if "kernel" in path else 4096
                out.write(f"\t{base + sum(function.encode()):x} {function}+0x1 ({path})\n")
            out.write("\n")
    return ["-i", name]
