"""Reports, histories and timelines from a real store, against DuckDB and against the tags in the index."""

import duckdb
import pytest

from tests.bench import report_peers as peers
from tests.bench import workload

CLOCK = "2026-10-01 00:00:00"
ORDERED_FUNNEL = "funnels:\n  buy: {steps: [home, detail, pay], within: 1h}\n"

PEERS = [
    *peers.benchmark_peers(CLOCK),
    peers.trend("sum(amount)", "sum(amount)", ["weekday", "hour"], "amount is not null"),
    peers.trend("avg(seconds) where hour < 6", "avg(seconds)", ["app"], "hour(time) < 6 and seconds > 0"),
    peers.trend("distinct(app)", "count(distinct app)", ["date"], "app is not null"),
    peers.trend("distinct(session)", "count(distinct (user_id, session_id))", ["event", "app"]),
    peers.trend("last(app)", "max((time, app))[2]", ["hour"], "app is not null"),
    peers.funnel(["list", "home", "pay"], 600),
    peers.retention("pay", "home", "week", CLOCK),
    peers.retention("detail", "pay", "day", CLOCK, or_after=True),
    peers.retention("home", "list", "month", CLOCK),
    peers.paths("pay", is_end=True),
]


@pytest.fixture(scope="module")
def month(module_project):
    workload.main(str(module_project.folder), "40000")
    config = (module_project.folder / "tagsync.yaml").read_text()
    module_project.configure(config.replace("funnels:\n", ORDERED_FUNNEL))
    module_project.sync(as_of=CLOCK)
    return module_project


@pytest.fixture(scope="module")
def db(month):
    with duckdb.connect() as connection:
        connection.execute(f"create table events as from '{month.folder}/events/month.csv'")
        yield connection


def rows(project, *arguments, **settings):
    return project.run("report", *arguments, "--json", **settings).json["rows"]


def listed(project, *arguments):
    users = [row["user_id"] for row in project.run("report", *arguments).csv_rows]
    assert len(users) == len(set(users))
    return set(users)


@pytest.mark.threads
@pytest.mark.parametrize("peer", PEERS, ids=lambda peer: " ".join(peer.arguments[1:]))
def test_a_report_equals_duckdb(month, db, peer):
    answer = month.run(*peer.arguments, "--json", env={"TAGSYNC_THREADS": "3"}).json
    peers.assert_same_rows(answer["rows"], peer.rows(db))


@pytest.mark.threads
def test_funnel_lists_name_the_users_whose_tags_say_so(month):
    levels = {
        user: d.get("funnel", {}).get("buy", {}).get("level_i", 0) for user, d in month.documents().items()
    }
    reached = {user for user, level in levels.items() if level >= 2}
    dropped = {user for user, level in levels.items() if level == 2}
    assert reached > dropped > set()
    assert listed(month, "funnel", "buy", "--reached", "detail") == reached
    assert listed(month, "funnel", "buy", "--dropped", "detail") == dropped
    assert rows(month, "funnel", "buy")[1]["dropped"] == len(dropped)


def test_a_list_of_sessions_adds_up_to_the_report(month):
    counts = {row["label"]: row["sessions"] for row in rows(month, "funnel", "checkout")}
    sessions = month.run("report", "funnel", "checkout", "--sessions", "--json").json_lines
    assert counts == {label: sum(label in s["labels"] for s in sessions) for label in counts}


def test_a_retention_cell_goes_through_export(month):
    report = ("retention", "--start", "home", "--return", "pay", "--every", "week")
    cell = next(row for row in rows(month, *report) if (row["cohort"], row["period"]) == ("2026-09-07", 1))
    report += ("--cohort", "2026-09-09", "--period", 1)
    month.run("report", *report, "-o", "cell.csv")
    exported = month.run("export", "--ids", "cell.csv").csv_rows
    assert {row["user_id"] for row in exported} == listed(month, *report)
    assert len(exported) == cell["users"] > 0


def test_an_audience_and_its_ids_give_the_same_report(month):
    audience = "usage.orders_i >= 2 and funnel.checkout.label_s = 'ordered'"
    members = month.run("export", audience, "--tags", "usage.events_i")
    events = sum(int(row["usage.events_i"]) for row in members.csv_rows)
    expected = [{"value": events, "users": len(members.csv_rows)}]
    assert events > 0
    assert rows(month, "trend", "count()", "--audience", audience) == expected
    assert rows(month, "trend", "count()", "--ids", "-", stdin=members.stdout) == expected


def test_a_long_list_of_ids_filters_a_scan(month, db):
    month.write("even.txt", "".join(f"{2 * n}\n" for n in range(60000)))
    expected = db.sql("select count(*), count(distinct user_id) from events where user_id % 2 = 0").fetchone()
    assert tuple(rows(month, "trend", "count()", "--ids", "even.txt")[0].values()) == expected


def test_one_users_day_as_csv_and_as_a_table(month, db):
    day = db.sql("select max(time)::date from events where user_id = 1 and seconds > 0").fetchone()[0]
    expected = db.sql(f"""select app, sum(seconds)::varchar from events
                          where user_id = 1 and time::date = '{day}' and seconds > 0 group by 1 order by 1""")
    report = ("report", "trend", f"sum(seconds) where date = '{day}'", "--by", "app", "--user", 1)
    assert [
        (r["app"], r["value"]) for r in month.run(*report, "--format", "csv").csv_rows
    ] == expected.fetchall()
    assert "█" * 30 in month.run(*report).stdout


def test_events_and_history_follow_the_input(month, db):
    times = db.sql(
        "select strftime(time, '%xT%XZ'), event from events where user_id = 1 order by time"
    ).fetchall()
    assert sorted((e["time"], e["event"]) for e in month.run("events", 1, "--json").json_lines) == sorted(
        times
    )
    orders = [time for time, event in times if event == "pay"]
    history = month.run("history", 1, "usage.orders_i", "--from", "2026-08-01", "--json").json_lines
    assert history[0] == {"time": "2026-08-01T00:00:00Z", "value": None}
    assert [(line["time"], line["value"]) for line in history if line["value"]] == [
        (time, number) for number, time in enumerate(orders, 1)
    ]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (("events", "nobody"), 1, 'no user "nobody"'),
        (("report", "paths", "--user", "nobody"), 1, 'no user "nobody"'),
        (("history", 1, "usage.order_i"), 2, "usage.orders_i"),
        (("report", "funnel", "chekout"), 2, 'did you mean "checkout"?'),
        (("report", "paths", "--audience", "usage.oops_i > 1"), 2, "usage.oops_i"),
        (("report", "paths", "--format", "xml"), 2, "table, csv or jsonl"),
    ],
)
def test_mistakes_are_named(month, arguments, code, said):
    result = month.run(*arguments, code=code)
    assert said in result.stderr
    assert not result.stdout


def test_imported_history_and_what_keep_refuses(project):
    project.configure("""
        keep: 10d
        sources:
          app: {files: app.csv, user: user, time: time, event: event}
          crm: {kind: tags, files: crm.csv, user: user, time: time}
        tags:
          usage.recent_i: count() over 2d
    """)
    project.write("app.csv", "user,time,event\n7,2025-01-10,old\n7,2025-01-15,=1+1\x1b[2J\n")
    project.write("crm.csv", "user,time,crm.plan_s\n7,2025-01-02,free\n7,2025-01-14,paid\n")
    project.sync(as_of="2025-01-20")

    def history(tag):
        return [
            (line["time"][:10], line["value"]) for line in project.run("history", 7, tag, "--json").json_lines
        ]

    assert history("crm.plan_s") == [("2025-01-10", "free"), ("2025-01-14", "paid")]
    assert history("usage.recent_i") == [("2025-01-12", 0), ("2025-01-15", 1), ("2025-01-17", 0)]
    assert "keep" in project.run("history", 7, "usage.recent_i", "--from", "2025-01-11", code=1).stderr
    assert "keep" in project.run("report", "trend", "count()", "--from", "2025-01-09", code=1).stderr

    by_event = ("report", "trend", "count()", "--by", "event")
    assert [row["event"][:5] for row in project.run(*by_event, "--format", "csv").csv_rows] == ["'=1+1"]
    assert "\x1b" not in project.run(*by_event).stdout + project.run("events", 7).stdout
