"""Questions to a warm server, and to --local, against ClickHouse. Each round asks a little differently."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from tests.bench import clickhouse
from tests.bench.clickhouse import ORDERS, STEPS, ClickHouse
from tests.bench.harness import SECOND_CLOCK, Bench, alternate, settle, stopwatch, timed
from tests.bench.report_peers import Row, assert_same_rows
from tests.bench.serving import ask, serving
from tests.bench.table import Target, print_row, print_times, progress
from tests.support import wait_until

DAY_SECONDS = 86400


@dataclass
class Question:
    path: str
    parameters: dict[str, object]
    sql: str


def trend(turn: int, day: str = "2026-08-31") -> Question:
    since = f"{day} 00:00:{turn % 60:02}"
    return Question(
        "reports/trend", {"measure": "count()", "by": "date,event", "from": since}, clickhouse.trend(since)
    )


def funnel(turn: int) -> Question:
    within = DAY_SECONDS - turn
    return Question(
        "reports/funnel", {"steps": ",".join(STEPS), "within": f"{within}s"}, clickhouse.funnel(within)
    )


def retention(turn: int) -> Question:
    parameters: dict[str, object] = {"start": "home", "return": "pay", "periods": 30 + turn}
    return Question("reports/retention", parameters, clickhouse.retention(30 + turn))


def audience(turn: int) -> Question:
    app = f"com.example.app{3 + turn}"
    condition = (
        f"(sum(seconds) where event = 'app_use' and app = '{app}' over 14d) >= 600"
        " and (count() where event = 'pay' over 7d) = 0"
    )
    return Question("audience/count", {"audience": condition}, clickhouse.audience(app, SECOND_CLOCK))


def paths(turn: int) -> Question:
    return Question("reports/paths", {"start": "home", "limit": 20 + turn}, clickhouse.paths(20 + turn))


def last_visit(_turn: int) -> Question:
    return Question("reports/funnel", {"funnel": "checkout"}, clickhouse.last_visit())


QUESTIONS: dict[str, tuple[Callable[[int], Question], float | None]] = {
    "trend by date and event": (trend, 3),
    "the same for one day": (partial(trend, day="2026-09-30"), None),
    "funnel of four steps": (funnel, 3),
    "daily retention": (retention, 3),
    "audience by behaviour": (audience, 2),
    "paths": (paths, 3),
    "last_visit funnel": (last_visit, 3),
}


def answer(server: HTTPConnection, question: Question) -> tuple[float, list[Row]]:
    seconds, content = ask(server, f"/v1/{question.path}?{urlencode(question.parameters)}")
    reply = json.loads(content)
    return seconds, [row for row in reply.get("rows", [reply]) if row.get("users") != 0]


def metric(server: HTTPConnection, name: str) -> int:
    return int(re.findall(rf"^tagsync_{name} (\d+)", ask(server, "/metrics")[1].decode(), re.MULTILINE)[0])


def connect_when_warm(url: str) -> HTTPConnection:
    server = HTTPConnection(urlsplit(url).netloc)
    wait_until(lambda: metric(server, "cache_partitions") == 256, "the server to be warm", timeout=600)
    return server


def compare(bench: Bench, server: HTTPConnection, peer: ClickHouse, name: str) -> None:
    make, target = QUESTIONS[name]
    way = peer.best_way(make(0).sql)
    server.close()  # those tries may outlast an idle connection
    assert_same_rows(answer(server, make(0))[1], peer.ask(make(0).sql, *way)[1])

    def turns() -> Iterator[Question]:
        return map(make, range(1, 1000))

    for_us, for_them = turns(), turns()
    ours, theirs = alternate(
        2 * bench.options.rounds + 1,
        lambda: answer(server, next(for_us))[0],
        lambda: peer.ask(next(for_them).sql, *way)[0],
    )
    print_times(f"`serve`: {name}", ours, "ClickHouse", theirs, Target(at_least=target))


def measure_local(bench: Bench, peer: ClickHouse) -> None:
    arguments = ("report", "funnel", "--steps", ",".join(STEPS), "--within", "1d", "--json")

    def with_clickhouse() -> list[Row]:
        peer.load("by_event", [bench.month])
        return peer.ask(clickhouse.funnel(DAY_SECONDS), "by_event")[1]

    with bench.fresh(bench.month) as project:

        def with_tagsync() -> list[Row]:
            return timed(project, *arguments, "--local", "--as-of", SECOND_CLOCK).json["rows"]

        ours, theirs = alternate(
            bench.options.rounds, partial(stopwatch, with_tagsync), partial(stopwatch, with_clickhouse)
        )
    assert_same_rows(ours[0][1], theirs[0][1])
    times = [[seconds for seconds, _ in runs] for runs in (ours, theirs)]
    print_times("`--local`: from the CSV to a funnel", times[0], "ClickHouse", times[1], Target(at_least=3))


def measure(bench: Bench) -> None:
    project = bench.loaded.project
    with closing(ClickHouse(bench.folder / "clickhouse")) as peer:
        measure_local(bench, peer)
        progress("loading ClickHouse in both sort orders")
        for table in ORDERS:
            peer.load(table, [bench.month, bench.next])
            peer.merge(table)
        settle(project)
        with serving(project) as url, closing(connect_when_warm(url)) as server:
            each = metric(server, "cache_bytes") / metric(server, "cache_events")
            print_row(
                [
                    "`serve`: memory for an event",
                    f"{each:.1f} bytes",
                    "",
                    "",
                    "",
                    *Target(at_most=25).judge(each, "{:g} bytes".format),
                ]
            )
            for name in QUESTIONS:
                compare(bench, server, peer, name)
