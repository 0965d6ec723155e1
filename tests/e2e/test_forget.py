"""A forgotten user is nowhere, and stays gone."""

import base64
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import free_port, wait_until
from tests.support.faults import IMPATIENT
from tests.support.project import document_id
from tests.support.server import serving, user_path

GONE = "leaver@example.org"
CONFIG = """
    sources:
      app: {files: "*.csv", user: user, time: time, fields: {item: string}}
      crm: {kind: tags, files: "*.tags", user: user}
    tags:
      usage.events_i: count()
      usage.recent_i: count() over 9000d
"""
EVENTS = (
    f"user,time,item\n7,2026-09-01 10:00,a\n8,2026-09-01,a\n{GONE},never,private\n{GONE},2026-09-01,private"
)


@pytest.fixture
def shop(make_project, make_redis):
    project = make_project(make_redis())
    project.configure(CONFIG)
    project.write("a.csv", EVENTS)
    project.write("a.tags", f"user,crm.city_s\n{GONE},private\n7,Oslo\n", mtime="2026-09-01")
    project.sync(code=3)
    return project


def assert_nowhere(shop):
    client = shop.redis.client
    stored = b"".join(
        part for key in client.scan_iter() for pair in client.hgetall(key).items() for part in pair
    )
    hits = [hit for index in shop.engine.indexes(f"{shop.name}*") for hit in shop.engine.hits(index)]
    indexed = json.dumps(hits) + str([base64.b64decode(hit["_source"].get("members", "")) for hit in hits])
    rejects = "".join(file.read_text() for file in shop.folder.glob("*.rejects"))
    for trace in GONE, document_id(GONE), "private":
        assert trace.encode() not in stored
        assert trace not in indexed + rejects
    assert set(shop.documents()) == {"7", "8"}


def test_forget_erases_every_copy_and_old_input_stays_out(shop):
    changes = "export", "usage.events_i > 0", "--changes", "daily"
    shop.run(*changes)
    shop.write("ids.txt", f"{GONE}\n")
    shop.run("forget", "--ids", "ids.txt")
    assert shop.run(*changes).csv_rows == [{"user_id": GONE, "change": "left"}]
    assert_nowhere(shop)
    shop.run("get", GONE, code=1)
    assert shop.run(*changes).csv_rows == []

    shop.write("again.csv", EVENTS.replace("8,2026-09-01,a\n", "") + "\n")
    shop.write("a.tags", f"user,crm.city_s\n{GONE},private\n7,Oslo\n")
    assert shop.sync(code=3)["rows_skipped"] == 2
    assert_nowhere(shop)
    shop.run("rebuild")
    assert_nowhere(shop)

    shop.write("new.csv", f"user,time,item\n{GONE},{time.time():.6f},b\n")
    shop.sync()
    assert shop.documents()[GONE] == {"user_id": GONE, "usage": {"events_i": 1, "recent_i": 1}}


def test_an_erasure_outlives_a_reset_and_the_loss_of_redis(shop):
    shop.run("forget", GONE)
    shop.run("reset", "--yes")
    shop.redis.client.flushall()
    shop.sync(code=3)
    assert_nowhere(shop)


def test_an_erasure_outlives_a_restore(shop, tmp_path):
    shop.redis.stop()
    shutil.copytree(shop.redis.folder, tmp_path / "backup")
    shop.redis.start()
    shop.run("forget", GONE)
    shop.redis.stop()
    shutil.rmtree(shop.redis.folder)
    shutil.copytree(tmp_path / "backup", shop.redis.folder)
    shop.redis.start()
    shop.sync()
    assert_nowhere(shop)


def test_the_next_sync_finishes_an_erasure_that_the_engine_missed(shop):
    result = shop.run("forget", GONE, env={"TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}"}, code=1)
    assert "the store has forgotten them" in result.stderr
    shop.run("get", GONE, code=1)
    shop.sync()
    assert_nowhere(shop)
    shop.redis.client.flushall()
    shop.run("reset", "--yes")
    shop.sync(code=3)
    assert_nowhere(shop)


def test_an_old_write_that_lands_after_the_delete_is_forgotten_is_undone(shop):
    old, version = shop.documents()[GONE], shop.versions()[GONE]
    shop.engine.call("PUT", f"/{shop.name}/_settings", {"gc_deletes": "0s"})
    shop.run("forget", GONE)
    path = f"/{shop.name}/_doc/{document_id(GONE)}?version={version}&version_type=external_gte"
    while "error" in shop.engine.call("PUT", path, old, allow=(409,)):
        time.sleep(0.1)
    assert GONE in shop.documents()
    shop.sync()
    assert_nowhere(shop)


def test_a_rebuild_that_was_killed_leaves_no_copy(shop):
    rebuild = shop.start("rebuild")
    wait_until(lambda: shop.engine.indexes(f"{shop.name}.2*"))
    rebuild.kill()
    shop.run("forget", GONE)
    assert len(shop.engine.indexes(f"{shop.name}.*")) == 2  # the profiles and the erasures
    assert_nowhere(shop)


def test_a_later_snapshot_does_not_bring_the_user_back(project):
    source = {"kind": "tags", "files": "*.csv", "user": "user", "time": "time", "snapshot": True}
    project.configure({"sources": {"crm": source}})
    for name in "ab":
        now = f"{time.time():.6f}"
        project.write(f"{name}.csv", f"user,time,crm.city_s\n7,{now},Oslo\n{GONE},{now},Oslo\n")
        project.sync()
        if name == "a":
            project.run("forget", GONE)
    assert set(project.documents()) == {"7"}


def test_forgetting_works_when_redis_is_full(shop):
    shop.redis.client.config_set("maxmemory", 1)
    shop.sync(as_of="2060-01-01", code=1)  # leaves users due
    shop.run("forget", GONE)
    assert_nowhere(shop)


def test_forgetting_before_the_first_sync(project):
    project.configure(CONFIG)
    project.write("a.csv", EVENTS)
    project.write("a.tags", "user,crm.city_s\n7,Oslo\n")
    project.run("forget", GONE)
    project.sync(code=3)
    assert set(project.documents()) == {"7", "8"}


def test_an_unknown_id_is_named_and_not_counted(shop):
    said = shop.run("forget", "laever@example.org").stderr
    assert 'there is no user "laever@example.org"' in said and "forgot 0 users" in said
    assert shop.run("forget", GONE, 9, "--json").json == {"forgotten": 1, "unknown": ["9"]}
    assert "forgot 1 user" in shop.run("forget", GONE).stderr  # a retry


def test_no_dated_table_and_no_row_dated_ahead_brings_the_user_back(project):
    events = {"files": "*.log", "user": "user", "time": "time"}
    project.configure({"sources": {"app": events, "crm": events | {"kind": "tags", "files": "*.csv"}}})
    project.write("a.log", f"user,time\n7,2026-09-01\n{GONE},{int(time.time()) + 7200}\n")
    project.write("a.csv", "user,time,crm.city_s\n7,2026-09-01,Oslo\n")
    project.sync()
    project.run("forget", GONE)
    project.write("b.csv", f"user,time,crm.city_s\n{GONE},{int(time.time()) + 9000},private\n")
    project.run("reset", "--yes")
    project.sync(as_of="2099-01-01")
    assert set(project.documents()) == {"7"}


def test_between_a_restore_and_the_next_sync_nothing_shows_the_user(shop):
    def seen_by():
        users = shop.run("report", "funnel", "--steps", "app,app", "--reached", "1").stdout
        enriched = shop.run("enrich", "-", "--on", "id", stdin=f"id\n{GONE}\n").stdout
        return [GONE in users, GONE in shop.run("export").stdout, "private" in enriched]

    shop.sync()
    shop.redis.back_up()
    assert seen_by() == [True] * 3
    with serving(shop) as server:
        server.get(user_path(GONE))
        shop.run("forget", GONE)
        shop.redis.restore()
        server.get(user_path(GONE), 404)
        server.get(user_path("7"))
    assert seen_by() == [False] * 3
    shop.run("events", GONE, code=1)
    engine_down = {"TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}", **IMPATIENT}
    assert "only the engine knows" in shop.run("get", GONE, env=engine_down, code=1).stderr

    shop.run("forget", 99)  # brings the erasure back to Redis, and computes nobody
    shop.run("get", GONE, code=1)
    shop.sync()
    shop.run("get", 7, env=engine_down)


@pytest.mark.parametrize("then", ["forget", "reset"])
def test_a_text_that_only_erased_users_had_leaves_the_catalog(project, then):
    def catalog():
        return project.redis.client.hget(f"{project.name}:{{meta}}:store", "catalog").decode()

    project.configure({"sources": {"app": {"files": "a.csv", "user": "u", "time": "t", "event": "e"}}})
    rows = "".join(f"{n},2026-09-01,{'clinic' if n % 2 else 'home'}\n" for n in range(12000))
    project.write("a.csv", "u,t,e\n" + rows)
    project.sync()
    assert "clinic" in catalog()
    project.run("forget", 1)
    assert "clinic" in catalog()
    project.run("forget", "--ids", "-", stdin="".join(f"{n}\n" for n in range(1, 12000, 2)))
    if then == "reset":
        project.run("reset", "--yes")
        project.sync()
    assert "clinic" not in catalog() and "home" in catalog()

    project.append("a.csv", "new,2026-09-02,clinic\n")
    project.sync()
    assert [project.run("events", user, "--json").json["event"] for user in (2, "new")] == ["home", "clinic"]


def changes(project):
    rows = project.run("export", "usage.events_i > 0", "--changes", "daily").csv_rows
    return sorted(f"{row['change']} {row['user_id']}" for row in rows)


@pytest.mark.parametrize("accident", ["reset", "restore"])
def test_changes_report_who_left_across(shop, accident):
    changes(shop)
    shop.redis.back_up()
    later = shop.write("later.csv", "user,time,item\n9,2026-09-02,a\n")
    shop.sync()
    assert changes(shop) == ["entered 9"]
    later.unlink()
    shop.redis.restore() if accident == "restore" else shop.run("reset", "--yes")
    shop.sync(code=(0, 3))
    assert changes(shop) == ["left 9"]
    assert changes(shop) == []


def test_a_list_that_nobody_exports_drops_the_erased_in_the_end(shop):
    changes(shop)
    shop.run("forget", GONE)
    client, month = shop.redis.client, 31 * 86400 * 10**6
    control = f"{shop.name}.control"
    shop.engine.delete_documents(control, [hit["_id"] for hit in shop.engine.hits(control)])
    client.hincrby(f"{shop.name}:{{meta}}:marks", "daily time", -month)
    for key in client.scan_iter(f"{shop.name}:*:erased"):
        client.hincrby(key, client.hkeys(key)[0], -month)
    shop.sync()
    assert_nowhere(shop)
    assert changes(shop) == []


def test_an_export_that_is_killed_leaves_no_file(shop):
    (shop.folder / "out").mkdir()
    reading = shop.start("enrich", "-", "--on", "id", "-o", "out/list.csv", stdin=subprocess.PIPE)
    handles = Path(f"/proc/{reading.pid}/fd")
    wait_until(lambda: any("/out/" in os.readlink(handle) for handle in handles.iterdir()))
    reading.kill()
    assert list((shop.folder / "out").iterdir()) == []
