"""How long an appended event takes to be searchable under `sync --watch`, on the loaded store.

Every tick appends events of random known users, and one event of a new user, the probe. A probe's latency
ends with the first search that finds it, so it errs on the long side by up to one pause between searches.
"""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from statistics import median

from tests.bench import questions
from tests.bench.harness import Bench, check, settle, timed
from tests.bench.serving import serving
from tests.bench.table import Target, duration, print_row, print_times, progress
from tests.support import wait_until
from tests.support.project import Project

EVENTS_A_SECOND = 10_000
TICK_SECONDS = 0.02
SEARCH_PAUSE_SECONDS = 0.05
LOG = "events/live.csv"


def row(user: str, session: str) -> str:
    return f"{user},{session},{datetime.now(UTC):%F %T},home,,,\n"


def append_events(project: Project, users: list[str], ticks: int, appended: dict[str, float]) -> None:
    rng = random.Random(0)
    began = time.monotonic()
    for tick in range(ticks):
        time.sleep(max(0, began + tick * TICK_SECONDS - time.monotonic()))
        rest = row("", f"live{tick}")
        others = rng.choices(users, k=round(EVENTS_A_SECOND * TICK_SECONDS) - 1)
        appended[f"probe{tick}"] = time.monotonic()
        project.append(LOG, "".join(user + rest for user in [*others, f"probe{tick}"]))
    check(time.monotonic() - began < ticks * TICK_SECONDS + 1, "the events could not be written fast enough")


def searchable(project: Project, users: list[str]) -> list[str]:
    query = {"query": {"terms": {"user_id": users}}, "size": len(users), "_source": ["user_id"]}
    hits = project.engine.call("POST", f"{project.name}/_search", query)["hits"]["hits"]
    return [hit["_source"]["user_id"] for hit in hits]


def events_in_index(project: Project) -> int:
    query = {"size": 0, "aggs": {"events": {"sum": {"field": "usage.events_i"}}}}
    return int(
        project.engine.call("POST", f"{project.name}/_search", query)["aggregations"]["events"]["value"]
    )


def probe_latencies(project: Project, users: list[str], ticks: int) -> list[float]:
    appended: dict[str, float] = {}
    latencies: dict[str, float] = {}
    deadline = time.monotonic() + ticks * TICK_SECONDS + 120
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(append_events, project, users, ticks, appended)
        while len(latencies) < ticks and time.monotonic() < deadline:
            time.sleep(SEARCH_PAUSE_SECONDS)
            for probe in searchable(project, [probe for probe in list(appended) if probe not in latencies]):
                latencies[probe] = time.monotonic() - appended[probe]
        writing.result()
    check(len(latencies) == ticks, f"only {len(latencies)} of {ticks} probes reached the index")
    return sorted(latencies.values())


def measure(bench: Bench) -> None:
    project = bench.loaded.project
    progress("moving the store to the wall clock")
    timed(project, "sync")
    settle(project)
    project.write(LOG, "user_id,session_id,time,event,app,seconds,amount\n" + row("ready", "live"))
    watcher = project.start("sync", "--watch", env={"G_SLICE": None})
    wait_until(lambda: searchable(project, ["ready"]), "the watcher's first round")

    seconds = bench.options.seconds * bench.options.rounds
    total = events_in_index(project) + seconds * EVENTS_A_SECOND
    latencies = probe_latencies(project, bench.loaded.users, round(seconds / TICK_SECONDS))
    wait_until(lambda: events_in_index(project) == total, "the index to count every appended event once")

    p99 = latencies[math.ceil(len(latencies) * 0.99) - 1]
    work = f"`sync --watch` at {EVENTS_A_SECOND:,} events/s for {seconds} s: until searchable, p99"
    others = f"median {duration(median(latencies))}, worst {duration(latencies[-1])}"
    print_row([work, duration(p99), "", "", others, *Target(at_most=2).judge(p99, duration)])
    measure_questions(bench)
    watcher.stop()


def measure_questions(bench: Bench) -> None:
    """A funnel every half second, from a server beside the watcher."""
    project, seconds = bench.loaded.project, bench.options.seconds * bench.options.rounds

    def ask_for_a_while(server: HTTPConnection) -> list[float]:
        times: list[float] = []
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            times.append(questions.answer(server, questions.funnel(len(times)))[0])
            time.sleep(0.5)
        return times

    with (
        serving(project) as url,
        closing(questions.connect_when_warm(url)) as server,
        ThreadPoolExecutor() as pool,
    ):
        quiet = ask_for_a_while(server)
        writer = pool.submit(append_events, project, bench.loaded.users, round(seconds / TICK_SECONDS), {})
        busy = ask_for_a_while(server)
        writer.result()
    print_times("`serve`: a funnel at that rate", busy, "with no new events", quiet, Target(at_most=2))
