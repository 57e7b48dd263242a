import pytest

pytest.register_assert_rewrite("harness", "page", "probing", "python_paths", "recording", "stacks")


def pytest_configure(config):
    config.addinivalue_line("markers", "guest(once=False): also runs in the QEMU guests; with "
                            "once=True, only in the first, which is arm64")
    config.addinivalue_line("markers", "versions: make test-runtimes runs it on many versions")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture
def terminal(in_scratch_folder):
    from tmux import Terminal

    opened = Terminal()
    yield opened
    opened.close()
