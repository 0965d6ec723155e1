"""A real Redis Cluster on loopback: three masters, each with a replica."""

import itertools
import random
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from tests.support import wait_until
from tests.support.redis_server import RedisServer

SLOTS = 16384
MASTERS = 3


def call(node: RedisServer, *words: object) -> Any:
    """The raw reply: redis-py would reshape those of CLUSTER."""
    connection = node.client.connection_pool.make_connection()
    try:
        connection.send_command(*words)
        return connection.read_response()
    finally:
        connection.disconnect()


def port_with_a_bus() -> int:
    """A node also listens 10,000 higher. Both are below the ports that the system hands out."""
    while True:
        port = random.SystemRandom().randrange(11_000, 21_000)
        with suppress(OSError), socket.socket() as own, socket.socket() as bus:
            own.bind(("127.0.0.1", port))
            bus.bind(("127.0.0.1", port + 10_000))
            return port


class RedisCluster:
    """Runs inside `with`, and can stand in for a RedisServer's `url`."""

    def __init__(self, folder: Path, tls_options: list[object] | None = None) -> None:
        self._ports = [port_with_a_bus() for _ in range(2 * MASTERS)]  # those that the nodes announce
        options: list[object] = ["--cluster-enabled", "yes", "--cluster-node-timeout", 1500]
        options += ["--repl-diskless-sync-delay", 0, "--cluster-replica-validity-factor", 0]
        if tls_options:
            options += [*tls_options, "--tls-cluster", "yes", "--tls-replication", "yes"]
            self.nodes = [RedisServer(folder / str(p), *options, "--tls-port", p) for p in self._ports]
            self.url = f"rediss://localhost:{self._ports[0]}"
        else:
            self.nodes = [RedisServer(folder / str(p), *options, port=p) for p in self._ports]
            self.url = self.nodes[0].url
        self._running = ExitStack()

    @property
    def living(self) -> list[RedisServer]:
        return [node for node in self.nodes if node.process]

    @property
    def masters(self) -> list[RedisServer]:
        return [node for node in self.living if node.client.info("replication")["role"] == "master"]

    def is_whole(self) -> bool:
        """Every living node sees each slot with a living master."""
        return len(self.masters) == MASTERS and all(
            b"cluster_state:ok" in call(node, "CLUSTER", "INFO") for node in self.living
        )

    def used_slots(self, node: RedisServer) -> list[int]:
        return sorted({call(node, "CLUSTER", "KEYSLOT", key) for key in node.client.keys("*{*")})

    def begin_move(self, slot: int, source: RedisServer, target: RedisServer, keys: int) -> None:
        """Leaves the slot half moved, with so many keys gone ahead."""
        call(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", call(source, "CLUSTER", "MYID"))
        call(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", call(target, "CLUSTER", "MYID"))
        self._migrate(slot, source, target, keys)

    def finish_move(self, slot: int, source: RedisServer, target: RedisServer) -> None:
        while self._migrate(slot, source, target, 100):
            pass
        for node in (target, source):
            call(node, "CLUSTER", "SETSLOT", slot, "NODE", call(target, "CLUSTER", "MYID"))

    def _migrate(self, slot: int, source: RedisServer, target: RedisServer, most: int) -> int:
        keys = call(source, "CLUSTER", "GETKEYSINSLOT", slot, most)
        if keys:
            call(source, "MIGRATE", "127.0.0.1", target.port, "", 0, 30000, "KEYS", *keys)
        return len(keys)

    def _form(self) -> None:
        for i, node in enumerate(self.nodes):
            call(node, "CLUSTER", "SET-CONFIG-EPOCH", i + 1)
            if i < MASTERS:
                call(node, "CLUSTER", "ADDSLOTS", *range(i * SLOTS // MASTERS, (i + 1) * SLOTS // MASTERS))
        for i, j in itertools.combinations(range(len(self.nodes)), 2):
            call(self.nodes[i], "CLUSTER", "MEET", "127.0.0.1", self._ports[j])
        for master, replica in zip(self.nodes[:MASTERS], self.nodes[MASTERS:], strict=True):
            self._attach(replica, call(master, "CLUSTER", "MYID"))
        wait_until(lambda: self.is_whole() and self._is_replicated(), "the cluster to form")

    def _attach(self, replica: RedisServer, master_id: bytes) -> None:
        wait_until(lambda: master_id in call(replica, "CLUSTER", "NODES"), "the nodes to meet")
        call(replica, "CLUSTER", "REPLICATE", master_id)

    def _is_replicated(self) -> bool:
        links = [node.client.info("replication").get("master_link_status") for node in self.nodes[MASTERS:]]
        return links == ["up"] * MASTERS and all(
            call(node, "CLUSTER", "NODES").count(b"slave") == MASTERS for node in self.nodes
        )

    def __enter__(self) -> Self:
        with ExitStack() as running:
            for node in self.nodes:
                running.enter_context(node)
            self._form()
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()
