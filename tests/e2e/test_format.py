"""A store that a release wrote opens, whole, in every later release.

tests/data/format-1 has a Redis dump, the configuration and input behind it, and the profiles that it must give.
Those files never change.
"""

import json
import shutil
from contextlib import contextmanager

from tests.support import ROOT
from tests.support.faults import count_commands, kill_at_command, some_of
from tests.support.redis_server import RedisServer

FROZEN = ROOT / "tests/data/format-1"
CLOCK = "2026-09-10"


@contextmanager
def old_store(frozen, folder):
    """Redis 6 cannot load the dump, so the system's Redis reads it, and its hashes are copied."""
    (folder / "dump").mkdir(parents=True)
    shutil.copy(frozen / "dump.rdb", folder / "dump")
    with RedisServer(folder / "redis", "--appendonly", "no") as redis:
        with RedisServer(folder / "dump", "--appendonly", "no", program="redis-server") as reader:
            for key in reader.client.scan_iter():
                redis.client.hset(key, mapping=reader.client.hgetall(key))
        yield redis


def test_format_1(make_project, tmp_path):
    """One test, since the dump fixes the index's name."""
    check_that_it_opens_whole(make_project, tmp_path)
    check_corrections_and_kills(make_project, tmp_path)


def check_that_it_opens_whole(make_project, tmp_path):
    expected = {
        user["user_id"]: user
        for user in map(json.loads, (FROZEN / "profiles.jsonl").read_text().splitlines())
    }
    with old_store(FROZEN, tmp_path) as redis:
        project = make_project(redis, name="test-format-1")
        shutil.copytree(FROZEN, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("input"))
        assert {user: project.run("get", user).json for user in expected} == expected

        # The dump was taken with the engine down, so it also has a backlog.
        assert project.sync("--source", "pushed", as_of=CLOCK)["documents_changed"] == 0
        assert project.documents() == expected

        shutil.copytree(FROZEN / "input", project.folder / "input")
        project.append("input/app.csv", "5\n")  # finishes the last line, whose 1 is withdrawn
        summary = project.sync(as_of="2026-09-20")
        assert (summary["rows_new"], summary["rows_repeated"]) == (1, 0)
        documents = project.assert_index_equals_preview(without=("forgotten",))
        assert documents["s_01"]["usage"]["seconds_i"] == 15

        project.write("input/app-again.csv", "seconds,amount,item,event,session,time,user\n" + AGAIN)
        summary = project.sync()
        assert (summary["rows_new"], summary["rows_repeated"], summary["rows_skipped"]) == (0, 1, 1)


AGAIN = ",,sku-1,cart,a,2026-09-01 10:00:00.250,255\n,,,home,,2026-09-01 09:00:00,forgotten\n"


@contextmanager
def upgraded(make_project, folder):
    """The old store with none of its input, but a new export that corrects the payment and the order."""
    with old_store(FROZEN, folder) as redis:
        project = make_project(redis)
        project.name = "test-format-1"
        project.engine.delete_indexes("test-format-1*")
        shutil.copytree(FROZEN, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("input"))
        project.write("input/app.csv", (FROZEN / "input/app.csv").read_text().replace("19.99", "5"))
        project.write(
            "input/orders.jsonl", '{"user":255,"time":"2026-09-01T10:06:00Z","order":"o1","total":3}\n'
        )
        project.as_of = CLOCK
        yield project


def check_corrections_and_kills(make_project, tmp_path):
    expected = {
        user["user_id"]: user
        for user in map(json.loads, (FROZEN / "profiles.jsonl").read_text().splitlines())
    }
    expected["255"]["usage"] |= {"total_d": 3.0, "by_item_d": [{"key": "sku-1", "value": 10.0}]}
    with upgraded(make_project, tmp_path / "whole") as project:
        commands = count_commands(project, "sync", "--as-of", CLOCK)
        assert project.documents() == expected
        assert json.loads(project.redis.client.hget("test-format-1:{meta}:store", "catalog"))["format"] == 2

        listed = {row["input"]: row for row in project.run("inputs", "--json").json_lines}
        assert listed["input/app-words.csv"]["from"] == "2026-09-04T10:00:00+08:00"
        project.run("reset", "--yes", "--source", "app", "--input", "input/app-words.csv")
        assert "91" in expected and "91" not in project.documents()

    for number in some_of(commands):
        with upgraded(make_project, tmp_path / str(number)) as project:
            kill_at_command(project, number, "sync", "--as-of", CLOCK)
            project.sync()
            assert project.documents() == expected


def window(first, without=None):
    return "user,time,amount\n" + "".join(
        f"1,{1788220807 + n * 3600},5\n" for n in range(first, first + 30) if n != without
    )


def test_exports_that_format_1_read_follow_the_new_rules(make_project, tmp_path):
    """0.1.0 read window(0), window(5) and window(10) as rolling.csv, and rejected one row of spoilt.csv."""
    frozen = ROOT / "tests/data/format-1-exports"
    with old_store(frozen, tmp_path) as redis:
        project = make_project(redis, name="test-format-1-exports")
        shutil.copytree(frozen, project.folder, dirs_exist_ok=True)
        assert project.run("get", "1").json["t"] == {"rolling_i": 40, "spoilt_i": 2}
        project.write("rolling.csv", window(15, without=20))
        project.sync(as_of=CLOCK)
        assert project.documents()["1"]["t"] == {"rolling_i": 44, "spoilt_i": 3}
