"""Downloads that are slow, abandoned or fail midway."""

import http.client
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.support import wait_until
from tests.support.faults import redis_proxy
from tests.support.http_proxy import HttpProxy, Reply
from tests.support.redis_proxy import Fate
from tests.support.server import Server, serving

USERS = 12_000  # more than one chunk of a download
EXPORT = "/v1/audience/export"
UNCACHED = ("--cache", "0")  # so that only downloads read the partition that is held


@pytest.fixture(scope="module")
def crowd(module_project):
    module_project.configure(
        "sources: {app: {files: a.csv, user: user, time: time}}\ntags: {usage.events_i: count()}"
    )
    module_project.write("a.csv", "user,time\n" + "".join(f"user-{n:020},2026-09-01\n" for n in range(USERS)))
    module_project.sync(as_of="2026-09-02")
    return module_project


@pytest.fixture
def proxy(engine):
    with HttpProxy(engine) as running:
        yield running


def last_partition(project):
    return f"{project.name}:{{255}}:users"


@contextmanager
def held_downloads(project, count):
    """Lets that many downloads begin. Their last partition waits for the proxy's `released`."""
    with redis_proxy(project) as proxy:
        proxy.held = []

        def hold(number, words):
            if words != [b"HGETALL", last_partition(project).encode()] or len(proxy.held) == count:
                return Fate.PASS
            proxy.held.append(number)
            return Fate.HOLD

        proxy.handler = hold
        try:
            yield proxy
        finally:
            proxy.released.set()


@pytest.mark.parametrize("connection_header", ["keep-alive", "close"])
def test_a_failure_midway_does_not_look_complete(crowd, connection_header, request):
    user, record = crowd.redis.client.hgetall(last_partition(crowd)).popitem()
    request.addfinalizer(lambda: crowd.redis.client.hset(last_partition(crowd), user, record))
    crowd.redis.client.hset(last_partition(crowd), user, record[:-3])
    with (
        held_downloads(crowd, 1) as proxy,
        serving(crowd, *UNCACHED) as server,
        closing(server.connect()) as connection,
    ):
        connection.request("GET", EXPORT, headers={"Connection": connection_header})
        response = connection.getresponse()
        proxy.released.set()
        with pytest.raises(http.client.IncompleteRead) as failure:
            response.read()
        assert failure.value.partial.startswith(b"user_id")
        server.process.wait_for_output("cut short.*damaged")


def test_http_1_0_gets_no_download(crowd):
    with serving(crowd) as server, server.socket() as client:
        client.sendall(f"GET {EXPORT} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert client.makefile("rb").readline().split()[1] == b"505"


@pytest.mark.threads
def test_stuck_downloads_block_nothing_else_and_free_their_places(crowd):
    with held_downloads(crowd, 4) as proxy, serving(crowd, *UNCACHED, "--timeout", "1s") as server:
        with ExitStack() as downloads:
            downloads.callback(proxy.released.set)
            for _ in range(4):
                connection = downloads.enter_context(closing(server.connect()))
                connection.request("GET", EXPORT)
                assert connection.getresponse().status == 200
            wait_until(lambda: len(proxy.held) == 4)
            server.get(f"/v1/users/user-{0:020}")
            assert server.get("/v1/audience/count").json["count"] == USERS
            assert server.get("/v1/reports/trend", measure="count()").json["rows"][0]["value"] == USERS
            assert "4 other exports" in server.get(EXPORT, 503).error["message"]
        wait_until(lambda: "connections 1\n" in server.get("/metrics").text)
        assert len(server.get(EXPORT).csv_rows) == USERS


def test_stopping_the_server_cuts_a_download_short(crowd):
    with (
        held_downloads(crowd, 1) as proxy,
        closing((server := Server(crowd, *UNCACHED)).connect()) as connection,
    ):
        connection.request("GET", EXPORT)
        response = connection.getresponse()
        server.process.stop()
        proxy.released.set()
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_work_has_a_time_limit(crowd, proxy):
    proxy.handler = lambda request: Reply(503)
    with serving(crowd, "--work-timeout", "1s", TAGSYNC_ES_URL=proxy.url) as server:
        assert "--work-timeout" in server.get("/v1/audience/count", 504).error["cause"]
