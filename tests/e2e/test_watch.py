"""`sync --watch` follows the files, the commands and the clock."""

import time

import pytest

from tests.support import wait_until

CONFIG = """
    sources:
      app: {files: "*.csv", user: user, time: time}
      pushed: {command: [cat, rows.txt], user: user, time: time}
    tags:
      usage.events_i: count()
      usage.just_now_i: count() over 3s
"""


def usage(project, user):
    return (
        project.documents().get(user, {}).get("usage")
        if project.engine.indexes(f"{project.name}.1")
        else None
    )


@pytest.mark.threads
def test_it_follows_files_commands_and_the_clock(project):
    project.configure(CONFIG)
    project.write("a.csv", "user,time\n1,2026-09-01\n")
    project.write("rows.txt", "user,time\n")
    watcher = project.start("sync", "--watch", "--every", "1s")
    wait_until(lambda: usage(project, "1"))

    project.append("a.csv", f"2,{time.time():.3f}\n")
    project.write("rows.txt", "user,time\n3,2026-09-01\n")
    wait_until(lambda: usage(project, "2") == {"events_i": 1, "just_now_i": 0})
    wait_until(lambda: usage(project, "3"))

    project.write("bad.csv", "who,when\n4,2026-09-01\n")
    watcher.wait_for_output("bad.csv")
    project.append("a.csv", "5,2026-09-01\n")
    wait_until(lambda: usage(project, "5"))
    assert "bad.csv" in project.run("status", code=1).stdout
    project.write("bad.csv", "user,time\n4,2026-09-01\n")
    watcher.wait_for_output("syncing again")
    watcher.stop()
    project.assert_index_equals_preview()
    assert project.sync()["rows_new"] == 0


@pytest.mark.plain
def test_an_idle_watcher_leaves_the_servers_nearly_alone(make_project, make_redis):
    project = make_project(make_redis())
    project.configure({"sources": {"app": {"files": "*.csv", "user": "user", "time": "time"}}})
    project.write("a.csv", "user,time\n1,2026-09-01\n")
    watcher = project.start("sync", "--watch")
    watcher.wait_for_output("1 documents written")

    def rounds():
        return project.redis.client.info("commandstats")["cmdstat_info"]["calls"]

    before = rounds()
    time.sleep(2)  # twenty looks at the files
    assert rounds() - before <= 4  # this test's own call, and the three of one round
    watcher.stop()
