"""A folder with a tagsync.yaml and a name of its own on the servers: what most tests start from.

project.configure('''
    sources:
      app: {files: "*.csv", user: user, time: time}
    tags:
      usage.events_i: count()
''')
project.write("a.csv", "user,time\\n7,2026-09-01 10:00:00\\n")
assert project.sync(as_of="2026-09-02")["rows_new"] == 1
project.assert_index_equals_preview()
"""

import json
import os
import re
import secrets
import subprocess
import textwrap
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from tests.support import ROOT
from tests.support.engine import Engine
from tests.support.process import SANITIZER_ENVIRONMENT, ExitCodes, Process, Result
from tests.support.redis_server import RedisServer

BINARY = Path(os.environ.get("TAGSYNC_BIN", ROOT / "build/tagsync")).resolve()

Documents = dict[str, dict[str, Any]]  # by user id


def document_id(user: str) -> str:
    """The `_id` that the index must give a user."""
    if re.fullmatch(r"0|[1-9][0-9]*", user) and int(user) < 2**64:
        return f"{int(user):0{8 if int(user) < 2**32 else 16}X}"[::-1]
    return user.encode().hex().upper()[::-1] + "s"


def assert_same_documents(actual: Documents, expected: Documents) -> None:
    differing = sorted(user for user in actual | expected if actual.get(user) != expected.get(user))
    shown = "".join(
        f"\n{u}:\n  got      {actual.get(u)}\n  expected {expected.get(u)}" for u in differing[:3]
    )
    assert not differing, f"{len(differing)} of {len(expected)} documents differ:{shown}"


class Project:
    """Change `env` to point the program elsewhere, as at a proxy; None removes a variable."""

    def __init__(self, folder: Path, redis: RedisServer, engine: Engine, name: str | None = None) -> None:
        self.folder = folder
        self.redis = redis
        self.engine = engine
        self.name = name or f"test-{secrets.token_hex(6)}"
        self.binary = BINARY
        self.as_of: str | None = None  # the clock of `sync` and `preview`; None is the wall clock
        self.env: dict[str, str | None] = {"TAGSYNC_REDIS_URL": redis.url, "TAGSYNC_ES_URL": engine.url}
        self._started = ExitStack()

    def configure(self, config: str | dict[str, Any], path: str = "tagsync.yaml") -> Path:
        """Writes the configuration under this project's name. Text is dedented and keeps its line numbers."""
        if isinstance(config, dict):
            return self.write(path, json.dumps(config | {"name": self.name}, indent=1, ensure_ascii=False))
        text, named = re.subn(r"(?m)^name:.*", f"name: {self.name}", textwrap.dedent(config))
        return self.write(path, text if named else f"{text}\nname: {self.name}\n")

    def write(self, path: str, content: str | bytes, mtime: float | str | None = None) -> Path:
        """Writes exactly `content`. `mtime` is epoch seconds, or an ISO time in UTC."""
        return self._put(path, "wb", content, mtime)

    def append(self, path: str, content: str | bytes, mtime: float | str | None = None) -> Path:
        return self._put(path, "ab", content, mtime)

    def _put(self, path: str, mode: str, content: str | bytes, mtime: float | str | None) -> Path:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open(mode) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
        if isinstance(mtime, str):
            mtime = datetime.fromisoformat(mtime).replace(tzinfo=UTC).timestamp()
        if mtime is not None:
            os.utime(file, (mtime, mtime))
        return file

    def environment(self, env: dict[str, str | None] | None = None) -> dict[str, str]:
        merged = {**SANITIZER_ENVIRONMENT, **os.environ, **self.env, **(env or {})}
        return {name: value for name, value in merged.items() if value is not None}

    def start(
        self,
        *arguments: object,
        env: dict[str, str | None] | None = None,
        stdin: Any = None,
        program: Path | str | None = None,
    ) -> Process:
        """Starts tagsync, or `program`, in the folder. If it outlives the test, it is killed."""
        command = [str(word) for word in (program or self.binary, *arguments)]
        process = Process(command, self.folder, self.environment(env), stdin)
        self._started.callback(process.close)
        return process

    def run(
        self,
        *arguments: object,
        code: ExitCodes = 0,
        stdin: str | bytes | None = None,
        timeout: float = 120,
        **settings: Any,
    ) -> Result:
        """Runs to the end, and fails on any exit code but `code`. `settings` are those of `start`."""
        process = self.start(*arguments, stdin=None if stdin is None else subprocess.PIPE, **settings)
        return process.wait(code, timeout, stdin.encode() if isinstance(stdin, str) else stdin)

    def sync(self, *arguments: object, as_of: str | None = None, **settings: Any) -> dict[str, Any]:
        """The summary of `sync --json`. `as_of` stays the clock of later calls."""
        self.as_of = as_of or self.as_of
        return self.run("sync", "--json", *self._clock(), *arguments, **settings).json_lines[0]

    def preview(self, *arguments: object, as_of: str | None = None, **settings: Any) -> Documents:
        lines = self.run("preview", *self._clock(as_of), *arguments, **settings).json_lines
        documents = {document["user_id"]: document for document in lines}
        assert len(documents) == len(lines), "preview printed a user twice"
        return documents

    def _clock(self, as_of: str | None = None) -> list[str]:
        clock = as_of or self.as_of
        return ["--as-of", clock] if clock else []

    def documents(self) -> Documents:
        """What the index holds, read straight from the engine. Checks each `_id` too."""
        documents = {}
        for hit in self.engine.hits(self.name):
            user = hit["_source"]["user_id"]
            assert hit["_id"] == document_id(user), f"user {user} is stored as {hit['_id']}"
            documents[user] = hit["_source"]
        return documents

    def versions(self) -> dict[str, int]:
        """Each user's version in the index: it changes exactly when the document is written."""
        return {hit["_source"]["user_id"]: hit["_version"] for hit in self.engine.hits(self.name)}

    def assert_index_equals_preview(
        self, *arguments: object, without: tuple[str, ...] = (), **settings: Any
    ) -> Documents:
        """The invariant. `without` names forgotten users; the rest goes to `preview`."""
        previewed = self.preview(*arguments, **{"code": (0, 3), **settings})
        expected = {user: document for user, document in previewed.items() if user not in without}
        assert_same_documents(self.documents(), expected)
        return expected

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A test's own Redis goes with its keys, and the shared one with the session.
        try:
            self._started.close()
        finally:
            self.engine.delete_indexes(f"{self.name}*")
