"""Changing tags, fields and sources, and trimming with `keep`."""

import pytest

from tests.support import wait_until
from tests.support.faults import IMPATIENT, redis_proxy
from tests.support.redis_proxy import Fate

HEADER = "user,time,app,seconds\n"


def configure(project, tags, others=None, keep=None, **source):
    app = {"files": "*.csv", "user": "user", "time": "time", "fields": {"app": "string"}} | source
    project.configure(
        {"sources": {"app": app} | (others or {}), "tags": tags} | ({"keep": keep} if keep else {})
    )


@pytest.fixture
def synced(project):
    configure(project, {"u.n_i": "count()"})
    project.write("a.csv", HEADER + "1,2026-09-01,mail,10\n2,2026-09-01,test,20\n", mtime="2026-09-02")
    project.write("b.csv", HEADER + "1,2026-09-03,maps,30\n", mtime="2026-09-04")
    project.sync(as_of="2026-09-05")
    return project


def tags_of(project):
    return {user: document.get("u") for user, document in project.documents().items()}


def test_tags_follow_from_the_stored_timelines(synced):
    for file in synced.folder.glob("*.csv"):
        file.unlink()
    configure(synced, {"u.last_s": "last(app)"})
    assert "sync" in synced.run("count", "u.last_s = 'maps'", code=2).stderr
    assert synced.sync("--dry-run")["documents_changed"] == 2
    assert synced.sync()["rows_new"] == 0
    assert tags_of(synced) == {"1": {"last_s": "maps"}, "2": {"last_s": "test"}}


def test_a_list_follows_new_definitions_before_the_index_does(synced):
    configure(synced, {"u.maps_i": "count() where app = 'maps'"})
    synced.sync(env={"TAGSYNC_ES_URL": "http://127.0.0.1:1"}, code=1)
    early = synced.run("export", "not u.maps_i > 0")
    assert "behind" in early.stderr
    assert early.csv_rows == [{"user_id": "2"}]
    synced.sync()
    assert synced.run("export", "not u.maps_i > 0").csv_rows == [{"user_id": "2"}]


def test_a_tag_that_changes_shape_gets_a_new_index(synced):
    configure(synced, {"u.n_i": "count() by app"})
    synced.sync()
    synced.assert_index_equals_preview()
    assert synced.run("count", "u.n_i['maps'] = 1").stdout == "1\n"


def test_a_new_field_is_read_from_the_files_that_are_left(synced):
    (synced.folder / "a.csv").unlink()
    configure(
        synced, {"u.n_i": "count()", "u.s_i": "sum(seconds)"}, fields={"app": "string", "seconds": "integer"}
    )
    assert "a.csv" in synced.run("sync", "--as-of", synced.as_of).stderr
    assert tags_of(synced) == {"1": {"n_i": 2, "s_i": 30}, "2": {"n_i": 1, "s_i": 0}}
    synced.write("a.csv", HEADER + "1,2026-09-01,mail,10\n2,2026-09-01,test,20\n")
    synced.sync()
    assert tags_of(synced) == {"1": {"n_i": 2, "s_i": 40}, "2": {"n_i": 1, "s_i": 20}}


def test_reading_differently_replaces_the_events_unless_input_is_gone(synced):
    configure(synced, {"u.n_i": "count()"}, where="app != 'test'")
    synced.sync()
    assert tags_of(synced) == {"1": {"n_i": 2}}

    configure(synced, {"u.n_i": "count()"}, user="nobody")
    synced.sync(code=(1, 2))
    (synced.folder / "a.csv").unlink()
    configure(synced, {"u.n_i": "count()"})
    refusal = synced.sync(code=2)["error"]
    assert "a.csv" in refusal["cause"]
    assert "reset --yes --source app" in refusal["hint"]
    assert tags_of(synced) == {"1": {"n_i": 2}}

    synced.run("reset", "--yes", "--source", "app")
    assert not synced.documents()
    synced.sync()
    assert tags_of(synced) == {"1": {"n_i": 1}}


def test_removing_a_source_loses_nothing_that_cannot_be_read_again(synced):
    common = {"user": "user", "time": "time"}
    tags = {"u.n_i": "count()"}
    synced.write("web.log", "user,time\n3,2026-09-01\n")
    configure(synced, tags, {"web": common | {"files": "*.log"}, "piped": common})
    synced.sync()
    synced.sync("--source", "piped", "-", stdin="user,time\n4,2026-09-01\n")
    assert set(synced.documents()) == {"1", "2", "3", "4"}

    configure(synced, tags)
    assert "piped" in synced.sync(code=2)["error"]["message"]
    synced.run("reset", "--yes", "--source", "piped")
    synced.sync()
    assert set(synced.documents()) == {"1", "2"}


def test_a_watcher_with_superseded_definitions_stops(synced):
    watcher = synced.start("sync", "--watch")
    synced.append("b.csv", "5,2026-09-03,maps,30\n")
    wait_until(lambda: "5" in synced.documents())
    configure(synced, {"u.last_s": "last(app)"})
    synced.sync()
    synced.append("b.csv", "6,2026-09-03,maps,30\n")
    assert "changed the definitions" in watcher.wait(code=1).stderr
    synced.sync()
    synced.assert_index_equals_preview()


def test_keep_trims_events_but_spares_imported_values(project):
    crm = {"crm": {"kind": "tags", "files": "*.tags", "user": "user", "time": "time"}}
    configure(project, {"u.n_i": "count()"}, crm, keep="10d")
    project.write(
        "a.csv", HEADER + "1,2026-09-01,old-app,1\n1,2026-09-15,new-app,1\n2,2026-09-01,old-app,1\n"
    )
    project.write("a.tags", "user,time,crm.tier_s\n1,2026-08-01,bronze\n1,2026-08-02,silver\n")
    project.sync(as_of="2026-09-05")
    project.sync(as_of="2026-09-04")  # no event has been dropped yet
    project.sync(as_of="2026-09-20")
    assert project.assert_index_equals_preview() == {
        "1": {"user_id": "1", "crm": {"tier_s": "silver"}, "u": {"n_i": 1}}
    }
    client = project.redis.client
    stored = b"".join(value for key in client.keys(f"{project.name}:*:users") for value in client.hvals(key))
    assert b"new-app" in stored
    assert b"old-app" not in stored
    assert b"bronze" not in stored
    assert "keep" in project.sync(as_of="2026-09-05", code=1)["error"]["message"]


def test_keep_never_trims_ahead_of_the_wall_clock(project):
    configure(project, {"u.n_i": "count()"}, keep="5000d")
    project.write("a.csv", HEADER + "1,2026-09-01,mail,1\n")
    project.sync(as_of="2099-01-01")
    assert not project.documents()
    project.sync(as_of="2026-09-02")
    assert tags_of(project) == {"1": {"n_i": 1}}


def lose_steps(_, words):
    is_step = words[0] in (b"WATCH", b"EVAL") and not any(b"{meta}" in word for word in words[:4])
    return Fate.LOSE_COMMAND if is_step else Fate.PASS


def test_a_replacement_that_was_cut_short_loses_nothing(make_project, make_redis):
    project = make_project(make_redis())
    configure(project, {"u.n_i": "count()"})
    content = HEADER + "1,2026-09-01,mail,10\n2,2026-09-01,test,20\n"
    file = project.write("a.csv", content)
    project.sync(as_of="2026-09-05")

    # With no step on a partition getting through, the run records the new definitions and gets no further.
    configure(project, {"u.n_i": "count()"}, where="app != 'test'")
    with redis_proxy(project) as proxy:
        proxy.handler = lose_steps
        project.sync(code=1, env=IMPATIENT)
    assert "cut short" in project.run("status", code=1).stdout
    file.unlink()
    assert "a.csv" in project.sync(code=2)["error"]["cause"]
    assert set(project.documents()) == {"1", "2"}
    project.write("a.csv", content)
    project.sync()
    assert set(project.documents()) == {"1"}


def test_a_correction_that_keep_has_passed_still_replaces_its_row(project):
    project.write("a.csv", HEADER + "1,2026-09-20,order-1,10\n1,2026-09-20,order-2,1\n", mtime="2026-09-20")
    project.write("b.csv", HEADER + "1,2026-09-01,order-1,10\n", mtime="2026-09-21")
    configure(project, {"u.n_i": "count()"}, keep="10d", id="app")
    project.sync(as_of="2026-09-22")
    configure(
        project, {"u.n_i": "count()"}, keep="10d", id="app", fields={"app": "string", "seconds": "integer"}
    )
    (project.folder / "b.csv").unlink()
    project.sync()  # the new field has a.csv read again
    assert tags_of(project) == {"1": {"n_i": 1}}


def test_a_pattern_that_gives_up_is_never_taken_for_no_match(synced):
    synced.write("c.csv", HEADER + f"2,2026-09-03,{'a' * 60}!z,1\n")
    others = "count() where not app matches '^(a+)+$|z'"
    configure(synced, {"u.n_i": others})
    assert synced.sync(code=3)["users_rejected"] == 1
    assert tags_of(synced) == {"1": {"n_i": 2}}
    assert "user 2 gets no document" in synced.run("preview", code=3).stderr
    assert "user 2: a regular expression" in synced.run("report", "trend", others, code=1).stderr
    within = ("--audience", "u.n_i > 0")
    assert "user 2: a regular expression" in synced.run("report", "trend", "count()", *within, code=1).stderr

    configure(synced, {"u.n_i": others.replace("(a+)+", "a+")})
    synced.sync()
    assert tags_of(synced) == {"1": {"n_i": 2}, "2": {"n_i": 1}}
