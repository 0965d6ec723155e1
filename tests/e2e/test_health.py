"""`status`, the API and /metrics call a deployment healthy exactly when it is."""

import shutil
import time

import pytest

from tests.support import wait_until
from tests.support.project import document_id
from tests.support.server import serving

SOURCE = {"user": "user", "time": "time"}
ROWS = "user,time\n" + "".join(f"{n},2026-09-01\n" for n in range(40))


@pytest.fixture
def shop(project):
    project.configure({"sources": {"app": SOURCE | {"files": "logs/*.csv"}, "web": SOURCE}})
    project.write("logs/a.csv", ROWS)
    project.sync()
    assert problems(project) == ""
    return project


def problems(project):
    """What all three say."""
    result = project.run("status", "--json", code=(0, 1))
    with serving(project) as server:
        served, metrics = server.get("/v1/status").json, server.get("/metrics").text
    assert served["problems"] == result.json["problems"]
    assert served["healthy"] == result.json["healthy"] == (not result.code) == (not served["problems"])
    assert f"tagsync_healthy {int(served['healthy'])}\n" in metrics
    return "\n".join(served["problems"])


def test_an_old_clock(shop):
    shop.run("sync", "--as-of", int(time.time()) - 18 * 86400)
    assert "the tags are as of" in problems(shop)
    shop.run("status", "--max-age", "20d")


def test_documents_that_were_deleted(shop):
    shop.engine.delete_documents(shop.name, [document_id(str(n)) for n in range(30)])
    assert "has 10 documents, and should have 40" in problems(shop)
    shop.sync()
    assert problems(shop) == ""


def test_a_log_whose_new_rows_are_all_rejected(shop):
    watcher = shop.start("sync", "--watch")
    for count in range(1, 4):
        shop.append("logs/a.csv", "1,yesterday\n")
        wait_until(lambda count=count: watcher.stderr.count("1 rejected") == count)
    assert "most of its latest rows were rejected, 3 so far" in problems(shop)
    shop.append("logs/a.csv", "1,2026-09-02\n")
    wait_until(lambda: shop.run("status", code=None).code == 0)
    watcher.stop()


def test_a_folder_that_is_gone(shop, make_project):
    elsewhere = make_project(name=shop.name)
    elsewhere.write("tagsync.yaml", (shop.folder / "tagsync.yaml").read_text())
    assert problems(elsewhere) == ""
    shutil.rmtree(shop.folder / "logs")
    assert "the folder logs is gone" in problems(shop)
    assert "the folder logs is gone" in shop.run("sync").stderr
    assert "the folder logs is gone" in problems(elsewhere)


def test_a_failure_outlasts_the_success_of_another_source(shop):
    shop.write("logs/b.csv", "who,when\n1,2\n")
    shop.sync(code=1)
    shop.sync("--source", "web", "-", stdin=ROWS)
    assert "source app has failed" in problems(shop)


def test_a_server_that_only_takes_posts(project):
    project.configure({"sources": {"web": SOURCE}})
    with serving(project) as server:
        server.post_rows("web", ROWS + "1,never\n")
        assert 'tagsync_source_rows_rejected{source="web"} 1\n' in server.get("/metrics").text
    assert problems(project) == ""
    (source,) = project.run("status", "--json").json["sources"]
    assert (source["latest_input"], source["rows"], source["rows_rejected"]) == ("request body", 41, 1)
    assert "41 rows, 1 rejected" in project.run("status").stdout


def test_a_mistake_in_the_configuration_under_a_running_server(shop):
    with serving(shop) as server:
        shop.append("tagsync.yaml", "\noops: 1\n")
        assert "has a mistake" in server.get("/v1/status").json["problems"][0]
        assert "tagsync_healthy 0\n" in server.get("/metrics").text
