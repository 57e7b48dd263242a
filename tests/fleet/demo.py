"""usage: demo.py SPROF WORKLOAD FOLDER

A fleet on one machine: starts a private server, runs a few recorders that push to it, and draws
what they saw. WORKLOAD is tests/cases/reports/before_after.c, whose "version 2" parses more slowly.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import clickhouse

HOSTS = {"web1": 1, "web2": 1, "web3": 2, "web4": 2}
WITH_EVENTS = Path(__file__).resolve().parents[1] / "with-events.sh"


def announce(sprof: str, *words: str) -> list[str]:
    print("+ sprof", shlex.join(words), flush=True)
    return [sprof, *words]


def record(sprof: str, workload: str, url: str, waiting: str) -> None:
    recorders = [
        subprocess.Popen([str(WITH_EVENTS), *announce(
            sprof, "record", "-g", "-F", "999", "--push", url, "--push-interval", "1s",
            "--push-dir", f"{waiting}/windows", "--host", host, "--label", f"version={version}",
            "--", workload, "0.5", *["slow"] * (version - 1))])
        for host, version in HOSTS.items()]
    if any([recorder.wait() for recorder in recorders]):
        sys.exit("a recorder failed")


def main(sprof: str, workload: str, folder: Path) -> None:
    os.environ["SPROF_PAGER"] = "cat"
    for variable in "SPROF_CLICKHOUSE_PASSWORD", "SPROF_CLICKHOUSE_PASSWORD_FILE":
        os.environ.pop(variable, None)
    shutil.rmtree(folder / "server", ignore_errors=True)
    print("starting a private ClickHouse server; the first run fetches it from Debian", flush=True)
    with clickhouse.Server(folder / "server") as server:
        url = server.url("demo")
        # Where recording takes sudo, the folder is root's.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as waiting:
            record(sprof, workload, url, waiting)
        for words in (
            ["report", "-i", url, "--stdio", "--no-children", "-g", "none", "--sort", "host,symbol",
             "--percent-limit", "1"],
            ["diff", "-i", url, "--no-children", "label=version=1", "label=version=2"],
            ["flamegraph", "-i", url, "-o", str(folder / "flame.svg")],
        ):
            subprocess.run(announce(sprof, *words), check=True)
    print(f"The server has stopped. Open {folder / 'flame.svg'} in a browser.")


if __name__ == "__main__":
    try:
        main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except (clickhouse.Unavailable, subprocess.CalledProcessError) as failure:
        sys.exit(str(failure))
