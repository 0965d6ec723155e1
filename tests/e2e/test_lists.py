"""The engine proposes and the store decides: whatever the index holds, a list has the store's members."""

import pytest

from tests.support import free_port
from tests.support.faults import IMPATIENT, engine_proxy, redis_proxy
from tests.support.http_proxy import HttpProxy, Reply
from tests.support.project import BINARY, document_id
from tests.support.server import serving

CONFIG = """
    sources:
      crm: {kind: tags, files: "*.csv", user: user, time: time}
    suppress: crm.unsubscribed_i = 1
"""
HEADER = "user,time,crm.unsubscribed_i,crm.cart_i\n"
AUDIENCE = "crm.cart_i = 1"


@pytest.fixture
def shop(project):
    """Users 1 to 4 are in the audience. The next sync learns that 1 unsubscribed and that 2 left it."""
    project.configure(CONFIG)
    project.write("a.csv", HEADER + "".join(f"{user},2026-09-01,0,1\n" for user in range(1, 5)))
    project.sync(as_of="2026-09-02")
    project.write("b.csv", HEADER + "1,2026-09-02,1,1\n2,2026-09-02,0,0\n")
    return project


def assert_listed(shop, expected):
    walked = shop.run("walk", AUDIENCE, program=BINARY.with_name("library_driver")).stdout
    assert sorted(walked.split("->")[0].split()) == expected
    result = shop.run("export", AUDIENCE, "--limit", 2)
    assert [row["user_id"] for row in result.csv_rows] == expected
    assert "1 suppressed" in result.stderr


def test_documents_that_are_pending(shop):
    engine_down = {"TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}", **IMPATIENT}
    assert shop.sync(code=1, env=engine_down)["documents_pending"] == 2
    shop.run("forget", 3, code=1, env=engine_down)
    assert "behind the store" in shop.run("count", AUDIENCE).stderr
    assert_listed(shop, ["4"])
    with serving(shop) as server:
        assert server.get("/v1/audience/members", audience=AUDIENCE).json["members"] == [{"user_id": "4"}]


def test_documents_that_are_parked(shop):
    refusal = {"index": {"status": 400, "error": {"type": "mapper_parsing_exception", "reason": "no"}}}
    with engine_proxy(shop) as proxy:
        proxy.handler = lambda request: (
            Reply.of(200, {"errors": True, "items": [refusal] * len(request.actions)})
            if request.path == f"/{shop.name}/_bulk"
            else proxy.forward(request)
        )
        assert shop.sync(code=3)["documents_parked"] == 2
    assert_listed(shop, ["3", "4"])


def test_documents_that_were_acknowledged_but_are_not_yet_searchable(shop):
    shop.engine.call("PUT", f"/{shop.name}/_settings", {"refresh_interval": -1})
    with engine_proxy(shop) as proxy:
        proxy.handler = lambda request: (
            Reply(503) if request.path == f"/{shop.name}/_refresh" else proxy.forward(request)
        )
        assert shop.sync(code=1, env=IMPATIENT)["documents_pending"] == 0
    assert_listed(shop, ["3", "4"])


def test_users_whom_a_run_has_yet_to_compute(shop):
    shop.sync(as_of="2026-09-01 12:00")
    clock = f"{shop.name}:{{meta}}:store", "clock"
    shop.redis.client.hincrby(*clock, 86400 * 10**6)  # as a run leaves it that dies after setting the clock
    assert_listed(shop, ["3", "4"])


def test_a_list_needs_no_write_to_the_index(shop):
    shop.sync()
    shop.engine.call("PUT", f"/{shop.name}/_settings", {"blocks.read_only_allow_delete": True})
    assert_listed(shop, ["3", "4"])


def test_changes_that_a_rebuilt_index_has_yet_to_catch_up_with(shop):
    """The sync and the erasure go to the old index, just before the alias leaves it."""

    def swap_and_stop(request):
        if request.path != "/_aliases":
            return proxy.forward(request)
        shop.sync()
        shop.run("forget", 3)
        proxy.forward(request)
        proxy.handler = lambda _: Reply(403)
        return Reply(403)

    with HttpProxy(shop.engine) as proxy:
        proxy.handler = swap_and_stop
        shop.run("rebuild", code=1, env={"TAGSYNC_ES_URL": proxy.url})
    assert shop.documents().keys() == {"1", "2", "3", "4"}
    assert_listed(shop, ["4"])


@pytest.fixture
def crowd(project):
    """Of 2,000 users, 1 to 20 are in the audience: few enough for the engine to be asked."""
    project.configure(CONFIG)
    project.write("a.csv", HEADER + "".join(f"{n},2026-09-01,0,{int(n <= 20)}\n" for n in range(1, 2001)))
    project.sync(as_of="2026-09-02")
    return project


def listed(project, **settings):
    """The members with their column, which every interface must agree on."""
    rows = project.run("export", AUDIENCE, "--tags", "crm.cart_i", **settings).csv_rows
    members = sorted(row["user_id"] for row in rows)
    assert {row["crm.cart_i"] for row in rows} == {"1"}
    walked = project.run("walk", AUDIENCE, program=BINARY.with_name("library_driver"), **settings).stdout
    assert sorted(walked.split("->")[0].split()) == members
    with serving(project, **settings.get("env", {})) as server:
        paged, cursor = [], {}
        while cursor is not None:
            page = server.get("/v1/audience/members", audience=AUDIENCE, limit=7, **cursor).json
            paged += [member["user_id"] for member in page["members"]]
            cursor = page["next"] and {"after": page["next"]}
    assert paged == members
    return set(map(int, members))


def put_document(project, user, **crm):
    path = f"/{project.name}/_doc/{document_id(user)}?refresh"
    project.engine.call("PUT", path, {"user_id": user, "crm": crm})


def test_a_short_list_fetches_only_its_candidates(crowd):
    with redis_proxy(crowd) as proxy:
        assert len(crowd.run("export", AUDIENCE).csv_rows) == 20
    reads = [words for words in proxy.commands if words[1:] and words[1].endswith(b":users")]
    assert {words[0] for words in reads} <= {b"HGET", b"HMGET"}
    assert sum(len(words) - 2 for words in reads) == 20


def test_with_the_engine_down_or_the_index_gone(crowd):
    engine_down = {"TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}", **IMPATIENT}
    assert listed(crowd, env=engine_down) == set(range(1, 21))
    crowd.engine.delete_indexes(f"{crowd.name}*")
    assert listed(crowd) == set(range(1, 21))


def test_an_engine_that_fails_while_it_proposes(crowd):
    with engine_proxy(crowd) as proxy:
        proxy.handler = lambda request: Reply(403) if request.path == "/_search" else proxy.forward(request)
        assert listed(crowd) == set(range(1, 21))


def test_documents_that_someone_edited_put_back_or_deleted(crowd):
    crowd.write("b.csv", HEADER + "1,2026-09-02,1,1\n")
    crowd.sync()
    crowd.run("forget", 2)
    put_document(crowd, "1", cart_i=1, unsubscribed_i=0)
    put_document(crowd, "30", cart_i=1, unsubscribed_i=0)
    assert listed(crowd) == set(range(3, 21))
    put_document(crowd, "2", cart_i=1, unsubscribed_i=0)
    assert listed(crowd) == set(range(3, 21))
    crowd.engine.call("PUT", f"/{crowd.name}/_doc/copy?refresh", {"user_id": "5", "crm": {"cart_i": 1}})
    crowd.sync()
    assert listed(crowd) == set(range(3, 21))
    for user in ("3", "4"):
        crowd.engine.call("DELETE", f"/{crowd.name}/_doc/{document_id(user)}?refresh")
    assert listed(crowd) == set(range(3, 21))


def test_a_restored_store_gives_no_list_until_it_has_its_input_back(make_project, make_redis):
    project = make_project(redis=make_redis())
    project.configure(CONFIG)
    project.write("a.csv", HEADER + "".join(f"{user},2026-09-01,0,1\n" for user in range(1, 5)))
    project.sync(as_of="2026-09-02")
    project.redis.back_up()
    project.write("b.csv", HEADER + "1,2026-09-02,1,1\n")
    project.sync()
    project.run("forget", 2)
    project.redis.restore()
    assert "has lost the rows of b.csv" in project.run("export", code=1).stderr
    engine_down = {"TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}", **IMPATIENT}
    assert "only the engine knows" in project.run("export", env=engine_down, code=1).stderr
    project.sync()
    assert listed(project, env=engine_down) == {3, 4}
