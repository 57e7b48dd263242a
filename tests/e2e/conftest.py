import os
import uuid

import pytest

pytest.register_assert_rewrite("fleet", "harness", "page", "probing", "python_paths",
                               "recording", "stacks", "summaries")


def pytest_configure(config):
    config.addinivalue_line("markers", "guest(once=False): also runs in the QEMU guests; with "
                            "once=True, only in the first, which is arm64")
    config.addinivalue_line("markers", "versions: make test-runtimes runs it on many versions")
    config.addinivalue_line("markers", "whole_server: it needs what chDB lacks, such as users")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in list(os.environ):
        if variable.startswith(("DEBUGINFOD_URLS", "SPROF_CLICKHOUSE_", "XDG_STATE_HOME")):
            monkeypatch.delenv(variable)


@pytest.fixture
def terminal(in_scratch_folder):
    from tmux import Terminal

    opened = Terminal()
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A ClickHouse server. Its zone is far from UTC, to show any date that depends on it."""
    from clickhouse import Server
    from fleet import need_server

    need_server()
    with Server(tmp_path_factory.mktemp("server"), timezone="Pacific/Chatham") as started:
        yield started


@pytest.fixture
def database():
    """The name of a database that does not exist yet."""
    return f"db-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def url(server, database):
    server.start()
    return server.url(database)
