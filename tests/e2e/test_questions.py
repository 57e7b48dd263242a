"""The commands of docs/questions.md run as they are written."""

import re
import shutil

from harness import ROOT, case, sprof
from stacks import need_bpf
from summaries import paste


def test_every_command_that_reads_a_recording():
    need_bpf()
    sprof("record", "--off-cpu", case("chain"), "0.2")
    for name in "before.data", "after.data":
        shutil.copy("perf.data", name)
    commands = set(re.findall(r"\| `(sprof .*)` \|", (ROOT / "docs/questions.md").read_text()))
    reading = [line for line in commands
               if line.split()[1] not in ("record", "top", "stat", "doctor")]
    assert len(reading) > 15
    for line in reading:
        paste(line.replace("FUNCTION", "hot"))
