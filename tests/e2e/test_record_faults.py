"""sprof record: how it ends, what it does to files, and what survives a fault."""

import os
import pty
import re
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from harness import SPROF, case, folded, has_path, need_program, need_root, run, share, sprof
from recording import (CHAIN, NOBODY, fields, finish, recording, running, samples, stated_samples,
                       wait_until)


def test_the_status_of_the_command_is_passed_on():
    assert sprof("record", "-q", "sh", "-c", "exit 7", status=7).stderr == ""
    sprof("record", "sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)
    sprof("record", "--duration", "50ms", "sleep", 100, status=0)


def test_the_earlier_recording_is_kept():
    Path("perf.data").write_text("second")
    Path("perf.data.old").write_text("first")
    Path("broken").write_text("#!/no/such/interpreter\n")
    os.chmod("broken", 0o755)
    for command in "no-such-command", "./broken":
        assert command in sprof("record", command, status=127).stderr
        assert sorted(os.listdir()) == ["broken", "perf.data", "perf.data.old"]
        assert Path("perf.data").read_text() == "second"
        assert Path("perf.data.old").read_text() == "first"
    sprof("record", "true")
    assert Path("perf.data.old").read_text() == "second"
    assert stat.S_IMODE(os.stat("perf.data").st_mode) == 0o600


def test_ctrl_c_lets_the_command_clean_up():
    script = "trap 'sleep 0.2; touch cleaned; exit 3' INT; touch ready; while :; do :; done"
    with recording("sh", "-c", script, start_new_session=True,
                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as recorder:
        wait_until(lambda: os.path.exists("ready"))
        said = finish(recorder, signal.SIGINT, status=3)
    assert os.path.exists("cleaned")
    assert stated_samples(said) == [samples()]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_signal_costs_the_samples(number):
    with running(case("chain"), 100) as target:
        with recording("-g", "-p", target.pid,
                       preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as recorder:
            wait_until(lambda: samples() > 100)
            seen = samples()
            finish(recorder, number, status=-number if number == signal.SIGKILL else 0)
    assert samples() >= seen
    assert ("warning" in sprof("folded").stderr) == (number == signal.SIGKILL)
    assert share(folded(), lambda frames: has_path(frames, CHAIN)) > 0.9


def test_a_file_that_cannot_grow_stops_the_recording_and_keeps_its_start():
    size = 128 * 1024
    said = sprof("record", "-g", "--no-compress", case("chain"), 100, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))).stderr
    assert "File too large" in said
    assert any(has_path(frames, CHAIN) for frames, _ in folded())


def test_a_full_disk_stops_the_recording_and_keeps_its_start():
    need_root()
    os.mkdir("disk")
    mount = "mount -t tmpfs -o size=128k none disk"
    if run("unshare", "-m", "sh", "-c", mount, status=None).returncode:
        pytest.skip("cannot mount a tmpfs")
    said = run("unshare", "-m", "sh", "-c", f'{mount}; "$@"; status=$?; cp disk/* .; exit $status',
               "sh", SPROF, "record", "-g", "--no-compress", "-o", "disk/perf.data",
               case("chain"), 100, status=1).stderr
    assert "No space left on device" in said
    assert any(has_path(frames, CHAIN) for frames, _ in folded())


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_at_the_output_path_is_not_written_through(link):
    Path("other").write_text("untouched")
    link("other", "perf.data")
    sprof("record", case("chain"), 0.1)
    assert Path("other").read_text() == "untouched"
    assert not os.path.islink("perf.data") and samples() > 0


def test_a_fifo_of_another_user_is_refused():
    need_root()
    os.mkfifo("perf.data")
    os.chown("perf.data", NOBODY, NOBODY)
    assert "will not write" in sprof("record", "true", status=1).stderr


def test_a_device_stays_what_it_is():
    sprof("record", "-o", "/dev/null", "true")
    assert stat.S_ISCHR(os.lstat("/dev/null").st_mode)


def test_a_pipe_carries_the_recording_and_not_the_command_s_output():
    result = sprof("record", "-g", "-o", "-", "sh", "-c", f"echo hello; {case('chain')} 0.3",
                   text=False)
    assert b"hello" in result.stderr and not os.listdir()
    assert b"outer;inner;hot" in sprof("folded", "-i", "-", input=result.stdout, text=False).stdout
    theirs = run(need_program("perf"), "script", "-i", "-", "-G", "-F", "tid",
                 input=result.stdout, text=False).stdout
    assert [len(theirs.split())] == stated_samples(result.stderr.decode())


def test_a_closed_pipe_ends_the_recording():
    with running(SPROF, "record", "-o", "-", case("chain"), 100, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as recorder:
        recorder.stdout.read(8)
        recorder.stdout.close()
        assert recorder.wait(90) == 1
        assert b"Broken pipe" in recorder.stderr.read()


@pytest.mark.parametrize("scope", [(), ("--per-thread",)], ids=["auto", "per-thread"])
def test_lost_samples_are_counted_exactly(scope):
    pages = 16384
    with running(case("touch_pages"), pages, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 bufsize=0) as target:
        assert target.stdout.read(1)
        with recording(*scope, "-e", "page-faults:u", "-c", 1, "-m", 4,
                       "-p", target.pid) as recorder:
            recorder.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
            target.stdin.write(b"\n")
            assert target.stdout.read(1)
            recorder.send_signal(signal.SIGCONT)
            said = finish(recorder, signal.SIGINT)
    kept, lost = map(int, re.search(r"\((\d+) samples, (\d+) lost", said).groups())
    assert kept == samples() and kept + lost == pages
    assert re.search(r"^#.*lost", sprof("report", "--stdio").stdout, re.M)


def test_a_terminal_shows_a_live_line():
    pid, terminal = pty.fork()
    if not pid:
        os.execve(SPROF, [SPROF, "record", case("chain"), "100"], {**os.environ, "TERM": "xterm"})
    shown = b""
    while not re.search(rb"[\d.]+ s, \d+ samples, [\d.]+ MB", shown):
        shown += os.read(terminal, 4096)
    os.kill(pid, signal.SIGTERM)
    while b"Captured and wrote" not in shown:
        shown += os.read(terminal, 4096)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGTERM
    os.close(terminal)


def rotated_files():
    return sorted(Path().glob("perf.data.2*"))


def test_each_sample_is_in_exactly_one_switched_file():
    pages, size = 3000, resource.getpagesize()
    program = (f"import ctypes, glob, mmap, time\nmemory = mmap.mmap(-1, {pages * size})\n"
               "print(ctypes.addressof(ctypes.c_char.from_buffer(memory)))\n"
               f"for page in range({pages}):\n    memory[page * {size}] = 1; time.sleep(0.0001)\n"
               "while not glob.glob('perf.data.2*'): time.sleep(0.01)")
    result = sprof("record", "--switch-output", "100ms", "-d", "-e", "page-faults:u", "-c", 1,
                   sys.executable, "-c", program)
    assert len(rotated_files()) > 1 and not os.path.exists("perf.data")
    counts = stated_samples(result.stderr)
    touched = [int(row[0], 16) - int(result.stdout) for path, count in zip(rotated_files(), counts)
               if count for row in fields("addr", "-i", path)]
    assert len(touched) == sum(counts)
    assert [at // size for at in touched if 0 <= at < pages * size] == list(range(pages))


def test_a_signal_switches_files_and_only_the_newest_are_kept():
    Path("gone").write_bytes(case("chain").read_bytes())
    os.chmod("gone", 0o755)
    with running("./gone", 100) as target:
        with recording("-g", "-p", target.pid, "--switch-output=signal",
                       "--switch-max-files", 2) as recorder:
            os.remove("gone")
            for _ in range(2):
                wait_until(lambda: samples() > 50)
                before = rotated_files()
                recorder.send_signal(signal.SIGUSR2)
                wait_until(lambda: rotated_files() != before)
            wait_until(lambda: samples() > 50)
            said = finish(recorder, signal.SIGTERM)
    assert [path.name for path in rotated_files()] == re.findall(r"MB (\S+)", said)[1:]
    for path in rotated_files():
        assert share(folded("-i", path),
                     lambda frames: frames[0] == "gone" and has_path(frames, CHAIN)) > 0.9


def test_a_size_switches_files():
    with recording("--no-compress", "--switch-output", "32K", case("chain"), 100) as recorder:
        wait_until(lambda: len(rotated_files()) >= 2)
        finish(recorder, signal.SIGTERM, status=128 + signal.SIGTERM)
    assert all(path.stat().st_size >= 32 * 1024 for path in rotated_files()[:-1])
