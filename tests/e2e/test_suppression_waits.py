"""Lists wait for input that may have unsubscriptions of users who cannot be named, and for nothing else."""

import pytest

from tests.support.faults import IMPATIENT, redis_proxy
from tests.support.redis_proxy import Fate
from tests.support.server import serving

CONFIG = {
    "sources": {
        "app": {"files": "app/*", "user": "user", "time": "time", "event": "event"},
        "crm": {"kind": "tags", "files": "crm/*", "user": "user"},
    },
    "tags": {
        "u.n_i": "count()",
        "u.unsub_i": "count() where event = 'unsubscribe'",
        "u.pay_i": "count() where event = 'purchase'",
    },
    "suppress": "u.unsub_i > 0 or crm.out_i = 1 or crm.state_s = 'blocked'",
}
HEADER = "user,time,event\n"
LOG = HEADER + "".join(
    f"{n},2026-09-01 10:00,{name}\n" for n, name in enumerate(["subscribe", "purchase", "home"], 1)
)
TABLE = "user,crm.out_i,crm.state_s,crm.age_i\n1,0,open,30\n2,0,open,40\n"


@pytest.fixture
def shop(make_project, make_redis):
    project = make_project(make_redis())
    project.configure(CONFIG)
    project.write("app/a.csv", LOG)
    project.write("crm/a.csv", TABLE, mtime="2026-09-01")
    project.sync()
    return project


def listed(project):
    return "".join(sorted(project.run("export").stdout.split()[1:]))


def refusal(project):
    result = project.run("export", code=1)
    assert result.stdout == "" and "tagsync sync" in result.stderr
    assert project.run("status", "--json", code=1).json["lists_wait"]
    return result.stderr


def test_a_clean_daily_run_says_nothing(shop):
    shop.write("app/b.csv", HEADER + "1,2026-09-02 10:00,resubscribe\n")
    shop.write("crm/b.csv", TABLE.replace("30", "31"))
    shop.write("crm/scores.csv", "user,crm.score_i\n1,5\n")
    assert "note" not in shop.run("sync").stderr + shop.run("export").stderr
    assert listed(shop) == "123"


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("app/b.csv", HEADER + "1,2026-09-02 10:00,home\n3,2026-09-02 11:00,unsubscribe\n", ("3,", "3E+15,")),
        (
            "app/b.csv",
            HEADER + "1,2026-09-02 10:00,home\n3,2026-09-02 11:00,unsubscribe\n",
            ("3,2026-09-02 11:00,", "3;2026-09-02 11:00;"),
        ),
        (
            "app/b.csv",
            "event,user,time\nhome,1,2026-09-02\nunsubscribe,3,2026-09-02\n",
            ("unsubscribe,", "unsubscribe,x,"),
        ),
        (
            "app/b.jsonl",
            '{"user":1,"time":"2026-09-02","event":"a"}\n{"event":"unsubscribe","user":3,"time":"2026-09-02"}\n',
            ('be",', 'be" '),
        ),
        ("crm/b.csv", "user,crm.out_i\n1,0\n3,1\n", ("3,", "3.1E+15,")),
        ("crm/b.csv", "user,crm.out_i,crm.age_i\n3,1,5\n", ("out_i", "outs_i")),
        ("crm/b.csv", TABLE + "3,1,open,5\n", ("crm.out_i", "crm.no_mail_i")),
        ("crm/b.csv", TABLE + "3,1,open,5\n", ("crm.out_i", "Out")),
        ("crm/b.jsonl", '{"user":3,"crm.state_s":"blocked"}\n', ("state", "states")),
        ("crm/b.csv", "user,crm.state_s\n3,blocked\n", ("blocked", "Blocked")),
        ("app/b.csv", LOG + "3,2026-09-02 11:00,unsubscribe\n", ("unsubscribe", "Unsubscribed")),
    ],
)
@pytest.mark.parametrize("way_out", ["mend", "accept"])
def test_input_that_may_be_an_unsubscription(shop, path, good, bad, way_out):
    file = shop.write(path, good.replace(*bad))
    assert "lists wait" in shop.run("sync", code=(0, 3)).stderr
    assert "--accept" in refusal(shop)
    if way_out == "mend":
        shop.write(path, good)
        shop.sync()
    else:
        file.unlink()
        shop.sync()
        refusal(shop)
        shop.sync("--accept")
    assert "note" not in shop.run("sync").stderr
    assert listed(shop) == ("12" if way_out == "mend" else "123")


def test_what_was_accepted_stays_settled(shop):
    for day in "23":
        shop.write(f"app/{day}.csv", HEADER + f"1,2026-09-0{day} 10:00,unsubscribe_page\n")
        shop.write(f"crm/{day}.csv", TABLE.replace("out_i", "outings_i").replace("30", day))
        shop.sync(*(["--accept"] if day == "2" else []))
        assert listed(shop) == "123"
    shop.write("app/4.csv", HEADER + "1,2026-09-04 10:00,unsubscribe\n2,2026-09-04 10:00,Unsubscribe\n")
    shop.sync()
    assert '"Unsubscribe" as well as "unsubscribe"' in refusal(shop)


def test_a_renamed_column_that_suppress_reads_too(shop):
    shop.write("crm/b.csv", TABLE.replace("out_i", "opt_out_i").replace("1,0", "1,1"))
    shop.sync()
    assert "has the column crm.opt_out_i where others have crm.out_i" in refusal(shop)
    shop.configure(CONFIG | {"suppress": "crm.out_i = 1 or crm.opt_out_i = 1"})
    assert listed(shop) == "23"


def test_a_misspelt_suppress_is_caught_before_any_sync(shop):
    shop.configure(CONFIG | {"suppress": "crm.state_s = 'Open'"})
    assert 'did you mean "open"' in refusal(shop)


def test_sync_preview_check_and_reports_name_the_nearest_event(shop):
    shop.configure(CONFIG | {"funnels": {"buy": {"steps": ["home", "purchse", "refund"]}}})
    hint = 'no input has had the event "purchse"; did you mean "purchase"?'
    for command in (["check"], ["preview"], ["sync"], ["check"], ["report", "funnel", "buy"]):
        assert hint in shop.run(*command).stderr
    assert '"refund" yet' in shop.run("report", "trend", "count() where event = 'refund'").stderr
    assert '"refund"' not in shop.run("sync").stderr
    assert listed(shop) == "123"


def test_a_source_that_does_not_exist_is_a_mistake(shop):
    assert "source is never 'ap'" in shop.run("report", "trend", "count() where source = 'ap'", code=2).stderr
    shop.configure(CONFIG | {"tags": CONFIG["tags"] | {"u.x_i": "count() where source in ('app', 'ap')"}})
    assert "its values are app" in shop.run("check", code=2).stderr


def test_a_full_redis(shop):
    shop.write("app/b.csv", HEADER + "1,2026-09-02 10:00,unsubscribe\n")
    shop.redis.client.config_set("maxmemory", 1)
    shop.sync(code=1, env=IMPATIENT)
    shop.redis.client.config_set("maxmemory", 0)
    assert "memory" in refusal(shop)
    shop.sync()
    assert listed(shop) == "23"


def test_a_run_that_was_killed(shop):
    def kill_at_the_first_step(_, words):
        if words[0] == b"WATCH" and words[1].endswith(b":state"):
            run.kill()
        return Fate.PASS

    shop.write("app/b.csv", HEADER + "1,2026-09-02 10:00,unsubscribe\n")
    with redis_proxy(shop) as proxy:
        proxy.handler = kill_at_the_first_step
        run = shop.start("sync")
        run.wait(code=-9)
    assert "only a part of what source app last gave" in refusal(shop)
    shop.sync()
    assert listed(shop) == "23"


@pytest.mark.parametrize("first", [["sync"], ["rebuild"], ["forget", "9"]], ids=str)
def test_a_restore_that_loses_a_request_and_a_file(shop, first):
    shop.redis.back_up()
    assert listed(shop) == "123"  # a restart alone holds nothing up
    shop.write("app/b.csv", HEADER + "2,2026-09-02 10:00,unsubscribe\n")
    shop.sync()
    with serving(shop) as server:
        server.post_rows("app", HEADER + "1,2026-09-02 10:00,unsubscribe\n")
    shop.redis.restore()
    refusal(shop)
    shop.run(*first)
    refusal(shop)
    shop.sync()
    assert "lost rows of request body in source app" in refusal(shop)
    with serving(shop) as server:
        server.post_rows("app", HEADER + "1,2026-09-02 10:00,unsubscribe\n")
    shop.sync("--accept")
    assert listed(shop) == "3"
