"""A running `tagsync serve`, and a client that checks every reply against its OpenAPI document."""

import csv
import http.client
import io
import json
import re
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from jsonschema import Draft202012Validator

from tests.support.project import Project

READ_TOKEN = "read-token-of-the-tests"
WRITE_TOKEN = "write-token-of-the-tests"


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def user_path(user: str) -> str:
    return f"/v1/users/{quote(user, safe='')}"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def error(self) -> dict[str, Any]:
        return self.json["error"]

    @property
    def csv_rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.text, newline="")))


class Server:
    def __init__(self, project: Project, *options: object, **variables: str | None) -> None:
        clock = ["--as-of", project.as_of] if project.as_of else []
        env = {"TAGSYNC_READ_TOKEN": None, "TAGSYNC_WRITE_TOKEN": WRITE_TOKEN, **variables}
        self.project = project
        self.process = project.start("serve", "--listen", "127.0.0.1:0", *clock, *options, env=env)
        self.url = self.process.wait_for_output(r"at (http://127\.0\.0\.1:\d+/) ")[1]
        self.port = urlsplit(self.url).port or 0
        self.openapi = self._send("GET", "/v1/openapi.json", None, {}).json

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def socket(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def _send(self, method: str, target: str, body: Any, headers: dict[str, str]) -> Reply:
        with closing(self.connect()) as connection:
            connection.request(method, target, body.encode() if isinstance(body, str) else body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def call(
        self,
        method: str,
        path: str,
        status: int = 200,
        body: Any = None,
        headers: dict[str, str] | None = None,
        **query: Any,
    ) -> Reply:
        """Fails on another status, and on a reply that the OpenAPI document does not describe."""
        pairs = urlencode(
            {name.removesuffix("_").replace("_", "-"): value for name, value in query.items()}, doseq=True
        )
        reply = self._send(method, f"{path}?{pairs}" if pairs else path, body, headers or {})
        assert reply.status == status, f"{method} {path} gave {reply.status}: {reply.text[:2000]}"
        self._check(method, path, reply)
        return reply

    def get(self, path: str, status: int = 200, **query: Any) -> Reply:
        return self.call("GET", path, status, **query)

    def ask(self, path: str, parameters: Any, status: int = 200) -> Reply:
        """A read with its parameters in a JSON body."""
        return self.call("POST", path, status, json.dumps(parameters))

    def post_rows(self, source: str, rows: Any, status: int = 200) -> Reply:
        return self.call("POST", f"/v1/sources/{source}", status, rows, bearer(WRITE_TOKEN))

    def _check(self, method: str, path: str, reply: Reply) -> None:
        if reply.status != 200:
            content = {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}}
        elif reply.headers["Content-Type"].startswith(("text/html", "text/css", "text/javascript", "image/")):
            return
        else:
            (methods,) = (
                methods
                for template, methods in self.openapi["paths"].items()
                if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
            )
            content = methods[method.lower()]["responses"]["200"]["content"]
        (schema,) = (
            described["schema"]
            for media_type, described in content.items()
            if reply.headers["Content-Type"].startswith(media_type)
        )
        value = reply.json if reply.headers["Content-Type"] == "application/json" else reply.text
        Draft202012Validator({**schema, "components": self.openapi["components"]}).validate(value)


@contextmanager
def serving(project: Project, *options: object, **variables: str | None) -> Iterator[Server]:
    """Has a write token and no read token, unless `variables` say otherwise. Must stop cleanly."""
    server = Server(project, *options, **variables)
    yield server
    result = server.process.stop()
    assert READ_TOKEN not in result.stdout + result.stderr
    assert WRITE_TOKEN not in result.stdout + result.stderr
