"""A real Redis or Valkey on a free loopback port, with its append-only file on."""

import os
import socket
import subprocess
from pathlib import Path
from typing import Any, Self

import redis

from tests.support import free_port, wait_until


class RedisServer:
    """Runs inside `with`. `options` go to the server; `password` is what `client` logs in with."""

    def __init__(
        self, folder: Path, *options: object, password: str | None = None, port: int = 0, program: str = ""
    ) -> None:
        self.folder = folder
        self.options = options
        self.program = program or os.environ.get("TAGSYNC_REDIS_SERVER", "redis-server")
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client: Any = redis.Redis("127.0.0.1", self.port, password=password)
        self.process: subprocess.Popen[bytes] | None = None
        self._backup: dict[Path, bytes] = {}

    def start(self, *options: object) -> None:
        """Starts on the same port and files as before. `options` are for this start only, and win."""
        defaults = ["--bind", "127.0.0.1", "--port", self.port, "--appendonly", "yes", "--save", ""]
        command = [str(word) for word in (self.program, *defaults, *self.options, *options)]
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._answers, f"{self.program} on port {self.port}")

    def kill(self) -> None:
        """As a crash would: nothing more is saved."""
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None
        self.client.connection_pool.disconnect()

    def stop(self) -> None:
        """Shuts down in good order."""
        if self.process:
            self.process.terminate()
            self.process.wait(60)
        self.kill()

    def back_up(self) -> None:
        self.stop()
        self._backup = {file: file.read_bytes() for file in self._data_files()}
        self.start()

    def restore(self) -> None:
        self.kill()
        for file in self._data_files():
            file.unlink()
        for file, content in self._backup.items():
            file.write_bytes(content)
        self.start()

    def _data_files(self) -> list[Path]:
        """One in Redis 6, and a folder of them from 7."""
        return list(self.folder.rglob("appendonly.aof*"))

    def _answers(self) -> bool:
        if self.process is None or self.process.poll() is not None:
            raise RuntimeError(f"Redis did not start:\n{(self.folder / 'server.log').read_text()[-2000:]}")
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=10) as connection:
                connection.sendall(b"PING\r\n")
                return connection.recv(64).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
