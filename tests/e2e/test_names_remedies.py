"""The notes about missing names, each tested by following its remedy."""

import contextlib
import http.server
import re
import shlex
import shutil
import threading
from pathlib import Path

import pytest

from harness import SPROF, need_mount_namespace, run
from naming import (SECONDS, assert_only_offsets, assert_path, build, build_id, perf_record, record,
                    report, server_environment, split_debug_file)
from recording import CHAIN


@contextlib.contextmanager
def server(files, is_quick):
    """A debuginfod for files, by build id. It trickles bytes until the event is_quick is set."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, _, identity, kind = self.path.split("/")
            if identity not in files or kind != "debuginfo":
                return self.send_error(404)
            data = Path(files[identity]).read_bytes()
            with contextlib.suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                for i in range(0, len(data), 16):
                    self.wfile.write(data[i:i + 16])
                    is_quick.wait(0.1)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.05,)).start()
        try:
            yield running.server_port
        finally:
            is_quick.set()
            running.shutdown()


def record_stripped(*flags):
    split_debug_file(build("app", "-g", *flags), "app.debug")
    return record("./app", SECONDS)


def test_a_slow_debuginfod_is_given_up_until_it_gets_more_time(terminal):
    record_stripped()
    is_quick = threading.Event()
    with server({build_id("app"): "app.debug"}, is_quick) as port:
        text = report(env=server_environment(port))
        assert re.search(r"missing from .*app.*: gave up on debuginfod after 1\d s", text)
        assert "set DEBUGINFOD_TIMEOUT" in text and "set DEBUGINFOD_URLS" not in text

        terminal.sprof("folded", before=f"DEBUGINFOD_URLS=http://127.0.0.1:{port} no_proxy='*' "
                                        "DEBUGINFOD_TIMEOUT=0 DEBUGINFOD_CACHE_PATH=$PWD/cache")
        terminal.expect("downloading symbols for app")
        is_quick.set()
        terminal.expect(";".join(CHAIN[-2:]))
        assert_path("app", CHAIN, env=server_environment(port, DEBUGINFOD_TIMEOUT="0"))
    # The server is gone, and the cache still serves.
    assert_path("app", CHAIN, env=server_environment(port))


def in_own_folders(folders, script, **options):
    """Runs a script for which those folders of the system are empty and its own."""
    need_mount_namespace()
    mounts = "".join(f"mount -t tmpfs none {folder}\n" for folder in folders)
    result = run("unshare", "--mount", "sh", "-ec", mounts + script, **options)
    return result.stdout + result.stderr


def test_ones_own_stripped_build():
    said = record_stripped() + report()
    assert "DEBUGINFOD_URLS" not in said and "dbgsym" not in said and "\\x" not in said
    place = re.search(r"/usr/lib/debug/\S+", said)[0]
    assert ";".join(CHAIN) in in_own_folders(["/usr/lib/debug"], f"""
        install -D app.debug {place}
        {shlex.quote(str(SPROF))} folded""")


def test_a_stripped_build_without_a_build_id_must_be_recorded_again():
    said = record_stripped("-Wl,--build-id=none")
    assert "record a build that is not stripped" in said and "/usr/lib/debug" not in said
    record(build("app", "-Wl,--build-id=none"), SECONDS)
    assert_path("app", CHAIN)


@pytest.mark.parametrize("is_served", [True, False])
def test_a_stripped_file_of_the_system(is_served):
    split_debug_file(build("app", "-g"), "app.debug")
    assert "or set DEBUGINFOD_URLS" in in_own_folders(["/usr/games"], f"""
        cp app /usr/games
        {shlex.quote(str(SPROF))} record -g -e cpu-clock:u /usr/games/app {SECONDS}""")
    assert "or set DEBUGINFOD_URLS" in report()
    is_quick = threading.Event()
    is_quick.set()
    with server({build_id("app"): "app.debug"} if is_served else {}, is_quick) as port:
        text = report(env=server_environment(port))
    assert "DEBUGINFOD_URLS" not in text
    assert (" hot" in text, "is stripped" in text) == (is_served, not is_served)


def test_a_file_that_is_gone():
    program = build("app")
    perf_record(program, SECONDS)
    copy = Path("copies" + str(program))
    copy.parent.mkdir(parents=True)
    shutil.move(program, copy)
    assert_only_offsets("app")
    assert "--symfs" in report() and "DEBUGINFOD_URLS" not in report()
    assert_path("app", ["hot"], "--symfs", "copies")
