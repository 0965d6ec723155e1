"""The two runs of `sync`, and `preview`, against the DuckDB pipelines of peer.py."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from tests.bench import peer
from tests.bench.harness import (
    CONFIG,
    FIRST_CLOCK,
    SECOND_CLOCK,
    Bench,
    Run,
    add_events,
    alternate,
    check,
    check_equal,
    file_digests,
    settle,
    timed,
    timed_peer,
)
from tests.bench.table import Target, duration, print_memory, print_row, print_times, progress
from tests.support.project import Project

Figures = dict[str, float]


def column(rounds: list[Figures], name: str) -> list[float]:
    return [figures[name] for figures in rounds]


def times_and_peak(name: str, **runs: Run) -> Figures:
    progress(f"{name}: " + ", ".join(f"{work} {duration(run.seconds)}" for work, run in runs.items()))
    return {work: run.seconds for work, run in runs.items()} | {
        "peak": max(r.peak_bytes for r in runs.values())
    }


def timed_sync(project: Project, clock: str, documents: int) -> Run:
    settle(project)
    run = timed(project, "sync", "--json", "--as-of", clock)
    written = run.json["documents_written"]
    check(written == documents, f"sync wrote {written} documents, not {documents}")
    return run


def redis_bytes(project: Project) -> int:
    settle(project)
    return project.redis.client.info("memory")["used_memory"]


def run_tagsync(bench: Bench) -> Figures:
    with bench.fresh(bench.month) as project:
        empty = redis_bytes(project)
        first = timed_sync(project, FIRST_CLOCK, bench.loaded.first_documents)
        events = first.json["rows_new"]
        stored = {"events": events, "bytes": (redis_bytes(project) - empty) / events}
        idle = timed_sync(project, FIRST_CLOCK, 0)
        add_events(project, [bench.next])
        second = timed_sync(project, SECOND_CLOCK, bench.loaded.changed_documents)
        return times_and_peak("tagsync", first=first, idle=idle, second=second) | stored


def timed_load(project: Project, mode: str, clock: str) -> Run:
    settle(project)
    return timed_peer(project, mode, clock, f"{project.engine.url}/{project.name}")


def run_peer(bench: Bench, mode: str) -> Figures:
    with bench.fresh(bench.month) as project:
        first = timed_load(project, mode, FIRST_CLOCK)
        add_events(project, [bench.next])
        return times_and_peak(mode, first=first, second=timed_load(project, mode, SECOND_CLOCK))


def run_floor(bench: Bench) -> Figures:
    with bench.fresh(bench.month) as project:
        return {"first": timed_load(project, "floor", FIRST_CLOCK).json}


def measure_sync(bench: Bench) -> None:
    loaded = bench.loaded
    modes = ["tuned", "usual"] if bench.options.usual else ["tuned"]
    ours, floor, *peers = alternate(
        bench.options.rounds,
        partial(run_tagsync, bench),
        partial(run_floor, bench),
        *(partial(run_peer, bench, mode) for mode in modes),
    )
    first, events = column(ours, "first"), ours[0]["events"]
    load = f"First load: {events:,} events, {loaded.first_documents:,} users"
    change = f"Next 1%: {loaded.changed_documents:,} documents change"
    for work, run, goal in (load, "first", 2), (change, "second", 4):
        for mode, theirs in zip(modes, peers, strict=True):
            target = Target(at_least=goal if mode == "tuned" else None)
            print_times(work, column(ours, run), f"`{mode}` pipeline", column(theirs, run), target)
    print_times("First load", first, "the engine alone", column(floor, "first"), Target())
    print_times("Nothing new", column(ours, "idle"), "the first load", first, Target(at_most=0.01))
    print_memory("`sync`", max(column(ours, "peak")), "`tuned` pipeline", max(column(peers[0], "peak")))

    show = "{:.3g} bytes".format
    stored, csv = max(column(ours, "bytes")), bench.month.stat().st_size / events
    print_row(
        [
            "Redis memory an event",
            show(stored),
            "the CSV",
            show(csv),
            "",
            *Target(at_most=20).judge(stored, show),
        ]
    )


def compare_previews(bench: Bench, name: str, file: Path, goal: float) -> None:
    config = CONFIG.replace("*.csv", f"*{file.suffix}")
    with bench.fresh(file, config=config) as project, bench.fresh(file) as other:

        def afresh(run: Callable[..., Run], where: Project, *arguments: str) -> Run:
            (where.folder / "output").unlink(missing_ok=True)  # truncating it would force it to disk
            settle(where)
            return run(where, *arguments)

        ours, theirs = alternate(
            bench.options.rounds,
            partial(afresh, timed, project, "preview", "--as-of", FIRST_CLOCK),
            partial(afresh, timed_peer, other, "answers", FIRST_CLOCK),
        )
        check_equal(file_digests(ours[-1].output), file_digests(theirs[-1].output), f"preview of {name}")
    work = f"`preview` of {name}"
    print_times(work, [r.seconds for r in ours], "DuckDB", [r.seconds for r in theirs], Target(at_least=goal))
    print_memory(work, max(r.peak_bytes for r in ours), "DuckDB", max(r.peak_bytes for r in theirs))


def measure_preview(bench: Bench) -> None:
    compare_previews(bench, "CSV", bench.month, 5)
    lines = bench.folder / "month.jsonl"
    duckdb.sql(f"copy (from {peer.read([bench.month])}) to '{lines}' (format json)")
    compare_previews(bench, "JSON Lines", lines, 2)
    lines.unlink()
