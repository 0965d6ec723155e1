"""The first load when half the events are anonymous until a later link, against the plain one."""

from functools import partial
from pathlib import Path

import duckdb

from tests.bench.harness import CONFIG, FIRST_CLOCK, Bench, alternate, check_index
from tests.bench.loading import Figures, column, redis_bytes, timed_sync, times_and_peak
from tests.bench.table import Target, print_memory, print_row, print_times

WITH_ALIASES = CONFIG.replace("user: user_id\n", "user: user_id\n    aliases: {device: device_id}\n")


def write_anonymous(month: Path, path: Path) -> None:
    """Each user has one device, named by a UUID, and is logged out for the first half of their events."""
    duckdb.sql(f"""copy (
        select if(2 * row_number() over (partition by user_id order by time, session_id)
                  > count(*) over (partition by user_id), user_id, null) as user_id,
               md5(user_id)::uuid as device_id, * exclude (user_id)
        from read_csv('{month}', all_varchar = true) order by time) to '{path}' (header)""")


def load(bench: Bench, name: str, file: Path, config: str, checks: bool = False) -> Figures:
    with bench.fresh(file, config=config) as project:
        empty = redis_bytes(project)
        first = timed_sync(project, FIRST_CLOCK, len(bench.first_answers))
        stored = (redis_bytes(project) - empty) / first.json["rows_new"]
        if checks:
            check_index(project, bench.first_answers, f"the index {name}")
        return times_and_peak(name, first=first) | {"bytes": stored}


def measure(bench: Bench) -> None:
    file = bench.folder / "anonymous.csv"
    write_anonymous(bench.month, file)
    joining = partial(load, bench, "with aliases", file, WITH_ALIASES)
    joining(checks=True)
    ours, plain = alternate(bench.options.rounds, joining, partial(load, bench, "plain", bench.month, CONFIG))
    file.unlink()
    work = "First load, half the events anonymous"
    print_times(work, column(ours, "first"), "the plain one", column(plain, "first"), Target(at_most=1.5))
    print_memory("that", max(column(ours, "peak")), "the plain one", max(column(plain, "peak")))
    ours_bytes, plain_bytes = (f"{max(column(rounds, 'bytes')):.3g} bytes" for rounds in (ours, plain))
    print_row(["Redis memory an event, in that", ours_bytes, "the plain one", plain_bytes, "", "", ""])
