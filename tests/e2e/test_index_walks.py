"""Walks of many pages of the index, in parallel slices, are exact or else fail."""

import pytest

from tests.support.faults import IMPATIENT, engine_proxy
from tests.support.http_proxy import Reply
from tests.support.impersonation import Impersonation

pytestmark = pytest.mark.threads

USERS = 31_000
EVERYONE = sorted(map(str, range(USERS)))
THREADS = {"TAGSYNC_THREADS": "2"}


def load(project, shards):
    project.configure(
        {
            "sources": {
                "log": {"files": "log.csv", "user": "user", "time": "time", "fields": {"n": "integer"}}
            },
            "tags": {"t.n_i": "sum(n)", "t.late_i": "count() where n is null by date"},
            "elasticsearch": {"url": project.engine.url, "shards": shards},
        }
    )
    project.write("log.csv", "user,time,n\n" + "".join(f"{n},1788220800,{n % 7}\n" for n in range(USERS)))
    project.sync(as_of="2026-09-02")
    # Document numbers get gaps: rewritten documents, nested ones, and a second segment.
    project.append("log.csv", "".join(f"{n},1788220900,\n" for n in range(0, USERS, 31)))
    assert project.sync()["documents_written"] == USERS // 31
    project.env |= THREADS
    return project


@pytest.fixture(scope="module")
def one_shard(make_module_project):
    return load(make_module_project(), 1)


@pytest.fixture(scope="module")
def three_shards(make_module_project):
    return load(make_module_project(), 3)


def exported(project, *arguments):
    return sorted(project.run("export", *arguments).stdout.split()[1:])


def verified(project):
    return project.run("verify", "--json").json["equal"]


def is_page(request):
    return request.path == "/_search" and request.json["track_total_hits"] is False


@pytest.mark.parametrize("index", ["one_shard", "three_shards"])
def test_every_member_comes_once(request, index):
    project = request.getfixturevalue(index)
    assert verified(project) == USERS
    assert exported(project) == EVERYONE
    assert exported(project, "t.n_i = 3") == sorted(map(str, range(3, USERS, 7)))
    expected = sorted(f"{n},{n % 7}" for n in range(USERS) if n % 7 > 2)
    assert exported(project, "t.n_i > 2", "--tags", "t.n_i") == expected


def test_slices_as_elasticsearch_cuts_them(one_shard):
    with engine_proxy(one_shard) as proxy:
        proxy.handler = Impersonation(proxy, "8.17")
        assert verified(one_shard) == USERS
    assert {page.json["slice"]["id"] for page in proxy.requests if is_page(page)} == {0, 1, 2}
    # With _shard_doc alone, Elasticsearch 8.15 to 9.3 takes longer for each page.
    assert {tuple(page.json["sort"]) for page in proxy.requests if is_page(page)} == {("_doc", "_shard_doc")}
    assert (proxy.requests[-1].method, proxy.requests[-1].path) == ("DELETE", "/_pit")


def spoil_one_page(proxy, spoil):
    """Hands a page from the middle of the index to `spoil`."""
    chance = iter([True])

    def handle(request):
        reply = proxy.forward(request)
        is_due = is_page(request) and "search_after" in request.json and next(chance, False)
        return spoil(reply) if is_due else reply

    proxy.handler = handle
    return chance


@pytest.mark.parametrize(
    "spoil", [lambda reply: None, lambda reply: Reply(200, reply.body[:-9])], ids=["lost", "cut short"]
)
def test_a_page_that_went_missing_is_asked_for_again(one_shard, spoil):
    with engine_proxy(one_shard) as proxy:
        chance = spoil_one_page(proxy, spoil)
        assert verified(one_shard) == USERS
    assert not list(chance)


@pytest.mark.parametrize("losses", [1, 2])
def test_a_walk_whose_point_in_time_is_lost_starts_over_once(three_shards, losses):
    engine, lost = three_shards.engine, set()

    def lose_it(request):
        if is_page(request) and "search_after" in request.json and len(lost) < losses:
            lost.add(point := request.json["pit"]["id"])
            if engine.is_opensearch:
                engine.call("DELETE", "_search/point_in_time", {"pit_id": [point]}, allow=(404,))
            else:
                engine.call("DELETE", "_pit", {"id": point}, allow=(404,))
        return proxy.forward(request)

    with engine_proxy(three_shards) as proxy:
        proxy.handler = lose_it
        report = three_shards.run("verify", "--json", code=losses - 1).json
    assert len(lost) == losses
    assert report["equal"] == USERS if losses == 1 else "search context" in str(report["error"])


def edited(change):
    def spoil(reply):
        content = reply.json
        change(content)
        return Reply.of(200, content)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (edited(lambda page: page["hits"]["hits"].pop(0)), f"counted {USERS} documents but sent"),
        (edited(lambda page: page["hits"]["hits"].insert(0, page["hits"]["hits"].pop(1))), "out of order"),
        (edited(lambda page: page["_shards"].update(successful=0)), "shards answered"),
        (edited(lambda page: page.update(timed_out=True)), "timed out"),
    ],
    ids=["short", "disordered", "partial", "timed out"],
)
def test_a_wrong_page_fails_the_walk(one_shard, spoil, message):
    with engine_proxy(one_shard) as proxy:
        spoil_one_page(proxy, spoil)
        assert message in one_shard.run("verify", code=1, env=IMPATIENT).stderr
    assert proxy.requests[-1].method == "DELETE", "the point in time should be closed"


def test_top_values_are_counted_here_when_the_engine_only_estimates(three_shards):
    def breakdown(tag):
        return three_shards.run("count", "t.n_i < 2", "--by", tag, "--buckets", 3, "--json").json

    def estimate(request):
        reply = proxy.forward(request)
        reply.body = reply.body.replace(b'_error_upper_bound":0', b'_error_upper_bound":9')
        reply.body = reply.body.replace(b'sum_other_doc_count":', b'sum_other_doc_count":1')
        return reply

    exact = {tag: breakdown(tag) for tag in ("t.n_i", "t.late_i", "t.late_i['2026-09-01']")}
    with engine_proxy(three_shards) as proxy:
        proxy.handler = estimate
        assert {tag: breakdown(tag) for tag in exact} == exact
    everyone = three_shards.run("count", "--by", "user_id", "--buckets", 3, "--json").json
    assert everyone["buckets"] == [{"value": user, "count": 1} for user in EVERYONE[:3]]
    assert everyone["other"] == USERS - 3
