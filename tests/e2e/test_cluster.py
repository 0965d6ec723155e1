"""A real Redis Cluster, three masters with replicas, under a three-shard index."""

import pytest

from tests.support import wait_until
from tests.support.certificates import Authority
from tests.support.faults import IMPATIENT, add_log, assert_recovers, set_up, sync_words
from tests.support.project import assert_same_documents
from tests.support.redis_cluster import RedisCluster

USERS = 1500


@pytest.fixture
def cluster(tmp_path):
    with RedisCluster(tmp_path) as running:
        yield running


def await_preview(project, workers):
    expected = project.preview()

    def has_caught_up():
        assert all(worker.is_running for worker in workers), [worker.stderr for worker in workers]
        return project.engine.indexes(f"{project.name}.1*") and project.documents() == expected

    try:
        wait_until(has_caught_up, "the index to equal preview")
    except TimeoutError:
        print(*(worker.stderr for worker in workers), sep="\n")
        assert_same_documents(project.documents(), expected)


def has_met_a_moving_slot(cluster):

    return any("cmdstat_asking" in node.client.info("commandstats") for node in cluster.living)


@pytest.mark.threads
def test_two_workers_ride_out_moving_slots_a_dead_master_and_a_dead_worker(make_project, cluster):
    project = set_up(
        make_project(cluster), USERS, elasticsearch={"url": "http://127.0.0.1:9200", "shards": 3}
    )
    project.as_of = None
    workers = [project.start("sync", "--watch") for _ in range(2)]
    await_preview(project, workers)
    assert all(node.client.dbsize() > 50 for node in cluster.masters)
    first, second = cluster.nodes[:2]

    # Slots are caught half moved, with some of a partition's keys on each node.
    slots = cluster.used_slots(second)[:12]
    for slot in slots:
        cluster.begin_move(slot, second, first, keys=1)
    add_log(project, USERS)
    wait_until(lambda: has_met_a_moving_slot(cluster), "a worker to meet a moving slot")
    for slot in slots:
        cluster.finish_move(slot, second, first)
    await_preview(project, workers)

    # The master that dies is the one in the URL.
    add_log(project, USERS)
    transactions = first.client.info("commandstats")["cmdstat_exec"]["calls"]
    wait_until(lambda: first.client.info("commandstats")["cmdstat_exec"]["calls"] > transactions, "a commit")
    first.kill()
    add_log(project, USERS + 100)
    wait_until(cluster.is_whole, "the failover")
    await_preview(project, workers)

    add_log(project, USERS)
    workers.pop().kill()
    add_log(project, USERS + 200)
    await_preview(project, workers)
    workers.pop().stop()

    project.env["TAGSYNC_REDIS_URL"] = second.url
    project.run("verify")
    assert len(project.run("export").csv_rows) == USERS + 200


def test_a_half_moved_slot_is_read_through_ask_but_never_half_written(make_project, cluster):
    project = set_up(make_project(cluster), users=300)
    project.env["TAGSYNC_REDIS_URL"] = cluster.nodes[-1].url  # a replica will do
    project.sync()
    source, target = cluster.nodes[:2]
    slots = cluster.used_slots(source)[:20]
    for i, slot in enumerate(slots):
        cluster.begin_move(slot, source, target, keys=1 + i % 5)

    project.run("verify")
    assert has_met_a_moving_slot(cluster)
    add_log(project, 300)
    assert "moving a slot" in project.run(*sync_words(project), env=IMPATIENT, code=1).stderr
    for slot in slots:
        cluster.finish_move(slot, source, target)
    assert_recovers(project)


def test_tls_reaches_every_node_and_rides_out_a_failover(make_project, tmp_path):
    """The nodes announce their addresses, and their certificate has only the name in the URL."""
    authority = Authority(tmp_path)
    with RedisCluster(
        tmp_path, [*authority.redis_options("DNS:localhost"), "--tls-auth-clients", "no"]
    ) as cluster:
        project = set_up(
            make_project(cluster), USERS, redis={"url": cluster.url, "ca_file": str(authority.ca)}
        )
        assert_recovers(project)
        assert all(node.client.dbsize() > 50 for node in cluster.masters)
        cluster.nodes[1].kill()
        add_log(project, USERS)
        wait_until(cluster.is_whole, "the failover")
        assert_recovers(project)
