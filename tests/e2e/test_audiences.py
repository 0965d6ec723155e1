"""`count`, `export`, `tags` and `enrich` on a table small enough to work the answers out by hand."""

import csv
import gzip
import hashlib
import json
import os
import pty
import subprocess

import pytest

CONFIG = """
    sources:
      shop: {files: shop.csv, user: user, time: time, fields: {item: string, amount: integer}}
      crm: {kind: tags, files: crm.csv, user: user, time: time}
    tags:
      usage.spend_i: sum(amount)
      usage.item_s: last(item)
      usage.by_item_i: sum(amount) by item
    audiences:
      big: usage.spend_i > 100
      tea: usage.item_s = 'tea'
    suppress: crm.unsubscribed_i = 1
"""
# User N of 1 to 20 spends 10 N, on tea if N is odd. Users 19 and 20 have unsubscribed.
ORDINARY = "".join(f"{n},2026-09-01,{'tea' if n % 2 else 'jam'},{10 * n}\n" for n in range(1, 21))
HOSTILE = '=1+1,2026-09-01,@SUM(A1),-5\n\'=2,2026-09-01,"\x1b[2Jx",0\n"a,""b",2026-09-01,+1,0\n'
BIG = [str(n) for n in range(11, 19)]


def load(project):
    project.configure(CONFIG)
    project.write("shop.csv", "user,time,item,amount\n" + ORDINARY + HOSTILE)
    project.write(
        "crm.csv", "user,time,crm.unsubscribed_i\n1,2026-09-01,0\n19,2026-09-01,1\n20,2026-09-01,1\n"
    )
    project.sync(as_of="2026-09-02")
    return project


@pytest.fixture(scope="module")
def shop(module_project):
    return load(module_project)


def users(result):
    return [row["user_id"] for row in result.csv_rows]


def on_terminal(project, *arguments):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as output:
        command = [project.binary, *arguments]
        subprocess.run(command, cwd=project.folder, env=project.environment(), stdout=output, check=True)
        os.write(theirs, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += screen.read(65536)
    return shown.decode()


@pytest.mark.threads
def test_count_is_alone_on_stdout_and_says_how_many_are_suppressed(shop):
    result = shop.run("count", "big")
    assert result.stdout == "8\n"
    assert "2 suppressed" in result.stderr
    assert shop.run("count", "big", "--include-suppressed").stdout == "10\n"


def test_count_lists_the_named_audiences(shop):
    listed = shop.run("count", "--json").json["audiences"]
    assert [(a["name"], a["count"], a["suppressed"]) for a in listed] == [("big", 8, 2), ("tea", 9, 1)]
    assert shop.run("count").stdout.splitlines()[1].split()[:3] == ["big", "8", "2"]


def test_the_explained_query_gives_the_same_count(shop):
    body = shop.run("count", "big and usage.by_item_i['tea'] < 150", "--explain").json
    assert shop.engine.call("POST", f"{shop.name}/_search", body)["hits"]["total"]["value"] == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["count", "usage.spent_i > 1"], "usage.spend_i"),
        (["count", "--quantiles", "5"], "--by"),
        (["count", "--by", "usage.item_s", "--quantiles", "5"], "not a number"),
        (["export", "--tags", "usage.spent_i"], "usage.spend_i"),
        (["export", "--tags", "nothing.*"], "no tag matches"),
        (["export", "--order-by", "usage.by_item_i"], "name one key"),
        (["export", "--limit", "-1"], "limit"),
        (["export", "--limit", "120%"], "limit"),
        (["export", "--holdout", "0.1", "--campaign", "x"], "10%"),
        (["export", "--holdout", "10%"], "campaign"),
        (["export", "--format", "xlsx"], "csv or jsonl"),
        (["report", "paths", "-o", "paths.xlsx"], "plain text"),
        (["export", ""], "error"),
        (["enrich", "shop.csv"], "--on"),
        (["enrich", "shop.csv", "--on", "users"], '"user"'),
        (["enrich", "crm.csv", "--on", "user"], "already"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(shop, arguments, message):
    result = shop.run(*arguments, code=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "arguments", [["count", "big"], ["count"], ["export"], ["count", "--by", "usage.item_s"]]
)
def test_a_suppression_that_cannot_be_applied_stops_everything(shop, arguments):
    shop.configure(CONFIG.replace("crm.unsubscribed_i", "crm.opted_out_i"), "other.yaml")
    result = shop.run(*arguments, "-c", "other.yaml", code=2)
    assert "crm.opted_out_i" in result.stderr
    assert result.stdout == ""


def test_limits_count_only_who_may_be_mailed(shop):
    best = ["export", "big", "--order-by", "usage.spend_i desc", "--limit"]
    assert users(shop.run(*best, "3")) == ["18", "17", "16"]
    assert users(shop.run(*best, "30%")) == ["18", "17"]
    assert users(shop.run(*best, "0")) == []
    assert users(shop.run("export", "tea", "--limit", "3")) == ["1", "11", "13"]
    two_keys = shop.run("export", "big", "--order-by", "usage.item_s DESC, usage.spend_i", "--limit", "5")
    assert users(two_keys) == ["11", "13", "15", "17", "12"]


def test_wildcards_give_each_tag_once_by_name(shop):
    result = shop.run("export", "user_id = '1'", "--tags", "usage.spend_i, usage.*, *unsub*")
    assert result.stdout == (
        "user_id,usage.spend_i,usage.by_item_i,usage.item_s,crm.unsubscribed_i\n"
        '1,10,"[{""key"":""tea"",""value"":10}]",tea,0\n'
    )


@pytest.mark.parametrize("unknown_ids", [0, 12_000])
def test_lists_of_ids_narrow_an_audience_but_never_override_suppression(shop, unknown_ids):
    shop.write("only.txt", "3\n11\n12\n13\n20\n" + "".join(f"x{n}\n" for n in range(unknown_ids)))
    lists = ["big", "--ids", "only.txt", "--exclude-ids", "-"]
    result = shop.run("export", *lists, stdin="user_id\n12\n")
    assert sorted(users(result)) == ["11", "13"]
    assert "1 excluded by the list; 1 suppressed" in result.stderr
    assert shop.run("count", *lists, "--json", stdin="12").json == {"count": 2, "suppressed": 1}


def test_an_empty_list_selects_nobody(shop):
    assert shop.run("export", "--ids", "-", stdin="").stdout == "user_id\n"


def test_the_remains_of_a_failed_command_are_no_list_to_exclude(shop):
    assert "is empty" in shop.run("export", "big", "--exclude-ids", "-", stdin="", code=1).stderr
    assert sorted(users(shop.run("export", "big", "--exclude-ids", "-", stdin="user_id\n"))) == BIG


@pytest.mark.parametrize("listed", ["email\n", "order\n5001\n5002\n", "B0000000\nC0000000\n"])
def test_a_list_to_exclude_that_has_none_of_our_ids_is_refused(shop, listed):
    words = ["export", "big", "--exclude-ids", "-"]
    result = shop.run(*words, stdin=listed, code=1)
    assert "would exclude nobody" in result.stderr and result.stdout == ""
    assert sorted(users(shop.run(*words, "--trust-ids", stdin=listed))) == BIG


def test_a_list_to_exclude_may_miss_the_audience(shop):
    assert sorted(users(shop.run("export", "big", "--exclude-ids", "-", stdin="1\nnobody\n"))) == BIG


def test_an_id_to_exclude_that_is_spelt_otherwise_is_refused(project):
    long_id = "1515915625519388267"
    project.configure({"sources": {"app": {"files": "a.csv", "user": "user", "time": "time"}}})
    ids = ["1", "007", "255", "Ann@example.org", long_id, "08", "8"]
    project.write("a.csv", "user,time\n" + "".join(f"{user},2026-09-01\n" for user in ids))
    project.sync()
    spellings = {"7": "007", "0255": "255", "FF000000": "255", "ann@example.org": "Ann@example.org"}
    for spelt, meant in (spellings | {"1515915625519380000": long_id}).items():
        result = project.run("export", "--exclude-ids", "-", stdin=f"1\n{spelt}\n", code=1)
        assert f'seems to mean user "{meant}"' in result.stderr
    assert sorted(users(project.run("export", "--exclude-ids", "-", stdin="8\n"))) == sorted(ids[:-1])


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["export", "--ids", "-"], "save the list as UTF-8"), (["enrich", "-", "--on", "id"], "--encoding")],
)
def test_a_hint_on_encodings_fits_the_command(shop, arguments, hint):
    assert hint in shop.run(*arguments, stdin="用户,id\n张三,1\n".encode("gbk"), code=1).stderr


@pytest.mark.parametrize("name", ["list.csv", "list.jsonl"])
@pytest.mark.parametrize("tags", [[], ["--tags", "*"]])
def test_an_export_can_be_fed_back(shop, name, tags):
    assert shop.run("export", "usage.spend_i < 30", *tags, "-o", name, "--json").json["rows"] == 5
    again = shop.run("export", "--ids", name, "--order-by", "user_id", "--json").json_lines
    assert [row["user_id"] for row in again] == ["'=2", "1", "2", "=1+1", 'a,"b']


def test_text_does_not_run_in_a_spreadsheet(shop):
    words = ["export", "usage.spend_i <= 0", "--tags", "usage.item_s,usage.spend_i", "--order-by", "user_id"]
    assert [list(row.values()) for row in shop.run(*words).csv_rows] == [
        ["''=2", "\x1b[2Jx", "0"],
        ["'=1+1", "'@SUM(A1)", "-5"],
        ['a,"b', "'+1", "0"],
    ]
    exact = {"user_id": "=1+1", "usage.item_s": "@SUM(A1)", "usage.spend_i": -5}
    assert shop.run(*words, "--format", "jsonl").json_lines[1] == exact


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "--tags", "usage.item_s"],
        ["count", "--by", "usage.item_s"],
        ["enrich", "shop.csv", "--on", "user"],
    ],
)
def test_control_characters_do_not_reach_a_terminal(shop, arguments):
    shown = on_terminal(shop, *arguments)
    assert "\\x1b[2Jx" in shown
    assert "\x1b" not in shown


def test_a_holdout_follows_its_published_rule(shop):
    def groups(campaign, *audience):
        rows = shop.run("export", *audience, "--holdout", "40%", "--campaign", campaign, "--json").json_lines
        return {row["user_id"]: row["group"] for row in rows}

    spring = groups("spring")
    for user, group in spring.items():
        draw = int(hashlib.sha256(f"spring:{user}".encode()).hexdigest()[:8], 16)
        assert group == ("control" if draw < 0.4 * 2**32 else "treatment")
    assert groups("spring", "big") == {user: spring[user] for user in BIG}
    assert groups("autumn") != spring


def test_a_file_is_replaced_whole_and_keeps_its_permissions(shop):
    file = shop.write("out/list.csv", "before")
    file.chmod(0o640)
    shop.run("export", "--tags", "no.such_i", "-o", file, code=2)
    assert (file.read_text(), os.listdir(file.parent)) == ("before", ["list.csv"])
    shop.run("export", "big", "-o", file)
    assert sorted(file.read_text().split()) == [*BIG, "user_id"]
    assert (file.stat().st_mode & 0o777, os.listdir(file.parent)) == (0o640, ["list.csv"])


def test_changes_give_who_entered_and_left(project):
    def changes(*more, name="daily"):
        result = project.run("export", "big", "--changes", name, "--tags", "usage.spend_i", *more)
        return [tuple(row.values()) for row in result.csv_rows]

    load(project)
    project.run("export", "big", "--changes", "daily", "-o", "/dev/full", code=1)
    assert changes() == [(user, user + "0", "entered") for user in BIG]
    assert changes() == []
    project.append("shop.csv", "1,2026-09-01,tea,500\n2,2026-09-01,tea,900\n11,2026-09-01,tea,-50\n")
    project.append("crm.csv", "12,2026-09-01,1\n")
    project.sync()
    project.run("forget", "13")
    assert changes("--order-by", "usage.spend_i desc") == [
        ("2", "920", "entered"),
        ("1", "510", "entered"),
        ("11", "", "left"),
        ("12", "", "left"),
        ("13", "", "left"),
    ]
    assert len(changes(name="weekly")) == 7


def test_quantiles_keep_equal_values_in_one_tier(shop):
    result = shop.run("count", "usage.spend_i > 0", "--by", "usage.spend_i", "--quantiles", 4, "--json").json
    assert result["cuts"] == [50, 90, 140]
    assert [list(b.values()) for b in result["buckets"]] == [
        [10, 50, 5],
        [60, 90, 4],
        [100, 140, 5],
        [150, 180, 4],
    ]
    tied = shop.run("count", "big", "--by", "usage.by_item_i['tea']", "--quantiles", 4)
    assert [line.split()[:3] for line in tied.stdout.splitlines()[1:-1]] == [
        ["0", "0", "4"],
        ["110", "130", "2"],
        ["150", "170", "2"],
    ]
    assert tied.stdout.endswith("cut points: 0, 0, 130\n")


def test_a_by_tag_breaks_down_by_its_keys(shop):
    lines = shop.run("count", "usage.spend_i > 110", "--by", "usage.by_item_i").stdout.splitlines()
    assert [line.split()[:3] for line in lines[1:]] == [["jam", "4", "57.1%"], ["tea", "3", "42.9%"]]


def test_the_catalogue(shop):
    catalogue = shop.run("tags", "--json").json
    tags = {tag["name"]: tag for tag in catalogue["tags"]}
    assert (catalogue["users"], len(tags)) == (23, 4)
    assert tags["usage.spend_i"] == {
        "name": "usage.spend_i",
        "type": "integer",
        "shape": "scalar",
        "unit": "number",
        "origin": "measure",
        "definition": "sum(amount)",
        "users": 23,
        "min": -5,
        "max": 200,
    }
    assert tags["crm.unsubscribed_i"]["users"] == 3
    assert tags["usage.by_item_i"]["top"][:2] == [
        {"value": "jam", "count": 10},
        {"value": "tea", "count": 10},
    ]
    row = shop.run("tags", "*spend*").stdout.splitlines()[1]
    assert row == "usage.spend_i  integer     23  -5 to 200  sum(amount)"


def test_enrich_keeps_every_row_in_order(shop):
    ids = [["7", "", "nobody", "20", "3.0"][n % 5] for n in range(9000)]
    rows = "".join(f"{n};{user};-1,50;=A1\r\n" for n, user in enumerate(ids))
    shop.write("orders.csv.gz", gzip.compress(("Orders\r\norder;Customer;total;note\r\n" + rows).encode()))
    words = ["enrich", "orders.csv.gz", "--on", "customer", "--tags", "usage.spend_i", "-o", "tagged.csv"]
    assert shop.run(*words, "--json").json == {"rows": 9000, "matched": 5400, "rejected": 0}
    spend = {"7": "70", "20": "200", "3.0": "30"}
    assert list(csv.reader((shop.folder / "tagged.csv").read_text().splitlines())) == [
        ["order", "Customer", "total", "note", "usage.spend_i"],
        *([str(n), user, "-1,50", "'=A1", spend.get(user, "")] for n, user in enumerate(ids)),
    ]


def test_enrich_leaves_json_as_it_was(shop):
    rows = [{"by": {"id": 7}, "n": 2**64 + 1, "list": [1, None]}, {}, {"by": {"id": "=1+1"}}]
    text = "".join(json.dumps(row) + "\n" for row in rows)
    result = shop.run("enrich", "-", "--on", "by.id", "--tags", "usage.spend_i", stdin=text)
    assert result.json_lines == [
        row | {"usage.spend_i": n} for row, n in zip(rows, [70, None, -5], strict=True)
    ]


def test_enrich_names_the_rows_that_it_cannot_match(shop):
    text = "id,note\n1.51592E+18,a\n2,b,c\n3,d\n"
    result = shop.run("enrich", "-", "--on", "id", "--tags", "usage.spend_i", stdin=text, code=3)
    assert result.stdout == "id,note,usage.spend_i\n1.51592E+18,a,\n3,d,30\n"
    assert ":2: the row gets no tags" in result.stderr
    assert ":3: the row is left out" in result.stderr


def test_a_reports_list_leaves_out_the_suppressed(shop):
    words = ["report", "retention", "--cohort", "2026-09-01", "--audience", "big"]
    assert sorted(users(shop.run(*words))) == BIG
    assert users(shop.run(*words, "--user", 20)) == []
    assert sorted(users(shop.run(*words, "--include-suppressed"))) == [*BIG, "19", "20"]
