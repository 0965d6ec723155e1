"""The main job: incremental runs, the clock, and an engine that is down."""

import json
import random
import shutil

import pytest

from tests.support import ROOT, free_port

CONFIG = """
    sources:
      app: {files: "*.csv", user: user, time: time, event: event, fields: {amount: double}}
    tags:
      usage.events_i: count()
      usage.week_i: count() over 7d
      usage.spend_d: sum(amount)
"""
HEADER = "user,time,event,amount\n"
ROWS = "255,2026-09-01 10:00:00,pay,0.1\n255,2026-09-05 10:00:00,pay,0.2\ns_01,2026-09-02 10:00:00,home,\n"


@pytest.fixture
def shop(project):
    project.configure(CONFIG)
    project.write("a.csv", HEADER + ROWS)
    return project


def counts(summary, *names):
    return tuple(summary[name] for name in names)


def test_a_run_does_only_what_is_new(shop):
    first = shop.sync(as_of="2026-09-06")
    assert counts(first, "rows_new", "users_computed", "documents_written") == (3, 2, 2)
    assert counts(first, "first_time", "last_time") == ("2026-09-01T10:00:00Z", "2026-09-05T10:00:00Z")
    expected = {"user_id": "255", "usage": {"events_i": 2, "week_i": 2, "spend_d": 0.3}}
    assert shop.documents()["255"] == shop.run("get", "255.0").json == expected
    assert "no user" in shop.run("get", "256", code=1).stderr
    versions = shop.versions()

    assert counts(shop.sync(), "rows_new", "rows_repeated", "users_computed", "documents_written") == (0,) * 4
    shutil.copy(shop.folder / "a.csv", shop.folder / "copy.csv")
    shop.write("overlap.csv", HEADER + ROWS.split("\n", 1)[1])
    assert counts(shop.sync(), "rows_new", "rows_repeated", "documents_written") == (0, 5, 0)
    assert shop.versions() == versions

    shop.append("a.csv", "s_01,2026-09-02 10:00:00,home,\n")  # twice in one file is two events
    assert counts(shop.sync(), "rows_new", "rows_repeated", "users_computed", "documents_written") == (
        1,
        0,
        1,
        1,
    )
    assert shop.assert_index_equals_preview()["s_01"]["usage"]["events_i"] == 2


def test_only_due_users_are_computed_as_the_clock_moves(shop):
    shop.sync(as_of="2026-09-03")
    for clock, computed, week in [
        ("2026-09-05 09:59:59", 0, 1),
        ("2026-09-05 10:00:00", 1, 2),  # the clock reaches an event
        ("2026-09-08 09:59:59", 0, 2),
        ("2026-09-08 10:00:00", 1, 1),  # the window leaves one behind
        ("2026-09-06", 2, 2),  # going back computes everyone
    ]:
        assert shop.sync(as_of=clock)["users_computed"] == computed, clock
        assert shop.documents()["255"]["usage"]["week_i"] == week
    shop.sync(as_of="2026-09-01 12:00:00")
    assert set(shop.documents()) == {"255"}


def test_documents_wait_in_redis_while_the_engine_is_down(shop):
    down = {"TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}"}
    summary = shop.sync(as_of="2026-09-06", env=down, code=1)
    assert counts(summary, "rows_new", "documents_written", "documents_pending") == (3, 0, 2)
    shop.append("a.csv", "255,2026-09-05 11:00:00,pay,1\n")
    assert "2 pending in Redis" in shop.run("sync", "--as-of", "2026-09-06", env=down, code=1).stderr
    assert shop.run("get", "255").json["usage"]["events_i"] == 3
    status = shop.run("status", "--json", env=down, code=1).json
    assert counts(status, "healthy", "documents_pending") == (False, 2)

    assert counts(shop.sync(), "users_computed", "documents_written", "documents_pending") == (0, 2, 0)
    shop.assert_index_equals_preview()
    assert shop.run("status", "--json", "--max-age", "9999d").json["healthy"]


def test_an_unreadable_row_is_named_and_the_rest_goes_through(shop):
    shop.append("a.csv", "7,yesterday,pay,1\n,2026-09-02 10:00:00,pay,1\n8,2026-09-02 10:00:00,pay,1\n")
    result = shop.run("sync", "--json", "--as-of", "2026-09-06", code=3)
    assert counts(result.json, "rows_new", "rows_skipped", "rows_rejected") == (4, 1, 1)
    assert "a.csv:5" in result.stderr
    assert "yesterday" in (shop.folder / f"{shop.name}.rejects").read_text()
    assert set(shop.documents()) == {"255", "s_01", "8"}


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(shop):
    assert shop.sync("--dry-run", as_of="2026-09-06")["documents_changed"] == 2
    assert not shop.redis.client.keys(f"{shop.name}*")
    assert not shop.engine.indexes(f"{shop.name}*")
    shop.sync()
    shop.append("a.csv", "255,2026-09-06 10:00:00,pay,1\n9,2026-09-06 10:00:00,pay,1\n")
    stored = {key: shop.redis.client.hgetall(key) for key in shop.redis.client.keys(f"{shop.name}*")}
    foretold = shop.sync("--dry-run", as_of="2026-09-09")
    assert stored == {key: shop.redis.client.hgetall(key) for key in shop.redis.client.keys(f"{shop.name}*")}
    assert foretold["documents_changed"] == shop.sync()["documents_written"] == 2


@pytest.mark.threads
def test_input_larger_than_the_buffers_and_overlapping_runs(project):
    rng = random.Random(1)
    project.configure(CONFIG)
    users = [rng.randrange(3000) if rng.random() < 0.7 else "bot" for _ in range(30000)]
    rows = [f"{user},{1788220800 + rng.randrange(900000)},{'x' * 300},{i}\n" for i, user in enumerate(users)]
    project.write("a.csv", HEADER + "".join(rows))
    project.as_of = "2026-09-12"
    runs = [project.start("sync", "--json", "--as-of", project.as_of) for _ in range(3)]
    assert sum(run.wait().json["rows_new"] for run in runs) == len(rows)
    assert project.assert_index_equals_preview()["bot"]["usage"]["events_i"] == users.count("bot")

    project.write("orders.txt", "user,n\n" + "bot,1\n7,2\nbot,3\nnobody,4\n" * 600)
    enriched = project.run("enrich", "orders.txt", "--on", "user", "--tags", "usage.events_i").csv_rows
    counted = [str(users.count(user) or "") for user in ("bot", 7, "bot", "nobody")]
    assert [row["usage.events_i"] for row in enriched] == counted * 600


@pytest.mark.plain
def test_a_user_past_the_limit_is_refused_alone(project):
    project.configure(
        {"sources": {"app": {"files": "*.csv", "user": "u", "time": "t"}}, "tags": {"a.n_i": "count()"}}
    )
    project.write("a.csv", "u,t\n" + "bot,1788220800\n" * 2_000_001 + "7,1788220800\n")
    result = project.run("preview", code=3)
    assert result.json_lines == [{"user_id": "7", "a": {"n_i": 1}}]
    assert "user bot" in result.stderr
    assert "2000001 rejected" in result.stderr


def test_check_lists_every_problem(shop):
    assert shop.run("check", "--json").json == {"ok": True, "problems": []}
    shop.write("b.csv", "usr,time,event,amount\n1,2026-09-01,pay,1\n")
    down = {
        "TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}",
        "TAGSYNC_REDIS_URL": f"redis://127.0.0.1:{free_port()}",
    }
    problems = shop.run("check", "--json", env=down, code=(1, 2)).json["problems"]
    assert len(problems) == 3
    assert "b.csv" in problems[0]["message"]

    shop.configure(CONFIG.replace("sum(", "sun(").replace("7d", "7"))
    result = shop.run("check", code=2)
    assert result.stderr.count("error: tagsync.yaml:") == 2
    assert 'did you mean "sum"?' in result.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["snyc"], 'did you mean "sync"?'),
        (["sync", "--dryrun"], 'did you mean "--dry-run"?'),
        (["sync", "--as-of", "soon"], "--as-of"),
        (["sync", "--source", "ap"], 'did you mean "app"?'),
        (["export", "--exclude-ids", "a", "--exclude-ids", "b"], "given twice"),
        (["get"], "too few arguments"),
        (["reset"], "--yes"),
        (["sync", "-c", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_usage_exits_2_and_says_why(shop, arguments, said):
    result = shop.run(*arguments, "--json", code=2)
    assert said in result.stderr
    assert result.json["error"]["message"]


def test_the_command_reference_is_current(project):
    assert project.run("help", "--markdown").stdout.strip() == (ROOT / "docs/commands.md").read_text().strip()


def test_an_export_that_spells_the_user_and_the_time_otherwise_adds_nothing(project):
    project.configure("""
        sources:
          app: {files: "logs/*", user: user, time: time}
        tags:
          usage.events_i: count()
    """)
    project.write("logs/a.csv", "user,time,page\n1234,2026-09-01 08:00:00,home\n")
    project.write("logs/b.csv", "user,time,page\n1234.0,2026-09-01T08:00:00Z,home\n1234,1788249600,cart\n")
    project.write("logs/c.jsonl", '{"page": "home", "time": 1788249600000, "user": 1234}\n')
    summary = project.sync()
    assert (summary["rows_new"], summary["rows_repeated"]) == (2, 2)


def test_texts_that_many_users_share_are_stored_once_and_personal_ones_stay_out_of_the_catalog(project):
    project.configure("""
        sources:
          app: {files: "logs/*", user: user, time: time, event: event, fields: {email: string}}
        tags:
          usage.event_s: last(event)
          usage.email_s: last(email)
    """)

    def log(day, event):
        rows = (
            f"{n},2026-09-0{day} 0{hour}:00:00,{event},u{n}@example.org"
            for n in range(5000)
            for hour in range(9)
        )
        return "user,time,event,email\n" + "\n".join(rows) + "\n"

    project.write("logs/a.csv", log(1, "opened_the_app"))
    project.sync()
    client = project.redis.client
    catalog = json.loads(client.hget(f"{project.name}:{{meta}}:store", "catalog"))
    assert catalog["sources"][0]["words"] == ["opened_the_app"]
    assert not any(b"opened" in record for record in client.hvals(f"{project.name}:{{7}}:users"))

    project.write("logs/b.csv", log(2, "opened_the_settings"))
    project.write("logs/copy.csv", log(1, "opened_the_app").replace(",", ";"))
    assert project.sync()["rows_new"] == 45000
    project.assert_index_equals_preview()
