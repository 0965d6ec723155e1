"""The benchmark's questions on ClickHouse, embedded through its makers' chdb package, as an expert would ask them.

Each query reads the table `{table}`, and gives the columns of tagsync's answer under the same names.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tests.bench.harness import stopwatch
from tests.bench.report_peers import Row

COLUMNS = """user_id UInt32, session_id String, time DateTime('UTC'), event LowCardinality(String),
             app LowCardinality(String), seconds UInt32, amount Decimal(10, 2)"""
ORDERS = {"by_user": "user_id, time", "by_event": "event, user_id, time"}
STEPS = ("home", "list", "detail", "pay")


class ClickHouse:
    def __init__(self, folder: Path) -> None:
        sys.path.append(os.environ.get("TAGSYNC_CHDB", ""))  # where ./dev bench has put it
        from chdb.session import Session  # noqa: PLC0415 - only this group needs it

        self.session = Session(str(folder))

    def close(self) -> None:
        self.session.close()

    def load(self, table: str, files: Sequence[Path]) -> None:
        self.session.query(
            f"create or replace table {table} ({COLUMNS}) engine = MergeTree order by ({ORDERS[table]})"
        )
        for file in files:
            self.session.query(
                f"insert into {table} select * from file('{file.resolve()}', CSVWithNames, $${COLUMNS}$$)"
            )

    def merge(self, table: str) -> None:
        self.session.query(f"optimize table {table} final")

    def ask(self, sql: str, table: str, in_order: int = 0) -> tuple[float, list[Row]]:
        query = f"""{sql.format(table=table)} settings optimize_aggregation_in_order = {in_order},
                    use_query_condition_cache = 0, output_format_json_quote_64bit_integers = 0"""
        seconds, result = stopwatch(lambda: self.session.query(query, "JSONEachRow").bytes())
        return seconds, [json.loads(line) for line in result.splitlines()]

    def best_way(self, sql: str) -> tuple[str, int]:
        """The sort order, and whether to aggregate in that order, that suit the query best."""
        ways = [(table, in_order) for table in ORDERS for in_order in (0, 1)]
        return min(ways, key=lambda way: min(self.ask(sql, *way)[0] for _ in range(2)))


def trend(since: str) -> str:
    return f"""select toDate(time) as date, event, count() as value, groupBitmap(user_id) as users
               from {{table}} where time >= '{since}' group by date, event order by date, event"""


def funnel(within_seconds: int) -> str:
    tests = ", ".join(f"event = '{step}'" for step in STEPS)
    counts = ", ".join(f"countIf(level > {depth})" for depth in range(len(STEPS)))
    return f"""select arrayJoin([{counts}]) as users
               from (select windowFunnel({within_seconds})(time, {tests}) as level
                     from {{table}} where event in {STEPS} group by user_id)"""


def retention(periods: int) -> str:
    """It leaves out the cells in which nobody returned."""
    return f"""select toDate(began) as cohort, day - cohort as period, count() as users
               from (select minIf(time, event = 'home') as began, groupArrayIf(time, event = 'pay') as paid
                     from {{table}} where event in ('home', 'pay') group by user_id having countIf(event = 'home') > 0)
               array join arrayDistinct(arrayMap(t -> toDate(t), arrayFilter(t -> t >= began, paid))) as day
               group by cohort, period having period <= {periods} order by cohort, period"""


def audience(app: str, clock: str) -> str:
    now = f"toDateTime('{clock}', 'UTC')"
    return f"""select count() as count from (
                   select user_id from {{table}}
                   where (event = 'app_use' and app = '{app}' and time > {now} - interval 14 day)
                      or (event = 'pay' and time > {now} - interval 7 day)
                   group by user_id having sum(seconds) >= 600 and countIf(event = 'pay') = 0)"""


def paths(limit: int) -> str:
    return f"""select path, count() as sessions, groupBitmap(user_id) as users
               from (select user_id, arraySort(groupArray((time, event != 'home', event))).3 as events,
                            arraySlice(events, indexOf(events, 'home'), 5) as path
                     from {{table}} group by user_id, session_id having has(events, 'home'))
               group by path order by sessions desc, path limit {limit}"""


def last_visit() -> str:
    lasts = ", ".join(f"maxIf(time, event = '{step}') as t{k}" for k, step in enumerate(STEPS))
    labels = ("ok", "ok and t1 - t0 > 45", "not ok")
    figures = ", ".join(f"(countIf({label}), groupBitmapIf(user_id, {label}))" for label in labels)
    return f"""select row.1 as sessions, row.2 as users from (
                   select arrayJoin([{figures}]) as row
                   from (select user_id, {lasts}, t0 > 0 and t0 <= t1 and t1 <= t2 and t2 <= t3 as ok
                         from {{table}} where event in {STEPS} group by user_id, session_id))"""
