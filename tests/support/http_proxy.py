"""A proxy on loopback in front of the real engine, which records requests and can answer them wrongly.

with HttpProxy(engine) as proxy:
    project.env["TAGSYNC_ES_URL"] = proxy.url
    proxy.handler = lambda request: Reply(503) if request.number == 3 else proxy.forward(request)
"""

import json
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qsl

from tests.support.engine import Engine
from tests.support.loopback import LoopbackServer


@dataclass
class Request:
    number: int  # from 1
    method: str
    target: str  # the path and the query
    headers: dict[str, str]
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None

    @property
    def actions(self) -> list[list[Any]]:
        """Of a bulk request: each action, followed by its document unless it is a delete."""
        lines = map(json.loads, self.body.splitlines())
        return [[action] if "delete" in action else [action, next(lines)] for action in lines]


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})
    missing_bytes: int = 0  # promised in Content-Length, and then the connection closes

    @classmethod
    def of(cls, status: int, content: object) -> Self:
        return cls(status, json.dumps(content, separators=(",", ":")).encode())

    @classmethod
    def error(cls, status: int, kind: str, reason: str) -> Self:
        return cls.of(status, {"error": {"type": kind, "reason": reason}, "status": status})

    @property
    def json(self) -> Any:
        return json.loads(self.body)


Handler = Callable[[Request], Reply | None]  # None closes the connection with no answer


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "HttpProxy"

    def relay(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        reply = None
        if len(body) == size:
            reply = self.server.answer(self.command, self.path, dict(self.headers), body)
        self.close_connection = reply is None or reply.missing_bytes > 0
        if reply:
            self.send_response(reply.status)
            for name, text in reply.headers.items():
                self.send_header(name, text)
            self.send_header("Content-Length", str(len(reply.body) + reply.missing_bytes))
            self.end_headers()
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *_: object) -> None:
        pass


class HttpProxy(LoopbackServer):
    """Serves inside `with`, and fails there if a handler did. Handlers run on several threads."""

    def __init__(self, engine: Engine, tls: ssl.SSLContext | None = None) -> None:
        super().__init__("https" if tls else "http", _Connection)
        self.engine = engine
        self.tls = tls
        self.handler: Handler = self.forward
        self.requests: list[Request] = []
        self._faults: list[Exception] = []

    def forward(self, request: Request) -> Reply:
        """The real engine's answer. The client's credentials stay here."""
        reply = self.engine.session.request(
            request.method,
            self.engine.url + request.target,
            data=request.body,
            headers={
                "Content-Type": request.headers.get("Content-Type", "application/json"),
                "Accept-Encoding": "identity",
            },
            timeout=300,
        )
        return Reply(reply.status_code, reply.content)

    def answer(self, method: str, target: str, headers: dict[str, str], body: bytes) -> Reply | None:
        with self.lock:
            request = Request(len(self.requests) + 1, method, target, headers, body)
            self.requests.append(request)
        try:
            return self.handler(request)
        except Exception as fault:
            self._faults.append(fault)
            return None

    def reset(self) -> None:
        """Forwards everything again, and counts from 1."""
        self.handler = self.forward
        self.requests = []

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # clients get killed, and refuse certificates
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
                super().finish_request(connection, client_address)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._faults:
            raise self._faults[0]
