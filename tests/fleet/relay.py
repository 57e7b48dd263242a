"""A relay on loopback in front of a test's server. It can speak TLS, and can spoil a request."""

import contextlib
import http.client
import http.server
import socket
import ssl
import threading
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Request:
    sql: str
    head: bytes
    body: bytes
    port: int

    def forward(self, size: int | None = None) -> socket.socket:
        """Sends the request, or so many bytes of its body, to the server."""
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.sendall(self.head + self.body[:size])
        return connection

    def answer(self) -> tuple[int, bytes]:
        with self.forward() as connection:
            response = http.client.HTTPResponse(connection)
            response.begin()
            return response.status, response.read()


# Returns the status and the body for the client, or None to hang up.
Policy = Callable[[Request], tuple[int, bytes] | None]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Relay"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        query = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query).get("query")
        head = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        request = Request(query[0] if query else body.decode(),
                          f"{self.requestline}\r\n{head}\r\n".encode(), body, self.server.target)
        self.server.requests.append(request)
        with contextlib.suppress(OSError):
            if reply := self.server.policy(request):
                self.send_response(reply[0])
                self.send_header("Content-Length", str(len(reply[1])))
                self.end_headers()
                self.wfile.write(reply[1])
                return
        self.close_connection = True

    def log_message(self, format: str, *args: object) -> None:
        pass


class Relay(http.server.ThreadingHTTPServer):
    def __init__(self, target: int, policy: Policy = Request.answer,
                 certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.target, self.policy = target, policy
        self.requests: list[Request] = []
        self.scheme = "clickhouses" if certificate else "clickhouse"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def url(self, database: str, user: str = "") -> str:
        return f"{self.scheme}://{user}{'@' if user else ''}127.0.0.1:{self.server_port}/{database}"
