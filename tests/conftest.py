"""Fixtures for the end-to-end tests, which run the real program against real servers.

TAGSYNC_BIN is the program (default build/tagsync), TAGSYNC_ES_URL the engine, and TAGSYNC_REDIS_SERVER
the redis-server or valkey-server to start. A missing server is a failure, never a skip.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from tests.support.engine import Engine
from tests.support.project import Project
from tests.support.redis_server import RedisServer


@pytest.fixture(scope="session")
def engine() -> Engine:
    return Engine.from_environment()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RedisServer]:
    """Shared by many tests. To kill or reconfigure a server, take one from `make_redis`."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def make_redis(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., RedisServer]]:
    """Starts servers of the test's own: make_redis("--maxmemory", "8mb")."""
    with ExitStack() as servers:
        yield lambda *options, **settings: servers.enter_context(
            RedisServer(tmp_path_factory.mktemp("redis"), *options, **settings)
        )


def projects(
    folders: pytest.TempPathFactory, redis_server: RedisServer, engine: Engine
) -> Iterator[Callable[..., Project]]:
    with ExitStack() as made:
        yield lambda redis=redis_server, **settings: made.enter_context(
            Project(folders.mktemp("project"), redis, engine, **settings)
        )


@pytest.fixture
def make_project(
    tmp_path_factory: pytest.TempPathFactory, redis_server: RedisServer, engine: Engine
) -> Iterator[Callable[..., Project]]:
    """Makes projects: make_project(), make_project(make_redis()), make_project(name=other.name)."""
    yield from projects(tmp_path_factory, redis_server, engine)


@pytest.fixture(scope="module")
def make_module_project(
    tmp_path_factory: pytest.TempPathFactory, redis_server: RedisServer, engine: Engine
) -> Iterator[Callable[..., Project]]:
    yield from projects(tmp_path_factory, redis_server, engine)


@pytest.fixture
def project(make_project: Callable[..., Project]) -> Project:
    return make_project()


@pytest.fixture(scope="module")
def module_project(make_module_project: Callable[..., Project]) -> Project:
    """One project for all the tests of a file: sync it once, in a module-scoped fixture, and only read it."""
    return make_module_project()
