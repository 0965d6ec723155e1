"""A store that a release wrote opens, whole, in every later release.

tests/data/format-1 has a Redis dump, the configuration and input behind it, and the profiles that it must give.
Those files never change.
"""

import json
import shutil

from tests.support import ROOT
from tests.support.redis_server import RedisServer

FROZEN = ROOT / "tests/data/format-1"
CLOCK = "2026-09-10"


def test_format_1(make_project, tmp_path):
    shutil.copy(FROZEN / "dump.rdb", tmp_path)
    expected = {
        user["user_id"]: user
        for user in map(json.loads, (FROZEN / "profiles.jsonl").read_text().splitlines())
    }
    with RedisServer(tmp_path, "--appendonly", "no") as redis:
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
