"""Each report as a DuckDB query, written from docs/reports.md and sharing no code with tagsync.

The queries read a table `events` with user_id, session_id, time (a timestamp in the configured zone), event
and the fields, and with no row later than the clock. Their columns have the names of the report's.

    for peer in benchmark_peers(clock):
        expected = peer.rows(db)
        actual = json.loads(output of tagsync *peer.arguments --json)["rows"]
        assert_same_rows(actual, expected)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb

Row = dict[str, Any]


@dataclass(frozen=True)
class Peer:
    name: str
    arguments: tuple[str, ...]
    sql: str

    def rows(self, db: duckdb.DuckDBPyConnection) -> list[Row]:
        result = db.execute(self.sql)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def assert_same_rows(actual: Sequence[Row], expected: Sequence[Row]) -> None:
    """Compares in order, on the columns of `expected`, which must not be empty."""
    assert expected, "the query gave no rows, so it checks nothing"
    for got, wanted in zip(actual, expected, strict=False):
        for name, value in wanted.items():
            if isinstance(value, float | Decimal) and got[name] is not None:
                assert math.isclose(got[name], value, rel_tol=1e-12), f"{got} is not {wanted}"
            else:
                assert got[name] == value, f"{got} is not {wanted}"
    assert len(actual) == len(expected), f"{len(actual)} rows, not {len(expected)}"


CALENDAR = {"date": "time::date", "hour": "hour(time)", "weekday": "isodow(time)"}


def trend(measure: str, aggregate: str, by: Sequence[str], where: str = "true") -> Peer:
    """`aggregate` and `where` are the measure in SQL."""
    groups = ", ".join(f'{CALENDAR.get(field, field)} as "{field}"' for field in by)
    as_text = 'replace ("date"::varchar as "date")' if "date" in by else ""
    sql = f"""
        select * {as_text} from (
            select {groups}, {aggregate} as value, count(distinct user_id) as users
            from events where {where} group by all)
        order by all nulls first"""
    return Peer("trend", ("report", "trend", measure, "--by", ",".join(by)), sql)


def funnel(steps: Sequence[str], within_seconds: int, same: str | None = None) -> Peer:
    """The steps are different events. Each is joined to the latest event that reached the step before."""
    keys = ["user_id", same] if same else ["user_id"]
    columns = ", ".join(f"e.{key}" for key in keys)
    present = " and ".join(f"e.{key} is not null" for key in keys)
    matched = " and ".join(f"e.{key} = p.{key}" for key in keys)
    stages = [
        f"""s0 as materialized (select {columns}, time, time as began, null::bigint as gap
                                from events e where event = '{steps[0]}' and {present})"""
    ]
    stages += [
        f"""s{k} as materialized (
                select {columns}, e.time, p.began, date_sub('second', p.time, e.time) as gap
                from (from events where event = '{steps[k]}') e
                asof join s{k - 1} p on {matched} and e.time >= p.time
                where e.time <= p.began + interval {within_seconds} second)"""
        for k in range(1, len(steps))
    ]
    counts = " union all ".join(
        f"""select {k} as k, '{step}' as step, count(*) as users, median(gap) as median_seconds
            from (select {"min((time, gap))[2]" if k else "null::bigint"} as gap
                  from s{k} group by user_id)"""
        for k, step in enumerate(steps)
    )
    sql = f"""
        with {", ".join(stages)}
        select step, users, users / first(users) over w as conversion,
               users / nullif(lag(users) over w, 0) as step_conversion,
               users - lead(users) over w as dropped, median_seconds
        from ({counts}) window w as (order by k) order by k"""
    options = (
        "--steps",
        ",".join(steps),
        "--within",
        f"{within_seconds}s",
        *(("--same", same) if same else ()),
    )
    return Peer("funnel", ("report", "funnel", *options), sql)


def last_visit(name: str, steps: Sequence[str], interval_seconds: int) -> Peer:
    """For a configured funnel whose interval lies between its first two steps."""
    lasts = ", ".join(f"max(time) filter (event = '{step}') as t{k}" for k, step in enumerate(steps))
    in_order = " and ".join(f"t{k - 1} <= t{k}" for k in range(1, len(steps)))
    sql = f"""
        with judged as (
            select user_id, coalesce({in_order}, false) as ok,
                   ok and t1 - t0 > interval {interval_seconds} second as slow
            from (select user_id, {lasts} from events where event in {tuple(steps)}
                  group by user_id, session_id)),
        by_user as (
            select count(*) filter (ok) as a, count(*) filter (slow) as b, count(*) filter (not ok) as c
            from judged group by user_id)
        select unnest(['ordered', 'interval', 'out_of_order']) as label,
               unnest([sum(a), sum(b), sum(c)]) as sessions,
               unnest([count_if(a > 0), count_if(b > 0), count_if(c > 0)]) as users
        from by_user"""
    return Peer("last_visit funnel", ("report", "funnel", name), sql)


def retention(start: str, comeback: str, every: str, clock: str, or_after: bool = False) -> Peer:
    def period(time: str) -> str:
        return f"date_trunc('{every}', {time})::date"

    since_cohort = f"date_diff('{every}', cohort, {period('time')})"
    sql = f"""
        with starts as materialized (
            select user_id, min(time) as began, {period("began")} as cohort
            from events where event = '{start}' group by user_id),
        returns as (
            select cohort, n, count(*) as users from (
                select user_id, cohort, {f"max({since_cohort})" if or_after else since_cohort} as n
                from events join starts using (user_id) where event = '{comeback}' and time >= began
                group by all)
            group by all),
        cells as (
            select *, cohort + period * interval 1 {every} as opens
            from (select cohort, count(*) as cohort_users from starts group by cohort), range(31) r(period)
            where opens <= timestamp '{clock}')
        select c.cohort::varchar as cohort, period, cohort_users, coalesce(sum(r.users), 0) as users,
               opens + interval 1 {every} > timestamp '{clock}' as unfinished
        from cells c left join returns r on r.cohort = c.cohort and n {">=" if or_after else "="} period
        group by all order by all"""
    options = (
        "--start",
        start,
        "--return",
        comeback,
        "--every",
        every,
        *(("--or-after",) if or_after else ()),
    )
    return Peer("retention", ("report", "retention", *options), sql)


def paths(anchor: str, is_end: bool = False) -> Peer:
    order = f"time desc, event != '{anchor}', event desc" if is_end else f"time, event != '{anchor}', event"
    following = ", ".join(f"lead(event, {n}) over w as e{n}" for n in range(1, 5))
    route = "[e4, e3, e2, e1, event]" if is_end else "[event, e1, e2, e3, e4]"
    sql = f"""
        with anchored as (
            select user_id, session_id, event, {following}, row_number() over w as place
            from events window w as (partition by user_id, session_id order by {order})
            qualify event = '{anchor}'),
        routes as (
            select user_id, event, arg_min({{'e1': e1, 'e2': e2, 'e3': e3, 'e4': e4}}, place) as route
            from anchored group by user_id, session_id, event),
        counted as (
            select event, e1, e2, e3, e4, count(*) as sessions, count(distinct user_id) as users
            from (select user_id, event, route.* from routes) group by all)
        select [step for step in {route} if step is not null] as path, sessions,
               sessions / sum(sessions) over () as share, users
        from counted order by sessions desc, path limit 20"""
    return Peer("paths", ("report", "paths", "--end" if is_end else "--start", anchor), sql)


def benchmark_peers(clock: str) -> list[Peer]:
    """The reports that the benchmark times, for its workload synced as of `clock`."""
    return [
        trend("count()", "count(*)", ["date", "event"]),
        funnel(["home", "list", "detail", "pay"], 86400),
        last_visit("checkout", ["home", "list", "detail", "pay"], 45),
        retention("home", "pay", "day", clock),
        paths("home"),
    ]
