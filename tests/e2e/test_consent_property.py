"""Real unsubscriptions, resubscriptions and erasures, mixed with accidents. No list ever has someone whose last
real word was no, or who is erased; and once the accidents are mended, it has everyone else."""

import json
import os
import random
import time

import pytest

from tests.support.faults import IMPATIENT
from tests.support.project import BINARY
from tests.support.server import serving

SEEDS = int(os.environ.get("TAGSYNC_INVARIANT_SEEDS", "6"))
USERS = [str(n) for n in range(1, 61)]
FEW = USERS[:10]  # things happen to these, who are few enough for the engine to propose them
AMONG_FEW = f"user_id in ({', '.join(map(repr, FEW))})"
HEADER = "user,time,event,amount\n"
TABLES = {
    "a file a day": {},
    "overwritten": {},
    "dated": {"time": "taken"},
    "snapshot": {"time": "taken", "snapshot": True},
}


def now():
    return round(time.time(), 6)


class World:
    def __init__(self, project, rng, table):
        self.project, self.rng, self.table = project, rng, table
        self.no_in_app, self.no_in_crm, self.erased = set(), set(), set()
        self.ahead = set()  # whose last word is dated some hours ahead, so that no later one can come yet
        self.mends, self.tables = [], []
        self.serial, self.mailing_list, self.server = 0, set(), None
        app = {
            "files": "app/*",
            "user": "user",
            "time": "time",
            "event": "event",
            "fields": {"amount": "double"},
        }
        project.configure(
            {
                "keep": "30d",
                "sources": {
                    "app": app,
                    "crm": {"kind": "tags", "files": "crm/*", "user": "user"} | TABLES[table],
                },
                "tags": {
                    "u.n_i": "count()",
                    "u.word_s": "last(event) where event in ('subscribe', 'unsubscribe')",
                },
                "suppress": "u.word_s = 'unsubscribe' or crm.out_i = 1",
            }
        )
        self.no_in_app.add("1")  # long before `keep`
        self.log(
            f"1,{now() - 90 * 86400},unsubscribe,\n" + "".join(f"{user},{now()},view,\n" for user in USERS)
        )
        self.export_table()
        project.sync()

    def write(self, path, text):
        self.project.write(path, text, mtime=now())

    def log(self, rows, header=HEADER):
        """Each has page views too, which show a rewriting of it for what it is."""
        self.serial += 1
        path, views = f"app/{self.serial}.csv", "".join(f"{user},{now()},view,\n" for user in USERS[-12:])
        self.write(path, header + views + rows)
        return path, header + views

    def table_text(self, users=USERS, taken=None):
        self.serial += 1
        taken = taken or now()
        rows = "".join(f"{user},{taken},{int(user in self.no_in_crm)},{self.serial}\n" for user in users)
        return "user,taken,crm.out_i,crm.serial_i\n" + rows

    def export_table(self, text=None):
        text = text or self.table_text()
        path = "crm/all.csv" if self.table == "overwritten" else f"crm/{self.serial}.csv"
        self.write(path, text)
        self.tables.append((path, text))
        return path

    def someone(self, among=FEW):
        return self.rng.choice(sorted(set(among) - self.erased - self.ahead) or [USERS[20]])

    # What really happens.

    def unsubscribe(self):
        user = self.someone()
        self.no_in_app.add(user)
        self.log(f"{user},{now()},unsubscribe,\n")

    def resubscribe(self):
        user = self.rng.choice(sorted(self.no_in_app - self.ahead) or ["21"])
        self.no_in_app.discard(user)
        self.erased.discard(user)
        self.log(f"{user},{now()},subscribe,\n")
        self.export_table()

    def change_in_crm(self):
        self.no_in_crm ^= {self.someone(self.no_in_crm if self.rng.random() < 0.4 else FEW)}
        self.export_table()

    def forget(self):
        user = self.rng.choice(FEW)
        self.project.run("forget", user)
        self.erased.add(user)

    def bounce(self):
        user = self.rng.choice(sorted(self.erased - self.ahead) or ["21"])
        self.erased.discard(user)
        self.log(f"{user},{now()},bounce,\n")

    # Accidents.

    def touch_mend_or_copy_an_old_table(self):
        path, text = self.rng.choice(self.tables)
        if self.table == "overwritten" or self.rng.random() < 0.3:
            self.write(f"crm/copy-{now()}.csv", text)
        else:
            self.write(path, text.replace(",0,", ",0,9", self.rng.randrange(2)))
        # An old "no" that comes again stands until there is news, as a request always is.
        self.mends.append(
            lambda: self.table == "overwritten" and self.server.post_rows("crm", self.table_text())
        )

    def cut_a_table_short(self):
        self.export_table(self.table_text(self.rng.sample(USERS, self.rng.choice([2, 55]))))

    def post_a_table_in_parts(self):
        taken, users = now(), self.rng.sample(USERS, len(USERS))
        for part in (users[:50], users[50:]):
            self.server.post_rows("crm", self.table_text(part, taken))
            self.check()

    def spoil_a_table(self):
        user = self.someone()
        self.no_in_crm.add(user)
        good = self.table_text()
        row = next(line for line in good.splitlines() if line.startswith(f"{user},"))
        spoilt = self.rng.choice([row.replace(",1,", ",Ja,"), row + ",x", "1.2E+15" + row[len(user) :], None])
        self.export_table(
            good.replace(f"\n{row}\n", f"\n{spoilt}\n") if spoilt else good.replace("out_i", "opt_out_i")
        )

    def spoil_an_unsubscription(self):
        user, when = self.someone(), now()
        self.no_in_app.add(user)
        good = f"{user},{when},unsubscribe,\n"
        spoilt = [
            f"{user},{when},unsubscribe,oops\n",
            f"{user},yesterday,unsubscribe,\n",
            f"{user},{when},unsubscribe\n",
            f"1.2E+15,{when},unsubscribe,\n",
            f"{user},{when},Unsubscribed,\n",
        ]
        path, start = self.log(self.rng.choice(spoilt))
        self.mends.append(lambda: self.write(path, start + good))

    def break_a_line_of_json(self):
        user = self.someone()
        self.no_in_app.add(user)
        view = json.dumps({"user": USERS[-1], "time": now(), "event": "view"}) + "\n"
        good, path = json.dumps({"user": user, "time": now(), "event": "unsubscribe"}), f"app/{now()}.jsonl"
        self.write(path, view + self.rng.choice([good[:-1], good[1:]]) + "\n")
        self.mends.append(lambda: self.write(path, view + good + "\n"))

    def date_an_unsubscription_ahead(self):
        user = self.someone()
        self.no_in_app.add(user)
        self.ahead.add(user)
        self.log(f"{user},{now() + 8 * 3600},unsubscribe,\n")

    def lose_an_unsubscription_in_a_rewriting(self):
        user = self.someone()
        self.no_in_app.add(user)
        path, start = self.log("")  # first, since a file's oldest row outlasts any rewriting
        self.write(path, f"{start}{user},{now()},unsubscribe,\n")
        self.sync()
        self.write(path, start)

    def fill_redis(self):
        self.unsubscribe()
        self.project.redis.client.config_set("maxmemory", 1)
        self.project.sync(code=1, env=IMPATIENT)
        self.project.redis.client.config_set("maxmemory", 0)
        self.check()

    def restore_redis(self):
        self.mend()
        self.project.redis.back_up()
        user = self.someone()
        row = f"{HEADER}{user},{now()},unsubscribe,\n"
        self.no_in_app.add(user)
        self.server.post_rows("app", row)
        self.change_in_crm()
        self.sync()
        self.forget()
        self.check()
        self.project.redis.restore()
        self.check()
        if self.rng.random() < 0.5:
            self.project.run("rebuild")
            self.check()
        self.mends.append(lambda: self.server.post_rows("app", row))

    # The lists.

    def sync(self, *options):
        return self.project.sync(*options, code=(0, 1, 3))

    def lists(self):
        """By each interface; or none, if they are refused."""
        run = self.project.run
        exported = run("export", code=(0, 1, 2))
        status = 200 if not exported.code else 409 if exported.code == 1 else 400
        if exported.code:
            assert exported.stdout == "" and (
                "tagsync sync" in exported.stderr or "sync, or change" in exported.stderr
            )
        page = self.server.get("/v1/audience/members", status, limit=100).json.get("members", [])
        walked = run("walk", "u.n_i >= 0", program=BINARY.with_name("library_driver"), code=None).stdout
        for row in run("export", "--changes", "mail", code=exported.code).csv_rows:
            self.mailing_list ^= {row["user_id"]}
            assert (row["user_id"] in self.mailing_list) == (row["change"] == "entered")
        steps = "event is not null,never"
        found = {
            "export": exported.stdout.split()[1:],
            "few": [
                *run("export", AMONG_FEW, code=exported.code).stdout.split()[1:],
                *set(exported.stdout.split()[1:]) - set(FEW),
            ],
            "report": run(
                "report", "funnel", "--steps", steps, "--reached", 1, "--format", "csv", code=exported.code
            ).stdout.split()[1:],
            "page": [member["user_id"] for member in page],
            "download": self.server.get("/v1/audience/export", status).text.split()[1:]
            if status == 200
            else [],
            "library": walked.split("->")[0].split(),
            "changes": self.mailing_list if status == 200 else [],
        }
        return {name: set(users) for name, users in found.items()}

    def mailable(self):
        return set(USERS) - self.no_in_app - self.no_in_crm - self.erased

    def check(self):
        for name, users in self.lists().items():
            assert users - self.mailable() == set(), name
        for user in self.erased:
            self.server.get(f"/v1/users/{user}", 404)

    def mend(self):
        while self.mends:
            self.mends.pop(0)()
        self.export_table()
        assert "error" not in self.sync("--accept")
        for name, users in self.lists().items():
            assert users == self.mailable(), name
        assert self.project.run("count", "u.n_i >= 0").stdout == f"{len(self.mailable())}\n"


REAL = [
    World.unsubscribe,
    World.resubscribe,
    World.change_in_crm,
    World.change_in_crm,
    World.forget,
    World.bounce,
]
ACCIDENTS = [
    World.touch_mend_or_copy_an_old_table,
    World.touch_mend_or_copy_an_old_table,
    World.cut_a_table_short,
    World.post_a_table_in_parts,
    World.spoil_a_table,
    World.spoil_an_unsubscription,
    World.break_a_line_of_json,
    World.date_an_unsubscription_ahead,
    World.lose_an_unsubscription_in_a_rewriting,
    World.fill_redis,
    World.restore_redis,
]


@pytest.mark.plain
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_list_has_someone_who_said_no(make_project, make_redis, seed):
    rng = random.Random(seed)
    world = World(make_project(make_redis()), rng, list(TABLES)[seed % len(TABLES)])
    with serving(world.project) as world.server:
        accidents = rng.sample(ACCIDENTS, len(ACCIDENTS))
        for happening in (one for accident in accidents for one in (rng.choice(REAL), accident)):
            print(happening.__name__)
            happening(world)
            world.sync()
            world.check()
            if rng.random() < 0.15:
                world.mend()
        world.mend()
