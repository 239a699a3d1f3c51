"""A proxy on loopback in front of an S3 server. It records each request, and can spoil any."""

import threading
from dataclasses import dataclass
from enum import Enum, auto
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Spoil(Enum):
    UNAVAILABLE = auto()
    """Answers 503."""
    DENIED = auto()
    """Answers 403 and quotes the request's credentials, as AWS does."""
    DROP_REQUEST = auto()
    DROP_ANSWER = auto()
    """The server has done what was asked."""
    CUT_ANSWER = auto()
    """Half of the body arrives."""


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    """In lower case. They may be changed."""
    answer_bytes: int = 0

    @property
    def is_commit(self):
        return "if-none-match" in self.headers and "/_versions/" in self.target


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.endpoint = urlsplit(upstream).netloc, f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.meddle = lambda request: None
        """Is called before each request is passed on, and returns a `Spoil` or None."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client may be killed at any time."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, unquote(self.path), {name.lower(): it for name, it in self.headers.items()})
        self.server.requests.append(request)
        spoil = self.server.meddle(request)
        self.close_connection = spoil is not None
        if spoil is Spoil.DROP_REQUEST:
            return
        if spoil is Spoil.UNAVAILABLE:
            status, headers, answer = 503, {}, b"<Error><Code>SlowDown</Code></Error>"
        elif spoil is Spoil.DENIED:
            quoted = request.headers["authorization"]
            status, headers, answer = 403, {}, f"<Error><Code>AccessDenied</Code><Key>{quoted}</Key></Error>".encode()
        else:
            status, headers, answer = self._ask_server(request, body)
        if spoil is Spoil.DROP_ANSWER:
            return
        request.answer_bytes = len(answer)
        if self.command != "HEAD":
            headers["content-length"] = str(len(answer))
        self.send_response_only(status)
        for name, value in (headers | {"connection": "close" if spoil else "keep-alive"}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer[: len(answer) // 2] if spoil is Spoil.CUT_ANSWER else answer)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def _ask_server(self, request, body):
        connection = HTTPConnection(self.server.upstream)
        try:
            connection.request(self.command, self.path, body, request.headers)
            response = connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            headers.pop("transfer-encoding", None)
            return response.status, headers, response.read()
        finally:
            connection.close()
