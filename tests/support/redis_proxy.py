"""A proxy on loopback in front of a real Redis, which can lose a command or its reply."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from io import BufferedIOBase
from socketserver import StreamRequestHandler

from tests.support.loopback import LoopbackServer
from tests.support.redis_server import RedisServer


class Fate(Enum):
    PASS = "pass"
    LOSE_COMMAND = "lose-command"  # the connection closes before Redis sees it
    LOSE_REPLY = "lose-reply"  # Redis runs it, and then the connection closes
    HOLD = "hold"  # it waits for the proxy's `released`, while other connections go on


def read_command(stream: BufferedIOBase) -> tuple[list[bytes], bytes]:
    """Its words and its bytes. Raises ValueError at the end of the stream."""
    wire = [stream.readline()]
    words = []
    for _ in range(int(wire[0][1:])):
        header = stream.readline()
        word = stream.read(int(header[1:]) + 2)
        words.append(word[:-2])
        wire += [header, word]
    return words, b"".join(wire)


class _Connection(StreamRequestHandler):
    disable_nagle_algorithm = True
    server: "RedisProxy"
    is_muted = False

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.redis.port)) as upstream:
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self.relay_replies, args=(upstream,), daemon=True)
            replies.start()
            with suppress(OSError, ValueError):
                self.relay_commands(upstream)
            upstream.shutdown(socket.SHUT_WR)  # Redis runs what it has been sent, then closes
            replies.join()

    def relay_commands(self, upstream: socket.socket) -> None:
        while not self.is_muted:
            words, wire = read_command(self.rfile)
            fate = self.server.decide(words)
            if fate == Fate.HOLD:
                self.server.released.wait(60)
            self.is_muted = fate in (Fate.LOSE_COMMAND, Fate.LOSE_REPLY)
            if fate != Fate.LOSE_COMMAND:
                upstream.sendall(wire)

    def relay_replies(self, upstream: socket.socket) -> None:
        with suppress(OSError):
            while data := upstream.recv(1 << 16):
                if not self.is_muted:
                    self.connection.sendall(self.server.rewrite(data))
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


class RedisProxy(LoopbackServer):
    """Serves inside `with`. `handler` gets each command's number, from 1, and its words, one at a time."""

    def __init__(self, redis: RedisServer) -> None:
        super().__init__("redis", _Connection)
        self.redis = redis
        self.released = threading.Event()
        self.reset()

    def reset(self) -> None:
        """Passes everything again, and counts from 1."""
        self.handler: Callable[[int, list[bytes]], Fate] = lambda _number, _words: Fate.PASS
        self.rewrite: Callable[[bytes], bytes] = lambda replies: replies
        self.commands: list[list[bytes]] = []

    def decide(self, words: list[bytes]) -> Fate:
        with self.lock:
            self.commands.append(words)
            return self.handler(len(self.commands), words)
