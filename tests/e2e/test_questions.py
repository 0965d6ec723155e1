"""Questions that need no tag and no sync, and questions that need no servers."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import free_port, wait_until
from tests.support.server import serving

CLOCK = "2026-10-01 00:00:00"
CONFIG = {
    "sources": {
        "app": {"files": "logs/*", "user": "user", "aliases": {"device": "device"}, "time": "time", "event": "event",
                "fields": {"item": "string", "amount": "double"}},
    },
    "tags": {"u.spend_d": "sum(amount)", "u.orders_i": "count() where event = 'pay'", "u.last_i": "max(time)",
             "u.age_i": "u.last_i - u.first_i", "u.first_i": "min(time)", "u.item_s": "last(item)"},
    "suppress": "(count() where event = 'stop') > 0",
}  # fmt: skip
HEADER = "user,device,time,event,item,amount\n"
ROWS = """ann,d1,2026-09-30 20:00:00,view,lamp,
,d1,2026-09-20 10:00:00,view,desk,
bob,,2026-09-29 10:00:00,view,lamp,
bob,,2026-09-29 11:00:00,pay,lamp,20
cy,,2026-09-01 10:00:00,view,lamp,
cy,,2026-09-03 10:00:00,pay,desk,100
dee,,2026-09-28 12:00:00,view,lamp,
eve,,2026-09-30 10:00:00,view,lamp,
eve,,2026-09-30 11:00:00,stop,,
"""
LOOKED = "(count() where event = 'view' and item = 'lamp' over 3d) > 0 and (count() where event = 'pay') = 0"
LOCAL = ("--local", "--as-of", CLOCK)


def prepare(project, **settings):
    project.configure(CONFIG | settings)
    project.write("logs/a.csv", HEADER + ROWS)
    project.as_of = CLOCK
    return project


@pytest.fixture(scope="module")
def shop(make_module_project):
    project = prepare(make_module_project())
    project.sync()
    return project


def members(project, *arguments, **settings):
    return sorted(row["user_id"] for row in project.run(*arguments, **settings).csv_rows)


def no_servers():
    return {
        "TAGSYNC_REDIS_URL": f"redis://127.0.0.1:{free_port()}",
        "TAGSYNC_ES_URL": f"http://127.0.0.1:{free_port()}",
    }


@pytest.mark.parametrize(
    ("audience", "expected"),
    [
        (LOOKED, ["ann", "dee"]),
        ("u.spend_d / u.orders_i >= 100", ["cy"]),
        ("u.spend_d > percentile(u.spend_d, 60)", ["bob", "cy"]),
        ("u.spend_d >= percentile(u.spend_d, 100)", ["cy"]),
        ("(count()) > percentile((count()), 0)", ["ann", "bob", "cy"]),
        ("u.spend_d > percentile((max(amount) where event = 'stop'), 50)", []),
        ("u.age_i > 2h and upper(u.item_s) matches '^L'", ["ann"]),
        ("(top2(item)) = 'desk'", ["ann", "cy"]),
        (" or ".join(f"u.spend_d = {n}" for n in range(1, 3000)), ["bob", "cy"]),
        (" and ".join(f"u.spend_d != {n}" for n in range(1, 50)), ["ann", "cy", "dee"]),
        (" or ".join(f"u.spend_d between {n} and {n}" for n in range(50, 1200)), ["cy"]),
    ],
    ids=lambda case: str(case)[:40],
)
def test_an_audience_is_any_condition(shop, audience, expected):
    assert members(shop, "export", audience) == expected
    assert int(shop.run("count", audience).stdout) == len(expected)
    assert members(shop, "export", audience, *LOCAL, env=no_servers()) == expected


def test_explain_says_which_answers(shop):
    assert shop.run("count", LOOKED, "--explain").json["answered_by"] == "store"
    by_engine = shop.run(
        "count", "u.spend_d > percentile(u.spend_d, 80)", "--explain", "--include-suppressed"
    )
    assert by_engine.json["query"] == {"range": {"u.spend_d": {"gt": 20}}}
    assert "the engine answers" in by_engine.stderr


def test_columns_can_be_computed_and_ordered_by(shop):
    tags = "idle = floor((now - u.last_i) / 1d), views=count() where event = 'view', double=u.spend_d*2"
    rows = shop.run("export", "--tags", tags, "--order-by", "idle desc", "--limit", "2").csv_rows
    assert [list(row.values()) for row in rows] == [["cy", "27", "1", "200.0"], ["dee", "2", "1", "0.0"]]
    shop.write("orders.csv", "buyer\nann\nnobody\n")
    enriched = shop.run("enrich", "orders.csv", "--on", "buyer", "--tags", "items=distinct(item)").csv_rows
    assert [row["items"] for row in enriched] == ["2", ""]
    for constant in ("2 desc", "'u.spend_d' desc"):
        assert "cannot rank" in shop.run("export", "--order-by", constant, code=2).stderr
    assert 'did you mean "lamp"' in shop.run("export", "--tags", "n=count() where item = 'Lamp'").stderr
    for clash in ("a=1,a=2", "user_id=u.item_s"):
        shop.run("export", "--tags", clash, code=2)


def test_a_breakdown_takes_measures_and_lists_of_ids(shop):
    shop.write("ids.txt", "ann\nbob\ndee\n")
    answer = shop.run("count", "--by", "count() where event = 'view'", "--ids", "ids.txt", "--json").json
    assert answer["buckets"] == [{"value": 1, "count": 2}, {"value": 2, "count": 1}]


def test_drop_offs_whose_time_has_run_out_are_apart_from_those_who_may_go_on(shop):
    dropped = ("report", "funnel", "--steps", "view,pay", "--dropped", "view")
    assert members(shop, *dropped, "--within", "1d", "--expired") == ["cy", "dee"]
    assert members(shop, *dropped, "--within", "1d", "--in-progress") == ["ann"]
    assert "no time limit" in shop.run(*dropped, "--expired", code=2).stderr


def test_why_shows_each_comparison(shop):
    answer = shop.run(
        "why", "bob", f"{LOOKED} or not u.item_s != 'desk' or u.spend_d > u.orders_i", "--json"
    ).json
    shown = [(clause["value"], clause.get("against"), clause["holds"]) for clause in answer["clauses"]]
    assert shown == [(1, None, True), (1, None, False), ("lamp", None, False), (20, 1, True)]
    assert answer["clauses"][2]["clause"] == "not u.item_s != 'desk'"
    assert answer["member"]
    assert "suppressed" in shop.run("why", "eve", LOOKED).stdout
    with serving(shop) as server:
        assert server.get("/v1/users/eve/why", audience=LOOKED).json["member"] is False
        assert server.get("/v1/users/d1/all", alias="device").json["user_id"] == "ann"


def test_get_all_gives_what_is_stored_about_one_user_alone(project):
    prepare(project).append("logs/a.csv", "ann,,never,view,,\nbob,,never,view,ann,\n")
    project.sync(code=3)
    stored = project.run("get", "ann", "--all").json
    assert stored["aliases"] == ["device:d1"]
    assert [(event["item"], event.get("alias")) for event in stored["events"]] == [
        ("lamp", None),
        ("desk", "device:d1"),
    ]
    assert stored["document"] == project.run("get", "ann").json
    assert len(stored["rejected_rows"]) == 1
    assert "bob" not in json.dumps(stored)


@pytest.mark.parametrize("options", [(), ("--include-suppressed",), LOCAL])
def test_text_that_nobody_has_gets_a_note(shop, options):
    assert (
        'no user has u.item_s = "Lamp"; did you mean "lamp"?'
        in shop.run("count", "u.item_s != 'Lamp'", *options).stderr
    )
    assert 'did you mean "desk"?' in shop.run("export", "(count() where item = 'dsek') > 0", *options).stderr
    assert "did you mean" not in shop.run("count", "u.item_s = 'lamp'", *options).stderr


def test_units_follow_derived_tags(shop):
    units = {tag["name"]: tag["unit"] for tag in shop.run("tags", "--json").json["tags"]}
    assert (units["u.last_i"], units["u.age_i"], units["u.spend_d"], units["u.item_s"]) == (
        "time",
        "duration",
        "number",
        None,
    )
    assert "is a duration" in shop.run("count", "u.age_i > now - 7d", code=2).stderr


def test_a_measure_in_suppress_outlasts_keep_and_erasure(project):
    prepare(project, keep="40d").sync()
    project.write("logs/b.csv", HEADER + "eve,,2026-11-15 10:00:00,view,,\nbob,,2026-11-15 10:00:00,view,,\n")
    project.sync(as_of="2026-11-16 00:00:00")
    assert members(project, "export") == ["bob"]
    project.run("forget", "eve")
    later = datetime.now(UTC) + timedelta(hours=1)
    project.write("logs/c.csv", HEADER + f"eve,,{later:%F %T},view,,\nbob,,{later:%F %T},view,,\n")
    project.sync(as_of=f"{later:%F %T}")
    assert members(project, "export", "--include-suppressed") == ["bob", "eve"]
    assert members(project, "export") == ["bob"]
    assert "longer than `keep`" in project.run("count", "(count() over 90d) > 0", code=2).stderr


@pytest.mark.parametrize(
    "suppress", ["u.spend_d > percentile(u.spend_d, 50)", "(count() where time > now - 1d) > 0"]
)
def test_suppress_depends_on_one_user_and_their_events_alone(project, suppress):
    assert "only for" in prepare(project, suppress=suppress).run("sync", code=2).stderr


def test_local_needs_no_server_and_leaves_no_trace(project):
    prepare(project).append("logs/a.csv", "ann,,never,view,,\n")
    before = sorted(project.folder.glob("**/*.jsonl"))
    for command in (
        ["get", "ann"],
        ["events", "ann"],
        ["history", "bob", "u.spend_d"],
        ["tags"],
        ["why", "ann", LOOKED],
    ):
        assert "knows no erasures" in project.run(*command, *LOCAL, env=no_servers()).stderr
    assert sorted(project.folder.glob("**/*.jsonl")) == before
    assert "stores nothing" in project.run("export", "--changes", "mail", *LOCAL, code=2).stderr
    assert "tagsync sync" in project.run("count", LOOKED, *LOCAL, "--local-memory", "1KB", code=1).stderr
    assert "goes with --local" in project.run("count", LOOKED, "--as-of", CLOCK, code=2).stderr


def test_a_local_server_gives_the_whole_page_and_follows_the_configuration(project):
    with serving(prepare(project), "--local", **no_servers()) as server:
        assert server.get("/v1/status").json["healthy"]
        assert server.get("/v1/tags").json["users"] == 5
        assert server.get("/v1/users/bob").json["u"]["spend_d"] == 20
        assert [
            member["user_id"]
            for member in server.get("/v1/audience/members", audience=LOOKED).json["members"]
        ] == ["ann", "dee"]
        server.post_rows("app", HEADER + ROWS, status=400)
        prepare(project, audiences={"looked": LOOKED})
        assert wait_until(lambda: server.get("/v1/audiences").json["audiences"])[0]["count"] == 2


def test_an_erased_user_leaves_the_log_of_recent_steps(project):
    prepare(project).sync()
    project.write("logs/b.csv", HEADER + "bob,,2026-09-30 10:00:00,view,,\n")
    project.sync()
    client = project.redis.client

    def logged():
        return b"".join(b"".join(client.hvals(key)) for key in client.keys(f"{project.name}:*recent"))

    assert b"bob" in logged()
    project.run("forget", "bob")
    assert b"bob" not in logged()
