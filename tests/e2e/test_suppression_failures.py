"""While a source that `suppress` depends on has missed input, there are no lists."""

import pytest

from tests.support import wait_until
from tests.support.project import BINARY
from tests.support.server import serving

EVENTS = {"user": "user", "time": "time"}
TABLE = {"kind": "tags", "user": "user"}
CONFIG = {
    "sources": {
        "app": EVENTS | {"files": "app/*", "event": "event"},
        "quit": EVENTS | {"files": "quit/*", "fields": {"reason": "string"}},
        "crm": TABLE | {"files": "crm/*"},
        "scores": TABLE | {"files": "scores/*"},
    },
    "funnels": {
        "leave": {
            "steps": [{"name": "a", "where": "source = 'quit'"}, {"name": "b", "where": "reason = 'x'"}]
        }
    },
    "tags": {
        "u.quit_i": "count() where event = 'quit'",
        "u.home_i": "count() where event = 'home' and hour >= 0",
        "u.other_i": "count() where not (source = 'quit' or reason = 'x')",
        "u.reasons_i": "distinct(reason)",
        "u.visits_i": "distinct(session) where source = 'app'",
        "u.barred_i": "crm.out_i = 1",
    },
    "suppress": "crm.out_i = 1",
}
BROKEN = "customer,time,crm.out_i\n2,2026-09-02,1\n"
REPORT = ["report", "funnel", "--steps", "home,pay", "--reached", "home"]


def start(project, **sources):
    project.configure(CONFIG | {"sources": CONFIG["sources"] | sources})
    project.write("app/a.csv", "user,time,event\n" + "".join(f"{n},2026-08-01,home\n" for n in "123"))
    project.write("quit/a.csv", "user,time,reason\n1,2026-08-02,price\n")
    project.write("crm/a.csv", "user,crm.out_i,crm.age_i\n1,1,30\n", mtime="2026-09-01")
    project.write("scores/a.csv", "user,ml.score_d\n1,0.5\n")
    return project


def listed(project, *arguments):
    return sorted(project.run("export", *arguments).stdout.split()[1:])


def refusal(project):
    result = project.run("export", code=1)
    assert result.stdout == ""
    return result.stderr


def test_every_list_waits_for_a_failed_file(project):
    start(project).write("crm/b.csv", BROKEN)
    project.sync(code=1)
    project.sync("--source", "app")
    project.sync("--source", "crm", "-", stdin="user,crm.out_i\n3,0\n")
    assert "source crm has failed" in refusal(project) and "crm/b.csv" in refusal(project)
    assert "source crm has failed" in project.run(*REPORT, code=1).stderr
    walked = project.run("walk", "u.home_i > 0", program=BINARY.with_name("library_driver"), code=(0, 1))
    assert walked.stdout.split("->")[0].split() == [] and "source crm" in walked.stdout + walked.stderr
    assert listed(project, "--include-suppressed") == ["1", "2", "3"]
    assert project.run("count", "u.home_i > 0").stdout == "2\n"
    with serving(project) as server:
        server.post_rows("crm", "user,crm.out_i\n3,0\n")
        server.get("/v1/audience/members", 409)
        server.get("/v1/audience/export", 409)
        project.write("crm/b.csv", BROKEN.replace("customer", "user"))
        project.sync("--dry-run")
        refusal(project)
        project.sync()
        assert server.get("/v1/audience/members").json["members"] == [{"user_id": "3"}]
    assert listed(project) == ["3"]


def test_only_the_sources_that_suppress_can_read_matter(project):
    blocking = {
        "u.barred_i = 1": {"crm"},
        "u.quit_i > 0": {"app", "quit"},
        "u.home_i > 5": {"app"},
        "u.other_i > 5": {"app"},
        "u.reasons_i > 0 or ml.score_d > 1": {"quit", "scores"},
        "u.visits_i > 5": {"app", "quit"},
        "funnel.leave.level_i > 0": {"quit"},
    }
    start(project).sync()
    for source in CONFIG["sources"]:
        broken = project.write(f"{source}/b.csv", BROKEN)
        project.sync(code=1)
        for suppress, sources in blocking.items():
            project.configure(CONFIG | {"suppress": suppress})
            project.run("export", code=int(source in sources))
        broken.unlink()
        project.sync("--accept")


def test_a_failed_command_and_its_lost_column(project):
    start(project, crm=TABLE | {"command": ["cat", "crm/a.csv"]}).sync()
    (project.folder / "crm/a.csv").unlink()
    project.sync(code=1)
    assert "source crm has failed" in refusal(project)
    project.write("crm/a.csv", "user,crm.gone_i\n2,1\n")
    project.sync()
    assert "output of cat no longer has the column crm.out_i" in refusal(project)
    project.write("crm/a.csv", "user,crm.out_i\n2,1\n")
    project.sync()
    assert listed(project) == ["3"]


def test_input_that_is_only_ever_given(project):
    start(project).write("crm/b.csv", BROKEN)
    project.sync(code=1)
    start(project, crm=TABLE).sync("--accept", "--source", "crm", "crm/a.csv")
    assert listed(project) == ["2", "3"]
    project.sync("--source", "crm", "-", stdin=BROKEN, code=1)
    project.sync()
    assert "give it to tagsync sync again" in refusal(project)
    project.sync("--source", "crm", "-", stdin=BROKEN.replace("customer", "user"))
    assert listed(project) == ["3"]


def test_a_watcher_stops_lists_and_starts_them_again(project):
    start(project).sync()
    watcher = project.start("sync", "--watch")
    project.write("crm/b.csv", BROKEN)
    wait_until(lambda: "source crm has failed" in project.run("export", code=None).stderr)
    project.write("mended.csv", BROKEN.replace("customer", "user")).replace(project.folder / "crm/b.csv")
    wait_until(lambda: project.run("export", code=None).code == 0)
    assert listed(project) == ["3"]
    watcher.stop()


def test_a_failure_that_ends_the_run_early(project):
    start(project).sync()
    start(project, crm=TABLE | {"files": "crm/*", "where": "user != 'test'"}).write("crm/b.csv", BROKEN)
    project.sync(code=1)
    assert "source crm has failed" in refusal(project)


@pytest.mark.parametrize("way_out", ["column", "accept"])
def test_a_path_that_loses_the_column(project, way_out):
    start(project).sync()
    project.write("crm/ages.csv", "user,crm.age_i\n2,40\n")
    project.write("crm/a.csv", "user,crm.out_i\n1,1\n")
    project.sync()
    assert listed(project) == ["2", "3"]
    for content in ["", "user,crm.optout_i\n2,1\n", "user,crm.optout_i\n3,0\n"]:
        file = project.write("crm/a.csv", content)
        project.sync()
    assert "crm/a.csv no longer has the column crm.out_i" in refusal(project)
    if way_out == "column":
        project.write("crm/a.csv", "user,crm.out_i\n2,1\n")
    else:
        file.rename(file.with_name("other.csv"))
        project.sync()
        refusal(project)
        project.sync("--accept")
    project.sync()
    assert listed(project) == (["3"] if way_out == "column" else ["2", "3"])
