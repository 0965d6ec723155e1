"""After any sequence of runs, the index equals one preview of all the input at the same clock."""

import gzip
import os
import random
from collections import Counter
from datetime import UTC, datetime

import pytest

SEEDS = int(os.environ.get("TAGSYNC_INVARIANT_SEEDS", "6"))
START = 1792800000  # three weeks from here cross the end of summer time in Berlin
DAY = 86400
EVENTS = ["home", "detail", "cart", "pay", "help"]
USERS = ["1", "2", "255", "4294967296", "s_01", "007", "用户", *map(str, range(100, 118))]

TAGS = {
    "u.pays_i": "count() where event = 'pay'",
    "u.week_i": "count() over 7d",
    "u.spend_d": "sum(amount) over 10d",
    "u.by_item_d": "sum(amount) by item over 5d",
    "u.days_i": "distinct(date)",
    "u.last_s": "last(event)",
    "u.items_s": "top3(item)",
    "u.sessions_i": "distinct(session) over 9d",
    "u.seconds_i": "session_seconds()",
    "u.night_i": "count() where hour < 6 over 3d",
    "u.band_s": "case when u.all_i > 12 then 'many' when crm.age_i > 40 then 'old' else 'few' end",
}
FUNNELS = {
    "buy": {"steps": ["detail", "cart", "pay"], "within": "2d"},
    "item": {"steps": ["cart", "pay"], "same": "item", "within": "1d", "over": "8d", "exclude": "help"},
    "visit": {"steps": ["home", "detail"], "mode": "last_visit"},
}


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def random_definitions(rng, with_channel, keep=None):
    fields = {"item": "string", "amount": "double"} | ({"channel": "string"} if with_channel else {})
    tags = dict(rng.sample(sorted(TAGS.items()), rng.randint(3, len(TAGS))))
    tags["u.all_i"] = "count() where source = 'app'"
    tags["u.orders_d"] = "sum(total)"
    if with_channel:
        tags["u.channel_s"] = "top(channel)"
    common = {"user": "user", "time": "time"}
    return {
        **({"keep": keep} if keep else {}),
        "timezone": "Europe/Berlin",
        "session_gap": rng.choice(["30m", "5h"]),
        "sources": {
            "app": {**common, "files": "app/*", "event": "event", "fields": fields},
            "orders": {
                **common,
                "files": "orders/*",
                "id": "order",
                "where": "total >= 300",
                "fields": {"total": "double"},
            },
            "crm": {**common, "files": "crm/*", "kind": "tags"},
            "club": {**common, "files": "club/*", "kind": "tags", "snapshot": True},
        },
        "tags": tags,
        "funnels": dict(rng.sample(sorted(FUNNELS.items()), rng.randint(1, 3))),
    }


class Input:
    """Random files, delivered a piece at a time, and what they must add up to."""

    def __init__(self, project, rng):
        self.project, self.rng, self.mtime = project, rng, START
        # One row for each user, time and event, which is there once or several times.
        rows = {tuple(row.split(",")[:3]): row for row in (self.random_row() for _ in range(300))}
        self.rows = {row: rng.choice([1, 1, 1, 2, 3]) for row in rows.values()}
        self.logs = {}  # the rows of each file of the app
        self.unwritten = {}  # what a writer was caught in the middle of
        self.orders = {}
        self.crm_days = rng.sample(range(20), 20)

    def random_row(self):
        r = self.rng
        time = START + r.randrange(20) * DAY + r.randrange(0, DAY, 3000)
        amount = r.choice(["", "0.1", "0.2", "19.99", "1e-7"])
        return (
            f"{r.choice(USERS)},{time},{r.choice(EVENTS)},sku-{r.randrange(4)},{amount},{r.choice('abc')}\n"
        )

    def unread_rows(self, path, count):
        """Files overlap at random, and each that has a row has all of its copies."""
        unread = [row for row in self.rows if row not in self.logs.get(path, ())]
        return [
            row for row in self.rng.sample(unread, min(count, len(unread))) for _ in range(self.rows[row])
        ]

    def put(self, how, path, content):
        self.mtime += 10
        how(path, content, mtime=self.mtime)

    def new_log(self):
        path = f"app/{self.mtime}.csv"
        self.logs[path] = self.unread_rows(path, self.rng.randint(1, 80))
        self.put(self.project.write, path, "user,time,event,item,amount,channel\n" + "".join(self.logs[path]))

    def grow_log(self):
        path = self.rng.choice([path for path in self.logs if path.endswith(".csv")] or [None])
        if path:
            added = self.unread_rows(path, self.rng.randint(1, 20))
            self.logs[path] += added
            text = self.unwritten.pop(path, "") + "".join(added)
            cut = self.rng.choice([0, 0, 1, 2]) if added and self.rows[added[-1]] == 1 else 0
            if cut:
                text, self.unwritten[path] = text[:-cut], text[-cut:]
            self.put(self.project.append, path, text)

    def finish_lines(self):
        while self.unwritten:
            self.put(self.project.append, *self.unwritten.popitem())

    def copy_or_rotate_log(self):
        self.finish_lines()
        path = self.rng.choice(list(self.logs))
        content = (self.project.folder / path).read_bytes()
        packs = path.endswith(".csv") and self.rng.random() < 0.5
        target = f"app/{self.mtime}.{'gz' if packs or path.endswith('.gz') else 'csv'}"
        self.logs[target] = list(self.logs[path])
        self.put(self.project.write, target, gzip.compress(content) if packs else content)
        if self.rng.random() < 0.5:
            (self.project.folder / path).unlink()
            del self.logs[path]

    def correct_orders(self):
        lines = ["user,time,order,total"]
        for _ in range(self.rng.randint(1, 15)):
            key = self.rng.choice(USERS[:8]), self.rng.randrange(4)
            self.orders[key] = self.rng.randrange(1000)
            lines.append(f"{key[0]},{START + self.rng.randrange(20 * DAY)},{key[1]},{self.orders[key]}")
        self.put(
            self.project.write, f"orders/{self.mtime}.csv", "\n".join(lines) + self.rng.choice(["", "\n"])
        )

    def import_tags(self, folder=None):
        r, folder = self.rng, folder or self.rng.choice(["crm", "club"])
        day = START + r.randrange(20) * DAY
        is_dump = folder == "club" or r.random() < 0.6
        lines = [f"user,time,{folder}.age_i,{folder}.tier_s"]
        for user in r.sample([*USERS, "only-imported"], r.randint(1, 20)):
            time = day if is_dump else START + r.randrange(20) * DAY
            lines.append(f"{user},{time},{r.choice(['', 30, 50])},{r.choice(['', 'a', 'b'])}")
        self.put(self.project.write, f"{folder}/{self.mtime}.csv", "\n".join(lines) + "\n")

    def start(self):
        self.new_log()
        self.correct_orders()
        self.import_tags("crm")
        self.import_tags("club")

    def change(self):
        changes = [
            self.new_log,
            self.grow_log,
            self.copy_or_rotate_log,
            self.correct_orders,
            self.import_tags,
        ]
        for change in self.rng.choices(changes, weights=[2, 3, 1, 1, 3], k=self.rng.randint(0, 5)):
            change()

    def expected_counts(self):
        most = Counter()
        for rows in self.logs.values():
            most |= Counter(rows)
        return Counter(row.split(",")[0] for row in most.elements())


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_index_ends_equal_to_preview(project, seed):
    rng = random.Random(seed)
    given = Input(project, rng)
    given.start()
    clock = START
    for step in range(12):
        if step == 0 or rng.random() < 0.25:
            project.configure(random_definitions(rng, with_channel=rng.random() < 0.5))
        clock += rng.choice([0, 3600, DAY, 3 * DAY, 4 * DAY, -2 * DAY])
        project.sync(as_of=iso(clock))
        project.assert_index_equals_preview()
        given.change()

    given.finish_lines()
    project.sync(as_of=iso(START + 21 * DAY))
    documents = project.assert_index_equals_preview()
    # Preview shares the merge, so these two are also worked out from the files alone.
    counts = {user: tags["u"]["all_i"] for user, tags in documents.items() if tags["u"]["all_i"]}
    assert counts == given.expected_counts()
    for user, tags in documents.items():
        totals = [total for key, total in given.orders.items() if key[0] == user and total >= 300]
        assert tags["u"]["orders_d"] == sum(totals)
    assert project.sync()["documents_written"] == 0


@pytest.mark.parametrize("seed", range(max(1, SEEDS // 3)))
def test_with_keep_and_runs_that_overlap(project, seed):
    rng = random.Random(1000 + seed)
    given = Input(project, rng)
    given.start()
    for day in range(4, 34, 4):
        project.as_of = iso(START + day * DAY)
        rivals = []
        for name in "ab":
            project.configure(random_definitions(rng, with_channel=False, keep="10d"), f"{name}.yaml")
            rivals.append(project.start("sync", "-c", f"{name}.yaml", "--as-of", project.as_of))
        for rival in rivals:
            result = rival.wait(code=(0, 1))
            assert result.code == 0 or "changed the definitions" in result.stderr, result.stderr
        project.write("tagsync.yaml", (project.folder / "b.yaml").read_text())
        project.sync()
        project.assert_index_equals_preview()
        given.change()
