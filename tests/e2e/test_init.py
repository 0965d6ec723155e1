"""`init` writes a configuration that runs as it is."""

import gzip
import json
import re
from datetime import UTC, datetime

import pytest

STEPS = ["view", "cart", "pay"]
EVENTS = [
    (
        100 + user,
        datetime(2026, 9, 1 + user, 10, step, tzinfo=UTC),
        STEPS[step],
        f"{user}.5" if step == 2 else "",
    )
    for user in range(20)
    for step in range(1 + user % 3)
]


def table(header: str, line: str) -> str:
    return header + "".join(
        line.format(u=u, t=t, e=e, a=a, epoch=int(t.timestamp())) for u, t, e, a in EVENTS
    )


def segment() -> str:
    rows = (
        {"messageId": f"m{u}{e}", "type": "track", "event": e, "userId": str(u), "timestamp": t.isoformat()}
        | {"sentAt": t.isoformat(), "properties": {"price": float(a)} if a else {}}
        for u, t, e, a in EVENTS
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


LOGS = {
    "names": (table("Price,User ID,Event Time,Action\n", "{a},{u},{t},{e}\n"), "User ID", "Event Time"),
    "no header": (table("", "{u}\t{e}\t{epoch}\t{a}\n"), "column_1", "column_3"),
    "unknown names": (
        table("Export\nnr;wer;wann;was\n", "{epoch}0;{u};{t:%d.%m.%Y %H:%M};{e}\n"),
        "wer",
        "wann",
    ),
    "date and clock": (table("uid,date,time,event\n", "{u},{t:%m/%d/%Y},{t:%H:%M},{e}\n"), "uid", "date"),
    "a sign-up time and names": (
        table("customer_name,uid,created_at,bought,what\n", "Name {u},{u},2020-01-01 00:00:01,{t},{e}\n"),
        "uid",
        "bought",
    ),
    "PostHog": (
        table("distinct_id,$user_id,timestamp,event\n", "{u},,{t},{e}\n")
        + "100,100,2026-09-01 10:00:00Z,view\n" * 9,
        "distinct_id",
        "timestamp",
    ),
    "Segment": (gzip.compress(segment().encode()), "userId", "timestamp"),
    "access log": (
        table("", '192.0.2.1 - {u} [{t:%d/%b/%Y:%T %z}] "GET {e} HTTP/1.1" 200 5 "-" "x"\n'),
        "user",
        "time",
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_guesses(project, name):
    content, user, time = LOGS[name]
    project.write("my logs/[a].log", content)
    guessed = project.run("init", "my logs/[a].log", "--json").json
    assert (guessed["user"], guessed["time"], guessed["funnel"]) == (user, time, STEPS)
    assert (guessed["first_time"], guessed["last_time"]) == ("2026-09-01T10:00:00Z", "2026-09-20T10:01:00Z")
    documents = project.preview(as_of="2026-10-01")
    assert len(documents) == 20
    assert documents["102"]["events"] == {"view_i": 1, "cart_i": 1, "pay_i": 1}
    assert documents["102"]["funnel"]["main"]["label_s"] == "converted"
    if name in ("names", "Segment"):
        assert documents["102"]["total"] == {"price_d": 2.5}


@pytest.mark.parametrize(
    ("user", "device"),
    [
        ("userId", "anonymousId"),
        ("user_id", "device_id"),
        ("user_id", "user_pseudo_id"),
        ("user_id", "domain_userid"),
        ("customer_id", "client_id"),
    ],
)
def test_a_device_beside_the_user_is_an_alias(project, user, device):
    header = f"{device},{user},time,event\n"
    rows = [f"d{u},{u if e == 'pay' else ''},{t},{e}\n" for u, t, e, _ in EVENTS]
    project.write("a.csv", header + "".join(rows))
    assert project.run("init", "a.csv", "--json").json["user"] == user
    documents = project.preview(as_of="2026-10-01")
    assert {u: d["usage"]["events_i"] for u, d in documents.items()} == {
        str(u): 3 for u in range(102, 120, 3)
    }

    (project.folder / "tagsync.yaml").unlink()
    project.write("a.csv", header + "".join(row for row in rows if "pay" not in row))
    assert project.run("init", "a.csv", "--json").json["user"] == device
    assert len(project.preview(as_of="2026-10-01")) == 20


@pytest.mark.parametrize(
    ("header", "visitor"),
    [
        ("distinct_id,$device_id", "$device:d{}"),
        ("distinct_id,$device_id", "d{}"),
        ("user_id,device_id", "0"),
    ],
)
def test_a_user_column_that_visitors_fill_too(project, header, visitor):
    rows = (f"{u if e == 'pay' else visitor.format(u)},d{u},{t},{e}\n" for u, t, e, _ in EVENTS)
    project.write("a.csv", f"{header},time,event\n" + "".join(rows))
    assert project.run("init", "a.csv", "--json").json["funnel"] == STEPS
    assert {u: d["usage"]["events_i"] for u, d in project.preview().items()} == {
        str(u): 3 for u in range(102, 120, 3)
    }


def test_rows_from_a_server_go_by_their_distinct_id(project):
    project.write(
        "a.csv",
        "distinct_id,$device_id,$user_id,time,event\n"
        "x1,x1,,2026-09-01 10:00:00,view\nann,x1,ann,2026-09-01 10:01:00,cart\nann,,,2026-09-01 10:02:00,pay\n",
    )
    project.run("init", "a.csv")
    assert {u: d["usage"]["events_i"] for u, d in project.preview().items()} == {"ann": 3}


@pytest.mark.parametrize("day", ["2026-09-21", "20260921", "21/09/2026"])
def test_an_hour_in_a_column_of_its_own(project, day):
    project.write("a.csv", f"uid,date,hour,event\n1,{day},8,view\n1,{day},23,pay\n")
    guessed = project.run("init", "a.csv", "--json").json
    assert (guessed["first_time"], guessed["last_time"]) == ("2026-09-21T08:00:00Z", "2026-09-21T23:00:00Z")
    assert project.preview()["1"]["usage"]["last_event_s"] == "pay"


def test_init_then_sync_then_an_audience(project):
    project.write("events.csv", LOGS["names"][0])
    said = project.run("init", "events.csv").stdout
    assert "view > cart > pay" in said and "2026-09-01T10:00:00Z to 2026-09-20T10:01:00Z" in said
    project.configure((project.folder / "tagsync.yaml").read_text())
    project.sync(as_of="2026-10-01")
    assert project.run("count", "dropped_off").stdout == "14\n"


def test_text_from_the_file_stays_text(project):
    events = ["it's: #1", 'a "b"\\', "浏览", "x\nname: other"]
    columns = ["hour", "not", "a: b #c", "9", "城市", "x\ny"]
    rows = (
        {"user": 1, "time": 1788256800 + i, "event": event} | dict.fromkeys(columns, f"v{i}")
        for i, event in enumerate(events)
    )
    project.write("événements #1.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert len(project.run("init", "événements #1.jsonl", "--json").json["fields"]) == len(columns)
    document = project.preview(as_of="2026-10-01")["1"]
    assert list(document["events"].values()) == [1, 1, 1]
    assert document["funnel"]["main"]["level_i"] == 3


def test_what_could_be_read_two_ways_is_asked(project):
    project.write(
        "a.csv", "user,time,city\n1,03/04/2026 10:00,Köln\n2,04/04/2026 10:00,Köln\n".encode("cp1252")
    )
    assert "--encoding" in project.run("init", "a.csv", code=1).stderr
    options = ["--encoding", "Windows-1252", "--timezone", "Europe/Berlin"]
    assert "--time-format '%d/%m/%Y %H:%M'" in project.run("init", "a.csv", *options, code=1).stderr
    assert not (project.folder / "tagsync.yaml").exists()
    project.run("init", "a.csv", *options, "--time-format", "%d/%m/%Y %H:%M")
    document = project.preview(as_of="2026-10-01")["1"]
    assert (document["usage"]["first_seen_i"], document["top"]) == (1775203200, {"city_s": "Köln"})


def order(n):
    return 7000 + n


KEYS = {  # a column, its cell in row n, the rows, their events, and the setting or why there is none
    "an order": ("order_id", order, 60, ["pay"], "key: order_id"),
    "a transaction": ("Transaction ID", lambda n: f"T{n}", 60, ["pay"], 'key: "Transaction ID"'),
    "few orders": ("order_id", order, 20, ["pay"], "too few rows"),
    "few of Segment's messages": ("messageId", lambda n: f"m{n}", 3, STEPS, "key: messageId"),
    "few of a mailer's messages": ("message_id", lambda n: f"m{n}", 3, ["sent"], "too few rows"),
    "few random event ids": ("event_id", lambda n: f"e{n:031}", 3, STEPS, "key: event_id"),
    "few short event ids": ("event_id", order, 3, STEPS, "too few rows"),
    "a uuid": ("uuid", lambda n: f"x{n}", 60, STEPS, "key: uuid"),
    "a row number": ("event_id", lambda n: n, 60, STEPS, "row number"),
    "a filtered index": ("event_id", lambda n: 3 + 4 * n, 60, STEPS, "row number"),
    "a later part's row number": ("id", order, 60, STEPS, "row number"),
    "an order's lines": ("order_id", lambda n: order(n % 50), 60, ["pay"], "it repeats"),
    "an order's events": ("order_id", lambda n: order(n % 20), 60, STEPS, "key: [order_id, event]"),
    "an order's event twice": ("order_id", lambda n: order(n % 30), 60, STEPS, "it repeats"),
    "orders that may get other events": ("order_id", order, 60, STEPS, "key: [order_id, event]"),
    "a gap": ("order_id", lambda n: order(n) if n else "", 60, ["pay"], "some rows have none"),
    "a placeholder": ("order_id", lambda n: order(n) if n else "N/A", 60, ["pay"], "some rows have none"),
    "each user's own count": ("order_no", lambda n: 1 + n // 10, 60, ["pay"], "id: order_no"),
    "each user's own orders": ("order_no", lambda n: 1 + n // 10, 60, STEPS, "id: [order_no, event]"),
    "each user's own events": ("event_id", lambda n: 1 + n // 10, 60, STEPS, "id: event_id"),
    "a concert": ("event_id", lambda n: f"E{n // 10}", 60, ["pay"], "it repeats"),
    "a campaign": ("message_id", lambda n: f"M{n // 10}", 60, ["sent"], "it repeats"),
    "two users by chance": ("order_id", lambda n: order(n % 59), 60, ["pay"], "it repeats"),
    "a product": ("product_id", order, 60, ["pay"], None),
    "a session": ("session_id", order, 60, ["pay"], None),
    "something's id": ("device.uuid", lambda n: f"x{n}", 60, ["pay"], None),
    "a dataframe's index": ("Unnamed: 0", lambda n: n, 60, ["pay"], None),
}


@pytest.mark.parametrize("name", KEYS)
def test_a_key_needs_both_its_name_and_its_cells(project, name):
    column, cell, count, events, expected = KEYS[name]
    rows = (f"{cell(n)},u{n % 10},{1788256800 + n},{events[n % len(events)]}\n" for n in range(count))
    project.write("a.csv", f"{column},user_id,time,event\n" + "".join(rows))
    said = project.run("init", "a.csv").stdout
    written = (project.folder / "tagsync.yaml").read_text()
    settings = re.findall(r"(?m)^    ((?:key|id): .*?) +# ", written)
    if expected and ":" in expected:
        assert settings == [expected]
        assert re.search(rf"(?m)^  {expected.split(':')[0]} +{column}", said)
    else:
        assert settings == []
        assert expected in written and expected in said if expected else "key:" not in written
    assert sum(document["usage"]["events_i"] for document in project.preview().values()) == count


def test_a_uuid_may_be_the_users(project):
    project.write("a.csv", "uuid,user,time\n" + "".join(f"x{n},u{n},{1788256800 + n}\n" for n in range(60)))
    guessed = project.run("init", "a.csv", "--json").json
    assert "key" not in guessed
    assert guessed["unused_key"] == {"column": "uuid", "cause": "it may be the user's own id"}


def test_a_guessed_key_lets_a_correction_replace_its_row(project):
    project.write("a.jsonl", segment())
    assert project.run("init", "a.jsonl", "--json").json["key"] == ["messageId"]
    project.append("a.jsonl", segment().replace("2.5", "9.5"))
    assert project.preview()["102"]["total"] == {"price_d": 9.5}


def test_placeholders_do_not_make_amounts_text(project):
    project.write("a.csv", "user,time,amount\n1,2026-09-01,NaN\n1,2026-09-02,2.5\n1,2026-09-03,-\n")
    project.run("init", "a.csv")
    assert project.preview()["1"]["total"] == {"amount_d": 2.5}


def test_each_project_gets_a_name_of_its_own(project):
    project.write("events.csv", LOGS["names"][0])
    names = [project.run("init", "events.csv", "-c", file, "--json").json["name"] for file in ("a", "b")]
    assert names[0] != names[1]
    assert re.fullmatch(r"events-[0-9a-f]{6}", names[0])
    assert f"\nname: {names[0]} " in (project.folder / "a").read_text()


def test_a_table_of_tags(project):
    project.write("crm.csv", "customer_id,crm.age_i,crm.born_i\n1,30,1996-01-01\n")
    assert project.run("init", "crm.csv", "--json").json["kind"] == "tags"
    assert project.preview()["1"]["crm"] == {"age_i": 30, "born_i": 820454400}


def test_it_never_replaces_a_file(project):
    project.write("events.csv", LOGS["names"][0])
    mine = project.write("tagsync.yaml", "mine")
    assert "already exists" in project.run("init", "events.csv", code=1).stderr
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(("content", "cause"), [("", "no row"), ("user,city\n1,Bern\n", "--time")])
def test_a_file_that_is_no_log(project, content, cause):
    project.write("a.csv", content)
    assert cause in project.run("init", "a.csv", code=1).stderr
