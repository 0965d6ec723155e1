"""Whatever becomes of Redis or of the process, one more run makes the index equal `preview`."""

import random
import time

import pytest

from tests.support.faults import (
    IMPATIENT,
    MOMENTS,
    add_log,
    assert_recovers,
    engine_proxy,
    is_tag_bulk,
    redis_proxy,
    set_up,
    some_of,
    sync_words,
)
from tests.support.redis_proxy import Fate

LOSSES = [Fate.LOSE_COMMAND, Fate.LOSE_REPLY]


@pytest.fixture(scope="module")
def loaded(module_project):
    set_up(module_project, users=3).sync()
    return module_project


@pytest.mark.plain
def test_kill_9_at_random_moments(make_project):
    draw = random.Random(5)
    killed = 0
    for moment in range(MOMENTS):
        # A new project now and then, so that first loads are killed too.
        if moment % 8 == 0:
            project = set_up(make_project(), users=2000)
            duration = 1.0
        else:
            add_log(project, 2000)
        for _ in range(1 + moment % 2):  # the second kill hits a recovery
            run = project.start(*sync_words(project))
            time.sleep(draw.uniform(0, duration))
            killed += run.kill().code < 0
        started = time.monotonic()
        written = project.sync()["documents_written"]
        duration = time.monotonic() - started if written else duration / 2
        project.assert_index_equals_preview()
    assert killed, "every run ended before its kill"


def telling_moments(commands):
    """Where a command first or last follows another. Those between repeat them for other partitions."""
    names = [words[0] for words in commands]
    places = {}
    for number, pair in enumerate(zip([b"", *names], names, strict=False), 1):
        places.setdefault(pair, []).append(number)
    return sorted({number for numbers in places.values() for number in (*numbers[:3], numbers[-1])})


@pytest.mark.plain
@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.value)
def test_redis_goes_down_at_each_command_in_turn(loaded, loss):
    with redis_proxy(loaded) as proxy:
        add_log(loaded, 3)
        loaded.sync()
        moments = telling_moments(proxy.commands)
    for index in some_of(len(moments)):
        at = moments[index - 1]
        add_log(loaded, 3)
        with redis_proxy(loaded) as proxy:
            proxy.handler = lambda n, _, at=at: (
                Fate.PASS if n < at else loss if n == at else Fate.LOSE_COMMAND
            )
            loaded.run(*sync_words(loaded), env=IMPATIENT, code=(0, 1))
        assert_recovers(loaded)


@pytest.mark.threads
@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.value)
def test_one_run_rides_out_a_lost_connection_at_every_kind_of_command(loaded, loss):
    lost = set()

    def lose_the_first_of_each_kind(_, words):
        kind = words[0], words[1].rpartition(b":")[2] if len(words) > 1 else b""
        is_new = kind not in lost
        lost.add(kind)
        return loss if is_new else Fate.PASS

    add_log(loaded, 3)
    with redis_proxy(loaded) as proxy:
        proxy.handler = lose_the_first_of_each_kind
        assert loaded.sync()["documents_pending"] == 0
    assert (b"EXEC", b"") in lost
    loaded.assert_index_equals_preview()


@pytest.mark.threads
def test_redis_is_killed_in_the_middle_of_a_run(make_project, make_redis):
    project = set_up(make_project(make_redis()), users=500)
    commits = []

    def crash_at_a_commit(_, words):
        commits.extend(word for word in words[:1] if word == b"EXEC")
        if len(commits) == 50 and words[0] == b"EXEC":
            project.redis.kill()
            project.redis.start()
        return Fate.PASS

    with redis_proxy(project) as proxy:
        proxy.handler = crash_at_a_commit
        project.run(*sync_words(project), code=(0, 1))
    assert len(commits) >= 50
    assert_recovers(project)


def test_redis_is_restored_from_an_older_snapshot(make_project, make_redis):
    project = set_up(make_project(make_redis()))
    project.sync()
    project.redis.back_up()
    add_log(project, 60)
    project.sync()
    project.run("forget", 7)
    project.redis.restore()
    project.sync()
    project.assert_index_equals_preview(without=("7",))

    # With the later input gone too, the index must fall back with the store, and the loss be named.
    project.redis.restore()
    (project.folder / "logs/0001.csv").unlink()
    assert "0001.csv" in project.run(*sync_words(project), code=(0, 1, 3)).stderr
    assert len(project.assert_index_equals_preview(without=("7",))) == 39


def test_redis_goes_back_in_time_in_the_middle_of_a_run(make_project, make_redis):
    project = set_up(make_project(make_redis()), users=500)
    project.sync()
    project.redis.back_up()
    add_log(project, 600)
    commits = []

    def go_back_at_a_commit(_, words):
        commits.extend(word for word in words[:1] if word == b"EXEC")
        if len(commits) == 100 and words[0] == b"EXEC":
            project.redis.restore()
        return Fate.PASS

    with redis_proxy(project) as proxy:
        proxy.handler = go_back_at_a_commit
        if project.run(*sync_words(project), code=(0, 1)).code == 0:
            project.assert_index_equals_preview()
    assert len(commits) >= 100
    assert_recovers(project)


def test_a_full_redis_still_flushes_and_forgets(make_project, make_redis):
    project = set_up(make_project(make_redis()))
    with engine_proxy(project) as proxy:
        proxy.handler = lambda request: None if is_tag_bulk(request) else proxy.forward(request)
        project.run(*sync_words(project), env=IMPATIENT, code=1)
    pending = project.preview()
    project.redis.client.config_set("maxmemory", 1)
    add_log(project)
    assert "memory" in project.run(*sync_words(project), env=IMPATIENT, code=1).stderr
    assert project.documents() == pending

    project.run("forget", 7)
    assert "7" not in project.documents()
    project.redis.client.config_set("maxmemory", 0)
    project.sync()
    project.assert_index_equals_preview(without=("7",))


def test_a_commit_that_is_always_lost_ends_the_run(loaded):
    add_log(loaded, 3)
    with redis_proxy(loaded) as proxy:
        proxy.handler = lambda _, words: Fate.LOSE_COMMAND if words == [b"EXEC"] else Fate.PASS
        assert "Redis" in loaded.run(*sync_words(loaded), env=IMPATIENT, code=1, timeout=30).stderr
    assert_recovers(loaded)
