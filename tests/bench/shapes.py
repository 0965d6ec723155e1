"""Every command and endpoint, once, on inputs that nothing was tuned for.

There is no peer here: compare each shape with `usual`, and look for a cost that grows faster than the work.
Each shape's index is checked against `preview`.
"""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

import duckdb

from tests.bench import peer
from tests.bench.harness import (
    CONFIG,
    FIRST_CLOCK,
    SECOND_CLOCK,
    Bench,
    check_index,
    file_digests,
    settle,
    timed,
)
from tests.bench.serving import ask, serving
from tests.bench.table import duration, megabytes, print_header, print_row
from tests.support.project import Project

STEPS = ["home", "list", "detail", "pay", "app_use"]
MEASURES = ["count()", "sum(seconds)", "distinct(date)", "max(time)", "distinct(session)"]


def with_lines(section: str, lines: list[str]) -> str:
    return CONFIG.replace(f"\n{section}:\n", f"\n{section}:\n" + "".join(f"  {line}\n" for line in lines))


def many_tags() -> str:
    choices = itertools.product(range(1, 31, 4), STEPS, MEASURES)
    definitions = [f"{measure} where event = '{event}' over {days}d" for days, event, measure in choices]
    return with_lines("tags", [f"wide.t{n}_i: {text}" for n, text in enumerate(definitions[:183])])


def many_funnels() -> str:
    routes = itertools.islice(itertools.permutations(STEPS, 3), 0, 57, 3)
    return with_lines(
        "funnels", [f"f{n}: {{steps: [{', '.join(r)}], within: 1d}}" for n, r in enumerate(routes)]
    )


def split_in_10000(file: Path) -> None:
    header, *rows = file.read_text().splitlines(keepends=True)
    file.unlink()
    for n in range(10_000):
        part = rows[n * len(rows) // 10_000 : (n + 1) * len(rows) // 10_000]
        file.with_name(f"{n:05}.csv").write_text(header + "".join(part))


def add_crm_export(file: Path) -> None:
    columns = ", ".join(f'hash(user_id + {n}) % 100 as "crm.c{n}_i"' for n in range(20))
    users = f"select distinct user_id from {peer.read([file])}"
    rows = f"select user_id, '2026-09-01' as day, {columns} from ({users})"
    duckdb.sql(f"copy ({rows}) to '{file.parents[1] / 'crm.csv'}'")


def add_bot(file: Path) -> None:
    rows = """select 1 as user_id, 'bot' || i // 1000 as session_id,
                  timestamp '2026-09-01' + interval (i * 2) second as time,
                  ['home', 'list', 'detail'][1 + i % 3] as event, null as app, null as seconds, null as amount
              from range(1000000) r(i)"""
    duckdb.sql(f"copy ({rows}) to '{file.with_name('bot.csv')}'")


@dataclass
class Shape:
    config: str = CONFIG
    suffix: str = ".csv"  # DuckDB takes the format and the compression from it
    select: str = "from events"
    scale: int = 1
    rework: Callable[[Path], None] = lambda month: None


SHAPES = {
    "usual": Shape(),
    "jsonl": Shape(suffix=".jsonl"),
    "gzip": Shape(suffix=".csv.gz"),
    "uuid-ids": Shape(select="select * replace (md5(user_id::varchar)::uuid as user_id) from events"),
    "200-tags": Shape(many_tags()),
    "20-funnels": Shape(many_funnels()),
    "by-tags": Shape(
        with_lines("tags", ["per.app_i: sum(seconds) by app over 30d", "per.hour_i: count() by hour"])
    ),
    "imported-tags": Shape(
        with_lines("sources", ["crm: {kind: tags, files: crm.csv, user: user_id, time: day}"]),
        rework=add_crm_export,
    ),
    "10000-files": Shape(rework=split_in_10000),
    "bot": Shape(rework=add_bot),
    "ten-rows": Shape(select="from events limit 10"),
    "ten-times": Shape(scale=10),
}

AUDIENCE = "usage.events_i >= 1"
PERIOD = ["--from", "2026-09-01", "--to", "2026-10-01"]
# USER is the user with the most events. `forget` and `reset` come last.
COMMANDS = {
    "init": ["init", "NEXT", "-c", "guessed.yaml"],
    "check": ["check"],
    "status": ["status", "--max-age", "9999d"],
    "get": ["get", "USER"],
    "events": ["events", "USER", "--limit", "1000"],
    "history": ["history", "USER", "usage.seconds_7d_i", *PERIOD, "--every", "1d"],
    "count": ["count", AUDIENCE],
    "count --by": ["count", AUDIENCE, "--by", "usage.spend_d"],
    "tags": ["tags"],
    "export": ["export"],
    "export --tags": ["export", "--tags", "*"],
    "enrich": ["enrich", "NEXT", "--on", "user_id", "--tags", "usage.*"],
    "report trend": ["report", "trend", "count()", "--by", "date"],
    "report funnel": ["report", "funnel", "--steps", "home,detail,pay", "--within", "1d"],
    "report retention": [
        "report",
        "retention",
        "--start",
        "event = 'home'",
        "--return",
        "event = 'pay'",
        "--every",
        "week",
    ],
    "report paths": ["report", "paths", "--start", "home"],
    "sync --dry-run": ["sync", "--dry-run", "--as-of", SECOND_CLOCK],
    "verify": ["verify"],
    "rebuild": ["rebuild"],
    "forget": ["forget", "USER"],
    "reset": ["reset", "--yes"],
}
ENDPOINTS = [
    "/healthz",
    "/metrics",
    "/v1/users/USER",
    "/v1/users/USER/events?limit=1000",
    f"/v1/audience/count?audience={quote(AUDIENCE)}",
    f"/v1/audience/breakdown?audience={quote(AUDIENCE)}&by=usage.spend_d",
    "/v1/audience/members?tags=usage.*",
    "/v1/audience/export",
    "/v1/users/USER/history?tag=usage.seconds_7d_i&from=2026-09-01&every=1d",
    "/v1/reports/funnel?funnel=checkout",
    "/v1/reports/funnel/export?steps=home,detail,pay&within=1d&dropped=detail",
    "/v1/users?ids=USER",
    "/v1/audiences",
    "/v1/openapi.json",
    "/v1/tags",
    "/v1/project",
    "/v1/status",
]


def write_events(shape: Shape, source: Path, file: Path) -> Path:
    file.parent.mkdir(exist_ok=True)
    duckdb.sql(f"copy (with events as (from {peer.read([source])}) {shape.select}) to '{file}'")
    return file


def busiest_user(project: Project) -> str:
    query = {"size": 1, "sort": [{"usage.events_i": "desc"}], "_source": ["user_id"]}
    return project.engine.call("POST", f"{project.name}/_search", query)["hits"]["hits"][0]["_source"][
        "user_id"
    ]


def measure_writes(project: Project, name: str, shape: Shape, workload: Path) -> Path:
    """Prints the shape's row, and returns the file of the next 1%."""
    shape.rework(
        write_events(shape, workload / "events/month.csv", project.folder / f"events/month{shape.suffix}")
    )
    settle(project)
    first = timed(project, "sync", "--json", "--as-of", FIRST_CLOCK)
    rows = first.json["rows_new"]
    settle(project)
    stored = project.redis.client.info("memory")["used_memory"]
    idle = timed(project, "sync", "--as-of", FIRST_CLOCK)
    more = write_events(shape, workload / "next.csv", project.folder / f"events/next{shape.suffix}")
    second = timed(project, "sync", "--as-of", SECOND_CLOCK)
    preview = timed(project, "preview", "--as-of", SECOND_CLOCK)
    check_index(project, file_digests(preview.output), f"the index of {name}")

    runs = [preview, first, idle, second]
    peak = max(run.peak_bytes for run in runs)
    print_row(
        [name, f"{rows:,}", *(duration(run.seconds) for run in runs), megabytes(peak), megabytes(stored)]
    )
    return more


def posted_rows() -> str:
    rows = (
        {"user_id": n, "session_id": "posted", "time": SECOND_CLOCK, "event": "home"} for n in range(2, 1002)
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


def measure_reads(project: Project, more: Path) -> dict[str, float]:
    user = busiest_user(project)
    seconds = {}
    with serving(project) as url:
        connection = HTTPConnection(urlsplit(url).netloc)
        for path in ENDPOINTS:
            seconds[f"GET {path.split('?')[0]}"], _ = ask(connection, path.replace("USER", user))
        seconds["POST /v1/sources/events"], _ = ask(connection, "/v1/sources/events", posted_rows(), "POST")
        seconds["DELETE /v1/users/USER"], _ = ask(connection, "/v1/users/2", method="DELETE")
    for name, words in COMMANDS.items():
        seconds[name] = timed(
            project, *({"USER": user, "NEXT": more}.get(word, word) for word in words)
        ).seconds
    return seconds


def warm_the_engine(bench: Bench) -> None:
    for _ in range(5):
        with bench.fresh(bench.generate(bench.options.shape_events) / "events/month.csv") as project:
            timed(project, "sync", "--as-of", FIRST_CLOCK)


def measure(bench: Bench) -> None:
    warm_the_engine(bench)
    print_header(
        ["Shape", "Rows", "`preview`", "First load", "Nothing new", "Next 1%", "Peak memory", "Redis"]
    )
    reads = {}
    for name in bench.options.shape or SHAPES:
        shape = SHAPES[name]
        workload = bench.generate(bench.options.shape_events * shape.scale)
        with bench.fresh(config=shape.config.replace("*.csv", f"*{shape.suffix}")) as project:
            reads[name] = measure_reads(project, measure_writes(project, name, shape, workload))

    print_header(["Work", *reads])
    for work in next(iter(reads.values())):
        print_row([f"`{work}`", *(duration(seconds[work]) for seconds in reads.values())])
