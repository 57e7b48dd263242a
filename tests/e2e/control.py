"""Drives record or stat through --control, around a workload that takes known page faults."""

import contextlib
import os
import subprocess

from harness import SPROF, case
from recording import running

PAGES = 100


class Controlled:
    def __init__(self, process, commands, answers):
        self.process, self.commands, self.answers = process, commands, answers

    def send(self, command):
        os.write(self.commands, command.encode() + b"\n")
        assert os.read(self.answers, 5) == b"ack\n\0"

    def fault(self):
        """Returns once the workload has taken PAGES more faults."""
        self.process.stdin.write(b".")
        assert self.process.stdout.read(1)

    def finish(self):
        said = self.process.communicate(timeout=90)[1].decode()
        assert self.process.returncode == 0, said
        return said


@contextlib.contextmanager
def controlled(*arguments):
    for name in ("commands", "answers"):
        os.mkfifo(name)
    with running(SPROF, *arguments, "--control", "fifo:commands,answers", case("touch_pages"),
                 PAGES, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                 bufsize=0) as process:
        assert process.stdout.read(1), process.stderr.read()
        with open("commands", "wb") as commands, open("answers", "rb") as answers:
            yield Controlled(process, commands.fileno(), answers.fileno())
