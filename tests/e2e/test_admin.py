"""verify, rebuild, reset, and the guards around the two servers."""

import pytest

from tests.support.http_proxy import HttpProxy, Reply
from tests.support.project import document_id

CONFIG = """
    sources:
      app: {files: "*.csv", user: user, time: time}
    tags:
      usage.events_i: count()
"""
FEW = "user_id in ('1', '2', '3')"  # few enough for an export to ask the engine


def rows(users, day=1):
    return "user,time\n" + "".join(f"{user},2026-09-{day:02}\n" for user in users)


@pytest.fixture
def shop(project):
    project.configure(CONFIG)
    project.write("a.csv", rows(range(1, 301)))
    project.sync()
    return project


def test_verify_finds_each_kind_of_difference_and_repair_mends_it(shop):
    assert shop.run("verify", "--json").json["equal"] == 300
    shop.engine.call("DELETE", f"/{shop.name}/_doc/{document_id('1')}")
    shop.engine.call(
        "PUT", f"/{shop.name}/_doc/{document_id('2')}", {"user_id": "2", "usage": {"events_i": 9}}
    )
    shop.engine.call(
        "PUT", f"/{shop.name}/_doc/{document_id('3')}", {"usage": {"events_i": 1}, "user_id": "3"}
    )
    shop.engine.call("PUT", f"/{shop.name}/_doc/{document_id('999')}", {"user_id": "999"})
    shop.engine.call("PUT", f"/{shop.name}/_doc/stray", {"user_id": "stray"})
    found = shop.run("verify", "--json", code=1).json
    assert [found[count] for count in ("equal", "missing", "different", "extra")] == [298, 1, 1, 2]
    shop.run("verify", "--repair")
    shop.assert_index_equals_preview()
    shop.run("verify")


def test_a_sync_leaves_the_documents_of_other_clients_alone(shop):
    shop.engine.call(
        "PUT", f"/{shop.name}/_doc/{document_id('999')}", {"user_id": "999", "own": {"score_i": 5}}
    )
    assert shop.sync()["documents_written"] == 0
    query = {"query": {"range": {"own.score_i": {"gt": 4}}}}
    assert shop.engine.call("POST", f"/{shop.name}/_count", query)["count"] == 1


def test_a_deleted_index_is_noticed_and_refilled(shop):
    shop.engine.delete_indexes(f"{shop.name}.1")
    assert "no index" in shop.run("count", "usage.events_i > 0", code=1).stderr
    shop.run("status", code=1)
    assert shop.sync()["documents_written"] == 300
    shop.assert_index_equals_preview()


@pytest.mark.threads
def test_searches_and_syncs_go_on_during_a_rebuild(shop):
    rebuild = shop.start("rebuild")
    day = 1
    while rebuild.is_running and day < 28:
        day += 1
        shop.write(f"{day}.csv", rows(range(day * 10, day * 10 + 50), day))
        shop.sync()
        assert int(shop.run("count", "usage.events_i > 0").stdout) >= 300
        assert len(shop.run("export").csv_rows) >= 300
    rebuild.wait()
    shop.assert_index_equals_preview()
    assert shop.run("status", "--json").json["index"] == f"{shop.name}.2"
    shop.sync()
    assert not shop.engine.indexes(f"{shop.name}.1*")


def test_an_export_outlives_a_rebuild_and_the_next_sync_deletes_the_old_index(shop):
    with HttpProxy(shop.engine) as proxy:

        def rebuild_before_the_first_page(request):
            if request.path == "/_search" and not shop.engine.indexes(f"{shop.name}.2*"):
                shop.run("rebuild")
            return proxy.forward(request)

        proxy.handler = rebuild_before_the_first_page
        assert len(shop.run("export", FEW, env={"TAGSYNC_ES_URL": proxy.url}).csv_rows) == 3
    assert shop.engine.indexes(f"{shop.name}.1*")
    shop.sync()
    assert not shop.engine.indexes(f"{shop.name}.1*")


def test_forget_deletes_a_replaced_index_that_is_still_being_read(shop):
    shop.engine.call("POST", f"/{shop.name}/_search?scroll=30m&size=1")
    shop.run("rebuild")
    shop.sync()
    assert shop.engine.indexes(f"{shop.name}.1*")
    shop.run("forget", 7)
    assert not shop.engine.indexes(f"{shop.name}.1*")


@pytest.mark.parametrize(
    "reply",
    [
        Reply.of(200, {"_shards": {"total": 1, "successful": 0, "failed": 0}}),
        Reply.error(404, "index_not_found_exception", "no such index"),
    ],
    ids=["no_shard_answers", "no_such_index"],
)
def test_a_request_that_meets_an_index_being_deleted_is_sent_again(shop, reply):
    with HttpProxy(shop.engine) as proxy:
        failed = set()

        def fail_each_kind_once(request):
            kind = request.path.rpartition("/")[2]
            is_for_shards = kind in ("_refresh", "_search", "point_in_time", "_pit")
            if is_for_shards and request.path.startswith(f"/{shop.name}/") and kind not in failed:
                failed.add(kind)
                return reply
            return proxy.forward(request)

        proxy.handler = fail_each_kind_once
        through_proxy = {"TAGSYNC_ES_URL": proxy.url}
        shop.write("b.csv", rows([301]))
        shop.sync(env=through_proxy)
        assert len(shop.run("export", FEW, env=through_proxy).csv_rows) == 3
        assert len(failed) == 3


def test_an_emptied_or_different_redis_cannot_overwrite_the_index(shop, make_project, make_redis):
    other = make_project(make_redis(), name=shop.name)
    other.configure(CONFIG)
    other.write("a.csv", rows([1, 1]))
    assert "reset --yes" in other.sync(code=1)["error"]["hint"]
    assert not other.redis.client.keys()
    other.sync(env={"TAGSYNC_ES_URL": "http://127.0.0.1:1"}, code=1)
    assert "rebuild" in other.sync(code=1)["error"]["hint"]
    other.run("count", "usage.events_i > 0", code=1)
    shop.assert_index_equals_preview()
    other.run("rebuild")
    other.assert_index_equals_preview()


def test_an_index_that_tagsync_did_not_create_is_left_alone(project):
    project.configure(CONFIG)
    project.write("a.csv", rows([1]))
    project.engine.call("PUT", f"/{project.name}/_doc/theirs", {"a": 1})
    assert project.sync(code=1)["error"]["hint"]
    project.run("reset", "--yes", code=1)
    assert [hit["_id"] for hit in project.engine.hits(project.name)] == ["theirs"]


@pytest.mark.parametrize(
    ("options", "way_out", "is_allowed_if_volatile"),
    [
        (["--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"], "noeviction", False),
        (["--appendonly", "no"], "volatile: true", True),
    ],
)
def test_a_redis_that_could_lose_timelines_is_refused(
    make_project, make_redis, options, way_out, is_allowed_if_volatile
):
    project = make_project(make_redis(*options))
    project.configure(CONFIG)
    project.write("a.csv", rows([1]))
    assert way_out in project.sync(code=1)["error"]["hint"]
    project.configure(CONFIG + "    volatile: true\n")
    project.sync(code=0 if is_allowed_if_volatile else 1)


def test_reset_drops_only_its_own_name(shop, make_project):
    neighbour = make_project(name=f"{shop.name}-2")
    neighbour.configure(CONFIG)
    neighbour.write("a.csv", rows([1]))
    neighbour.sync()
    shop.run("reset", "--yes")
    assert not shop.redis.client.keys(f"{shop.name}:*")
    assert not shop.engine.indexes(f"{shop.name}.*")
    neighbour.run("verify")
    assert shop.sync()["rows_new"] == 300


def test_reset_is_the_way_out_of_a_damaged_catalog(shop):
    shop.redis.client.hset(f"{shop.name}:{{meta}}:store", "catalog", "{")
    assert "reset --yes" in shop.sync(code=1)["error"]["hint"]
    shop.run("reset", "--yes")
    assert not shop.redis.client.keys(f"{shop.name}:*")
    assert shop.sync()["documents_written"] == 300


def test_a_source_can_be_withdrawn_from_a_full_redis(make_project, make_redis):
    project = make_project(make_redis())
    project.configure(
        CONFIG.replace("    tags:", '      web: {files: "*.log", user: user, time: time}\n    tags:')
    )
    project.write("a.csv", rows([1, 2]))
    project.write("a.log", rows([1, 3]))
    project.sync()
    project.redis.client.config_set("maxmemory", 1)
    project.run("reset", "--yes", "--source", "web")
    assert {user: tags["usage"]["events_i"] for user, tags in project.documents().items()} == {"1": 1, "2": 1}


def test_check_foresees_a_rejects_file_that_cannot_be_written(project):
    source = {"files": "a.csv", "user": "user", "time": "time"}
    project.write("a.csv", "user,time\n7,2026-09-01\n")
    project.configure({"sources": {"app": source}, "rejects": "no-folder/rejects"})
    assert "rejected rows could not be written" in project.run("check", code=1).stderr
