"""One true list of events, exported in every usual way: each result is right, or refused."""

import os
import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pytest

SEEDS = int(os.environ.get("TAGSYNC_INVARIANT_SEEDS", "6"))
START, DAY = 1788220800, 86400
PRECISIONS = {"second": (1, "%F %T"), "minute": (60, "%F %R"), "hour": (3600, "%F %H"), "date": (DAY, "%F")}
TAGS = {"u.n_i": "count()", "u.sum_i": "sum(amount)"}


@dataclass(frozen=True)
class Event:
    time: int
    user: int
    event: str
    item: str
    amount: int
    serial: int


class Exports:
    """Writes files a minute apart. Each story yields what the events should be after each of its steps."""

    def __init__(self, project, rng, precision):
        self.project, self.rng, self.mtime = project, rng, START + 60 * DAY
        step, self.time_format = PRECISIONS[precision]
        users, days = rng.choice([(5, 20), (40, 8), (400, 30), (3000, 12)])
        self.has_serial, self.has_stamp = rng.random() < 0.5, rng.random() < 0.5
        drawn = (
            Event(
                START + rng.randrange(days * DAY) // step * step,
                rng.randrange(users),
                rng.choice(["view", "view", "pay"]),
                rng.choice("ab"),
                rng.randrange(1, 30),
                serial,
            )
            for serial in range(rng.choice([300, 2000]))
        )
        # With precise times, rows that are equal in every cell are one event by definition.
        distinct = {e if step > 60 else replace(e, serial=0): e for e in drawn}
        self.events = sorted(distinct.values(), key=lambda e: e.time)
        self.answer = "replace"

    def write(self, path, events, mtime=None):
        self.mtime += 60
        lines = ["user,time,event,item,amount" + ",serial" * self.has_serial + ",exported" * self.has_stamp]
        for e in events:
            time = datetime.fromtimestamp(e.time, UTC).strftime(self.time_format)
            extras = f",{e.serial}" * self.has_serial + f",{self.mtime}" * self.has_stamp
            lines.append(f"{e.user},{time},{e.event},{e.item},{e.amount}{extras}")
        self.project.write(
            f"logs/{path}", "\n".join(lines) + self.rng.choice(["", "\n"]), mtime or self.mtime
        )

    def correct(self, start, end):
        for at in self.rng.sample(range(start, end), (end - start) // 50):
            self.events[at] = replace(self.events[at], amount=self.events[at].amount + 100)

    def cuts(self, count):
        """Even parts, each of which starts at a new time if the times are coarse."""
        places = [len(self.events) * part // count for part in range(count)]
        if "%R" not in self.time_format and "%T" not in self.time_format:
            places = [[e.time for e in self.events].index(self.events[at].time) for at in places]
        return [*places, len(self.events)]

    def parts(self):
        self.answer = "add"
        events, count = self.rng.sample(self.events, len(self.events)), self.rng.choice([2, 8])
        for part in range(count):
            self.write(f"part-{part}.csv", events[part::count])
            if self.rng.random() < 0.3:
                yield [e for done in range(part + 1) for e in events[done::count]]
        yield events

    def rotated_log(self):
        self.answer = "add"
        cuts = self.cuts(4)
        for start, end in zip(cuts, cuts[1:], strict=False):
            self.write("app.log", self.events[start:end])
            yield self.events[:end]

    def windows(self, name, width):
        cuts = self.cuts(7)
        for last in range(3, 8):
            start = cuts[max(0, last - width)]
            if last > 3:  # the first rows of a window cannot be told from ones that have rolled off
                self.correct(cuts[max(0, last - width) + 1], cuts[last - 1])
            self.write(name.format(last), self.events[start : cuts[last]])
            if "{" not in name or last == 7 or self.rng.random() < 0.7:
                yield self.events[: cuts[last]]

    def growing_reexports(self):
        return self.windows("day-{}.csv", 7)

    def rolling_reexports(self):
        return self.windows("day-{}.csv", 3)

    def growing_file(self):
        return self.windows("all.csv", 7)

    def rolling_file(self):
        return self.windows("week.csv", 3)

    def corrected_file(self):
        for _ in range(3):
            self.write("all.csv", self.events)
            yield self.events
            self.correct(0, len(self.events))
            at = self.rng.randrange(len(self.events) // 2, len(self.events))
            self.events[at] = replace(self.events[at], user=99_999)
            del self.events[self.rng.randrange(len(self.events) // 2, len(self.events))]

    def old_export_comes_late(self):
        old = self.events[: self.cuts(3)[2]]
        self.correct(0, len(old))
        self.write("new.csv", self.events)
        yield self.events
        self.write("old.csv", old, mtime=START + 50 * DAY)
        yield self.events

    def days_then_a_corrected_whole(self):
        cuts = self.cuts(5)
        for day, (start, end) in enumerate(zip(cuts, cuts[1:], strict=False)):
            self.write(f"day-{day}.csv", self.events[start:end])
        before = list(self.events)
        yield before
        self.correct(0, len(self.events))
        self.write("whole.csv", self.events)
        yield self.events
        (self.project.folder / "logs/whole.csv").unlink()
        self.project.run("reset", "--yes", "--input", "logs/whole.csv")
        yield before


STORIES = [
    "parts",
    "rotated_log",
    "growing_reexports",
    "rolling_reexports",
    "growing_file",
    "rolling_file",
    "corrected_file",
    "old_export_comes_late",
    "days_then_a_corrected_whole",
]


def configure(project, **settings):
    fields = {"item": "string", "amount": "integer"}
    source = {"files": "logs/*", "user": "user", "time": "time", "event": "event", "fields": fields}
    project.configure({"sources": {"app": source | settings}, "tags": TAGS})


def totals(events):
    counts, sums = Counter(), Counter()
    for e in events:
        counts[str(e.user)] += 1
        sums[str(e.user)] += e.amount
    return {user: (counts[user], sums[user]) for user in counts}


def stored(project):
    rows = project.run("export", "--tags", "u.*").csv_rows
    return {row["user_id"]: (int(row["u.n_i"]), int(row["u.sum_i"])) for row in rows}


@pytest.mark.parametrize("seed", range(max(1, SEEDS // 6)))
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("story", STORIES)
def test_every_result_is_right_or_refused(project, story, precision, seed):
    exports = Exports(project, random.Random(f"{story} {precision} {seed}"), precision)
    project.as_of = "2027-01-01"
    configure(project)
    for expected in getattr(exports, story)():
        dry = project.run("sync", "--json", "--dry-run", "--as-of", project.as_of, code=(0, 1))
        result = project.run("sync", "--json", "--as-of", project.as_of, code=dry.code)
        assert result.json_lines[0]["decisions"] == dry.json_lines[0]["decisions"]
        if result.code:
            assert precision != "second", result.stderr
            assert "overlap" in result.stderr
            configure(project, overlap=exports.answer)
            project.sync()
        assert stored(project) == totals(expected)
    if story not in ("rotated_log", "rolling_file"):  # the others leave all their input in place
        project.assert_index_equals_preview()
