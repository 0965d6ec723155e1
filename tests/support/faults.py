"""What the fault tests share: a small workload, and proxies put between a project and its servers.

TAGSYNC_TEST_FAULTS is how many moments each sweep tries. The default is quick; 200 is thorough.
"""

import os
import random
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tests.support.http_proxy import HttpProxy, Request
from tests.support.project import Project
from tests.support.redis_proxy import Fate, RedisProxy

MOMENTS = int(os.environ.get("TAGSYNC_TEST_FAULTS", "4"))
IMPATIENT: dict[str, str | None] = {"TAGSYNC_RETRY_SECONDS": "0.05"}

SEPTEMBER = 1788220800
CONFIG = {
    "sources": {
        "app": {
            "files": "logs/*.csv",
            "user": "user",
            "time": "time",
            "event": "event",
            "fields": {"item": "string", "amount": "integer"},
        }
    },
    "funnels": {"buy": {"steps": ["view", "pay"], "within": "7d"}},
    "tags": {
        "usage.events_i": "count()",
        "usage.spend_i": "sum(amount) over 14d",
        "usage.last_item_s": "last(item)",
        "usage.item_spend_i": "sum(amount) by item",
    },
}
CONDITION = (
    "(usage.item_spend_i['sku-1'] between 0 and 99999 or usage.last_item_s like 'sku%')"
    " and usage.events_i in (3, 6) and usage.last_item_s is not null and usage.last_item_s != 'none'"
)


def set_up(project: Project, users: int = 40, **settings: Any) -> Project:
    """Writes the configuration and a first log, and sets the clock to the end of September 2026."""
    project.configure(CONFIG | settings)
    project.as_of = "2026-10-01 00:00:00"
    add_log(project, users)
    return project


def add_log(project: Project, users: int = 40) -> None:
    """A new file with three events for each user. A lost or doubled row shows in their counts."""
    number = len(list(project.folder.glob("logs/*.csv")))
    draw = random.Random(number)
    rows = [
        f"{user},{SEPTEMBER + draw.randrange(30 * 86400)},{draw.choice(['view', 'pay'])},"
        f"sku-{draw.randrange(3)},{draw.randrange(1000)}\n"
        for user in list(range(1, users + 1)) * 3
    ]
    project.write("new.tmp", "user,time,event,item,amount\n" + "".join(rows))
    (project.folder / "logs").mkdir(exist_ok=True)
    (project.folder / "new.tmp").rename(project.folder / f"logs/{number:04}.csv")


def sync_words(project: Project) -> list[str]:
    return ["sync", "--as-of", str(project.as_of)]


def assert_recovers(project: Project) -> None:
    """One ordinary run, and no repair, must restore the invariant."""
    assert project.sync()["documents_pending"] == 0
    assert project.assert_index_equals_preview()


def use_every_command(project: Project) -> None:
    """After `set_up`."""
    project.run("check")
    project.sync()
    project.run("check")
    add_log(project, 20)
    project.sync()
    assert project.run("count", CONDITION).stdout == "40\n"
    assert len(project.run("export", CONDITION).csv_rows) == 40
    assert len(project.run("export", "--tags", "usage.events_i").csv_rows) == 40
    for command in (
        "export --changes daily",
        "get 1",
        "forget 7",
        "status --max-age 9999d",
        "rebuild",
        "verify",
    ):
        project.run(*command.split())
    project.assert_index_equals_preview(without=("7",))
    project.run("reset", "--yes")


def some_of(count: int) -> list[int]:
    """Up to MOMENTS of the numbers from 1 to `count`, evenly spread."""
    return sorted({1 + (2 * i + 1) * count // (2 * MOMENTS) for i in range(MOMENTS)})


def is_tag_bulk(request: Request) -> bool:
    """A bulk write of users' documents, rather than one to the control index."""
    return request.path.endswith("/_bulk") and request.parameters.get("require_alias") == "true"


@contextmanager
def engine_proxy(project: Project, tls: ssl.SSLContext | None = None) -> Iterator[HttpProxy]:
    with HttpProxy(project.engine, tls) as proxy:
        project.env["TAGSYNC_ES_URL"] = proxy.url
        try:
            yield proxy
        finally:
            project.env["TAGSYNC_ES_URL"] = project.engine.url


@contextmanager
def redis_proxy(project: Project) -> Iterator[RedisProxy]:
    with RedisProxy(project.redis) as proxy:
        project.env["TAGSYNC_REDIS_URL"] = proxy.url
        try:
            yield proxy
        finally:
            project.env["TAGSYNC_REDIS_URL"] = project.redis.url


def count_commands(project: Project, *words: object) -> int:
    """Runs to the end, and says how many commands that sent to Redis."""
    with redis_proxy(project) as proxy:
        project.run(*words)
        return len(proxy.commands)


def kill_at_command(project: Project, number: int, *words: object) -> None:
    """Kills the run as it sends that command to Redis, which gets neither that nor any later one."""
    reached = threading.Event()

    def lose_from_there(sent: int, _words: list[bytes]) -> Fate:
        if sent >= number:
            reached.set()
        return Fate.LOSE_COMMAND if sent >= number else Fate.PASS

    with redis_proxy(project) as proxy:
        proxy.handler = lose_from_there
        run = project.start(*words)
        assert reached.wait(60), "the run ended before its kill"
        run.kill()
