"""Posting, erasing and watching, and what `serve` does when a server or its configuration fails it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import free_port, wait_until
from tests.support.server import WRITE_TOKEN, bearer, serving, user_path

CONFIG = """
sources:
  app: {files: "logs/*.csv", user: user, time: time}
  crm: {kind: tags, user: user, time: time}
tags:
  usage.events_i: count()
"""
AWKWARD_IDS = ["a/b", "a b", "a+b", "a%2Fb", "张三", "x/events", "q?r#s&t=u"]


def rows(*users, time="2026-09-01 10:00:00"):
    return "user,time\n" + "".join(f"{user},{time}\n" for user in users)


def events_of(server, user):
    return server.get(user_path(user)).json["usage"]["events_i"]


@pytest.fixture
def app(project):
    project.configure(CONFIG)
    project.write("logs/a.csv", rows(1, 2), mtime="2026-09-01")
    project.as_of = "2026-09-02"
    return project


def test_a_deployment_fed_only_by_posts(app):
    with serving(app) as server:
        server.get("/healthz")
        assert "sync" in server.get("/v1/users/1", 409).error["hint"]

        batch = rows(*AWKWARD_IDS, AWKWARD_IDS[0])
        assert server.post_rows("app", batch).json["rows_new"] == len(AWKWARD_IDS) + 1
        again = server.post_rows("app", batch).json
        assert (again["rows_new"], again["rows_repeated"]) == (0, len(AWKWARD_IDS) + 1)
        for user in AWKWARD_IDS:
            expected = 2 if user == AWKWARD_IDS[0] else 1
            assert server.get(user_path(user)).json == {"user_id": user, "usage": {"events_i": expected}}
            assert len(server.get(f"{user_path(user)}/events").json["rows"]) == expected

        server.post_rows(
            "crm", json.dumps({"user": "张三", "time": "2026-09-01", "crm.city_s": "北京"}) + "\n"
        )
        members = server.get("/v1/audience/members", audience="crm.city_s = '北京'").json["members"]
        assert members == [{"user_id": "张三"}]

        erased = server.call("DELETE", user_path("a/b"), headers=bearer(WRITE_TOKEN))
        assert (erased.json["forgotten"], erased.json["unknown"]) == ("a/b", None)
        erased = server.call("DELETE", user_path("a/c"), headers=bearer(WRITE_TOKEN))
        assert (erased.json["forgotten"], erased.json["unknown"]) == (None, "a/c")
        server.post_rows("app", batch)
        server.get(user_path("a/b"), 404)
        assert app.documents().keys() == set(AWKWARD_IDS[1:])


def test_rows_that_cannot_be_read_are_accounted_for(app):
    with serving(app) as server:
        summary = server.post_rows("app", rows(3) + "4,yesterday\n").json
        assert (summary["rows_new"], summary["rows_rejected"]) == (1, 1)
        assert "yesterday" in " ".join(summary["notes"])
        assert "time" in json.dumps(server.post_rows("app", "user,when\n5,2026-09-01\n", 400).error)
        assert "empty" in server.post_rows("app", "", 400).error["message"]
        assert "app" in server.post_rows("ap", rows(6), 404).error["hint"]
        assert app.documents().keys() == {"3"}


@pytest.mark.threads
def test_posts_and_reads_at_once_while_watching(app):
    def post_and_read(number):
        server.post_rows("app", rows("shared", time=f"2026-09-01 11:{number:02}:00"))
        assert events_of(server, "shared") >= 1
        assert "shared" in server.get("/v1/audience/export").text

    with serving(app, "--watch") as server:
        server.process.wait_for_output("synced 2 new rows")
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(post_and_read, range(8)))
        assert events_of(server, "shared") == 8
        app.append("logs/a.csv", "1,2026-09-01 12:00:00\n")
        wait_until(lambda: events_of(server, "1") == 2)

        app.configure(CONFIG + "  usage.days_i: distinct(date)\n")
        wait_until(lambda: server.get("/v1/users/1").json["usage"].get("days_i") == 1)


def test_the_configuration_follows_its_file(app):
    app.sync()
    with serving(app) as server:
        assert len(server.get("/v1/audience/export").csv_rows) == 2
        app.configure(CONFIG + "suppress: user_id = '2'\n")
        assert server.get("/v1/audience/export").csv_rows == [{"user_id": "1"}]

        app.configure(CONFIG + "supress: user_id = '1'\n")
        assert "supress" in server.get("/v1/audience/export", 500).error["message"]
        assert events_of(server, "1") == 1
        app.configure(CONFIG)
        assert server.get("/v1/audience/count").json["count"] == 2


def test_with_the_engine_down_posts_are_kept(app):
    app.sync()
    with serving(app, TAGSYNC_ES_URL=f"http://127.0.0.1:{free_port()}") as server:
        summary = server.post_rows("app", rows(3)).json
        assert (summary["documents_pending"], summary["delayed_by"]["code"]) == (1, "unavailable")
        assert events_of(server, "3") == 1
        server.get("/healthz")
        assert server.get("/v1/audience/count", 503).headers["Retry-After"]
        assert "tagsync_healthy 0\n" in server.get("/metrics").text
    with serving(app) as server:
        notes = server.get("/v1/audience/count").json["notes"]
        assert "1 documents are pending" in notes[0]
        assert json.loads(server.get("/v1/audience/export").headers["Tagsync-Notes"]) == notes
    app.sync()
    assert app.documents().keys() == {"1", "2", "3"}


def test_with_redis_down_posts_are_not_acknowledged(app):
    port = str(free_port())
    with serving(app, TAGSYNC_REDIS_URL=f"redis://127.0.0.1:{port}") as server:
        server.post_rows("app", rows(3), 503)
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda user: server.get(f"/v1/users/{user}", 503), range(8)))
        assert port not in server.get("/healthz", 503).text
        assert "tagsync_healthy 0\n" in server.get("/metrics").text
