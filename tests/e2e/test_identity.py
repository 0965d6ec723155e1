"""Anonymous rows reach their users through aliases. test_invariant_identity.py draws the random cases."""

import json
import time

import pytest

from tests.support import wait_until
from tests.support.faults import redis_proxy, sync_words
from tests.support.redis_cluster import RedisCluster
from tests.support.redis_proxy import Fate
from tests.support.server import serving

WEB = {"files": "logs/*", "user": "user", "aliases": {"device": "device"}, "time": "time", "event": "event"}
CRM = {"kind": "tags", "files": "crm/*", "user": "user", "aliases": {"email": "email"}}
MAILER = {"kind": "tags", "files": "mailer/*", "aliases": {"email": "address"}}
TAGS = {"u.n_i": "count()", "u.word_s": "last(event) where event in ('stop', 'resume')"}
JOINING = "d1,,1,land d1,ann,2,signup d2,,3,buy d2,ann,4,login d3,,1,land"
SHARED = "d,,1,land d,ann,2,login d,,3,view d,,4,view d,bob,5,login d,,6,view"


def configure(project, web=WEB, mailer=MAILER, **settings):
    project.as_of = project.as_of or "2026-10-01 00:00:00"
    sources = {"web": web} | ({"crm": CRM, "mailer": mailer} if (project.folder / "crm").exists() else {})
    funnels = {"join": {"steps": ["land", "signup", "buy"]}}
    project.configure({"sources": sources, "tags": TAGS, "funnels": funnels} | settings)
    return project


def visits(text):
    """Each is device,user,day of September,event."""
    rows = (visit.split(",") for visit in text.split())
    return "device,user,time,event\n" + "".join(
        f"{d},{u},2026-09-{int(day):02} 10:00:00,{e}\n" for d, u, day, e in rows
    )


def counts(project):
    return {user: document["u"]["n_i"] for user, document in project.documents().items()}


def listed(project):
    members = sorted(row["user_id"] for row in project.run("export").csv_rows)
    assert int(project.run("count", "user_id is not null").stdout) == len(members)
    return members


def total_events(project):
    return sum(row["value"] for row in project.run("report", "trend", "count()", "--json").json["rows"])


def stored_bytes(project):
    client = project.redis.client
    return b"".join(
        b"".join(map(b"".join, client.hgetall(key).items())) for key in client.keys(f"{project.name}:*")
    )


def test_a_late_link_moves_events_and_both_profiles_follow(project):
    configure(project).write("logs/a.csv", visits("d,ann,1,login d,,10,view d,,20,view"))
    project.sync()
    project.write("logs/b.csv", visits("d,bob,15,login"))
    assert project.sync()["documents_pending"] == 0
    assert counts(project) == {"ann": 2, "bob": 2}
    project.run("reset", "--yes", "--source", "web", "--input", "logs/b.csv")
    assert counts(project) == {"ann": 3}


def test_sessions_cross_the_login_and_events_show_the_alias(project):
    configure(project, tags={"u.sessions_i": "distinct(session)", "u.known_i": "count() where alias is null"})
    project.write(
        "logs/a.csv",
        "device,user,time,event\nd,,2026-09-01 10:00:00,land\nd,ann,2026-09-01 10:05:00,signup\n",
    )
    project.sync()
    assert project.documents()["ann"]["u"] == {"sessions_i": 1, "known_i": 1}
    events = project.run("events", "--alias", "device", "d", "--json").json_lines
    assert [(e["alias"], e["alias.device"]) for e in events] == [("device:d", None), (None, "d")]


def test_visitors_are_in_reports_and_nowhere_else(project):
    configure(project).write("logs/a.csv", visits(JOINING))
    assert project.sync()["documents_written"] == 1
    assert total_events(project) == 5
    assert listed(project) == ["ann"]
    assert project.run("report", "funnel", "join", "--dropped", "land").csv_rows == []
    assert "is a visitor" in project.run("get", "--alias", "device", "d3", code=1).stderr
    assert len(project.run("events", "--alias", "device", "d3", "--json").json_lines) == 1
    assert "did you mean" in project.run("get", "--alias", "devise", "d3", code=2).stderr

    configure(project, visitors=True).sync()
    assert listed(project) == ["ann", "device:d3"]
    project.assert_index_equals_preview()
    configure(project).sync()
    assert counts(project) == {"ann": 4}
    project.run("verify")


@pytest.mark.parametrize("first", ["device", "cookie"])
def test_the_first_listed_alias_decides(project, first):
    second = "cookie" if first == "device" else "device"
    configure(project, WEB | {"aliases": {first: first, second: second}})
    project.write(
        "logs/a.csv",
        "device,cookie,user,time,event\nd,,ann,1,a\n,c,bob,1,a\nd,c,,2,a\n".replace(
            ",1,", ",1788220800,"
        ).replace(",2,", ",1788220900,"),
    )
    project.sync()
    assert counts(project) == ({"ann": 2, "bob": 1} if first == "device" else {"ann": 1, "bob": 2})


def test_adding_aliases_keeps_events_whose_input_is_gone(project):
    configure(project, {k: v for k, v in WEB.items() if k != "aliases"})
    gone = project.write("logs/old.csv", visits("d0,ann,9,view"))
    project.write("logs/a.csv", visits(JOINING))
    project.sync()
    gone.unlink()
    configure(project).sync()
    assert counts(project) == {"ann": 5}
    configure(project, WEB | {"aliases": {"phone": "device"}})
    assert "logs/old.csv" in project.run(*sync_words(project), code=2).stderr


def test_removing_aliases_leaves_no_anonymous_row(project):
    configure(project).write("logs/a.csv", visits(JOINING))
    project.sync()
    project.configure({"sources": {"web": {k: v for k, v in WEB.items() if k != "aliases"}}, "tags": TAGS})
    project.sync()
    assert counts(project) == {"ann": 2}
    assert b"device:" not in stored_bytes(project)


def test_a_placeholder_is_named_and_its_unsubscription_reaches_everyone(project):
    configure(project, suppress="u.word_s = 'stop'")
    project.write(
        "logs/a.csv", visits(" ".join(f"x,u{n},2,login" for n in range(101)) + " x,,3,stop y,cy,1,login")
    )
    assert "device:x" in project.run(*sync_words(project)).stderr
    assert sum(counts(project).values()) == total_events(project) == 102
    assert listed(project) == ["cy"]


def test_a_later_link_makes_nobody_mailable(project):
    configure(project, suppress="u.word_s = 'stop'").write(
        "logs/a.csv", visits("d,ann,1,login d,,5,stop e,cy,1,login")
    )
    project.sync()
    project.write("logs/b.csv", visits("d,bob,3,login d,,6,resume"))
    project.sync()
    assert listed(project) == ["bob", "cy"]
    project.write("logs/c.csv", visits("e,ann,7,resume"))
    project.sync()
    assert listed(project) == ["ann", "bob", "cy"]


def test_an_unsubscription_outlasts_its_row_until_a_user_comes(project):
    configure(project, WEB | {"snapshot": True}, suppress="u.word_s = 'stop'")
    project.write("logs/a.csv", visits("d,,5,stop e,cy,1,login"))
    project.sync()
    project.write("logs/a.csv", visits("e,cy,1,login"))
    project.sync()
    project.write("logs/a.csv", visits("e,cy,1,login d,ann,8,login"))
    project.sync()
    assert listed(project) == ["cy"]


def test_withdrawing_a_wrong_link_ends_the_suppression_that_it_brought(project):
    configure(project, suppress="u.word_s = 'stop'").write(
        "logs/a.csv", visits("d,ann,1,login d,,5,stop e,cy,1,login")
    )
    project.write("logs/bad.csv", visits("d,cy,3,view"))
    project.sync()
    assert listed(project) == []
    project.run("reset", "--yes", "--source", "web", "--input", "logs/bad.csv")
    assert listed(project) == ["cy"]


@pytest.fixture
def family(project):
    configure(project).write("logs/a.csv", visits("a,ann,1,land b,bob,1,land c,cy,1,land"))
    project.write(
        "crm/a.csv",
        "user,email,crm.ok_i\nann,home@example.com,1\nbob,Home@Example.com,1\nbob,bob@example.com,1\ncy,cy@example.com,1\n",
        mtime="2026-09-01",
    )
    project.write("mailer/a.csv", "address,mail.unsub_i\nHOME@example.com ,1\n", mtime="2026-09-02")
    return configure(project, suppress="mail.unsub_i = 1 or crm.ok_i != 1")


@pytest.mark.parametrize(
    "cell",
    [
        "Home <home@example.com>",
        "mailto:home@example.com",
        "'home@example.com';",
        "\u200bhome@example.com\u00a0",
    ],
)
def test_an_address_as_people_write_it(family, cell):
    family.write("mailer/a.csv", f"address,mail.unsub_i\n{cell},1\n")
    family.sync()
    assert listed(family) == ["cy"]


@pytest.mark.parametrize(
    "row", ['"cy@example.com,1', "Doe,cy@example.com,1", "cy@example.com; x@example.com,1"]
)
def test_lists_wait_for_a_broken_row_of_an_address(family, row):
    family.append("mailer/a.csv", f"{row}\n")
    family.sync(code=3)
    assert "lists wait" in family.run("export", code=1).stderr


def test_a_user_with_addresses_in_two_columns_or_one_cell(family):
    sources = {"crm": CRM | {"aliases": {"email": ["email", "work"]}}, "mailer": MAILER}
    configure(family, sources=sources, suppress="mail.unsub_i = 1")
    family.write(
        "crm/a.csv",
        "user,email,work,crm.ok_i\nann,a@example.com,home@example.com,1\nbob,b@example.com; home@example.com,,1\n"
        "cy,c@example.com,,1\n",
        mtime="2026-09-01",
    )
    family.sync()
    assert listed(family) == ["cy"]


def test_a_kind_that_is_spelt_in_two_ways(family):
    configure(family, mailer=MAILER | {"aliases": {"mail": "address"}})
    assert "no source links the alias mail" in family.run("check", code=2).stderr
    configure(family, mailer=MAILER | {"aliases": {"address": "address"}})
    assert "its rows reach no user" in family.run(*sync_words(family)).stderr


def test_an_unsubscription_reaches_the_users_of_each_alias_that_it_has(project):
    configure(project, WEB | {"aliases": {"device": "device", "email": "email"}})
    header = "device,email,user,time,event\n"
    project.write(
        "logs/a.csv", header + "laptop,a@example.com,ann,1788220800,signup\nc,,cy,1788220800,land\n"
    )
    project.write("logs/b.csv", header + "phone,a@example.com,,1788220900,stop\n")
    project.sync()
    configure(
        project, WEB | {"aliases": {"device": "device", "email": "email"}}, suppress="u.word_s = 'stop'"
    )
    project.sync()
    assert (listed(project), counts(project)) == (["cy"], {"ann": 1, "cy": 1})
    project.run("reset", "--yes")
    project.sync()
    assert listed(project) == ["cy"]
    project.run("reset", "--yes", "--source", "web", "--input", "logs/b.csv")
    assert listed(project) == ["ann", "cy"]


def test_lists_of_ids_and_enrich_take_aliases(family):
    configure(family).sync()
    family.write("ids.txt", "email:Home@example.com\n")
    assert family.run("export", "--exclude-ids", "ids.txt").csv_rows == [{"user_id": "cy"}]
    assert family.run("export", "--ids", "ids.txt").csv_rows == [{"user_id": "ann"}]
    family.write("people.csv", "who\nCY@example.com\n")
    enriched = family.run("enrich", "people.csv", "--on", "who", "--alias", "email", "--tags", "u.n_i")
    assert enriched.csv_rows == [{"who": "CY@example.com", "u.n_i": "1"}]


def test_erasure_reaches_a_former_address(family):
    family.write("mailer/b.csv", "address,mail.name_s\ncy@example.com,Cyrus\n", mtime="2026-09-02")
    family.sync()
    family.write("crm/a.csv", "user,email,crm.ok_i\ncy,new@example.com,1\n", mtime="2026-09-03")
    family.sync()
    assert "is user cy" in family.run("forget", "--alias", "email", "cy@example.com").stderr
    assert not any(text in stored_bytes(family) for text in (b"Cyrus", b"cy@", b"new@"))


def test_a_changed_address_still_carries_unsubscriptions(family):
    family.sync()
    family.write("crm/a.csv", "user,email,crm.ok_i\ncy,new@example.com,1\n", mtime="2026-09-03")
    family.sync()
    assert listed(family) == ["cy"]
    family.write("mailer/b.csv", "address,mail.unsub_i\ncy@example.com,1\n", mtime="2026-09-04")
    family.sync()
    assert listed(family) == []
    assert "mail" not in family.documents()["cy"]


def test_leaving_a_blocklist_lifts_it_for_all_who_have_the_address(family):
    mailer = MAILER | {"time": "day", "snapshot": True, "blocklist": True}
    configure(family, mailer=mailer, suppress="mail.unsub_i = 1")
    family.write("mailer/a.csv", "address,day,mail.unsub_i\nhome@example.com,2026-09-02,1\n")
    family.sync()
    assert listed(family) == ["cy"]
    family.write("mailer/b.csv", "address,day,mail.unsub_i\ncy@example.com,2026-09-03,1\n")
    family.sync()
    assert listed(family) == ["ann", "bob"]


def test_a_bad_cell_of_an_address_keeps_its_users_out(family):
    family.write(
        "mailer/a.csv", "address,mail.unsub_i\nhome@example.com,maybe\nx@example.com,1\n", mtime="2026-09-02"
    )
    family.sync(code=3)
    assert listed(family) == ["cy"]


def test_lists_wait_for_the_table_that_has_the_addresses(family):
    configure(family, suppress="mail.unsub_i = 1").sync()
    family.write("crm/b.csv", "user,e_mail_2,crm.ok_i\ncy,home@example.com,1\n")
    assert "email" in family.run(*sync_words(family), code=1).stderr
    assert "lists wait" in family.run("export", code=1).stderr


def test_a_new_suppress_waits_for_a_sync_if_it_reads_a_shared_address(family):
    configure(family).sync()
    configure(family, suppress="mail.unsub_i = 1")
    assert "email:home@example.com" in family.run("export", code=1).stderr
    family.sync()
    assert listed(family) == ["cy"]


def test_erasing_the_owner_leaves_the_others_unsubscribed(family):
    family.sync()
    assert "ann and bob" in family.run("forget", "--alias", "email", "home@example.com", code=2).stderr
    family.run("forget", "--alias", "device", "a")
    family.run("reset", "--yes")
    family.sync()
    assert listed(family) == ["cy"]
    assert "mail" not in family.documents()["bob"]


def test_erasure_leaves_no_name_and_outlasts_a_restore(make_project, make_redis):
    redis = make_redis()
    project = configure(make_project(redis))
    log = project.write(
        "logs/a.csv", visits("tablet,,1,land tablet,annie,2,login e,cy,1,login") + "tablet,,never,view\n"
    )
    project.sync(code=3)
    redis.back_up()
    project.run("forget", "annie")
    assert not any(name in stored_bytes(project) for name in (b"annie", b"tablet"))
    assert not any("tablet" in file.read_text() for file in project.folder.glob("*.rejects"))

    log.unlink()
    redis.restore()
    project.write("logs/b.csv", visits("tablet,,3,view tablet,bob,4,login tablet,,5,view"))
    project.sync()
    assert counts(project) == {"bob": 2, "cy": 1}
    assert total_events(project) == 3


def test_one_who_comes_back_owns_only_what_follows(project):
    configure(project).write("logs/a.csv", visits("d,,1,land d,ann,2,login new,,3,land"))
    project.sync()
    project.run("forget", "ann")
    now = int(time.time())
    rows = [("d", "", 10), ("d", "ann", 20), ("d", "", 30), ("new", "ann", 40)]
    project.write(
        "logs/b.csv", "device,user,time,event\n" + "".join(f"{d},{u},{now + s},a\n" for d, u, s in rows)
    )
    project.sync(as_of=str(now + 60))
    assert counts(project) == {"ann": 3}
    assert total_events(project) == 3


def test_keep_spares_the_links_that_still_decide(project):
    configure(project, keep="10d").write(
        "logs/a.csv", visits("d,ann,1,login d,bob,2,login d,ann,3,login d,ann,4,login d,,25,view")
    )
    project.sync()
    project.write("logs/b.csv", visits("d,,26,view"))
    project.sync()
    assert counts(project) == {"ann": 2}
    project.assert_index_equals_preview()
    assert project.sync()["users_computed"] == 0


def test_a_key_moves_an_anonymous_row_to_its_user(project):
    configure(project, WEB | {"key": "event"}).write(
        "logs/a.csv", visits("d,,1,m1 d,,2,m2"), mtime="2026-09-02"
    )
    project.sync()
    project.write("logs/b.csv", visits("d,ann,1,m1"), mtime="2026-09-03")
    project.sync()
    assert counts(project) == {"ann": 2}


@pytest.mark.parametrize("setting", [{}, {"id": "event"}, {"overlap": "replace"}])
@pytest.mark.parametrize("path", ["logs/a.csv", "logs/b.csv"])
def test_a_row_whose_user_is_filled_in_later_counts_once(project, setting, path):
    configure(project, WEB | setting).write(
        "logs/a.csv", visits("d,ann,1,login d,,2,pay"), mtime="2026-09-02"
    )
    project.sync()
    project.write(path, visits("d,ann,1,login d,ann,2,pay"), mtime="2026-09-03")
    project.sync()
    assert counts(project) == {"ann": 2}
    assert total_events(project) == 2
    assert project.run("export", "u.n_i = 2").csv_rows == [{"user_id": "ann"}]


def test_rows_of_one_moment_that_are_not_the_same_both_count(project):
    configure(project).write("logs/a.csv", visits("d,ann,1,view d,,1,view d,,2,land"))
    project.write("logs/b.csv", visits("d,ann,2,signup"))
    project.sync()
    assert counts(project) == {"ann": 4}
    assert total_events(project) == 4


def test_an_alias_that_cannot_be_read_costs_a_user_only_the_link(project):
    configure(project).write("logs/a.csv", visits("1.5E+18,ann,1,a 1.5E+18,,2,a d,device:d,3,a d,bob,4,a"))
    summary = project.sync(code=3)
    assert (summary["rows_new"], summary["rows_rejected"], summary["cells_rejected"]) == (2, 2, 1)


def test_a_dry_run_counts_what_the_sync_changes(project):
    configure(project).write("logs/a.csv", visits(JOINING))
    project.sync()
    project.write("logs/b.csv", visits("d1,,9,view d3,cy,9,login d4,,9,land"))
    before = stored_bytes(project)
    assert project.sync("--dry-run")["documents_changed"] == 2
    assert stored_bytes(project) == before
    assert project.sync()["documents_changed"] == 2


def test_a_kill_at_each_commit_loses_and_doubles_nothing(project):
    """The link comes on stdin, so only the store can finish what the run began."""
    configure(project)
    for fatal in range(1, 12):
        project.write(
            f"logs/{fatal}.csv", visits(f"d{fatal},a{fatal},1,login d{fatal},,10,view d{fatal},,20,view")
        )
        project.sync()
        with redis_proxy(project) as proxy:
            commits = []

            def decide(_number, words, commits=commits, fatal=fatal):
                commits.extend([1] * (words[0] == b"EXEC"))
                return Fate.LOSE_COMMAND if len(commits) >= fatal else Fate.PASS

            proxy.handler = decide
            arguments = (*sync_words(project), "--source", "web", "-")
            late = visits(f"d{fatal},b{fatal},15,login")
            project.run(*arguments, stdin=late, code=(0, 1), env={"TAGSYNC_RETRY_SECONDS": "0.05"})
        project.sync()
        found = counts(project)
        assert (found[f"a{fatal}"], found.get(f"b{fatal}")) in ((3, None), (2, 2))
    assert found["b11"] == 2 and "b1" not in found


@pytest.mark.threads
def test_posts_a_watcher_and_the_api(project):
    configure(project, sources={"web": WEB, "app": WEB | {"files": "app/*"}})
    project.as_of = None
    project.write("logs/a.csv", visits(SHARED))
    project.write("app/a.csv", visits("e,,1,land"))
    project.sync()
    with serving(project) as server:
        watcher = project.start("sync", "--watch", "--source", "web")
        for n in range(12):
            project.append(
                "logs/a.csv", visits(f"p{n},,7,view p{n},u{n},8,login p{n},,12,view").split("\n", 1)[1]
            )
            server.post_rows("app", visits(f"p{n},v{n},9,login p{n},,10,view"))
        expected = {"ann": 4, "bob": 2} | {f"{u}{n}": c for n in range(12) for u, c in (("u", 2), ("v", 3))}
        wait_until(lambda: counts(project) == expected, "every row to reach its owner")
        watcher.stop()

        assert server.get("/v1/users/d", alias="device").json["user_id"] == "bob"
        found = server.get("/v1/users", ids=["p1", "e", "nothing"], alias="device").json["users"]
        assert [user and user["user_id"] for user in found] == ["v1", None, None]
        assert len(server.get("/v1/users/d/events", alias="device").json["rows"]) == 2
        server.get("/v1/users/d/history", alias="phone", tag="u.n_i", status=400)
    assert json.loads(project.run("get", "device:d").stdout)["user_id"] == "bob"


def test_a_node_of_a_cluster_that_loses_its_letters(make_project, tmp_path):
    with RedisCluster(tmp_path) as cluster:
        project = configure(make_project(cluster))
        project.write("logs/a.csv", visits(" ".join(f"d{n},,1,land" for n in range(40))))
        project.sync()
        node = cluster.masters[0]
        before = {key: node.client.dump(key) for key in node.client.keys("*") if b"{meta}" not in key}
        project.write("logs/b.csv", visits(" ".join(f"d{n},u{n},2,login" for n in range(40))))
        project.sync()

        for key in node.client.keys("*"):
            if b"{meta}" not in key:
                node.client.delete(key)
        for key, dump in before.items():
            node.client.restore(key, 0, dump)
        node.stop()
        node.start()
        wait_until(cluster.is_whole, "the node to be back")
        project.write("logs/c.csv", visits(" ".join(f"d{n},,3,view" for n in range(40))))
        project.sync()
        assert counts(project) == {f"u{n}": 3 for n in range(40)}
