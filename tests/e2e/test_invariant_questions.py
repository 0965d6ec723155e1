"""The engine, the store, a warm server and --local agree on random questions, also while the store changes."""

import json
import random
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest

from tests.support import wait_until
from tests.support.server import WRITE_TOKEN, bearer, serving, user_path

CLOCK = datetime(2026, 11, 3)  # the clocks in New York went back two days before
EVENTS = ["home", "list", "cart", "pay", "stop", "resume"]
ITEMS = ["lamp", "Lamp", "desk", "椅子", "", *(f"item{n}" for n in range(12))]
HEADER = "user,device,session,time,event,item,n,amount\n"
TAGS = {
    "u.n_i": "count()",
    "u.spend_d": "sum(amount)",
    "u.item_s": "last(item)",
    "u.items_s": "top2(item)",
    "u.each_i": "count() by event",
    "u.last_i": "max(time)",
    "u.visits_i": "distinct(session) over 5d",
    "u.word_s": "last(event) where event in ('stop', 'resume')",
    "u.big_i": "u.spend_d > 20 or crm.age_i > 60",
}
FUNNELS = {
    "buy": {"steps": ["home", "cart", "pay"], "within": "3d", "exclude": "stop"},
    "one": {"steps": ["home", "list"], "scope": "session"},
    "visit": {
        "mode": "last_visit",
        "steps": ["home", "list"],
        "interval": {"from": "home", "to": "list", "over": "45s"},
    },
}


def rows(rng, users, has_fractions):
    lines = []
    for user in users:
        time = CLOCK - timedelta(seconds=rng.randrange(20 * 86400))
        for _ in range(rng.choice([1, 2, 5, 9, 9, 80])):
            time += timedelta(
                seconds=rng.choice([0, 0, 1, 50, 900, 7200, 40000]),
                milliseconds=has_fractions * rng.choice([0, 250]),
            )
            event = rng.choices(EVENTS, [30, 20, 12, 8, 1, 1])[0]
            amount = rng.choice(["0.1", "0.2", "19.99", "5"]) if event == "pay" else ""
            named = "" if rng.random() < 0.1 else user
            cells = [
                named,
                f"d{user}",
                rng.choice(["", "", "", "s2", "s1"]),
                f"{time.isoformat(' ', 'milliseconds')}Z",
                event,
                rng.choice(ITEMS),
                rng.choice(["", "1", "2", "70000"]),
                amount,
            ]
            lines.append(",".join(cells) + "\n")
    return HEADER + "".join(lines)


def on_event(rng, depth=2):
    if depth and rng.random() < 0.4:
        return (
            f"({on_event(rng, depth - 1)} {rng.choice(['and', 'or', 'and not'])} {on_event(rng, depth - 1)})"
        )
    return rng.choice(
        [
            *(f"event = '{event}'" for event in EVENTS[:4]),
            "event in ('cart', 'pay')", "item != 'lamp'", "item = 'nothing'", "item is null", "item like 'item1%'",
            "item matches '^[a-z]+$'", "lower(item) = 'lamp'", "concat(event, item) > 'i'", "n >= 2", "n * amount > 1",
            "hour < 6", "week = '2026-10-26'", "time > now - 4d", "session = 's1'",
        ]
    )  # fmt: skip


def measure(rng):
    function = rng.choice(
        ["count()", "count()", "sum(n)", "avg(amount)", "distinct(item)", "distinct(date)", "distinct(session)",
         "max(amount)", "last(n)", "first(hour)", "top(n)", "session_seconds()"]
    )  # fmt: skip
    return (
        function
        + rng.choice(["", f" where {on_event(rng)}", f" where {on_event(rng)}"])
        + rng.choice(["", " over 6d"])
    )


def on_user(rng, has_measures, depth=2):
    if depth and rng.random() < 0.5:
        parts = [on_user(rng, has_measures, depth - 1) for _ in range(2)]
        return f"({parts[0]} {rng.choice(['and', 'or', 'and not'])} {parts[1]})"
    if has_measures and rng.random() < 0.7:
        return f"({measure(rng)}) {rng.choice(['> 0', '= 0', '>= 2', 'is null', '> u.visits_i'])}"
    return rng.choice(
        [
            "u.n_i > 4", "u.spend_d between 0.3 and 25", "u.item_s != 'lamp'", "u.items_s = 'desk'", "u.each_i['pay'] = 0",
            "u.last_i > now - 3d", "u.big_i = 1", "crm.age_i < 40", "crm.city_s is null", "user_id like '%7'",
            "funnel.buy.label_s = 'dropped'", "funnel.one.label_s = 'in_progress'", "funnel.visit.label_s = 'ordered'",
            "u.n_i >= percentile(u.n_i, 80)",
        ]
    )  # fmt: skip


def report(rng):
    by = rng.choice(
        [None, "event", "date,item", "week", "u.item_s", "upper(item),crm.city_s", "n,u.n_i > 3", "session"]
    )
    name, options = rng.choice(
        [
            ("trend", {"measure": measure(rng), "by": by}),
            ("trend", {"measure": rng.choice(["top2(item)", "max(lower(item))", "min(time)"]), "by": by}),
            ("funnel", {"funnel": rng.choice(list(FUNNELS)), "by": by}),
            ("funnel", {"steps": f"home,{on_event(rng)},pay", "by": by, **rng.choice([{"within": "1d"}, {"strict": True}, {"same": "item"}])}),
            ("retention", {"start": on_event(rng), "return": rng.choice([None, "pay"]), "every": rng.choice(["day", "week"]), "by": by if by != "session" else None}),
            ("paths", {rng.choice(["start", "end"]): rng.choice([None, "cart"]), "show": rng.choice(["event", "item"])}),
        ]
    )  # fmt: skip
    options |= {"from": rng.choice([None, None, "5d"]), "to": rng.choice([None, None, "1d"])}
    options["audience"] = rng.choice([None, None, on_user(rng, True)])
    return f"/v1/reports/{name}", {key: value for key, value in options.items() if value is not None}


def question(rng):
    audience = on_user(rng, rng.random() < 0.6)
    by = rng.choice(
        ["u.n_i", "u.spend_d", "u.item_s", "u.items_s", "u.each_i", "u.each_i['pay']", "crm.age_i"]
    )
    return rng.choice(
        [
            ("/v1/audience/count", {"audience": audience}),
            ("/v1/audience/breakdown", {"audience": audience, "by": by}),
            report(rng),
            report(rng),
        ]
    )


def answer(server, path, parameters):
    """Sums of doubles may differ in their last digit with the order of the users."""
    text = json.dumps(
        {key: value for key, value in server.ask(path, parameters).json.items() if key != "notes"}
    )
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.11g}"))


def assert_agreement(rng, count, cold, *others):
    for _ in range(count):
        path, parameters = question(rng)
        expected = answer(cold, path, parameters)
        for server in others:
            assert answer(server, path, parameters) == expected, (path, parameters)
        if path.endswith("count"):  # the engine gives most counts, but never a list
            assert len(cold.ask("/v1/audience/export", parameters).csv_rows) == expected["count"], parameters


def cached(server, what="partitions"):
    lines = server.get("/metrics").text.splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"tagsync_cache_{what} "))


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.threads), 1, 2, 3])
def test_every_way_of_asking_agrees(project, seed):
    rng = random.Random(seed)
    users = [str(n) for n in range(900)]
    log = {"files": "logs/*", "user": "user", "session": "session", "time": "time", "event": "event",
           "aliases": {"device": "device"}, "fields": {"item": "string", "n": "integer", "amount": "double"}}  # fmt: skip
    suppress = ["u.word_s = 'stop'", "(count() where event = 'stop') > 0 or crm.age_i < 20"][seed % 2]
    settings = {"timezone": "America/New_York", "keep": "15d", "visitors": True} if seed & 2 else {}
    sources = {"log": log, "crm": {"kind": "tags", "files": "crm.csv", "user": "user"}}
    project.configure({"sources": sources, "tags": TAGS, "funnels": FUNNELS, "suppress": suppress} | settings)
    project.write("logs/a.csv", rows(rng, users, seed % 2))
    crm = (f"{n},{rng.randrange(15, 80)},{rng.choice(['Oslo', 'Rome', ''])}\n" for n in range(700, 1000))
    project.write("crm.csv", "user,crm.age_i,crm.city_s\n" + "".join(crm), mtime="2026-10-01 00:00:00")
    project.sync(as_of=f"{CLOCK}Z")

    with ExitStack() as stack:
        cold, warm, partly, local = (
            stack.enter_context(serving(project, *options))
            for options in (["--cache", "0"], [], ["--cache", "200KB"], ["--local"])
        )
        wait_until(lambda: cached(warm) == cached(local) == 256 and cached(partly))
        assert cached(partly) < 256
        assert cached(partly, "bytes") <= 200 * 1024
        assert_agreement(rng, 40, cold, warm, partly, local)

        for turn in range(8):
            cold.post_rows("log", rows(rng, [*users[:20], *rng.sample(users, 20), f"new{turn}"], turn % 2))
            if turn % 3 == 2:
                cold.call("DELETE", user_path(users.pop(30)), 200, None, bearer(WRITE_TOKEN))
            everything = ("/v1/reports/trend", {"measure": "count()", "by": "user_id"})
            assert answer(warm, *everything) == answer(cold, *everything)
            assert_agreement(rng, 2, cold, warm, partly)
