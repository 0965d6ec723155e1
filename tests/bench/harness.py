"""What the groups share: the workload, fresh stores, a stopwatch, and the check of every answer."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from tests.bench.table import progress
from tests.support import wait_until
from tests.support.engine import Engine
from tests.support.project import Project, document_id
from tests.support.redis_server import RedisServer

HERE = Path(__file__).parent
CONFIG = (HERE / "tagsync.yaml").read_text()
FIRST_CLOCK = "2026-10-01 00:00:00"
SECOND_CLOCK = "2026-10-01 08:00:00"

T = TypeVar("T")
Digests = dict[str, int]  # by user: a million documents are compared without being kept


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    output: Path  # valid until the project's next run
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.output.read_text())


def timed(project: Project, *arguments: object, program: Path | str | None = None) -> Run:
    """The whole life of one process. GNU time reads its memory, since a child of ours inherits our peak."""
    output, memory = project.folder / "output", project.folder / "peak"
    command = [
        str(word) for word in ("time", "-f", "%M", "-o", memory, program or project.binary, *arguments)
    ]
    environment = project.environment({"G_SLICE": None})
    with output.open("wb") as out:
        began = time.perf_counter()
        done = subprocess.run(
            command, cwd=project.folder, env=environment, stdout=out, stderr=subprocess.PIPE
        )
        seconds = time.perf_counter() - began
    check(done.returncode == 0, f"{command[5:]} exited with {done.returncode}:\n{done.stderr.decode()}")
    return Run(seconds, int(memory.read_text()) * 1024, output, done.stderr.decode())


def timed_peer(project: Project, mode: str, *arguments: object) -> Run:
    return timed(project, HERE / "peer.py", mode, project.folder, *arguments, program=sys.executable)


def stopwatch(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def alternate(rounds: int, *contestants: Callable[[], T]) -> list[list[T]]:
    """Each contestant's results. They take turns, in an order that reverses every round."""
    results: list[list[T]] = [[] for _ in contestants]
    for number in range(rounds):
        for index in sorted(range(len(contestants)), reverse=number % 2 == 1):
            results[index].append(contestants[index]())
    return results


def check(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(f"error: {otherwise}")


def digest(value: Any) -> int:
    """Ignores the order of keys, and null, which is how the peer writes an absent tag."""
    if isinstance(value, dict):
        return hash(frozenset((key, digest(item)) for key, item in value.items() if item is not None))
    return hash(tuple(map(digest, value)) if isinstance(value, list) else value)


def file_digests(path: Path) -> Digests:
    with path.open() as lines:
        return {document["user_id"]: digest(document) for document in map(json.loads, lines)}


def check_equal(actual: Digests, expected: Digests, what: str) -> None:
    wrong = [user for user in actual.keys() | expected.keys() if actual.get(user) != expected.get(user)]
    check(
        expected and not wrong, f"{what}: {len(wrong)} of {len(expected)} users differ, such as {wrong[:5]}"
    )


def check_index(project: Project, expected: Digests, what: str) -> dict[str, int]:
    """Returns each user's version."""
    digests, versions = {}, {}
    for hit in project.engine.hits(project.name):
        user = hit["_source"]["user_id"]
        check(hit["_id"] == document_id(user), f"user {user} is stored as {hit['_id']}")
        digests[user], versions[user] = digest(hit["_source"]), hit["_version"]
    check_equal(digests, expected, what)
    return versions


def add_events(project: Project, files: Iterable[Path]) -> None:
    (project.folder / "events").mkdir(exist_ok=True)
    for file in files:
        (project.folder / "events" / file.name).symlink_to(file.resolve())


def settle(project: Project) -> None:
    """Waits out the merges, log rewrites and disk writes that earlier work left, which would be charged to the next."""

    def is_quiet() -> bool:
        merges = project.engine.call("GET", "_stats/merge")["_all"]["total"].get("merges", {})
        return not merges.get("current") and not project.redis.client.info()["aof_rewrite_in_progress"]

    wait_until(is_quiet, "the servers to be idle", timeout=600)
    os.sync()


@dataclass
class Loaded:
    """A store after both runs, and how many documents each had to write."""

    project: Project
    users: list[str]
    first_documents: int
    changed_documents: int


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path, cleanup: ExitStack) -> None:
        self.options = options
        self.folder = folder
        self.cleanup = cleanup
        self.engine = Engine.from_environment()

    def generate(self, events: int) -> Path:
        folder = self.folder / f"workload-{events}"
        if not folder.exists():
            progress(f"writing {events:,} events")
            subprocess.run([sys.executable, HERE / "workload.py", folder, str(events)], stdout=2, check=True)
        return folder

    @cached_property
    def workload(self) -> Path:
        return self.options.workload or self.generate(self.options.events)

    @property
    def month(self) -> Path:
        return self.workload / "events/month.csv"

    @property
    def next(self) -> Path:
        return self.workload / "next.csv"

    @contextmanager
    def fresh(self, *files: Path, config: str = CONFIG) -> Iterator[Project]:
        """An empty Redis, no index, and a folder with these events."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        with RedisServer(folder / "redis") as redis, Project(folder, redis, self.engine) as project:
            project.configure(config)
            add_events(project, files)
            yield project
        shutil.rmtree(folder)

    @cached_property
    def first_answers(self) -> Digests:
        with self.fresh(self.month) as project:
            return file_digests(timed_peer(project, "answers", FIRST_CLOCK).output)

    @cached_property
    def loaded(self) -> Loaded:
        """Makes both runs untimed, which also warms the engine, and checks every document after each."""
        project = self.cleanup.enter_context(self.fresh(self.month))
        progress("loading, and comparing every document with DuckDB's")
        timed(project, "sync", "--as-of", FIRST_CLOCK)
        before = check_index(project, self.first_answers, "the index after the first run")

        add_events(project, [self.next])
        timed(project, "sync", "--as-of", SECOND_CLOCK)
        answers = file_digests(timed_peer(project, "answers", SECOND_CLOCK).output)
        after = check_index(project, answers, "the index after the second run")

        changed = {user for user in answers if answers[user] != self.first_answers.get(user)}
        written = {user for user in after if after[user] != before.get(user)}
        check(written == changed, f"{len(changed)} documents changed, but {len(written)} were written")
        progress(
            f"all {len(answers):,} documents are right; exactly the {len(changed):,} changed were rewritten"
        )
        settle(project)
        return Loaded(project, list(answers), len(before), len(changed))
