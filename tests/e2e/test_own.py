"""--own: which code is the user's, and how each reading command charges the rest to it."""

import os
import sys
from pathlib import Path

import pytest

from harness import ROOT, folded, need_program, need_root, run, sprof
from profiles import write_folded
from summaries import summary, summary_text, table, write_script

BUILT = ROOT / "tests/cases/questions/built"
LIBC = "/usr/lib/libc.so.6"


def hot_line(source):
    lines = source.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("HOT"))


def assert_hottest(source):
    place = f"{source.name}:{hot_line(source)}"
    first = summary()["lines"]["rows"][0]
    assert (Path(first["file"]).name, first["line"]) == (source.name, hot_line(source))
    assert place in summary_text()
    percent, name = table(sprof("report", "--own", "--no-children", "--sort", "srcline").stdout)[0]
    assert name == place and percent == pytest.approx(first["percent"], abs=0.011)


@pytest.mark.parametrize("name, build", [("hot_line.cc", ["g++", "-O2", "-g"]),
                                         ("hot_line.rs", ["rustc", "-O", "-g"]),
                                         ("hot_line.go", ["go", "build"])])
def test_the_hot_line_comes_first(name, build, tmp_path_factory):
    # rustup finds its toolchains through the real home folder.
    environment = {key: value for key, value in os.environ.items() if key != "HOME"}
    run(need_program(build[0]), *build[1:], "-o", "app", BUILT / name, timeout=600,
        env={**environment, "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")})
    sprof("record", "-g", "./app")
    assert_hottest(BUILT / name)
    assert {Path(row["file"]).name for row in summary()["lines"]["rows"]} == {name}


def test_python_packages_and_the_standard_library_are_not_own():
    need_root()
    os.makedirs("venv/site-packages")
    Path("venv/site-packages/helper.py").write_text(
        "import json\ndef encode(rows):\n    return json.dumps(rows, indent=1)\n")
    Path("app.py").write_text("import time, helper\nwhile time.process_time() < 0.3:\n"
                              "    helper.encode(list(range(2000)))  # HOT\n")
    sprof("record", "-g", sys.executable, "app.py",
          env={**os.environ, "PYTHONPATH": "venv/site-packages"})
    assert_hottest(Path("app.py"))
    assert summary()["lines"]["rows"][0]["callee"] == "encode"


def test_node_modules_are_not_own():
    os.makedirs("node_modules")
    Path("node_modules/helper.js").write_text(
        "exports.order = (items) => [...items].sort((a, b) => a - b);\n")
    Path("app.js").write_text("const helper = require('helper');\n"
                              "const items = Array.from({length: 5000}, Math.random);\n"
                              "for (let i = 0; i < 150; i++)\n  helper.order(items); // HOT\n")
    sprof("record", "-g", need_program("node"), "app.js")
    assert_hottest(Path("app.js"))


@pytest.mark.parametrize("name, is_own", [
    ("app::run", True), ("core::Engine::step", True), ("main.work", True),
    ("com.shop.Cart.total", True), ("app+0x1a20", True),
    ("<app::Row as core::clone::Clone>::clone", True), ("github.com/me/app.Run", True),
    ("JS:*render /srv/app/view.js:3:1", True), ("handle (/srv/app/web.py:12)", True),
    ("std::vector<int>::push_back", False), ("core::ptr::drop_in_place", False), ("malloc", False),
    ("<u64 as core::fmt::Display>::fmt", False), ("net/http.(*conn).serve", False),
    ("java.util.HashMap.get", False), ("vfs_read_[k]", False), ("libz.so.1+0x1a20", False),
    ("JS:*parse /srv/node_modules/a/b.js:1:1", False), ("JS:~emit node:events:467:44", False),
    ("py::dumps:/usr/lib/python3.12/json/__init__.py", False), ("Interpreter", False),
    ("io/netty/Buffer.read", False), ("get (/srv/venv/lib/site-packages/a.py:1)", False)])
def test_the_rule_for_bare_names(name, is_own):
    ((frames, _),) = folded("--own", "-i", write_folded("stacks", f"main;{name} 1\n"))
    assert frames == (["main", name] if is_own else ["main"])


def test_bare_names_are_told_by_their_place():
    write_folded("stacks", "app;_start;main;save;entry_SYSCALL_64;do_syscall_64;vfs_write 1\n")
    assert folded("--own", "-i", "stacks") == [(["main", "save"], 1)]


@pytest.fixture
def calls():
    stacks = [*3 * [["main", "parse", ("malloc", LIBC)]],
              *2 * [["main", "draw", ("blit", "/opt/libgfx.so")]],
              ["main", ("qsort", LIBC), "compare"],
              [("_dl_start", "/usr/lib/ld.so"), ("relocate", "/usr/lib/ld.so")]]
    return write_script("calls", [("app", 1, 5 + i, stack) for i, stack in enumerate(stacks)], 1)


def paths(*options):
    return {";".join(frames[1:]): weight for frames, weight in folded(*options)}


def test_stacks_keep_own_frames_or_else_all(calls):
    assert paths(*calls, "--own") == {"main;parse": 3, "main;draw;blit": 2, "main;compare": 1,
                                      "_dl_start;relocate": 1}
    assert paths(*calls, "--own=^/srv/")["main;draw"] == 2
    assert paths(*calls, "--own=^main$")["main"] == 6


def test_lists_select_the_sampled_code_or_the_charged(calls):
    for name in "malloc", "parse":
        assert paths(*calls, "--own", "-S", name) == {"main;parse": 3}
    shown = sprof("report", *calls, "--own", "--no-children", "-d", "libc.so.6", "-S", "malloc")
    assert table(shown.stdout)[0][1].endswith("parse")


@pytest.mark.parametrize("command", [
    "report", "script", "folded", "stacks", "flamegraph -o -", "export --format json -o -",
    "export --format speedscope -o -", "diff calls calls"])
def test_every_reading_command_takes_it(calls, command):
    words = command.split() + ([] if command.startswith("diff") else calls)
    assert "malloc" in sprof(*words).stdout
    shown = sprof(*words, "--own").stdout
    assert "parse" in shown and "malloc" not in shown and "qsort" not in shown


def test_a_pattern_that_matches_nothing_or_is_bad(calls):
    assert "--own changes nothing" in sprof("folded", *calls, "--own=nowhere").stderr
    assert "not a regular expression" in sprof("summary", *calls, "--own=(", status=1).stderr
    assert summary(*calls, "--own=nowhere")["overview"]["own_percent"] == 0
