"""Funnels and reports against published cases and a real shop's log."""

import json
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from tests.bench import report_peers as peers
from tests.support import SHARED

CASES = json.loads((SHARED / "data/funnel-cases.json").read_text())["cases"]
TAOBAO = SHARED / "data/taobao-by-user.csv"
CLOCK = "2017-12-04 00:00:00"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_published_case_reaches_its_levels(project, case):
    unit = timedelta(milliseconds=1) if case["time_unit"] == "ms" else timedelta(seconds=1)
    first = min(row["time"] for row in case["rows"])
    steps = [
        {"name": f"step{number}", "where": "event in ('" + "', '".join(events) + "')"}
        for number, events in enumerate(case["steps"])
    ]
    within = f"{case['window'] * unit // timedelta(seconds=1)}s"
    source = {"files": "log.csv", "user": "user", "time": "time", "event": "event"}
    project.configure({"sources": {"log": source}, "funnels": {"f": {"steps": steps, "within": within}}})
    base = datetime(2020, 1, 1, tzinfo=UTC)
    lines = [
        f"{r['user']},{(base + (r['time'] - first) * unit).isoformat()},{r['event']}" for r in case["rows"]
    ]
    project.write("log.csv", "\n".join(["user,time,event", *lines, ""]))

    documents = project.preview(as_of="2026-01-01")
    levels = {user: d.get("funnel", {}).get("f", {}).get("level_i", 0) for user, d in documents.items()}
    assert levels == case["expected"]


@pytest.fixture(scope="module")
def taobao(module_project):
    module_project.configure(f"""
        timezone: Asia/Shanghai
        sources:
          shop:
            files: {TAOBAO}
            columns: [user, item, category, event, time]
            user: user
            time: time
            event: event
            fields: {{item: string, category: string}}
        funnels:
          day: {{steps: [pv, cart, buy], within: 1d}}
          hour: {{steps: [pv, cart, buy], within: 1h}}
          any_item: {{steps: [cart, buy], within: 1d}}
          same_item: {{steps: [cart, buy], within: 1d, same: item}}
          visit: {{mode: last_visit, steps: [pv, cart], interval: {{from: pv, to: cart, over: 10s}}}}
    """)
    module_project.sync(as_of=CLOCK, code=(0, 3))
    return module_project


@pytest.fixture(scope="module")
def db():
    with duckdb.connect() as connection:
        connection.execute(f"""
            create table events as
            with log as (
                select user_id, item, category, event,
                       make_timestamp((t::bigint + 8 * 3600) * 1000000) as time
                from read_csv('{TAOBAO}', header = false, all_varchar = true, null_padding = true,
                              names = ['user_id', 'item', 'category', 'event', 't'])
                where time <= timestamp '{CLOCK}'),
            gaps as (
                select *, time - lag(time) over w > interval 30 minute as cut
                from log window w as (partition by user_id order by time))
            select *, count(*) filter (cut) over (partition by user_id order by time) as session_id
            from gaps""")
        yield connection


def test_taobao_levels_in_tags_and_reports(taobao):
    expected = {"day": [813, 590, 279], "hour": [813, 560, 133], "any_item": [300], "same_item": [130]}
    funnels = [d.get("funnel", {}) for d in taobao.preview(code=(0, 3)).values()]
    for name, deepest in expected.items():
        reported = [row["users"] for row in taobao.run("report", "funnel", name, "--json").json["rows"]]
        levels = [funnel[name]["level_i"] for funnel in funnels if name in funnel]
        assert [sum(level > step for level in levels) for step in range(len(reported))] == reported
        assert reported[-len(deepest) :] == deepest


@pytest.mark.parametrize(
    "peer",
    [
        peers.trend("count()", "count(*)", ["date", "hour", "event"]),
        peers.trend("distinct(item) where event = 'buy'", "count(distinct item)", ["date"], "event = 'buy'"),
        peers.trend("distinct(session)", "count(distinct (user_id, session_id))", ["weekday"]),
        peers.funnel(["pv", "cart", "buy"], 86400),
        peers.funnel(["pv", "cart", "buy"], 3600, same="item"),
        peers.last_visit("visit", ["pv", "cart"], 10),
        peers.retention("pv", "buy", "day", CLOCK),
        peers.retention("cart", "buy", "week", CLOCK, or_after=True),
        peers.retention("buy", "pv", "month", CLOCK),
        peers.paths("cart"),
        peers.paths("buy", is_end=True),
    ],
    ids=lambda peer: " ".join(peer.arguments[1:]),
)
def test_a_taobao_report_equals_duckdb(taobao, db, peer):
    peers.assert_same_rows(taobao.run(*peer.arguments, "--json").json["rows"], peer.rows(db))
