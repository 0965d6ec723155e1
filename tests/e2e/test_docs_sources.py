"""The examples of docs/sources.md and docs/concepts.md run, and give what they say."""

import csv
import io
import json
import os
import re

import pytest

from tests.support import ROOT
from tests.support.manual import blocks, run_script

SOURCES = (ROOT / "docs/sources.md").read_text()
CONCEPTS = (ROOT / "docs/concepts.md").read_text()
SEPTEMBER = 1788220800  # its first midnight in 2026


def section(title):
    return SOURCES.split(f"\n## {title}\n")[1].split("\n## ")[0]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def preview_rows(project, rows, tag, **source):
    """Each row is a user, a time and a number. Gives that tag by user."""
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_ALL).writerows([("user", "time", "n"), *rows])
    project.write("a.csv", table.getvalue())
    source = {"files": "a.csv", "user": "user", "time": "time", "fields": {"n": "double"}} | source
    project.configure({"sources": {"app": source}, "tags": {"t.x_d": tag}})
    return {user: document["t"]["x_d"] for user, document in project.preview().items()}


def test_starting_from_a_file(project):
    project.write("logs/events.csv", "user_id,time,event\n7,2026-09-01 10:00:00,view\n")
    init, *rest = blocks("docs/sources.md", "sh")[0].splitlines()
    run_script(project, init)
    project.configure((project.folder / "tagsync.yaml").read_text())
    shown = json.loads(run_script(project, "\n".join(rest)).stdout)
    assert project.documents() == {"7": shown}


def test_times(project):
    rows = [line for line in section("Times").splitlines() if re.match(r"\| (Year|Digits|With|Day)", line)]
    examples = quoted("".join(rows))
    assert len(examples) >= 14

    def expected(text):
        has_hour = re.search(r"8:00| 08$|0800", text)
        return SEPTEMBER + (8 * 3600 if has_hour and "+08" not in text else 0)

    read = preview_rows(project, [(text, text, 0) for text in examples], "max(time)")
    assert read == {text: expected(text) for text in examples}


def test_time_formats(project):
    examples = re.findall(r'`"(%[^"]*)"` for `([^`]*)`', section("Times"))
    for (form, text), seconds in zip(examples, [1775203200, 1536062400], strict=True):
        assert preview_rows(project, [(7, text, 0)], "max(time)", time_format=form) == {"7": seconds}


def test_numbers(project):
    examples = quoted(section("Numbers").split("is 3723")[0])
    read = preview_rows(project, [(n, SEPTEMBER, text) for n, text in enumerate(examples)], "sum(n)")
    assert [read[str(n)] for n in range(len(examples))] == [12, -1.5, 1000, 1234.5, 1234.5, 3723]


def test_placeholders_are_no_number(project):
    spellings = quoted(section("Numbers").split("\n\n")[1])
    assert len(spellings) >= 30
    cells = [*spellings, *map(str.upper, spellings), *map(str.lower, spellings), "4"]
    assert preview_rows(project, [(7, SEPTEMBER + n, cell) for n, cell in enumerate(cells)], "avg(n)") == {
        "7": 4
    }


def test_placeholders_are_no_user(project):
    spellings = quoted(section("Ids").split("\n\n")[1])
    assert len(spellings) >= 20
    assert preview_rows(project, [(user, SEPTEMBER, 1) for user in [*spellings, "Nan"]], "sum(n)") == {
        "Nan": 1
    }


def test_the_rejects_file(project):
    shown = json.loads(blocks("docs/sources.md", "json")[0])
    source = {"files": "logs/*", "user": "user", "time": "time", "fields": {"amount": "integer"}}
    project.configure({"sources": {"app": source}})
    project.write(shown["file"], f"user,time,event,amount\n7,2026-09-01,pay,12\n{shown['row']}\n")
    project.sync(code=3)
    assert json.loads((project.folder / f"{project.name}.rejects").read_text()) == shown


# What each client prints for one order. The clients themselves are replaced by scripts that print this.
HEADED = "id,customer,paid_at,total\n1,7,2026-09-01 00:00:00+00,12.5\n"
BARE = "1,7,2026-09-01T00:00:00Z,12.5\n"
CLIENTS = {
    "psql": (HEADED, "'1970-01-01T00:00:00Z'::timestamptz"),
    "mysql": (HEADED.replace("+00", "").replace(",", "\t"), "cast('1970-01-01T00:00:00' as datetime)"),
    "duckdb": (HEADED, "from 'orders/*.parquet'"),
    "sqlcmd": (BARE.replace(",", "|"), "cast('1970-01-01T00:00:00Z' as datetimeoffset)"),
    "hdfs": (BARE.replace(",", "\x01"), "/warehouse/shop.db/orders/*"),
    "beeline": (HEADED.replace("+00", "").replace(",", "\t"), "from shop.orders"),
    "kcat": ('{"id":1,"customer":7,"paid_at":1788220800000,"total":12.5}\n', "s@0000"),
}
TEMPLATE, *RECIPES = blocks("docs/sources.md", "yaml")


@pytest.mark.plain
@pytest.mark.parametrize(("client", "recipe"), list(zip(CLIENTS, RECIPES, strict=True)), ids=CLIENTS)
def test_a_recipe_calls_its_client_and_reads_the_answer(project, client, recipe):
    answer, argument = CLIENTS[client]
    project.write("answer", answer)
    project.write(f"bin/{client}", '#!/bin/sh\necho "$@" > arguments\ncat answer\n').chmod(0o755)
    project.configure(
        re.sub(r" *command:.*\n", lambda _: recipe, TEMPLATE) + "tags:\n  t.total_d: sum(total)\n"
    )
    documents = project.preview(env={"PATH": f"{project.folder / 'bin'}:{os.environ['PATH']}"})
    assert documents == {"7": {"user_id": "7", "t": {"total_d": 12.5}}}
    assert argument in (project.folder / "arguments").read_text()
    assert "\n    key: id\n" in TEMPLATE


def test_the_document_and_its_id(project):
    project.configure("""
        sources:
          app:
            {files: a.csv, user: user, time: time, event: event,
             fields: {item: string, app: string, seconds: integer, amount: double}}
        funnels:
          checkout: {steps: [detail, cart, pay], within: 1d, same: item}
        tags:
          usage.app_time_i: sum(seconds) by app
          usage.orders_i: count() where event = 'pay'
          usage.spend_d: sum(amount)
    """)
    keys = dict(re.findall(r"`([^`]+)` → `([^`]+)`", CONCEPTS))
    rows = [
        "255,1790000000,pay,,,,95.1",
        "255,1790000001,pay,,,,100.1",
        "255.0,1790592000,detail,sku-7,com.tencent.mm,4425,",
        "255,1790592873,cart,sku-7,,,",
        *(f"{user},1780000000,home,,,," for user in keys),
    ]
    project.write("a.csv", "user,time,event,item,app,seconds,amount\n" + "\n".join(rows) + "\n")
    project.sync(as_of="2026-10-01")
    assert project.documents()["255"] == json.loads(blocks("docs/concepts.md", "json")[0])
    assert {hit["_source"]["user_id"]: hit["_id"] for hit in project.engine.hits(project.name)} == keys
