"""Each report against DuckDB on a table that it has already loaded, and against only reading the store."""

from functools import partial

import duckdb

from tests.bench import peer
from tests.bench.harness import SECOND_CLOCK, Bench, alternate, settle, stopwatch, timed
from tests.bench.report_peers import Peer, assert_same_rows, benchmark_peers
from tests.bench.table import Target, print_memory, print_times
from tests.support.project import BINARY


def compare(bench: Bench, db: duckdb.DuckDBPyConnection, report: Peer) -> int:
    """Returns tagsync's peak memory."""
    project = bench.loaded.project
    assert_same_rows(timed(project, *report.arguments, "--json").json["rows"], report.rows(db))
    settle(project)
    peaks = []

    def with_tagsync() -> float:
        run = timed(project, *report.arguments, "--json")
        peaks.append(run.peak_bytes)
        return run.seconds

    ours, theirs, floor = alternate(
        bench.options.rounds,
        with_tagsync,
        lambda: stopwatch(partial(report.rows, db))[0],
        lambda: timed(project, program=BINARY.with_name("scan_floor")).seconds,
    )
    work, is_trend = f"Report: {report.name}", report.name == "trend"
    if is_trend:
        print_times(work, ours, "reading every timeline", floor, Target(at_most=1.5))
    print_times(work, ours, "DuckDB, loaded", theirs, Target(at_least=None if is_trend else 2))
    return max(peaks)


def measure(bench: Bench) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false")
        db.execute(f"create table events as from {peer.read([bench.month, bench.next])}")
        print_memory("reports", max(compare(bench, db, report) for report in benchmark_peers(SECOND_CLOCK)))
