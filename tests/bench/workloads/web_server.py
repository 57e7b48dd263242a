"""usage: web_server.py REQUESTS

Serves that many requests with the standard library's WSGI server, to a client in a child process.
Prints the CPU time and the elapsed time of the serving alone.
"""

import html
import json
import os
import socket
import sys
import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qs
from wsgiref.simple_server import WSGIRequestHandler, make_server

REQUEST = (b"GET /items?count=40&order=price HTTP/1.0\r\nHost: localhost\r\nAccept: text/html\r\n"
           b"User-Agent: web_server.py\r\nCookie: session=0123456789abcdef\r\n\r\n")


class QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def application(environment: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    query = parse_qs(environment["QUERY_STRING"])
    items = [{"name": f"<item {i}>", "price": i * 37 % 101} for i in range(int(query["count"][0]))]
    items.sort(key=lambda item: str(item[query["order"][0]]))
    start_response("200 OK", [("Content-Type", "text/html")])
    return [html.escape(json.dumps(items, indent=1)).encode()]


def main(requests: int) -> None:
    # On two CPUs, the time to wake an idle one would vary more than a profiler costs.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    server = make_server("127.0.0.1", 0, application, handler_class=QuietHandler)
    if not os.fork():
        os.execv(sys.executable, [sys.executable, __file__, str(requests), str(server.server_port)])
    started = time.process_time(), time.perf_counter()
    for _ in range(requests):
        server.handle_request()
    print("served", time.process_time() - started[0], time.perf_counter() - started[1], flush=True)
    os.wait()


def client(requests: int, port: int) -> None:
    for _ in range(requests):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(REQUEST)
            while connection.recv(65536):
                pass


if len(sys.argv) > 2:
    client(int(sys.argv[1]), int(sys.argv[2]))
else:
    main(int(sys.argv[1]))
