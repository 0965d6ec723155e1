"""`init` writes a configuration that runs as it is."""

import gzip
import json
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
        table("distinct_id,$user_id,timestamp,event\n", "{u},{a},{t},{e}\n")
        + "100,1,2026-09-01 10:00:00Z,view\n" * 9,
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
