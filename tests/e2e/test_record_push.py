"""`sprof record --push`: windows as they close, and what becomes of them when the server fails."""

import os
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import clickhouse
from fleet import EVER, FORMATS, need_server, push, refusal, text
from harness import SPROF, case, folded, has_path, share, sprof
from project import make
from recording import finish, running, samples, wait_until
from relay import Relay, Request

FULL = (500, b"Code: 243, e.displayText() = DB::Exception: Cannot reserve 1 MiB, not enough space")


def options(url, *more):
    return ["record", "-g", "-e", "cpu-clock", "-F", "999", "--push", url,
            "--push-interval", "100ms", "--push-dir", "spool", *more]


def recorder(url, *more):
    return running(SPROF, *options(url, *more), "--", case("chain-fp"), "600",
                   stderr=subprocess.PIPE, text=True)


def stop(process):
    return finish(process, signal.SIGTERM, status=128 + signal.SIGTERM)


def waiting():
    return sorted(Path("spool").glob("*/*.window"))


def samples_in(window):
    return int(window.name.split("-")[2])


def stored_samples(url):
    return sum(weight for _, weight in folded("--samples", "-i", url))


def assert_all_arrived(url):
    """On a busy machine, the recorder may have ended before it had sent everything."""
    if waiting():
        push(url.split("?")[0], "--push-dir", "spool")
    assert folded("--annotate", "-i", url) == folded("--annotate", "-i", "perf.data")
    assert not waiting()


def test_windows_arrive_while_it_records_and_add_up_to_the_file(url):
    with recorder(url, "-o", "perf.data", "--label", "zone=a", "--host", "web1") as process:
        wait_until(lambda: re.search(r"windows : [3-9]", text(
            "report", "--header-only", "-i", url, status=None)))
        said = stop(process)
    left = sum(map(samples_in, waiting()))
    assert f"Pushed {samples() - left} samples" in said
    assert_all_arrived(f"{url}?label=zone=a&hosts=web1")
    lines = ("report", "--stdio", "-g", "none", "--sort", "pid,cgroup,dso,srcline", "-i")
    assert sorted(text(*lines, url).split("\n")) == sorted(text(*lines, "perf.data").split("\n"))


def test_it_writes_no_file_unless_asked(url):
    sprof("record", "-g", "--push", url, "--", case("before_after"), "0.1")
    assert os.listdir() == [".local"]
    push(url)
    assert share(folded("-i", url), lambda frames: has_path(frames, ["main", "parse", "work"])
                 or has_path(frames, ["main", "render"])) > 0.8


def test_its_options_need_it():
    assert "need --push" in refusal("record", "--label", "a=b", "true", status=2)


def test_a_folder_that_cannot_be_used_stops_it_before_the_command(url):
    Path("spool").touch()
    assert "--push-dir" in refusal(*options(url), "echo", "ran")


def test_windows_outlive_the_server_and_the_recorder(server, url):
    with recorder(url, "-o", "perf.data") as process:
        wait_until(lambda: text("folded", "-i", url, status=None))
        server.kill()
        wait_until(lambda: len(waiting()) >= 3)
        held = set(waiting())
        server.start()
        wait_until(lambda: held.isdisjoint(waiting()))
        server.kill()
        wait_until(waiting)
        said = stop(process)
    assert "windows will wait in spool" in said and "still in" in said
    assert all(path.stat().st_mode & 0o077 == 0 for path in [*waiting(), waiting()[0].parent])
    server.start()
    wait_until(lambda: sprof(*options(url, "--host", "later"), "true") and not waiting())
    assert_all_arrived(f"{url}?hosts={os.uname().nodename}")


def test_what_a_killed_recorder_left_is_sent_once(server, database, url):
    """The server stores each window, but its answer is lost. So is the answer that it has
    one, which would let the recorder remove that window's file before the test has counted it."""
    def lose_answer(request):
        answer = request.answer()
        verbs = "INSERT|SELECT" if answer[1] else "INSERT"
        return None if re.match(f"({verbs}) .*sprof_samples", request.sql) else answer

    with Relay(server.port, lose_answer) as relay:
        with running(case("chain-fp"), "600") as target, running(
                SPROF, *options(relay.url(database), "-p", target.pid), stderr=subprocess.DEVNULL):
            wait_until(lambda: len(waiting()) >= 3 and text("folded", "-i", url, status=None))
        expected = sum(map(samples_in, waiting()))
        relay.policy = Request.answer
        assert f"Pushed {expected} samples" in push(relay.url(database), "--push-dir", "spool")
    assert stored_samples(url) == expected and not waiting()


def test_sampling_goes_on_while_the_server_hangs(server, database, url):
    wake = threading.Event()
    with Relay(server.port, lambda request: wake.wait() and request.answer()) as relay:
        with recorder(relay.url(database), "-o", "perf.data") as process:
            try:
                wait_until(lambda: len(waiting()) >= 5)
            finally:
                wake.set()
            stop(process)
    assert_all_arrived(url)


def test_a_full_server_costs_the_oldest_windows_and_every_sample_is_counted(server, database, url):
    def refuse(request):
        return FULL if request.sql.startswith("INSERT INTO") else request.answer()

    push(url)
    seen = set()

    def overflowed():
        seen.update(waiting())
        return len(seen) > 8

    with Relay(server.port, refuse) as relay:
        small = ("--push-dir-size", "24K")
        with recorder(relay.url(database), "-q", "-o", "perf.data", *small) as process:
            wait_until(overflowed)
            said = stop(process)
        assert 0 < sum(path.stat().st_size for path in waiting()) <= 24 * 1024
        relay.policy = Request.answer
        push(relay.url(database), "--push-dir", "spool")
    assert "not enough space" in said and "is full" in said
    dropped = int(re.search(r"dropped \d+ windows in all, with (\d+) samples", said)[1])
    assert dropped + stored_samples(url) == samples()
    assert f"{dropped} samples are missing" in sprof("folded", "-i", url).stderr


def test_a_window_that_the_folder_cannot_take_is_sent_from_memory(url):
    said = sprof(*options(url, "--push-interval", "1h", "--push-dir-size", "4K", "-o", "perf.data"),
                 "--", "/usr/bin/python3", "-c", "import asyncio, json, unittest").stderr
    assert "does not fit" in said and "dropped" not in said
    assert_all_arrived(url)


def plant_window(server, database):
    folder = Path("spool", f"127.0.0.1:{server.port},{database}")
    folder.mkdir(mode=0o700, parents=True)
    (window,) = (FORMATS / "spool-1").glob("*.window")
    return Path(shutil.copyfile(window, folder / window.name))


def test_a_waiting_window_of_version_1_is_sent(server, database, url):
    plant_window(server, database)
    push(url, "--push-dir", "spool")
    expected = (FORMATS / "spool-1/expected.folded").read_text()
    assert text("folded", "-i", url, *EVER, "--label", "fixture=spool") == expected


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: data[:-9],
                                   lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]])
def test_a_damaged_window_is_dropped_and_said(server, database, url, spoil):
    window = plant_window(server, database)
    window.write_bytes(spoil(window.read_bytes()))
    (window.parent / "notes.window").write_text("not ours")
    assert "is damaged" in refusal("push", "--to", url, "--push-dir", "spool")
    assert [path.name for path in waiting()] == ["notes.window"]


def test_the_password_reaches_only_the_server(server, database, url, monkeypatch):
    monkeypatch.setenv("SPROF_CLICKHOUSE_PASSWORD", clickhouse.PASSWORD)
    show = f'cat /proc/$PPID/cmdline /proc/$PPID/environ; env; exec {case("chain-fp")} 0.1'
    result = sprof(*options(server.url(database, "guarded"), "-o", "perf.data", "--no-compress",
                            "--raw-stacks"), "--", "sh", "-c", show, text=False)
    assert b"--push-dir" in result.stdout and b"HOME=" in result.stdout
    for seen in result.stdout, result.stderr, Path("perf.data").read_bytes():
        assert clickhouse.PASSWORD.encode() not in seen
    monkeypatch.delenv("SPROF_CLICKHOUSE_PASSWORD")
    assert stored_samples(url) == samples()


def test_the_demo_compares_and_draws_a_fleet(tmp_path):
    need_server()
    said = make("demo-fleet-run", f"FLEET_DEMO_DIR={tmp_path}").stdout
    assert all(re.search(rf"% +web{i} +\[\.\] work", said) for i in range(1, 5))
    assert "label=version=2" in said and "render" in Path("flame.svg").read_text()
