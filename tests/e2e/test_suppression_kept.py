"""Only news lifts a suppression."""

import os
import time

import pytest

from tests.support.server import serving

EVERYONE = {"1", "2", "3"}
APP = {"files": "app/*", "user": "user", "time": "time", "event": "event"}
HEADER = "user,time,event,reason\n"
VIEWS = "".join(f"{user},2026-09-0{day} 10:00,home,\n" for day in range(1, 8) for user in sorted(EVERYONE))
TAGS = {
    "u.n_i": "count()",
    "u.quit_i": "count() where event = 'quit'",
    "u.recent_i": "count() where event = 'quit' over 30d",
    "u.word_s": "last(event) where event in ('quit', 'join')",
    "u.each_i": "count() by event",
    "u.quit_at_i": "max(time) where event = 'quit'",
    "u.join_at_i": "max(time) where event = 'join'",
    "u.out_i": "u.quit_at_i > coalesce(u.join_at_i, 0)",
    "u.bounces_i": "count() where event = 'bounce'",
}
LIFTED_BY_JOINING = ["u.word_s = 'quit'", "u.out_i = 1"]
BY_EVENT = [*LIFTED_BY_JOINING, "u.quit_i > 0 or u.bounces_i > 2", "u.each_i['quit'] > 0"]


def left_out(project):
    """Who is on no list. The count, which the engine makes, must agree."""
    listed = set(project.run("export").stdout.split()[1:])
    assert project.run("count", "u.n_i >= 0").stdout == f"{len(listed)}\n"
    return EVERYONE - listed


def by_table(project, suppress="crm.out_i = 1", **crm):
    sources = {"app": APP, "crm": {"kind": "tags", "files": "crm/*", "user": "user"} | crm}
    project.configure({"sources": sources, "tags": {"u.n_i": "count()"}, "suppress": suppress})
    project.write("app/a.csv", HEADER + VIEWS)
    days = iter(range(1, 29))

    def give(name, text, day=None, code=0):
        """A table that is a day newer than the last. DAY in it is that date."""
        date = f"2026-09-{day or next(days):02}"
        project.write(f"crm/{name}", text.replace("DAY", date), mtime=date)
        project.sync(code=code)
        return left_out(project)

    return give


def by_event(project, suppress, rows="", app=None, **settings):
    sources = {"app": APP | {"fields": {"reason": "string"}} | (app or {})}
    project.configure({"sources": sources, "tags": TAGS, "suppress": suppress} | settings)
    project.write("app/a.csv", HEADER + VIEWS + rows, mtime="2026-09-10")


@pytest.mark.parametrize("end", ["\n", ""])
def test_an_old_table_that_is_touched_mended_or_copied_is_no_news(project, end):
    give = by_table(project)
    monday = "user,crm.out_i,crm.age_i\n2,0,40\n1,0,30" + end
    give("mon.csv", monday)
    assert give("tue.csv", "user,crm.out_i\n1,1\n") == {"1"}
    assert give("copy.csv", monday) == {"1"}
    for text in (monday, monday.replace("30", "31"), monday.replace("40", "41")):
        assert give("mon.csv", text) == {"1"}
    assert project.assert_index_equals_preview()["1"]["crm"]["out_i"] == 0
    assert give("wed.csv", "user,crm.out_i\n1,0\n") == set()


@pytest.mark.parametrize(
    "broken", ["user,crm.out_i\n1,nope\n", "user,crm.out_i\n2,0\n1,0,x\n", "who,crm.out_i\n1,0\n"]
)
def test_mending_does_not_make_an_old_value_new(project, broken):
    give = by_table(project)
    give("first.csv", "user,crm.out_i\n3,0\n")
    project.write("crm/mon.csv", broken, mtime="2026-09-02")
    project.sync(code=(1, 3))
    project.write("crm/tue.csv", "user,crm.out_i\n1,1\n", mtime="2026-09-03")
    project.sync(code=(0, 1))
    assert give("mon.csv", "user,crm.out_i\n2,0\n1,0\n", day=4) == {"1"}


@pytest.mark.parametrize("source", [{}, {"time": "day"}], ids=str)
def test_a_nightly_table_lifts_only_by_changing_its_word(project, source):
    give = by_table(project, **source)

    def nightly(cell, code=0):
        return give("all.csv", f"user,day,crm.out_i\n1,DAY,{cell}\n2,DAY,0\n", code=code)

    assert [nightly(cell) for cell in (0, 1, 1, 0, 1, "", 0)] == [
        set(),
        {"1"},
        {"1"},
        set(),
        {"1"},
        set(),
        set(),
    ]
    assert (nightly("Ja", code=3), nightly(0)) == ({"1"}, set())
    assert give("mailer.csv", "user,day,crm.out_i\n1,DAY,1\n") == {"1"}
    assert [nightly(0), nightly("Ja", code=3), nightly(0)] == [{"1"}] * 3
    assert give("all.csv", "user,day,crm.out_i\n2,DAY,0\n") == nightly(0) == {"1"}
    assert (nightly(1), nightly(0)) == ({"1"}, set())


@pytest.mark.parametrize("first", ["all.csv", "mailer.csv"])
def test_of_two_values_for_one_day_neither_lifts_the_other(project, first):
    give = by_table(project, time="day")
    for name, value in (("all.csv", 0), ("mailer.csv", 1)):
        project.write(
            f"crm/{name}", f"user,day,crm.out_i\n1,2026-09-02,{value}\n", mtime=1e9 + (name != first)
        )
    project.sync()
    assert left_out(project) == give("all.csv", "user,day,crm.out_i\n1,DAY,0\n", day=3) == {"1"}


def test_a_path_may_correct_its_own_day(project):
    give = by_table(project, time="day")
    told = [
        give("all.csv", f"user,day,crm.out_i,crm.n_i\n1,DAY,{value},{n}\n", day=day)
        for n, (day, value) in enumerate([(1, 1), (1, 0), (2, 0), (2, 1), (3, 0)])
    ]
    assert told == [{"1"}, set(), set(), {"1"}, set()]


def test_a_log_of_resubscriptions_and_a_request_are_always_news(project):
    give = by_table(project, time="day")
    give("in.csv", "user,day,crm.out_i\n1,DAY,0\n")
    assert give("out.csv", "user,day,crm.out_i\n1,DAY,1\n2,DAY,1\n") == {"1", "2"}
    project.append("crm/in.csv", "1,2026-09-03,0\n")
    project.sync()
    with serving(project) as server:
        server.post_rows("crm", "user,day,crm.out_i\n2,2026-09-03,0\n")
    assert left_out(project) == set()


@pytest.mark.parametrize("blocklist", [False, True])
def test_only_a_blocklist_lifts_by_absence(project, blocklist):
    give = by_table(project, time="day", snapshot=True, blocklist=blocklist)
    assert give("1.csv", "user,day,crm.out_i\n1,DAY,1\n2,DAY,1\n3,DAY,Ja\n", code=3) == EVERYONE
    assert give("2.csv", "user,day,crm.out_i\n2,DAY,1\n") == ({"2"} if blocklist else EVERYONE)
    assert "crm" not in project.documents()["1"]


def test_a_suppression_by_a_missing_value_is_not_kept(project):
    give = by_table(project, suppress="crm.ok_i != 1")
    assert give("all.csv", "user,crm.ok_i\n1,1\n2,1\n") == {"3"}
    assert give("other.csv", "user,crm.ok_i\n1,\n2,0\n") == EVERYONE
    assert give("all.csv", "user,crm.ok_i\n1,1\n2,1\n3,1\n") == {"2"}


def test_a_snapshot_that_is_cut_short_waits(project):
    def dump(users, day="DAY"):
        return "user,day,crm.out_i\n" + "".join(f"{n},{day},{int(n == 3)}\n" for n in users)

    def with_values():
        return sum("crm" in document for document in project.documents().values())

    give = by_table(project, time="day", snapshot=True)
    give("1.csv", dump(range(1, 101)))
    project.write("crm/2.csv", dump([1, 2], "2026-09-02"))
    for _ in range(2):
        assert "has 2 users, where there were 100" in project.sync(code=1)["error"]["message"]
    project.run("export", code=1)
    assert with_values() == 100
    assert (give("2.csv", dump(range(1, 91)), day=2), with_values()) == ({"3"}, 90)

    with serving(project) as server:
        for part, held in ((range(1, 41), 90), (range(41, 81), 80)):
            server.post_rows("crm", dump(part, "2026-09-03"))
            assert with_values() == held
    project.write("crm/4.csv", dump([1], "2026-09-04"))
    project.sync("--accept")
    assert (left_out(project), with_values()) == ({"3"}, 1)


def test_a_snapshot_with_a_time_for_each_row_is_refused(project):
    by_table(project, time="day", snapshot=True)
    project.write(
        "crm/1.csv", "user,day,crm.out_i\n" + "".join(f"{n},2026-08-{n:02},1\n" for n in range(1, 29))
    )
    assert "not when a row changed" in project.sync(code=1)["error"]["hint"]


@pytest.mark.parametrize("suppress", BY_EVENT)
@pytest.mark.parametrize("loss", ["rewritten", "snapshot", "keep", "where"])
def test_an_unsubscription_outlasts_its_row(project, suppress, loss):
    settings = {"keep": "40d"} if loss == "keep" else {}
    by_event(project, suppress, "1,2026-09-08 10:00,quit,x\n", {"snapshot": loss == "snapshot"}, **settings)
    project.sync(as_of="2026-09-10")
    if loss == "keep":
        project.append("app/a.csv", VIEWS.replace("-09-", "-11-"))
    elif loss == "where":
        by_event(project, suppress, "1,2026-09-08 10:00,quit,x\n", {"where": "event = 'home'"})
    else:
        project.write("app/a.csv", HEADER + VIEWS)
    project.sync(as_of="2026-11-10")
    assert project.assert_index_equals_preview()["1"]["u"]["quit_i"] == 0
    assert left_out(project) == {"1"}

    if loss != "where":
        project.append("app/a.csv", "1,2026-11-09 10:00,bounce,\n")
        project.sync()
        assert left_out(project) == {"1"}
        project.append("app/a.csv", "1,2026-11-09 11:00,join,\n")
        project.sync()
        assert left_out(project) == (set() if suppress in LIFTED_BY_JOINING else {"1"})


def test_keep_spares_what_suppress_reads_from_the_first_sync(project):
    by_event(project, "u.quit_i > 0", "1,2026-01-01 10:00,quit,\n2,2026-01-01 10:00,bounce,\n", keep="40d")
    project.sync(as_of="2026-09-10")
    renamed = {
        "sources": {"app": APP | {"fields": {"reason": "string"}}},
        "keep": "40d",
        "suppress": "u.gone_i > 0",
    }
    project.configure(
        renamed | {"tags": {"u.n_i": "count()", "u.gone_i": "count() where event in ('quit', 'bounce')"}}
    )
    project.sync()
    assert left_out(project) == {"1"}


@pytest.mark.parametrize("way", ["window", "suppress", "input", "source"])
def test_what_else_lifts_it(project, way):
    by_event(project, "u.recent_i > 0", "1,2026-09-08 10:00,quit,\n")
    project.sync(as_of="2026-09-10")
    for rows in ("2,2026-09-09 10:00,home,\n", "3,2026-09-09 10:00,home,\n"):
        project.write("app/a.csv", HEADER + VIEWS + rows)
        project.sync()
    assert left_out(project) == {"1"}
    if way == "window":
        project.sync(as_of="2026-10-08 09:59")
        assert left_out(project) == {"1"}
        project.sync(as_of="2026-10-08 10:00")
    elif way == "suppress":
        by_event(project, "u.recent_i > 1")
    else:
        project.run(
            "reset", "--yes", "--source", "app", *(["--input", "app/a.csv"] if way == "input" else [])
        )
        project.sync()
    assert left_out(project) == set()


@pytest.mark.parametrize(
    ("row", "expected"),
    [("09,quit,a,1", set()), ("07,quit,a,1", {"1"}), ("09,home,a,1", {"1"})],
    ids=["later", "earlier", "another event with that id"],
)
def test_a_correction_by_id_lifts_it_if_it_is_dated_later(project, row, expected):
    header, tags = HEADER.strip() + ",undone\n", {"u.quit_i": "count() where event = 'quit' and undone = 0"}
    by_event(project, "u.quit_i > 0", app={"id": "reason", "fields": {"undone": "integer"}}, tags=TAGS | tags)
    project.write(
        "app/a.csv", header + "1,2026-09-08,quit,a,0\n2,2026-09-01,home,b,0\n3,2026-09-01,home,c,0\n"
    )
    project.sync()
    project.write("app/b.csv", header + f"1,2026-09-{row}\n", mtime=time.time() + 1)
    project.sync()
    assert left_out(project) == expected


@pytest.mark.parametrize("suppress", BY_EVENT)
def test_a_rejected_row_that_names_the_event_keeps_its_user_out_until_it_is_mended(project, suppress):
    by_event(project, suppress, "1,yesterday,quit,\n3,soon,home,\ngarbage\n")
    project.write(
        "app/b.jsonl", '{"user":3,"time":"2026-09-08","event":"home"}\n{"user":2,"event":"Quit","ti\n'
    )
    project.sync(code=3)
    project.sync("--accept")
    assert left_out(project) == {"1", "2"}

    project.write("app/b.jsonl", '{"user":2,"time":"2026-09-09","event":"home"}\n')  # the next day's rows
    by_event(project, suppress, "1,2026-09-08 10:00,home,quit\n")
    project.sync()
    assert left_out(project) == {"2"}


def test_a_last_line_casts_doubt_only_until_it_is_finished(project):
    by_event(project, "u.quit_i > 0", "2,2026-09-08 09:00,quit,\n1,2026-09-08 10:00,quit")
    project.sync(code=3)
    assert left_out(project) == {"1", "2"}
    project.append("app/a.csv", "e_a_page,\n")
    project.sync()
    assert left_out(project) == {"2"}


def test_a_bad_cell_that_suppress_reads_casts_doubt(project):
    app = APP | {"fields": {"out": "integer", "n": "integer"}}
    tags = {"u.n_i": "count()", "u.out_i": "last(out)"}
    project.configure({"sources": {"app": app}, "tags": tags, "suppress": "u.out_i = 1"})
    rows = "1,2026-09-01,a,Ja,1\n2,2026-09-01,a,0,x\n3,2026-09-01,a,Ja,1\n3,2026-09-02,a,0,1\n"
    project.write("app/a.csv", "user,time,event,out,n\n" + rows)
    project.sync(code=3)
    assert left_out(project) == {"1"}


@pytest.mark.parametrize("suppress", BY_EVENT)
def test_an_erasure_keeps_the_suppression(make_project, make_redis, suppress):
    def now(user, event):
        project.append("app/b.csv", f"{user},{time.time():.6f},{event},\n")
        project.sync()

    project = make_project(make_redis())
    by_event(project, suppress, "1,2026-09-08 10:00,quit,\n")
    project.write("app/b.csv", HEADER)
    project.sync()
    project.run("forget", 1, 2, 3)
    project.append("app/a.csv", "2,2026-09-09 10:00,quit,\n")  # arrives late
    project.sync()
    project.redis.client.flushall()
    project.run("reset", "--yes")
    os.remove(project.folder / "app/a.csv")
    for user in sorted(EVERYONE):
        now(user, "bounce")
    assert (set(project.documents()), left_out(project)) == (EVERYONE, {"1", "2"})
    now(1, "join")
    assert left_out(project) == ({"2"} if suppress in LIFTED_BY_JOINING else {"1", "2"})


@pytest.mark.parametrize("cell", ["", "unsub", "#N/A\n", "#REF!\n"])
def test_a_last_line_that_is_cut_off_or_a_spreadsheets_error_is_no_news(project, cell):
    give = by_table(project, "crm.word_s = 'unsubscribed'")
    assert give("t.csv", "user,crm.word_s\n1,unsubscribed\n") == {"1"}
    assert give("t.csv", f"user,crm.word_s\n2,in\n1,{cell}") == {"1"}
    assert give("t.csv", "user,crm.word_s\n1,in") == set()


def test_a_column_that_is_empty_throughout_is_no_news(project):
    give = by_table(project)

    def table(*cells):
        return "user,crm.n_i,crm.out_i\n" + "".join(f"{n},5,{cell}\n" for n, cell in enumerate(cells, 1))

    give("t.csv", table(1, 1, *[0] * 20))
    assert give("t.csv", table(*[""] * 22)) == {"1", "2"}
    assert give("t.csv", table(1, 0, *[0] * 20)) == {"1"}


def test_an_old_table_is_no_news_when_saved_by_a_spreadsheet_or_read_anew(project):
    give = by_table(project)
    give("mon.csv", monday := "user,crm.out_i\n1,0\n2,0\n")
    give("tue.csv", "user,crm.out_i\n1,1\n")
    assert give("mon.csv", monday) == give("saved.csv", "user;crm.out_i\r\n2;0\r\n1;0\r\n") == {"1"}
    for where in ("user != 'a'", "user != 'b'"):
        by_table(project, where=where)
        project.sync()
        assert left_out(project) == {"1"}


def test_a_blocklist_with_a_time_for_each_row_is_refused_however_short(project):
    by_table(project, time="day", snapshot=True, blocklist=True)
    project.write("crm/1.csv", "user,day,crm.out_i\n" + "".join(f"{n},2026-08-0{n},1\n" for n in (1, 2, 3)))
    assert "not when a row changed" in project.sync(code=1)["error"]["hint"]


def test_an_event_whose_name_is_under_another_key_casts_doubt(project):
    by_event(project, "u.word_s = 'quit'")
    rows = [
        f'{{"user":{n},"time":"2026-09-09","{key}":"{name}"}}\n'
        for n, key, name in [(1, "type", "quit"), (2, "type", "home"), (3, "event", "home")]
    ]
    project.write("app/b.jsonl", "".join(rows))
    project.sync()
    assert left_out(project) == {"1"}


def test_a_mistyped_year_holds_nobody_back_once_it_is_mended(project):
    def table(year, more=""):
        project.write(
            "crm/t.csv", f"user,day,crm.out_i\n2,2026-09-01,0\n3,2026-09-01,0\n1,{year}-09-01,1\n{more}"
        )
        project.write("app/b.csv", f"{HEADER}3,2026-09-01,home,\n1,2026-09-01,home,\n2,{year}-09-09,quit,\n")
        project.sync()
        return left_out(project)

    crm = {"kind": "tags", "files": "crm/*", "user": "user", "time": "day"}
    by_event(project, "u.word_s = 'quit' or crm.out_i = 1", sources={"app": APP, "crm": crm})
    assert table(2072) == table(2026) == {"1", "2"}
    project.write("app/c.csv", f"{HEADER}2,{time.time():.6f},join,\n")
    assert table(2026, f"1,{time.time():.6f},0\n") == set()


def test_a_nightly_table_does_not_lift_the_suppression_of_an_erased_user(project):
    def nightly(n):
        project.write("crm/all.csv", f"user,crm.out_i\n1,0\n{n},0\n", mtime=time.time())
        project.sync()

    by_table(project)
    nightly(7)
    project.write("crm/mailer.csv", "user,crm.out_i\n1,1\n", mtime=time.time())
    project.sync()
    project.run("forget", 1)
    nightly(8)
    project.write("app/b.csv", f"{HEADER}1,{time.time():.6f},bounce,\n")
    project.sync()
    nightly(9)
    assert "1" in project.documents() and "1" not in project.run("export").stdout.split()
