"""`export` against opensearch-py, and `count` against curl, on the same index."""

import json
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

from opensearchpy import OpenSearch, helpers

from tests.bench.harness import Bench, alternate, check, settle, stopwatch, timed
from tests.bench.table import Target, print_times
from tests.support.project import Project

CONDITION = "usage.spend_d between 50 and 500 and usage.seconds_7d_i > 600 and funnel.checkout.ordered_i >= 1"
COUNTS_A_ROUND = 15


def scan_ids(project: Project) -> None:
    """Tuned: the largest pages, doc values only, and a trimmed reply. Python's start-up is not counted."""
    query = {"_source": False, "stored_fields": "_none_", "docvalue_fields": ["user_id"]}
    trim: dict[str, Any] = {"filter_path": "_scroll_id,_shards,hits.hits.fields"}
    client = OpenSearch(project.engine.url, timeout=120)
    hits = helpers.scan(client, query, index=project.name, size=10_000, scroll_kwargs=trim, **trim)
    with (project.folder / "scanned").open("w") as out:
        out.writelines(hit["fields"]["user_id"][0] + "\n" for hit in hits)


def measure_export(bench: Bench) -> None:
    project, users = bench.loaded.project, sorted(bench.loaded.users)
    ours, theirs = alternate(
        bench.options.rounds,
        lambda: timed(project, "export").seconds,
        lambda: stopwatch(partial(scan_ids, project))[0],
    )
    check(
        sorted((project.folder / "output").read_text().split()[1:]) == users, "the export is not every user"
    )
    check(sorted((project.folder / "scanned").read_text().split()) == users, "the scan is not every user")
    print_times(f"`export` of {len(users):,} ids", ours, "opensearch-py `scan`", theirs, Target(at_least=3))


def count_query(project: Project) -> str:
    return json.dumps(timed(project, "count", CONDITION, "--explain").json)


Count = Callable[[], tuple[float, int]]  # the seconds and the answer


def compare_counts(bench: Bench, work: str, ours: Count, peer: str, theirs: Count, target: Target) -> None:
    """Once as a new question, and once as a repeated one, which the engine answers from its cache."""
    project = bench.loaded.project

    def afresh(count: Count) -> tuple[float, int]:
        project.engine.call("POST", f"{project.name}/_cache/clear?request=true&query=true")
        return count()

    settle(project)
    rounds = bench.options.rounds * COUNTS_A_ROUND
    alternate(COUNTS_A_ROUND, ours, theirs)  # warms the engine's search code
    for kind, contestants in (
        ("new", [partial(afresh, c) for c in (ours, theirs)]),
        ("repeated", [ours, theirs]),
    ):
        results = alternate(rounds, *contestants)
        answers = {answer for result in results for _, answer in result}
        check(len(answers) == 1 and answers != {0}, f"{work} and {peer} gave {answers}")
        our_times, their_times = ([seconds for seconds, _ in result] for result in results)
        print_times(f"{work}, {kind} condition", our_times, peer, their_times, target)


def measure_count(bench: Bench) -> None:
    project = bench.loaded.project
    request = ["-fsS", "-H", "Content-Type: application/json", "-d", count_query(project)]
    environment = project.environment({"G_SLICE": None})

    def run(*command: str) -> tuple[float, Any]:
        """Not through `timed`, whose extra process would bring two short times closer together."""
        start = partial(subprocess.run, cwd=project.folder, env=environment, capture_output=True, check=True)
        seconds, done = stopwatch(lambda: start(command))
        return seconds, json.loads(done.stdout)

    def with_curl() -> tuple[float, int]:
        seconds, reply = run("curl", *request, f"{project.engine.url}/{project.name}/_search")
        return seconds, reply["hits"]["total"]["value"]

    compare_counts(
        bench, "`count`", partial(run, str(project.binary), "count", CONDITION), "curl", with_curl, Target()
    )
