"""Private ClickHouse servers on loopback, for the tests, the demo and the benchmark."""

import http.client
import os
import pwd
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

FETCH = Path(__file__).resolve().parents[1] / "readers" / "fetch.sh"
CLUSTER = "fleet"
START_SECONDS = 120

CONFIG = """<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http_port}</http_port>
<tcp_port>{tcp_port}</tcp_port>
<path>{folder}/data/</path>
<tmp_path>{folder}/tmp/</tmp_path>
<users_config>{folder}/users.xml</users_config>
<timezone>{timezone}</timezone>
<mark_cache_size>268435456</mark_cache_size>
<compression><case><method>zstd</method></case></compression>
<remote_servers>{cluster}</remote_servers>
</yandex>
"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"

# The user "careless" has the settings with which a server gives part of an answer in silence.
PASSWORD = "tiger's p@ss:wörd"
USER = """<{0}><password>{1}</password><profile>{2}</profile><quota>default</quota>
<networks><ip>127.0.0.1</ip></networks></{0}>"""
USERS = f"""<yandex>
<profiles>
<default><connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms></default>
<reader><readonly>2</readonly></reader>
<careless><skip_unavailable_shards>1</skip_unavailable_shards></careless>
<limited><max_rows_to_group_by>1</max_rows_to_group_by>
<group_by_overflow_mode>break</group_by_overflow_mode></limited>
</profiles>
<users>
{USER.format("default", "", "default")}
{USER.format("guarded", PASSWORD, "default")}
{USER.format("reader", "", "reader")}
{USER.format("careless", "", "careless")}
{USER.format("limited", "", "limited")}
</users>
<quotas><default/></quotas>
</yandex>
"""


class Unavailable(Exception):
    """The server's packages cannot be fetched."""


def fetch() -> str:
    """Returns the path of Debian's server, which is unpacked into the user's cache."""
    environment = {**os.environ, "HOME": pwd.getpwuid(os.getuid()).pw_dir}
    result = subprocess.run([FETCH, "clickhouse"], capture_output=True, text=True, env=environment,
                            timeout=900, check=False)
    if result.returncode:
        raise Unavailable(f"cannot fetch the ClickHouse server: {result.stderr.strip()[-200:]}")
    return result.stdout.strip()


def server_command() -> list[str]:
    """`make test-chdb` names a library that stands in for Debian's server."""
    if library := os.environ.get("SPROF_CHDB"):
        return [sys.executable, "-B", str(Path(__file__).with_name("embedded.py")), library]
    return [fetch()]


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Server:
    """One node. It keeps its ports and its data from one start to the next."""

    def __init__(self, folder: Path, ports: Sequence[int] = (), shards: Sequence[int] = (),
                 timezone: str = "UTC") -> None:
        self.command = server_command()
        self.folder = folder.resolve()
        self.port, tcp_port = ports or free_ports(2)
        self.process: subprocess.Popen[bytes] | None = None
        cluster = f"<{CLUSTER}>{''.join(map(SHARD.format, shards or [tcp_port]))}</{CLUSTER}>"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "users.xml").write_text(USERS, encoding="utf-8")
        (folder / "config.xml").write_text(CONFIG.format(
            http_port=self.port, tcp_port=tcp_port, folder=self.folder, cluster=cluster,
            timezone=timezone))

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def launch(self) -> None:
        # The server dies with its parent, even if that is killed.
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *self.command,
                 f"--config-file={self.folder}/config.xml"],
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def start(self) -> None:
        if not self.process:
            self.launch()
        deadline = time.monotonic() + START_SECONDS
        while self.process and self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.sql("SELECT 1")
                return
            except OSError:
                time.sleep(0.05)
        self.kill()
        log = (self.folder / "log").read_text(errors="replace")
        raise RuntimeError(f"the server did not start:\n{log[-2000:]}")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def url(self, database: str, user: str = "") -> str:
        return f"clickhouse://{user}{'@' if user else ''}127.0.0.1:{self.port}/{database}"

    def sql(self, statement: str | bytes) -> str:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        try:
            connection.request("POST", "/?wait_end_of_query=1",
                               statement.encode() if isinstance(statement, str) else statement)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        finally:
            connection.close()
        if response.status != http.HTTPStatus.OK:
            raise RuntimeError(text)
        return text.rstrip("\n")


def two_shards(folder: Path) -> list[Server]:
    """The nodes of the cluster CLUSTER, not yet started."""
    ports = free_ports(4)
    return [Server(folder / f"shard{i}", ports[2 * i:2 * i + 2], ports[1::2]) for i in range(2)]
