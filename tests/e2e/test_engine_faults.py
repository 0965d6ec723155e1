"""Whatever the engine answers, nothing is lost, and the index comes to equal `preview`."""

import json
import threading
import time
from collections import Counter

import pytest

from tests.support import wait_until
from tests.support.faults import (
    IMPATIENT,
    add_log,
    assert_recovers,
    engine_proxy,
    is_tag_bulk,
    set_up,
    some_of,
    sync_words,
)
from tests.support.http_proxy import Reply
from tests.support.project import document_id

HTML = {"Content-Type": "text/html"}


@pytest.fixture(scope="module")
def loaded(module_project):
    set_up(module_project).sync()
    return module_project


@pytest.fixture
def changed(loaded):
    """A synced project, shared to save creating indexes, whose every user has new events."""
    add_log(loaded)
    return loaded


def cut_short(reply, keeps_length):
    half = len(reply.body) // 2
    return Reply(reply.status, reply.body[:half], missing_bytes=half if keeps_length else 0)


def lose_reply(proxy, request):
    proxy.forward(request)


def drop_last_item(proxy, request):
    if not is_tag_bulk(request):
        return None
    items = [{"index": {"status": 200}}] * (len(request.actions) - 1)
    return Reply.of(200, {"errors": False, "items": items})


FAULTS = {
    "429": lambda proxy, request: Reply.error(429, "circuit_breaking_exception", "Data too large"),
    "html-502": lambda proxy, request: Reply(502, b"<html><h1>Bad Gateway</h1></html>", HTML),
    "html-200": lambda proxy, request: Reply(200, b"<html>Please sign in</html>", HTML),
    "truncated-200": lambda proxy, request: cut_short(proxy.forward(request), keeps_length=False),
    "closed-mid-reply": lambda proxy, request: cut_short(proxy.forward(request), keeps_length=True),
    "request-lost": lambda proxy, request: None,
    "item-missing": drop_last_item,
}


def fail_each_once(proxy, fault):
    """Every request meets the fault, and gets through when it is sent again."""
    failed = set()

    def handle(request):
        key = (request.method, request.target, request.body[:60])
        if key in failed:
            failed.remove(key)
            return proxy.forward(request)
        failed.add(key)
        return fault(proxy, request)

    proxy.handler = handle


def answer_items(proxy, verdict):
    """Keeps from the engine each action for which verdict(id) gives a status and an error type."""

    def handle(request):
        if not is_tag_bulk(request):
            return proxy.forward(request)
        actions = request.actions
        verdicts = [verdict(next(iter(lines[0].values()))["_id"]) for lines in actions]
        passed = [
            line for lines, failure in zip(actions, verdicts, strict=True) if not failure for line in lines
        ]
        request.body = "".join(json.dumps(line) + "\n" for line in passed).encode()
        real = iter(proxy.forward(request).json["items"] if passed else [])
        items = [
            {"index": {"status": failure[0], "error": {"type": failure[1], "reason": "injected"}}}
            if failure
            else next(real)
            for failure in verdicts
        ]
        return Reply.of(200, {"errors": any(verdicts), "items": items})

    proxy.handler = handle


@pytest.mark.threads
@pytest.mark.parametrize("fault", FAULTS)
def test_one_run_rides_out_a_fault_on_every_request(changed, fault):
    with engine_proxy(changed) as proxy:
        fail_each_once(proxy, FAULTS[fault])
        assert changed.sync()["documents_written"] == 40
    changed.assert_index_equals_preview()


def test_every_reply_may_be_lost_after_its_write_was_applied(project):
    set_up(project)
    with engine_proxy(project) as proxy:
        fail_each_once(proxy, lose_reply)
        project.sync()
        project.assert_index_equals_preview()
        project.run("rebuild")
        project.run("forget", 7)
    project.assert_index_equals_preview(without=("7",))
    assert [name for name in project.engine.indexes(f"{project.name}*") if "control" not in name] == [
        f"{project.name}.2"
    ]


def go_down_at(proxy, number, is_applied):
    def handle(request):
        if request.number < number:
            return proxy.forward(request)
        if request.number == number and is_applied:
            proxy.forward(request)
        return Reply(503)

    proxy.reset()
    proxy.handler = handle


@pytest.mark.plain
@pytest.mark.parametrize("is_first_load", [True, False], ids=["first-load", "update"])
def test_the_engine_goes_down_at_each_request_in_turn(make_project, changed, is_first_load):
    def with_work():
        if is_first_load:
            return set_up(make_project())
        add_log(changed)
        return changed

    project = with_work()
    with engine_proxy(project) as proxy:
        project.sync()
    for number in some_of(len(proxy.requests)):
        project = with_work()
        with engine_proxy(project) as proxy:
            go_down_at(proxy, number, is_applied=number % 2 == 0)
            result = project.run(*sync_words(project), env=IMPATIENT, code=None)
        # The number of bulk requests varies, so a run may end before its fault comes.
        assert result.code == (1 if len(proxy.requests) >= number else 0), (
            f"request {number}: {result.stderr}"
        )
        assert_recovers(project)
        if is_first_load:
            project.engine.delete_indexes(f"{project.name}*")


@pytest.mark.threads
def test_busy_items_are_sent_again_and_a_bad_one_blocks_nothing(changed):
    before, tries = changed.documents(), Counter()

    def verdict(key):
        tries[key] += 1
        if key == document_id("7"):
            return 400, "mapper_parsing_exception"
        if tries[key] <= int(key[0], 16) % 3:
            return (
                (429, "es_rejected_execution_exception") if tries[key] == 1 else (503, "unavailable_shards")
            )
        return None

    with engine_proxy(changed) as proxy:
        answer_items(proxy, verdict)
        assert changed.sync(code=3)["documents_written"] == 39
    assert set(tries.values()) == {1, 2, 3}
    assert changed.documents() == changed.preview() | {"7": before["7"]}
    assert "mapper_parsing_exception" in changed.run("status", code=1).stdout
    assert_recovers(changed)


def test_requests_shrink_until_they_are_not_too_large(changed):
    with engine_proxy(changed) as proxy:
        too_large = Reply(413, b"Request Entity Too Large", {"Content-Type": "text/plain"})
        proxy.handler = lambda r: too_large if is_tag_bulk(r) and len(r.body) > 900 else proxy.forward(r)
        assert changed.sync()["documents_written"] == 40
    assert any(len(request.body) > 900 for request in filter(is_tag_bulk, proxy.requests))
    changed.assert_index_equals_preview()


def test_a_document_that_is_too_large_alone_is_parked(changed):
    with engine_proxy(changed) as proxy:
        proxy.handler = lambda r: Reply(413) if b'"user_id":"7"' in r.body else proxy.forward(r)
        assert changed.sync(code=3)["documents_written"] == 39
    assert_recovers(changed)


def test_a_held_bulk_that_lands_last_undoes_neither_an_update_nor_an_erasure(project):
    set_up(project).sync()
    add_log(project)
    with engine_proxy(project) as proxy:
        proxy.handler = lambda request: None if is_tag_bulk(request) else proxy.forward(request)
        project.run(*sync_words(project), env=IMPATIENT, code=1)
    add_log(project)
    project.sync()
    project.run("forget", *range(1, 41, 2))
    late = [
        item["index"] for r in filter(is_tag_bulk, proxy.requests) for item in proxy.forward(r).json["items"]
    ]
    assert {item["status"] for item in late} == {409}
    project.assert_index_equals_preview(without=tuple(map(str, range(1, 41, 2))))


@pytest.mark.threads
def test_a_run_whose_bulk_is_overtaken_by_a_later_run_does_no_harm(changed):
    overtaken = threading.Event()

    def hold(request):
        if is_tag_bulk(request):
            overtaken.wait(60)
        return proxy.forward(request)

    with engine_proxy(changed) as proxy:
        proxy.handler = hold
        slow = changed.start(*sync_words(changed))
        wait_until(lambda: any(map(is_tag_bulk, proxy.requests)), "the first bulk")
        add_log(changed)
        changed.sync(env={"TAGSYNC_ES_URL": changed.engine.url})
        overtaken.set()
        slow.wait()
    changed.assert_index_equals_preview()


def test_input_read_while_the_engine_is_down_is_delivered_later(project):
    set_up(project).sync()
    add_log(project)
    expected = project.preview()
    with engine_proxy(project) as proxy:
        proxy.handler = lambda request: Reply(503)
        assert "503" in project.run(*sync_words(project), env=IMPATIENT, code=1).stderr
    (project.folder / "logs/0001.csv").unlink()
    project.sync()
    assert project.documents() == expected


@pytest.mark.threads
def test_watch_rides_out_an_outage_longer_than_any_retry(project):
    set_up(project).as_of = None
    project.sync()
    with engine_proxy(project) as proxy:
        proxy.handler = lambda request: Reply(503)
        watcher = project.start("sync", "--watch", env=IMPATIENT)
        add_log(project)
        watcher.wait_for_output("503")
        proxy.reset()
        expected = project.preview()
        wait_until(lambda: project.documents() == expected, "the index to catch up")
        watcher.stop()


def test_a_write_block_stops_the_run_and_parks_nothing(changed):
    settings = f"{changed.name}/_settings"
    changed.engine.call("PUT", settings, {"index.blocks.write": True})
    try:
        assert "cluster_block_exception" in changed.run(*sync_words(changed), code=1).stderr
    finally:
        changed.engine.call("PUT", settings, {"index.blocks.write": None})
    assert changed.sync()["documents_written"] == 40
    changed.assert_index_equals_preview()


def test_a_full_disk_is_named_and_keeps_everything(changed):
    with engine_proxy(changed) as proxy:
        answer_items(proxy, lambda key: (429, "cluster_block_exception"))
        assert "disk space" in changed.run(*sync_words(changed), env=IMPATIENT, code=1).stderr
    assert_recovers(changed)


@pytest.mark.threads
def test_a_stop_does_not_wait_for_an_engine_that_hangs(changed):
    released = threading.Event()
    with engine_proxy(changed) as proxy:
        proxy.handler = lambda r: released.wait(60) and None if is_tag_bulk(r) else proxy.forward(r)
        run = changed.start(*sync_words(changed))
        wait_until(lambda: any(map(is_tag_bulk, proxy.requests)), "the first bulk")
        asked = time.monotonic()
        assert run.stop(code=None).code != 0
        assert time.monotonic() - asked < 10
        released.set()
    assert_recovers(changed)


def test_deletes_do_not_create_an_index_in_place_of_one_that_vanished(project):
    set_up(project).sync()

    def delete_the_index_first(request):
        if is_tag_bulk(request):
            project.engine.delete_indexes(f"{project.name}.1*")
        return proxy.forward(request)

    with engine_proxy(project) as proxy:
        proxy.handler = delete_the_index_first
        project.run("forget", 7, code=(0, 1))
    assert any(map(is_tag_bulk, proxy.requests))
    assert project.name not in project.engine.indexes(f"{project.name}*")
    project.sync()
    project.assert_index_equals_preview(without=("7",))


@pytest.mark.threads
def test_an_export_is_exact_when_the_reply_to_every_page_is_lost(project):
    users = 12_000  # more than a page
    set_up(project, users, tags={"usage.events_i": "count()"}, funnels={}).sync()
    with engine_proxy(project) as proxy:
        fail_each_once(proxy, lose_reply)
        rows = project.run("export").csv_rows
    assert sorted(int(row["user_id"]) for row in rows) == list(range(1, users + 1))


def test_an_unassigned_shard_fails_a_count_and_shortens_no_list(project):
    set_up(project).sync()
    engine, name, documents = project.engine, project.name, project.documents()
    mappings = engine.call("GET", f"{name}.1")[f"{name}.1"]["mappings"]
    shards = engine.call("GET", "_cluster/health")["number_of_data_nodes"] + 1
    settings = {
        "number_of_shards": shards,
        "number_of_replicas": 0,
        "routing.allocation.total_shards_per_node": 1,
    }
    engine.call("DELETE", f"{name}.1")
    body = {"settings": settings, "mappings": mappings, "aliases": {name: {}}}
    engine.call("PUT", f"{name}.1?wait_for_active_shards=0", body)
    engine.call("GET", f"_cluster/health/{name}.1?wait_for_active_shards={shards - 1}")
    for user in list(documents)[:8]:
        engine.call(
            "PUT", f"{name}/_doc/{document_id(user)}?timeout=1ms&refresh", documents[user], allow=(503,)
        )
    assert 0 < engine.call("GET", f"{name}/_count")["count"] < 40, "the engine itself answers short"

    # The store is told that this is its index, or the export would not ask it.
    uuid = engine.call("GET", f"{name}.1")[f"{name}.1"]["settings"]["index"]["uuid"]
    project.redis.client.hset(f"{name}:{{meta}}:store", "index", uuid)

    assert len(project.run("export", "usage.events_i > 0", env=IMPATIENT).csv_rows) == 40
    assert project.run("count", "usage.events_i > 0", env=IMPATIENT, code=1).stdout == ""
