"""The REST API: look-ups against Redis's own GET, and a count against the engine's."""

import json
import random
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from statistics import median
from typing import Any
from urllib.parse import quote, urlsplit

from tests.bench.harness import SECOND_CLOCK, Bench, alternate, check, stopwatch, timed
from tests.bench.reading import CONDITION, compare_counts, count_query
from tests.bench.table import Target, print_row, rate, spread
from tests.support.project import Project

CLIENTS = 32
WRITE_TOKEN = secrets.token_hex()
# For wrk: the requests are built once, so that the client costs as little as redis-benchmark does.
LOOKUP_SCRIPT = """
local requests, at = {}, 0
function init()
  for user in io.lines("users") do requests[#requests + 1] = wrk.format("GET", "/v1/users/" .. user) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
"""


@contextmanager
def serving(project: Project) -> Iterator[str]:
    server = project.start(
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--as-of",
        SECOND_CLOCK,
        env={"G_SLICE": None, "TAGSYNC_WRITE_TOKEN": WRITE_TOKEN},
    )
    yield server.wait_for_output(r"(http://127\.0\.0\.1:\d+)\D")[1]
    server.stop()


def ask(
    connection: HTTPConnection, path: str, body: str | None = None, method: str = "GET"
) -> tuple[float, bytes]:
    headers = {} if method == "GET" else {"Authorization": f"Bearer {WRITE_TOKEN}"}

    def exchange() -> tuple[int, bytes]:
        connection.request(
            "POST" if body else method, path, body, headers | {"Content-Type": "application/json"}
        )
        reply = connection.getresponse()
        return reply.status, reply.read()

    seconds, (status, content) = stopwatch(exchange)
    check(status == 200, f"{path} answered {status}: {content[:500]!r}")
    return seconds, content


def figure_in(text: str, pattern: str) -> float:
    return float(re.findall(pattern, text)[-1])


def measure_lookups(bench: Bench, url: str) -> None:
    project, users, seconds = bench.loaded.project, bench.loaded.users, bench.options.seconds
    project.write("users", "\n".join(random.Random(0).choices(users, k=100_000)))
    project.write("lookup.lua", LOOKUP_SCRIPT)

    def look_up() -> float:
        report = timed(project, "-t1", f"-c{CLIENTS}", f"-d{seconds}", "-s", "lookup.lua", url, program="wrk")
        text = report.output.read_text()
        check("Non-2xx" not in text and "errors" not in text, f"some look-ups failed:\n{text}")
        return figure_in(text, r"Requests/sec: *([\d.]+)")

    with bench.fresh() as other:

        def redis_rate(command: str, requests: int) -> float:
            load = ["-c", CLIENTS, "-n", requests, "-r", 10_000, "-d", 400, "-t", command, "--csv"]
            report = timed(other, "-h", "127.0.0.1", "-p", other.redis.port, *load, program="redis-benchmark")
            return figure_in(report.output.read_text(), r'"[GS]ET","([\d.]+)"')

        requests = int(redis_rate("set", 100_000) * seconds)
        ours, theirs = alternate(bench.options.rounds, look_up, lambda: redis_rate("get", requests))
    share = median(ours) / median(theirs)
    figures = [spread(ours, rate), "Redis `GET`", spread(theirs, rate), f"{share:.2f}× the rate"]
    print_row([f"API look-ups, {CLIENTS} clients", *figures, *Target(1 / 3).judge(share, "{:.2f}×".format)])


def measure_api_count(bench: Bench, url: str) -> None:
    project = bench.loaded.project
    query = count_query(project)
    api, engine = (HTTPConnection(urlsplit(server).netloc) for server in (url, project.engine.url))

    def through_api() -> tuple[float, Any]:
        seconds, content = ask(api, f"/v1/audience/count?audience={quote(CONDITION)}")
        return seconds, json.loads(content)["count"]

    def directly() -> tuple[float, Any]:
        seconds, content = ask(engine, f"/{project.name}/_search", query)
        return seconds, json.loads(content)["hits"]["total"]["value"]

    compare_counts(bench, "API count", through_api, "the engine", directly, Target(at_most=1.2))


def measure(bench: Bench) -> None:
    with serving(bench.loaded.project) as url:
        measure_lookups(bench, url)
        measure_api_count(bench, url)
