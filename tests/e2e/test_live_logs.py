"""Reading input again never changes a result, whatever happens to the files in between."""

import gzip
import os
import random
import shutil
import signal
from collections import Counter

import pytest

from tests.support import wait_until
from tests.support.project import Project

HEADER = "user,time,order,amount\n"


def configure(project: Project, **settings: object) -> None:
    source = {"user": "user", "time": "time", "fields": {"amount": "integer"}, **settings}
    source |= {} if {"command", "files"} & set(settings) else {"files": "logs/*"}
    project.configure({"sources": {"app": source}, "tags": {"t.n_i": "count()", "t.sum_i": "sum(amount)"}})
    project.as_of = "2026-10-01"


def row(user: object, amount: int, order: int = 1, day: int = 1) -> str:
    return f"{user},2026-09-{day:02} 10:00:00,{order},{amount}\n"


def sums(project: Project) -> dict[str, int]:
    return {user: document["t"]["sum_i"] for user, document in project.documents().items()}


def counts(summary: dict[str, int]) -> tuple[int, int]:
    return summary["rows_new"], summary["rows_repeated"]


def test_a_log_through_its_life(project):
    configure(project)
    logs = project.folder / "logs"
    project.write("logs/app.log", HEADER + row(1, 5) + row(1, 5) + row(2, 12)[:-2])
    assert counts(project.sync()) == (3, 0)
    assert sums(project) == {"1": 10, "2": 1}

    project.append("logs/app.log", "2\n" + row(1, 5))
    assert counts(project.sync()) == (2, 0)
    assert sums(project) == {"1": 15, "2": 12}

    (logs / "app.log").rename(logs / "app.log.1")
    project.append("logs/app.log.1", row(1, 5))
    project.write("logs/app.log", HEADER + row(3, 7, day=2))
    assert counts(project.sync()) == (2, 0)

    project.write("logs/app.log.1.gz", gzip.compress((logs / "app.log.1").read_bytes()))
    assert counts(project.sync()) == (0, 5)
    (logs / "app.log.1").unlink()
    assert counts(project.sync()) == (0, 0)

    project.write("logs/export.csv", HEADER + row(4, 1) + row(3, 7, day=2) + row(1, 5))
    assert counts(project.sync()) == (1, 2)
    assert sums(project) == {"1": 20, "2": 12, "3": 7, "4": 1}
    project.assert_index_equals_preview()


@pytest.mark.parametrize("seed", range(2))
def test_a_log_that_is_cut_rotated_and_compressed_at_random(project, seed):
    """Rows repeat within a file, so counting one twice or not at all both show."""
    configure(project)
    chance = random.Random(seed)
    logs = project.folder / "logs"
    live = project.write("logs/app.log", "")
    expected: Counter[str] = Counter()
    unwritten, generation = HEADER, 1
    for _ in range(14):
        for _ in range(chance.randrange(4)):
            user, amount = str(chance.randrange(10, 13)), chance.choice([100, 234])
            unwritten += row(user, amount, day=generation)
            expected[user] += amount
        action = chance.choice(["write", "write", "write", "rename", "truncate", "compress"])
        cut = chance.randrange(len(unwritten) + 1) if action == "write" else len(unwritten)
        project.append("logs/app.log", unwritten[:cut])
        unwritten = unwritten[cut:]
        if action in ("rename", "truncate"):
            (shutil.move if action == "rename" else shutil.copy)(live, logs / f"app.log.{generation}")
            live.write_text("")
            unwritten, generation = HEADER, generation + 1
        for old in logs.glob("*[0-9]") if action == "compress" else ():
            project.write(f"logs/{old.name}.gz", gzip.compress(old.read_bytes()))
            old.unlink()
        project.sync(code=(0, 3))
    project.append("logs/app.log", unwritten)
    project.sync()
    assert sums(project) == expected
    project.assert_index_equals_preview()


def test_a_log_is_followed_to_a_rotated_name_that_the_glob_does_not_match(project):
    configure(project, files="logs/app.log")
    live = project.write("logs/app.log", HEADER + row(1, 1))
    rotations = [
        lambda: live.rename(live.with_name("app.log.1")),
        lambda: shutil.copy(live, live.with_name("app-2026.log")),
        lambda: project.write("logs/app.log.2.gz", gzip.compress(live.read_bytes())),
    ]
    for day, rotate in enumerate(rotations, 2):
        project.sync()
        project.append("logs/app.log", row(2, 10, day=day))
        rotate()
        project.write("logs/app.log", HEADER + row(1, 1, day=day) * day * 2)
        project.write("logs/app.draft", HEADER + row(3, 1))
    project.sync()
    assert sums(project) == {"1": 19, "2": 30}


def test_an_edit_in_the_middle_of_a_growing_table_is_seen_under_watch(project):
    def table(users, leaver):
        rows = (f"{n},2026-09-01,{int(n == leaver)},{'x' * 20_000}\n" for n in range(users))
        return ("user,time,crm.out_i,note\n" + "".join(rows)).encode()

    project.configure(
        {"sources": {"crm": {"kind": "tags", "files": "*.csv", "user": "user", "time": "time"}}}
    )
    file = project.write("crm.csv", table(9, None))
    project.sync()
    with file.open("r+b") as rewritten:
        rewritten.write(table(10, 4))
    watcher = project.start("sync", "--watch")
    watcher.wait_for_output("documents written")
    watcher.stop()
    assert project.run("get", "4", "--json").json["crm"] == {"out_i": 1}


def test_with_id_the_row_read_last_wins(project):
    configure(project, id="order")
    first = HEADER + row(1, 10) + row(1, 20, order=2)
    project.write("logs/b.csv", first, mtime="2026-09-02")
    project.write("logs/a.csv", HEADER + row(1, 11), mtime="2026-09-03")
    project.sync()
    assert sums(project) == {"1": 31}

    project.write("logs/backup.csv", first)
    project.append("logs/b.csv", row(1, 300, order=3))
    project.sync()
    assert sums(project) == {"1": 331}

    for amount in (12, 11):  # back to what the file said before
        project.write("logs/a.csv", HEADER + row(1, amount))
        project.sync()
        assert sums(project) == {"1": 320 + amount}


def test_a_correction_that_where_skips_takes_its_event_back(project):
    def check(expected):
        assert sums(project) == expected
        project.assert_index_equals_preview()

    configure(project, id="order", where="amount >= 10")
    project.write("logs/a.csv", HEADER + row(1, 10) + row(1, 20, order=2) + row(2, 30), mtime="2026-09-02")
    project.sync()
    project.write("logs/b.csv", HEADER + "1,,1,0\n" + row(2, 0) + row(3, 0), mtime="2026-09-03")
    summary = project.sync()
    assert (*counts(summary), summary["rows_skipped"]) == (0, 0, 3)
    check({"1": 20})

    # A line that is half written takes nothing back for good, and nor does reading an old file again revive it.
    for rest, expected in [(row(1, 25, order=2)[:-2], {}), ("5\n" + row(2, 35), {"1": 25, "2": 35})]:
        project.append("logs/b.csv", rest, mtime="2026-09-04")
        project.sync()
        check(expected)
    (project.folder / "logs/b.csv").unlink()
    configure(project, id="order", where="amount >= 10", fields={"amount": "integer", "order": "string"})
    project.sync()
    assert sums(project) == {"1": 25, "2": 35}


def test_an_export_with_a_new_column_counts_once_and_a_rotated_log_adds(project):
    def wider(rows: str) -> str:
        return HEADER.replace("\n", ",city\n") + rows.replace("\n", ",Bern\n")

    configure(project)
    rows = row(1, 5) + row(3, 1) + row(2, 7, day=2)
    project.write("logs/app.csv", HEADER + rows)
    project.sync()
    project.write("logs/app.csv", wider(rows))
    assert counts(project.sync()) == (0, 3)
    assert sums(project) == {"1": 5, "2": 7, "3": 1}

    project.write("logs/app.csv", wider(row(2, 8, day=2) + row(3, 1, day=3)))
    project.sync()
    assert sums(project) == {"1": 5, "2": 15, "3": 2}


def test_a_failed_file_is_not_done_and_holds_nothing_else_up(project):
    configure(project)
    project.write("logs/good.csv", HEADER + row(1, 5))
    project.write("logs/bad.csv", HEADER + row(2, 5) + "2,soon,1,5\n" * 30)
    for _ in range(2):
        assert "logs/bad.csv: 30 of 31 rows cannot be read" in project.run("sync", code=1).stderr
        assert sums(project) == {"1": 5}
    project.write("logs/bad.csv", HEADER + row(2, 5) * 31)
    project.sync()
    assert sums(project) == {"1": 5, "2": 155}


def test_streams_are_each_a_file(project):
    configure(project)
    assert counts(project.sync("-", stdin=HEADER + row(1, 5) + row(1, 5).strip())) == (2, 0)
    assert counts(project.sync("-", stdin=gzip.compress((HEADER + row(1, 5) * 3).encode()))) == (1, 2)
    os.mkfifo(project.folder / "pipe")
    running = project.start("sync", "pipe")
    (project.folder / "pipe").write_text(HEADER + row(2, 7))
    running.wait()
    assert sums(project) == {"1": 15, "2": 7}


SCRIPT = 'echo "$TAGSYNC_SINCE $TAGSYNC_EXAMPLE_TOKEN" >> since; cat rows; exit "$(cat status)"'


def test_a_command_is_asked_for_changes_since_its_last_success(project):
    configure(project, command=["sh", "-c", SCRIPT], id="order")
    project.env["TAGSYNC_EXAMPLE_TOKEN"] = "secret"
    project.write("rows", HEADER + row(1, 5) + row(2, 700)[:-2])
    project.write("status", "3")
    assert "the command sh failed with exit status 3" in project.run("sync", code=1).stderr
    assert sums(project) == {"1": 5}

    project.write("status", "0")
    for amount in (6, 7):
        project.write("rows", HEADER + row(1, amount).strip())
        project.sync()
        assert sums(project) == {"1": amount}
    never, still_never, later = (project.folder / "since").read_text().split()
    assert never == still_never == "1970-01-01T00:00:00Z" and later > "2026"


def test_half_a_snapshot_takes_no_tags_away(project):
    source = {
        "kind": "tags",
        "snapshot": True,
        "user": "user",
        "time": "time",
        "command": ["sh", "-c", SCRIPT],
    }
    project.configure({"sources": {"crm": source}})
    project.write("rows", "user,time,crm.out_i\n1,2026-09-01,1\n2,2026-09-01,1\n")
    project.write("status", "0")
    project.sync()
    project.write("rows", "user,time,crm.out_i\n1,2026-09-02,0\n")
    project.write("status", "1")
    project.run("sync", code=1)
    assert [document["crm"] for document in project.documents().values()] == [{"out_i": 1}] * 2


def test_stopping_ends_a_silent_command(project):
    configure(project, command=["sh", "-c", "echo $$ > pid.new; mv pid.new pid; exec sleep 600"])
    running = project.start("preview")
    wait_until((project.folder / "pid").exists, "the command to start")
    running.stop(None, signal.SIGTERM)
    with pytest.raises(ProcessLookupError):
        os.kill(int((project.folder / "pid").read_text()), 0)


def test_undated_tags_take_the_time_of_their_file(project):
    project.configure(
        {"sources": {"crm": {"kind": "tags", "files": "crm/*", "user": "key", "user_format": "rowkey"}}}
    )
    for day, tier in ((3, "a"), (1, "a"), (2, "b")):
        project.write(f"crm/{day}.csv", f"key,cf:crm.tiers\nFF000000,{tier}", mtime=f"2026-09-0{day}")
        project.sync(as_of="2026-10-01")
    assert project.assert_index_equals_preview() == {"255": {"user_id": "255", "crm": {"tier_s": "a"}}}
    os.utime(project.folder / "crm/2.csv", (1790000000, 1790000000))
    project.sync()
    assert project.assert_index_equals_preview()["255"]["crm"] == {"tier_s": "b"}


@pytest.mark.plain
def test_a_large_log_is_resumed_and_still_known_when_compressed(project):
    configure(project)
    rows = HEADER.replace("order", "note") + "".join(
        f"1,{1788256800 + i},{'x' * 900_000},1\n" for i in range(80)
    )
    project.write("logs/app.log", rows)
    assert counts(project.sync()) == (80, 0)
    project.append("logs/app.log", row(1, 5))
    assert counts(project.sync()) == (1, 0)
    project.write("logs/app.log.gz", gzip.compress((rows + row(1, 5) * 2).encode(), 1))
    (project.folder / "logs/app.log").unlink()
    assert counts(project.sync()) == (1, 0)
    assert sums(project) == {"1": 90}


def test_a_burst_of_junk_does_not_hold_a_log_up(project):
    configure(project)
    project.write("logs/app.log", HEADER + row(1, 5) * 10)
    project.sync()
    project.append("logs/app.log", "at some.stack.Frame\n" * 30 + row(1, 5))
    assert project.sync(code=3)["rows_rejected"] == 30
    assert sums(project) == {"1": 55}


def test_a_rejected_row_of_a_snapshot_takes_no_tags_away(project):
    source = {"kind": "tags", "snapshot": True, "user": "user", "time": "time", "files": "*.csv"}
    project.configure({"sources": {"crm": source}})
    header = "user,time,crm.out_i\n"
    project.write("1.csv", header + "".join(f"{user},2026-09-01,1\n" for user in "1234"))
    project.write("2.csv", header + "1,2026-09-02,0\n2,2026-09-02,1,extra\n3,soon,1\n")
    documents = project.preview(code=3)
    assert {user: document["crm"]["out_i"] for user, document in documents.items()} == {
        "1": 0,
        "2": 1,
        "3": 1,
    }
