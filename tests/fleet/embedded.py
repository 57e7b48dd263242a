"""usage: embedded.py LIBRARY --config-file=FILE

Serves as much of ClickHouse's HTTP interface as sprof uses, from chDB, which is a current
ClickHouse as a library. It has the real engine's SQL, settings and formats, but no users,
and no other shards.
"""

import ctypes
import http.server
import re
import sys
import threading
import urllib.parse
from pathlib import Path
from xml.etree import ElementTree

POINTER, TEXT, SIZE = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
KEPT_SETTINGS = {"remote_servers", "tcp_port", "timezone"}
NOT_SETTINGS = {"query", "wait_end_of_query", "ids_structure", "ids_format"}


class Refused(Exception):
    """The engine's exception."""


class Engine:
    def __init__(self, library: str, config: Path) -> None:
        self.chdb = chdb = ctypes.CDLL(library)
        chdb.chdb_connect.restype = ctypes.POINTER(POINTER)
        chdb.chdb_query_n.argtypes = [POINTER, TEXT, SIZE, TEXT, SIZE]
        chdb.chdb_query_n.restype = chdb.chdb_result_buffer.restype = POINTER
        chdb.chdb_result_length.restype = SIZE
        chdb.chdb_result_error.restype = TEXT
        settings = ElementTree.parse(config)
        root = settings.getroot()
        root[:] = [each for each in root if each.tag in KEPT_SETTINGS]
        root.tag = "clickhouse"
        settings.write(config.with_name("chdb.xml"))
        words = [b"clickhouse", f"--path={config.parent}/data".encode(),
                 f"--config-file={config.with_name('chdb.xml')}".encode()]
        self.connection = chdb.chdb_connect(len(words), (TEXT * len(words))(*words))[0]
        self.rows = config.parent / "rows"
        self.lock = threading.Lock()

    def run(self, sql: bytes) -> bytes:
        form = b"TabSeparated"
        result = POINTER(self.chdb.chdb_query_n(self.connection, sql, len(sql), form, len(form)))
        try:
            if error := self.chdb.chdb_result_error(result):
                raise Refused(error)
            return ctypes.string_at(self.chdb.chdb_result_buffer(result),
                                    self.chdb.chdb_result_length(result))
        finally:
            self.chdb.chdb_destroy_query_result(result)

    def insert(self, sql: str, rows: bytes) -> bytes:
        self.rows.write_bytes(rows)
        return self.run(sql.replace(" FORMAT ", f" FROM INFILE '{self.rows}' FORMAT ").encode())

    def answer(self, parameters: dict[str, str], content_type: str, body: bytes) -> bytes:
        for name in parameters.keys() - NOT_SETTINGS:
            self.run(f"SET {name} = '{parameters[name]}'".encode())
        if form := re.search("boundary=(.*)", content_type):
            self.run(b"DROP TEMPORARY TABLE IF EXISTS ids")
            self.run(f"CREATE TEMPORARY TABLE ids ({parameters['ids_structure']})".encode())
            self.insert(f"INSERT INTO ids FORMAT {parameters['ids_format']}",
                        body.split(b"\r\n\r\n", 1)[1].split(f"\r\n--{form[1]}".encode())[0])
            return self.run(parameters["query"].encode())
        return self.insert(parameters["query"], body) if "query" in parameters else self.run(body)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    engine: Engine

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        parameters = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        if len(body) < size:
            return
        try:
            with self.engine.lock:
                reply = self.engine.answer(parameters, self.headers.get("Content-Type", ""), body)
            self.send_response(http.HTTPStatus.OK)
        except Refused as refusal:
            reply = refusal.args[0]
            self.send_response(http.HTTPStatus.INTERNAL_SERVER_ERROR)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def main() -> None:
    config = Path(sys.argv[2].removeprefix("--config-file="))
    Handler.engine = Engine(sys.argv[1], config)
    port = int(ElementTree.parse(config).findtext("http_port", ""))
    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    main()
