"""Downloads that are slow, abandoned or fail midway."""

import http.client
import threading
from contextlib import ExitStack, closing

import pytest

from tests.support import wait_until
from tests.support.http_proxy import HttpProxy, Reply
from tests.support.server import Server, serving

USERS = 12_000  # more than one of the engine's pages
EXPORT = "/v1/audience/export"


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


def hold_later_pages(proxy, then):
    """Lets each download begin. Its later pages wait for the returned event, and are answered by `then`."""
    released = threading.Event()

    def handle(request):
        if b"search_after" not in request.body:
            return proxy.forward(request)
        released.wait(60)
        return then(request)

    proxy.handler = handle
    return released


@pytest.mark.parametrize("connection_header", ["keep-alive", "close"])
def test_a_failure_midway_does_not_look_complete(crowd, proxy, connection_header):
    released = hold_later_pages(proxy, lambda _: Reply.error(403, "security_exception", "no more"))
    with serving(crowd, TAGSYNC_ES_URL=proxy.url) as server, closing(server.connect()) as connection:
        connection.request("GET", EXPORT, headers={"Connection": connection_header})
        response = connection.getresponse()
        released.set()
        with pytest.raises(http.client.IncompleteRead) as failure:
            response.read()
        assert failure.value.partial.startswith(b"user_id")
        server.process.wait_for_output("cut short.*no more")


def test_http_1_0_gets_no_download(crowd):
    with serving(crowd) as server, server.socket() as client:
        client.sendall(f"GET {EXPORT} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert client.makefile("rb").readline().split()[1] == b"505"


@pytest.mark.threads
def test_stuck_downloads_block_nothing_else_and_free_their_places(crowd, proxy):
    released = hold_later_pages(proxy, proxy.forward)
    with serving(crowd, "--timeout", "1s", TAGSYNC_ES_URL=proxy.url) as server:
        with ExitStack() as downloads:
            downloads.callback(released.set)
            for _ in range(4):
                connection = downloads.enter_context(closing(server.connect()))
                connection.request("GET", EXPORT)
                assert connection.getresponse().status == 200
            server.get(f"/v1/users/user-{0:020}")
            assert server.get("/v1/audience/count").json["count"] == USERS
            assert server.get("/v1/reports/trend", measure="count()").json["rows"][0]["value"] == USERS
            assert "4 other exports" in server.get(EXPORT, 503).error["message"]
        wait_until(lambda: "connections 1\n" in server.get("/metrics").text)
        assert len(server.get(EXPORT).csv_rows) == USERS


def test_stopping_the_server_cuts_a_download_short(crowd, proxy):
    released = hold_later_pages(proxy, lambda _: None)
    server = Server(crowd, TAGSYNC_ES_URL=proxy.url)
    with closing(server.connect()) as connection:
        connection.request("GET", EXPORT)
        response = connection.getresponse()
        server.process.stop()
        released.set()
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_work_has_a_time_limit(crowd, proxy):
    proxy.handler = lambda request: Reply(503)
    with serving(crowd, "--work-timeout", "1s", TAGSYNC_ES_URL=proxy.url) as server:
        assert "--work-timeout" in server.get("/v1/audience/count", 504).error["cause"]
