"""What managed Redis does otherwise than a plain one."""

import re

import pytest

from tests.support import wait_until
from tests.support.faults import IMPATIENT, add_log, assert_recovers, redis_proxy, set_up, sync_words
from tests.support.redis_proxy import Fate
from tests.support.server import serving

# Each keeps the length of the reply.
DISGUISES = {
    "no run_id": lambda info: re.sub(rb"(run_id|master_replid):", lambda name: name[0].upper(), info),
    "constant run_id": lambda info: re.sub(rb"run_id:\w{40}", b"run_id:" + b"0" * 40, info),
    "all constant": lambda info: re.sub(rb"(run_id|master_replid):\w{40}", rb"\1:" + b"0" * 40, info),
}


def test_no_request_has_3999_arguments(project):
    """So many files have as many entries in the ledger, which is written in one step."""
    set_up(project, users=0).sync()
    for number in range(4200):
        project.write(
            f"logs/many-{number}.csv", f"user,time,event,item,amount\n{number},2026-09-01,view,a,1\n"
        )
    ids = project.write("ids.txt", "".join(f"{n}\n" for n in range(5000)))
    with redis_proxy(project) as proxy:
        project.sync()
        project.run("forget", "--ids", ids)
    assert 3900 < max(map(len, proxy.commands)) < 3999
    project.assert_index_equals_preview(without=tuple(map(str, range(5000))))


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_failover_that_loses_writes_is_noticed(make_project, make_redis, disguise):
    project = set_up(make_project(make_redis()))
    with redis_proxy(project) as proxy:
        proxy.rewrite = DISGUISES[disguise]
        project.sync()
        assert "reconciled" not in project.run(*sync_words(project)).stderr
        project.redis.back_up()
        add_log(project, 60)
        project.sync()
        project.run("forget", 7)
        with serving(project) as server:
            assert server.get("/v1/users/8").status == 200
            project.redis.restore()
            if disguise != "all constant":
                server.get("/v1/users/7", status=404)
                project.run("get", 7, code=1)
                assert "has lost the rows of" in project.run("status", code=1).stdout
            assert "has lost the rows of" in project.run("export", "--changes", "daily", code=1).stderr
            server.get("/v1/audience/members", status=409)
            (project.folder / "logs/0001.csv").unlink()
            assert "0001.csv" in project.run(*sync_words(project)).stderr
            server.get("/v1/audience/members")
    assert len(project.assert_index_equals_preview(without=("7",))) == 39


@pytest.mark.parametrize("disguise", ["no run_id", "constant run_id"])
def test_a_failover_after_the_last_commit_fails_the_run(make_project, make_redis, disguise):
    project = set_up(make_project(make_redis()))
    restored = []

    def fail_over(_, words):
        if (
            words == [b"INFO"]
            and [b"EXEC"] in proxy.commands
            and proxy.commands.count([b"EXEC"]) > 20
            and not restored
        ):
            restored.append(project.redis.restore())
        return Fate.PASS

    with redis_proxy(project) as proxy:
        proxy.rewrite = DISGUISES[disguise]
        project.sync()
        project.redis.back_up()
        add_log(project)
        proxy.commands, proxy.handler = [], fail_over
        assert "failed over" in project.run(*sync_words(project), code=1).stderr
        assert_recovers(project)


def test_replicas_will_do_in_place_of_an_append_only_file(make_project, make_redis):
    def replica_of(master):
        replica = make_redis(*no_file, "--replicaof", "127.0.0.1", master.port)
        wait_until(lambda: replica.client.info()["master_link_status"] == "up")
        return replica

    no_file = ["--appendonly", "no", "--repl-diskless-sync-delay", 0]
    master = make_redis(*no_file)
    project = set_up(make_project(master))
    assert "give it a replica" in project.run(*sync_words(project), code=1).stderr
    replica = replica_of(master)
    assert_recovers(project)
    wait_until(
        lambda: replica.client.info()["slave_repl_offset"] == master.client.info()["master_repl_offset"]
    )
    master.kill()
    replica.client.execute_command("REPLICAOF", "NO", "ONE")
    project.env["TAGSYNC_REDIS_URL"] = replica.url
    add_log(project)
    output = project.run(*sync_words(project), code=1, env=IMPATIENT).stderr
    assert "has no replica yet" in output and "appendonly" not in output
    replica_of(replica)
    assert_recovers(project)
