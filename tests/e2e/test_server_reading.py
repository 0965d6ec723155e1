"""The API's reads give what the command line gives, and what `preview` says is true."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from jsonschema import Draft202012Validator

from tests.support import ROOT
from tests.support.server import serving, user_path
from tests.support.shop import has_unsubscribed, load_shop


@pytest.fixture(scope="module")
def shop(module_project):
    load_shop(module_project, users=300).sync()
    with serving(module_project) as server:
        yield server


@pytest.fixture(scope="module")
def documents(shop):
    return shop.project.preview()


@pytest.fixture(scope="module")
def buyer(documents):
    return max(documents, key=lambda user: documents[user]["usage"]["orders_i"])


def mailable(documents, holds):
    return {
        user for user, document in documents.items() if holds(document) and not has_unsubscribed(document)
    }


def has_ordered(document):
    return document["usage"]["orders_i"] > 0


def test_the_openapi_document_is_sound(shop):
    operations = [each for methods in shop.openapi["paths"].values() for each in methods.values()]
    assert len({each["operationId"] for each in operations}) == len(operations)
    for each in operations:
        names = [parameter["name"] for parameter in each["parameters"]]
        assert len(set(names)) == len(names)
    for name, schema in shop.openapi["components"]["schemas"].items():
        Draft202012Validator.check_schema(schema)
        assert f'"#/components/schemas/{name}"' in json.dumps(shop.openapi)


def test_the_manual_names_every_path(shop):
    manual = (ROOT / "docs/api.md").read_text()
    assert [path for path in shop.openapi["paths"] if f" {path}`" not in manual] == []


@pytest.mark.threads
def test_look_ups_at_once_each_get_their_own_answer(shop, documents):
    def look_up_some(seed):
        users = [*documents, *(f"nobody-{n}" for n in range(30))]
        with closing(shop.connect()) as connection:
            for user in random.Random(seed).sample(users, 100):
                connection.request("GET", user_path(user))
                response = connection.getresponse()
                found = json.load(response)
                assert (found if response.status != 404 else None) == documents.get(user)

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(look_up_some, range(16)))


def test_many_users_keep_their_order(shop, documents):
    ids = [*reversed(documents), "nobody", next(iter(documents))]
    assert shop.ask("/v1/users", {"ids": ids}).json["users"] == [documents.get(user) for user in ids]
    assert shop.get("/v1/users", ids=ids[-2:]).json["users"] == [None, documents[ids[-1]]]
    assert shop.ask("/v1/users", {"ids": []}).json["users"] == []


def test_history_and_events(shop, documents, buyer):
    period = {"from_": "2026-09-05", "to": "2026-09-25"}
    options = ("--from", period["from_"], "--to", period["to"], "--json")
    history = shop.get(f"{user_path(buyer)}/history", tag="usage.orders_i", **period).json["rows"]
    assert len(history) > 1
    assert history == shop.project.run("history", buyer, "usage.orders_i", *options).json_lines

    events = shop.get(f"{user_path(buyer)}/events").json["rows"]
    assert sum(event["event"] == "pay" for event in events) == documents[buyer]["usage"]["orders_i"]
    assert shop.get(f"{user_path(buyer)}/events", limit=3, newest_first="true").json["rows"] == events[:-4:-1]


def test_counts_leave_out_the_suppressed(shop, documents):
    members = mailable(documents, has_ordered)
    everyone = sum(map(has_ordered, documents.values()))
    assert 0 < len(members) < everyone

    def size(**more):
        reply = shop.ask("/v1/audience/count", {"audience": "usage.orders_i > 0", **more}).json
        return reply["count"], reply["suppressed"]

    assert size() == size(**{"include-suppressed": False}) == (len(members), everyone - len(members))
    assert size(**{"include-suppressed": True})[0] == everyone
    some = sorted(members)[:5]
    assert size(ids=[*some, "nobody"], **{"exclude-ids": some[:2]})[0] == 3
    assert size(ids=[])[0] == 0


def test_pages_and_streams_have_every_member(shop, documents):
    question = {"audience": "usage.orders_i > 0", "tags": "usage.orders_i"}
    expected = [
        {"user_id": user, "usage.orders_i": documents[user]["usage"]["orders_i"]}
        for user in sorted(mailable(documents, has_ordered))
    ]
    pages = [shop.get("/v1/audience/members", limit=25, **question).json]
    while pages[-1]["next"]:
        pages.append(shop.get("/v1/audience/members", limit=25, after=pages[-1]["next"], **question).json)
    assert len(pages) > 1
    assert [member for page in pages for member in page["members"]] == expected

    lines = shop.get("/v1/audience/export", format="jsonl", **question).text.splitlines()
    assert sorted(json.loads(line)["user_id"] for line in lines) == [each["user_id"] for each in expected]


def test_an_export_is_the_commands(shop):
    options = {
        "tags": "usage.*",
        "order-by": "usage.spend_d desc",
        "limit": "80%",
        "holdout": "10%",
        "campaign": "x",
    }
    reply = shop.ask("/v1/audience/export", options)
    expected = shop.project.run("export", *(f"--{name}={text}" for name, text in options.items()))
    assert reply.text == expected.stdout
    assert reply.headers["Content-Disposition"] == 'attachment; filename="audience.csv"'


def test_breakdown_catalogue_and_audiences(shop, documents):
    tiers = shop.get("/v1/audience/breakdown", by="value.tier_s").json["buckets"]
    for bucket in tiers:
        assert bucket["count"] == len(
            mailable(documents, lambda d, b=bucket: d["value"]["tier_s"] == b["value"])
        )
    for kind in ("histogram", "quantiles"):
        buckets = shop.get("/v1/audience/breakdown", by="usage.spend_d", kind=kind, buckets=4).json["buckets"]
        assert sum(each["count"] for each in buckets) == sum(each["count"] for each in tiers) > 0

    project = shop.get("/v1/project").json
    catalogue = shop.get("/v1/tags").json
    assert catalogue["users"] == len(documents)
    assert {tag["name"] for tag in catalogue["tags"]} == {tag["name"] for tag in project["tags"]}
    assert project["funnels"] == [{"name": "checkout", "mode": "ordered", "steps": ["detail", "cart", "pay"]}]
    sizes = {each["name"]: each["count"] for each in shop.get("/v1/audiences").json["audiences"]}
    assert sizes.keys() == {each["name"] for each in project["audiences"]}
    assert sizes["abandoners"] == int(shop.project.run("count", "abandoners").stdout) > 0


@pytest.mark.parametrize(
    ("report", "parameters", "arguments"),
    [
        ("trend", {"measure": "count()", "by": "hour", "limit": 3}, ["count()", "--by=hour", "--limit=3"]),
        ("funnel", {"funnel": "checkout", "from": "7d"}, ["checkout", "--from=7d"]),
        ("funnel", {"steps": "cart,pay", "strict": False}, ["--steps=cart,pay"]),
        ("retention", {"every": "week", "or-after": True}, ["--every=week", "--or-after"]),
        ("paths", {"end": "pay", "audience": "champions"}, ["--end=pay", "--audience=champions"]),
    ],
)
def test_reports_are_the_commands(shop, report, parameters, arguments):
    rows = shop.ask(f"/v1/reports/{report}", parameters).json["rows"]
    assert rows
    assert rows == shop.project.run("report", report, *arguments, "--json").json["rows"]


def test_a_drop_off_is_exported_without_the_suppressed(shop, documents):
    def dropped(document):
        return document.get("funnel", {}).get("checkout", {}).get("level_i") == 1

    rows = shop.get("/v1/reports/funnel/export", funnel="checkout", dropped="detail").csv_rows
    assert {row["user_id"] for row in rows} == mailable(documents, dropped)
    assert 0 < len(rows) < sum(map(dropped, documents.values()))


def test_health_and_metrics(shop, documents):
    assert shop.get("/healthz").json == {"ok": True}
    assert shop.get("/v1/status").json["users"] == len(documents)

    def metrics():
        return dict(line.split() for line in shop.get("/metrics").text.splitlines() if line[0] != "#")

    before = metrics()
    shop.get("/v1/users/nobody", 404)
    refusals = 'tagsync_http_replies_total{class="4xx"}'
    assert int(metrics()[refusals]) == int(before[refusals]) + 1
    assert before["tagsync_users"] == before["tagsync_index_documents"] == str(len(documents))


def test_a_mistake_in_a_condition_has_its_position(shop):
    for path in ("/v1/audience/count", "/v1/audience/export", "/v1/audience/members"):
        error = shop.get(path, 400, audience="usage.orders_i > 0 and usage.spnd_d > 5").error
        assert (error["code"], error["position"]) == ("invalid", 24)
        assert "usage.spend_d" in error["hint"]


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "words"),
    [
        ("GET", "/v1/users/nobody", None, 404, "no user"),
        ("GET", "/v1/users/nobody/events", None, 404, "no user"),
        ("GET", "/v1/users/a/b", None, 404, "%2F"),
        ("GET", "/v1/users/%FF", None, 400, "UTF-8"),
        ("GET", "/v1/users/1%002", None, 400, "UTF-8"),
        ("GET", "/v1/users/%20", None, 400, "no user's id"),
        ("GET", "/v1/users/1/history", None, 400, '"tag" is missing'),
        ("PUT", "/v1/users/1", "{}", 405, "GET, HEAD, DELETE"),
        ("GET", "/v1/audience/count?audiance=champions", None, 400, 'did you mean "audience"'),
        ("GET", "/v1/audience/count?audience=champions&audience=win_back", None, 400, "twice"),
        ("GET", "/v1/audience/export?audience=", None, 400, ""),
        ("GET", "/v1/audience/export?format=xml", None, 400, "xml"),
        ("GET", "/v1/audience/count?include-suppressed=maybe", None, 400, "true or false"),
        ("GET", "/v1/audience/members?limit=1001", None, 400, "from 1 to 1000"),
        ("GET", "/v1/audience/breakdown?by=usage.spend_d&kind=pie", None, 400, "histogram"),
        ("POST", "/v1/audience/export", "audience=champions", 400, "JSON object"),
        ("POST", "/v1/audience/export", '{"audience": null}', 400, "a string"),
        ("POST", "/v1/users", '{"ids": [1.5]}', 400, "strings and whole numbers"),
        pytest.param("POST", "/v1/users", json.dumps({"ids": [1] * 10_001}), 400, "at most", id="many"),
        ("GET", "/v1/reports/trends", None, 400, 'did you mean "trend"'),
        ("GET", "/v1/reports/funnel/export?funnel=checkout", None, 400, "whom to export"),
    ],
)
def test_bad_requests_are_explained(shop, method, target, body, status, words):
    error = shop.call(method, target, status, body).error
    assert words in error["message"] + error.get("hint", "")


def test_a_damaged_record_fails_only_its_own_look_up(project):
    project.configure("sources: {app: {files: a.csv, user: user, time: time}}\ntags: {u.n_i: count()}")
    project.write("a.csv", "user,time\n" + "".join(f"{user},2026-09-01\n" for user in range(8)))
    project.sync(as_of="2026-09-02")
    for key in project.redis.client.scan_iter(f"{project.name}:*:users"):
        if record := project.redis.client.hget(key, "3"):
            project.redis.client.hset(key, "3", record[:-3])
    with serving(project, TAGSYNC_THREADS="1") as server, ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda n: server.get(f"/v1/users/{n % 8}", 409 if n % 8 == 3 else 200), range(800)))
