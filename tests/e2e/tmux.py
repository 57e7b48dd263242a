"""A shell in a tmux of its own, to drive the browser as a person would."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from harness import SPROF, need_program, run
from recording import wait_until

STACKS = """\
main;parse;lex 400
main;parse;build;allocate 200
main;render;allocate 300
main;render 100
"""
TABLE = "q quit"


class Terminal:
    def __init__(self):
        need_program("tmux")
        # The path of a socket is short, and that of pytest's scratch folder may not be.
        self.folder = Path(tempfile.mkdtemp(prefix="sprof-tmux-"))
        self.environment = dict(os.environ, LC_ALL="C.UTF-8", PS1="ready> ")
        # Python's readline may have set the last two, which curses prefers to the window's size.
        for name in ("NO_COLOR", "TMUX", "ENV", "LINES", "COLUMNS"):
            self.environment.pop(name, None)
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "-c", Path.cwd(),
                  "env", "PS1=ready> ", "TERM=screen-256color", "sh", "-i")
        self.expect("ready>")

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-f", os.devnull, "-S", self.folder / "socket", *arguments,
                   env=self.environment, encoding="utf-8", **options).stdout

    def close(self):
        self.tmux("kill-server", status=None)
        shutil.rmtree(self.folder)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text, ";", "send-keys", "Enter")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def sprof(self, *arguments, before=""):
        """Starts sprof, with its pid in the file 'pid'."""
        command = shlex.join(str(word) for word in (SPROF, *arguments))
        Path("start.sh").write_text(f"echo $$ > pid\nulimit -c 0\n{before} exec {command}\n")
        self.type("sh start.sh")

    def pid(self):
        return int(Path("pid").read_text())

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def state(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def expect(self, *present, absent=()):
        """Waits for a screen with all of present and none of absent, and returns it."""
        def ready():
            screen = self.screen()
            if all(text in screen for text in present) and \
                    not any(text in screen for text in absent):
                return screen
        return wait_until(ready, lambda: f"wanted {present} and not {absent} in\n{self.screen()}")

    def modes(self):
        return run("stty", "-g", "-F", self.state("pane_tty")).stdout

    def exit_status(self):
        """Waits for the shell to be back, and returns the status of its last command."""
        wait_until(lambda: self.state("alternate_on") == "0", self.screen)
        Path("status").unlink(missing_ok=True)
        self.type("echo $? > status")
        return int(wait_until(lambda: Path("status").exists() and Path("status").read_text(),
                              self.screen))


def open_report(terminal, *arguments, stacks=STACKS, before=""):
    Path("in.folded").write_text(stacks, encoding="utf-8")
    terminal.sprof("report", "-i", "in.folded", "--sort", "symbol", *arguments, before=before)
    return terminal.expect(TABLE)


def rows(screen):
    return [" ".join(line.split()) for line in screen.splitlines()[2:-1] if line.strip()]


def expect_rows(terminal, *wanted):
    wait_until(lambda: rows(terminal.screen()) == list(wanted), terminal.screen)


def search(terminal, text):
    terminal.press("/")
    terminal.type(text)
