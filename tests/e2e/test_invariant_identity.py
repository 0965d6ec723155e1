"""Random devices, links, erasures and kills, against a plain reading of who owns an anonymous row."""

import os
import random
import threading
from collections import Counter, namedtuple

import pytest

from tests.support.faults import redis_proxy, sync_words
from tests.support.redis_proxy import Fate

SEEDS = int(os.environ.get("TAGSYNC_INVARIANT_SEEDS", "6"))
START, HOUR = 1788220800, 3600
STAYING = ["9", "10", "ann", "bob", "Zoë"]
ERASABLE = ["cy", "di", "77", "ed"]
DEVICES = [f"d{n}" for n in range(9)]
ADDRESSES = [f"home{n}@example.com" for n in range(5)]

Row = namedtuple("Row", "source user aliases time what weight")


def configuration(visitors):
    dated = {"time": "time", "user": "user"}
    return {
        "visitors": visitors,
        "sources": {
            "web": {
                **dated,
                "files": "web/*",
                "aliases": {"ticket": "ticket", "device": "device"},
                "event": "event",
                "fields": {"weight": "integer"},
            },
            "crm": {**dated, "kind": "tags", "files": "crm/*", "aliases": {"email": "email"}},
            "mailer": {"kind": "tags", "files": "mailer/*", "time": "time", "aliases": {"email": "email"}},
        },
        "funnels": {"join": {"steps": ["land", "signup", "buy"], "within": "5d"}},
        "tags": {"u.n_i": "count()", "u.weight_i": "sum(weight)", "u.sessions_i": "distinct(session)"},
        "suppress": "mail.unsub_i = 1",
    }


def tie_order(user):
    return (0, int(user), b"") if user.isdigit() else (1, 0, user.encode())


class World:
    """The input so far, and what the manual says of it. It shares nothing with the product."""

    def __init__(self, project, rng, visitors):
        self.project, self.rng, self.visitors = project, rng, visitors
        self.files = {}
        self.erased = set()
        self.erased_links = set()  # they outlast their files
        self.dropped = set()  # rows that an erased user owned when a run met them
        self.taken = set()

    def moment(self, user="", seconds=None):
        """Users who stay often tie. An erased user has no id left to break a tie with, so those never do."""
        offset = 1 + ERASABLE.index(user) if user in ERASABLE else 0
        return START + self.rng.randrange(40) * 6 * HOUR + (offset if seconds is None else seconds)

    def write(self, source, header, rows, lines):
        path = f"{source}/{len(self.taken)}.csv"
        self.taken.add(path)
        self.files[path] = rows
        self.project.write(path, "\n".join([header, *lines, ""]))

    def write_visits(self, visits):
        rows, lines = [], []
        for user, ticket, device in visits:
            aliases = tuple(f"{kind}:{v}" for kind, v in (("ticket", ticket), ("device", device)) if v)
            row = Row("web", user, aliases, self.moment(user), self.rng.choice(["land", "signup", "buy"]), 0)
            # Rows that match across files would be judged a re-export.
            if (key := (user or aliases[0], row.time, row.what)) not in self.taken:
                self.taken.add(key)
                rows.append(row._replace(weight=self.rng.randrange(10**12)))
                lines.append(f"{user},{ticket},{device},{row.time},{row.what},{rows[-1].weight}")
        self.write("web", "user,ticket,device,time,event,weight", rows, lines)

    def visit(self):
        r = self.rng
        self.write_visits(
            (
                r.choice(STAYING + ERASABLE) if r.random() < 0.15 else "",
                r.choice(["", "", "", "t1", "t2"]),
                r.choice(DEVICES),
            )
            for _ in range(r.randint(3, 30))
        )

    def crowd(self):
        """Brings a device to within a few users of being a placeholder."""
        self.write_visits((f"crowd{n}", "", "d0") for n in range(self.rng.randint(97, 100)))

    def export_crm(self):
        rows = [
            Row("crm", user, (f"email:{self.rng.choice(ADDRESSES)}",), self.moment(user), None, 0)
            for user in self.rng.choices(STAYING + ERASABLE, k=self.rng.randint(1, 3))
        ]
        self.write(
            "crm", "user,email,time", rows, (f"{r.user},{r.aliases[0][6:].upper()},{r.time}" for r in rows)
        )

    def export_mailer(self):
        rows = []
        for address in self.rng.sample(ADDRESSES, self.rng.randint(1, 3)):
            time = self.moment(seconds=100 + len(self.taken))
            self.taken.add(object())
            rows.append(Row("mailer", "", (f"email:{address}",), time, self.rng.choice([0, 0, 1]), 0))
        self.write(
            "mailer", "email,time,mail.unsub_i", rows, (f"{r.aliases[0][6:]},{r.time},{r.what}" for r in rows)
        )

    def change(self):
        changes = [self.visit, self.export_crm, self.export_mailer, self.crowd]
        for change in self.rng.choices(changes, weights=[8, 4, 4, 1], k=self.rng.randint(1, 3)):
            change()

    def rows(self):
        return [row for rows in self.files.values() for row in rows]

    def links(self):
        given = {(alias, row.time, row.user) for row in self.rows() if row.user for alias in row.aliases}
        return given | self.erased_links

    def owner(self, row, links):
        """A user, a visitor's name, or None."""
        if row.user:
            return row.user
        own = sorted((time, tie_order(user), user) for alias, time, user in links if alias == row.aliases[0])
        if not own:
            return row.aliases[0]
        if len({user for *_, user in own}) > 100:
            return None
        deciding = max((time for time, *_ in own if time <= row.time), default=own[0][0])
        return next(user for time, _, user in own if time == deciding)

    def note_run(self):
        self.erased_links = {link for link in self.links() if link[2] in self.erased}
        links = self.links()
        self.dropped |= {row for row in self.rows() if self.owner(row, links) in self.erased}

    def owned(self):
        links, owned = self.links(), {}
        for row in self.rows():
            if row not in self.dropped and row.source != "crm" and (owner := self.owner(row, links)):
                owned.setdefault(owner, []).append(row)
        return owned

    def check(self):
        self.note_run()
        owned, links = self.owned(), self.links()
        expected, mailable = {}, set()
        for name, rows in owned.items():
            if ":" in name and not self.visitors:
                continue
            events = [row for row in rows if row.source == "web"]
            word = max(
                (row for row in rows if row.source == "mailer"), key=lambda row: row.time, default=None
            )
            expected[name] = (len(events), sum(row.weight for row in events), word and word.what)
            addresses = {name} | {alias for alias, _, user in links if user == name}
            if not any(
                row.what == 1 and row.aliases[0] in addresses and (not word or row.time >= word.time)
                for row in self.rows()
                if row.source == "mailer"
            ):
                mailable.add(name)

        documents = self.project.documents()
        assert {
            name: (d["u"]["n_i"], d["u"]["weight_i"], d.get("mail", {}).get("unsub_i"))
            for name, d in documents.items()
        } == expected
        assert {row["user_id"] for row in self.project.run("export").csv_rows} == mailable
        assert int(self.project.run("count", "u.n_i >= 0").stdout) == len(mailable)
        by_event = self.project.run("report", "trend", "count()", "--by", "event", "--format", "csv").csv_rows
        assert {row["event"]: int(row["value"]) for row in by_event} == Counter(
            row.what for rows in owned.values() for row in rows if row.source == "web"
        )
        if not self.erased:
            self.project.assert_index_equals_preview()


def run_into_trouble(project, rng, *words):
    """Kills the run at one of its commits, and loses the replies to some before that."""
    commits, fatal, reached = [0], rng.choice([1, 2, 3, 5, 8, 13, 21, 34]), threading.Event()

    def decide(_number, command):
        commits[0] += command[0] == b"EXEC"
        if commits[0] > fatal:
            reached.set()
            return Fate.LOSE_COMMAND
        return Fate.LOSE_REPLY if command[0] == b"EXEC" and commits[0] % 7 == fatal % 5 else Fate.PASS

    with redis_proxy(project) as proxy:
        proxy.handler = decide
        run = project.start(*words)
        while run.is_running and not reached.wait(0.01):
            continue
        run.kill()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_row_is_its_owners(project, seed):
    rng = random.Random(seed)
    world = World(project, rng, visitors=seed % 3 == 2)
    project.configure(configuration(world.visitors))
    project.as_of = "2026-10-01 00:00:00"
    for first in (world.visit, world.export_crm, world.export_mailer):
        first()
    project.sync()
    world.check()
    for _ in range(9):
        accident = rng.choice(["none", "kill", "kill", "withdraw", "forget", "killed forget", "reset"])
        logs = [path for path in world.files if path.startswith("web/")]
        if accident == "withdraw" and len(logs) > 1:
            path = rng.choice(logs)
            del world.files[path]
            (project.folder / path).unlink()
            project.run("reset", "--yes", "--source", "web", "--input", path)
        elif accident.endswith("forget") and seed % 2:
            user = rng.choice(ERASABLE)
            if accident != "forget":
                run_into_trouble(project, rng, "forget", user)
            project.run("forget", user)
            world.erased.add(user)
        else:
            world.change()
            if accident == "kill":
                run_into_trouble(project, rng, *sync_words(project))
            if accident == "kill" and not world.erased:
                world.change()
            if accident == "reset":
                project.run("reset", "--yes")
                world.dropped.clear()
            project.sync()
        world.check()
    assert project.sync()["documents_written"] == 0
