"""Runs the commands of docs/cookbook.md and docs/querying.md on the example shop, and checks the results."""

import csv
import json
import re
from collections import Counter
from contextlib import chdir
from datetime import UTC, datetime

import duckdb
import pytest

from tests.support import ROOT
from tests.support.manual import blocks, run_script
from tests.support.shop import SHOP, SHOP_CLOCK, has_unsubscribed, load_shop

COOKBOOK = "docs/cookbook.md"
QUERYING = "docs/querying.md"
WEEK_AGO = datetime.fromisoformat(SHOP_CLOCK).replace(tzinfo=UTC).timestamp() - 7 * 86400


def rows(project, name):
    with (project.folder / name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def shop(module_project):
    load_shop(module_project).sync()
    run_script(module_project, "".join(blocks(COOKBOOK, "sh")))
    return module_project


@pytest.fixture(scope="module")
def mailable(shop):
    return {u: d for u, d in shop.preview().items() if not has_unsubscribed(d)}


def video(usage, tag):
    return sum(pair["value"] for pair in usage.get(tag, []) if pair["key"] == "video")


def has_abandoned(document):
    checkout = document.get("funnel", {}).get("checkout", {})
    return (checkout.get("label_s"), checkout.get("step_s")) == ("dropped", "cart")


RECIPES = {
    "champions.csv": lambda u: u["orders_i"] >= 3 and u["spend_d"] >= 300 and u["last_order_i"] >= WEEK_AGO,
    "one-order.csv": lambda u: u["orders_i"] == 1 and u["last_order_i"] < WEEK_AGO,
    "lapsing.csv": lambda u: video(u, "app_time_i") >= 3600 and not video(u, "app_time_7d_i"),
    "night-owls.csv": lambda u: u["seconds_i"] >= 1800 and 2 * u["night_seconds_i"] >= u["seconds_i"],
}


def test_the_definitions_shown_are_the_examples():
    example = " ".join((SHOP / "tagsync.yaml").read_text().split())
    lines = "".join(blocks(COOKBOOK, "yaml")).splitlines()
    assert [line for line in lines if " ".join(line.split()) not in example] == []


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_selects_whom_it_describes(shop, mailable, name):
    expected = sorted(user for user, document in mailable.items() if RECIPES[name](document["usage"]))
    assert expected
    assert sorted(row["user_id"] for row in rows(shop, name)) == expected


def test_abandoners_come_with_their_item(shop, mailable):
    expected = {u: d["funnel"]["checkout"]["key_s"] for u, d in mailable.items() if has_abandoned(d)}
    assert expected
    assert {row["user_id"]: row["funnel.checkout.key_s"] for row in rows(shop, "abandoned.csv")} == expected


def test_the_top_fifth(shop, mailable):
    buyers = sorted((-d["usage"]["spend_d"], user) for user, d in mailable.items() if d["usage"]["orders_i"])
    assert len(buyers) > 50
    assert [row["user_id"] for row in rows(shop, "top-fifth.csv")] == [
        u for _, u in buyers[: len(buyers) // 5]
    ]


def test_the_campaign_mails_once_and_spares_the_control_group_and_the_unsubscribed(shop, mailable):
    abandoners = {user for user, document in shop.preview().items() if has_abandoned(document)}
    control = {row["user_id"] for row in rows(shop, "today.csv") if row["group"] == "control"}
    assert control and abandoners - mailable.keys()
    assert {row["user_id"] for row in rows(shop, "to-mail.csv")} == (abandoners & mailable.keys()) - control
    run_script(shop, next(block for block in blocks(COOKBOOK, "sh") if "--changes" in block))
    assert rows(shop, "to-mail.csv") == []


def test_duckdb_joins_an_export_as_enrich_does(shop):
    with chdir(shop.folder):
        joined = duckdb.sql(blocks(COOKBOOK, "sql")[0]).fetchall()
    enriched = Counter(row["value.tier_s"] for row in rows(shop, "tagged-orders.csv"))
    assert {tier: orders for tier, orders, _ in joined} == enriched
    assert len(enriched) == 3


def test_the_queries_shown_are_those_that_are_sent(shop):
    shown = re.findall(r"(?m)^\| `(.*)` \| `(\{.*)` \|$", (ROOT / QUERYING).read_text())
    assert shown
    for condition, query in shown:
        assert shop.run("count", condition, "--explain", "--include-suppressed").json["query"] == json.loads(
            query
        )
    reply = run_script(shop, blocks(QUERYING, "sh")[0].replace("/shop/", f"/{shop.name}/")).json
    assert reply["hits"]["total"]["value"] == shop.run("count", "abandoners and usage.spend_d >= 50").json > 0


def test_times_can_be_searched_as_dates(shop):
    """Elastic's smallest build runs no scripts, so OpenSearch runs Kibana's, as a derived field."""
    tag, (for_kibana, for_dashboards) = "usage.last_order_i", blocks(QUERYING, "painless")
    times = {user: d.get("usage", {}).get("last_order_i") for user, d in shop.preview().items()}
    times = {user: time for user, time in times.items() if time}
    if shop.engine.is_opensearch:
        field, search = "last_order", {"derived": {"last_order": {"type": "date", "script": for_kibana}}}
        scripted = {"size": 10_000, "_source": True, "script_fields": {field: {"script": for_dashboards}}}
        hits = shop.engine.call("POST", f"{shop.name}/_search", scripted)["hits"]["hits"]
        shown = {hit["_source"]["user_id"]: hit["fields"][field][0] for hit in hits}
        assert {user: ms / 1000 for user, ms in shown.items() if ms} == times
    else:
        field, search = tag, json.loads(blocks(QUERYING, "json")[1])
    since = {"gte": datetime.fromtimestamp(WEEK_AGO, UTC).date().isoformat()}
    search |= {"query": {"range": {field: since}}, "track_total_hits": True}
    found = shop.engine.call("POST", f"{shop.name}/_search", search)["hits"]["total"]["value"]
    assert 0 < found == sum(time >= WEEK_AGO // 86400 * 86400 for time in times.values()) < len(times)


def test_a_value_that_a_funnel_never_gives_is_refused(shop):
    said = shop.run("export", "funnel.checkout.label_s != 'abandoned'", code=2).stderr
    assert "never 'abandoned'" in said and "its values are converted, in_progress, dropped" in said


def test_enrich_takes_a_hive_table_with_no_header(shop):
    shop.write("orders.hive", "a\x011001\nb\x01nobody\n")
    result = shop.run(
        "enrich", "orders.hive", "--columns", "order,user", "--on", "user", "--tags", "usage.orders_i"
    )
    orders = shop.run("get", "1001").json["usage"]["orders_i"]
    assert result.stdout == f"order,user,usage.orders_i\na,1001,{orders}\nb,nobody,\n"
    shop.run("enrich", "orders.hive", "--on", "user", "-o", "tagged.xlsx", code=2)
