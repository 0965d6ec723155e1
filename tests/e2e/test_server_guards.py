"""Who `serve` answers, and its limits. No server here listens beyond loopback."""

import os
import subprocess
import time
from contextlib import ExitStack, closing

import pytest

from tests.support import wait_until
from tests.support.server import READ_TOKEN, WRITE_TOKEN, bearer, serving

CONFIG = """
sources:
  app: {files: "*.csv", user: user, time: time}
tags:
  usage.events_i: count()
"""
ROWS = "user,time\n7,2026-09-01 10:00:00\n"


@pytest.fixture(scope="module")
def synced(module_project):
    module_project.configure(CONFIG)
    module_project.write("a.csv", ROWS)
    module_project.sync(as_of="2026-09-02")
    return module_project


@pytest.fixture(scope="module")
def tokenless(synced):
    with serving(synced, TAGSYNC_WRITE_TOKEN=None) as server:
        yield server


@pytest.fixture(scope="module")
def guarded(synced):
    synced.write("read.token", READ_TOKEN + "\n")
    options = ("--read-token-file", "read.token", "--allow-host", "tags.example", "--max-body", 1)
    with serving(synced, *options, TAGSYNC_READ_TOKEN="the-file-beats-this-one") as server:
        yield server


def operations(server):
    for template, methods in server.openapi["paths"].items():
        for method, described in methods.items():
            yield (
                method.upper(),
                template.format(user=7, source="app", report="funnel"),
                described["security"],
            )


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["--listen", "0.0.0.0:{port}"], {}, "needs a read token"),
        (["--listen", "[::]:{port}"], {"TAGSYNC_WRITE_TOKEN": WRITE_TOKEN}, "needs a read token"),
        (["--listen", "0.0.0.0:{port}"], {"TAGSYNC_READ_TOKEN": ""}, "needs a read token"),
        (["--allow-host", "tags.example"], {}, "needs a read token"),
        ([], {"TAGSYNC_READ_TOKEN": "tiny-secret"}, "16 or more"),
        ([], {"TAGSYNC_READ_TOKEN": READ_TOKEN, "TAGSYNC_WRITE_TOKEN": READ_TOKEN}, "must differ"),
        (["--read-token-file", "absent"], {}, "cannot read the token file"),
        (["--read-token-file", "/dev/null"], {}, "16 or more"),
        (["--listen", "127.0.0.1"], {}, "numeric address and a port"),
        (["--listen", ":{port}"], {}, "numeric address and a port"),
    ],
)
def test_refuses_to_start(synced, tokenless, options, env, message):
    # The port is taken, so that not even a broken guard could listen on every address.
    options = [word.format(port=tokenless.port) for word in options]
    unset = {"TAGSYNC_READ_TOKEN": None, "TAGSYNC_WRITE_TOKEN": None}
    result = synced.run("serve", *options, env=unset | env, code=2, timeout=10)
    assert message in result.stderr
    assert all(secret not in result.stderr for secret in env.values() if secret)


def test_a_taken_port_is_named(synced, tokenless):
    result = synced.run("serve", "--listen", f"localhost:{tokenless.port}", code=1)
    assert f"localhost:{tokenless.port}" in result.stderr
    assert "in use" in result.stderr


def test_each_operation_wants_exactly_its_own_token(guarded):
    public = set()
    for method, path, security in operations(guarded):
        if not security:
            public.add(path)
            guarded.call(method, path)
            continue
        right, other = (WRITE_TOKEN, READ_TOKEN) if "writeToken" in security[0] else (READ_TOKEN, WRITE_TOKEN)
        for headers in ({}, bearer(other), bearer(right[:-1]), bearer(right + "x"), {"Authorization": right}):
            assert guarded.call(method, path, 401, headers=headers).headers["WWW-Authenticate"] == "Bearer"
    assert public == {"/healthz", "/v1/openapi.json"}
    assert guarded.get("/v1/users/7", headers=bearer(READ_TOKEN)).json["usage"] == {"events_i": 1}
    guarded.get("/v1/users/7", 401, headers=bearer("the-file-beats-this-one"))


def test_nothing_is_written_without_a_write_token(tokenless):
    for headers in ({}, bearer(""), bearer(WRITE_TOKEN)):
        assert (
            "no write token" in tokenless.call("DELETE", "/v1/users/7", 403, None, headers).error["message"]
        )
        tokenless.call("POST", "/v1/sources/app", 403, ROWS.replace("7", "8"), headers)
    tokenless.get("/v1/users/7")
    tokenless.get("/v1/users/8", 404)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "[::1]:1234"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "0.0.0.0:1234"}, 403),
        ({"Host": ""}, 403),
        ({"Host": "localhost:1234", "Origin": "http://localhost:1234"}, 200),
        ({"Host": "localhost:1234", "Origin": "http://localhost:4321"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "none"}, 200),
    ],
)
def test_host_and_origin(tokenless, headers, status):
    assert "Access-Control-Allow-Origin" not in tokenless.get("/v1/users/7", status, headers=headers).headers


def test_a_token_does_not_lift_the_host_and_origin_checks(guarded):
    guarded.get("/v1/users/7", headers=bearer(READ_TOKEN) | {"Host": "tags.example"})
    guarded.get("/v1/users/7", 403, headers=bearer(READ_TOKEN) | {"Host": "other.example"})
    guarded.call(
        "DELETE", "/v1/users/7", 403, headers=bearer(WRITE_TOKEN) | {"Origin": "https://other.example"}
    )


def test_the_page_is_public_and_confined(guarded):
    page = guarded.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    for reply in (page, guarded.get("/lib/app.js"), guarded.get("/lib/..%2Findex.html", 404)):
        assert "default-src 'self'" in reply.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cache-Control"] == "no-store"


def test_a_large_body_is_refused_whole(guarded):
    rows = ("user,time\n" + "9,2026-09-01 10:00:00\n" * 50_000).encode()
    assert "1048576 bytes" in guarded.post_rows("app", rows, 413).error["message"]
    guarded.post_rows("app", iter([rows[:1000], rows[1000:]]), 413)  # in chunks, with no length declared
    announced = bearer(WRITE_TOKEN) | {"Content-Length": str(2**40), "Expect": "100-continue"}
    guarded.call("POST", "/v1/sources/app", 413, headers=announced)
    guarded.get("/v1/users/9", 404, headers=bearer(READ_TOKEN))


def test_a_body_that_breaks_off_stores_nothing(guarded):
    with closing(guarded.connect()) as connection:
        headers = bearer(WRITE_TOKEN) | {"Content-Length": "1000"}
        connection.request("POST", "/v1/sources/app", ROWS.replace("7", "10"), headers)
    wait_until(lambda: "connections 1\n" in guarded.get("/metrics", headers=bearer(READ_TOKEN)).text)
    guarded.get("/v1/users/10", 404, headers=bearer(READ_TOKEN))


def test_slow_clients_lose_their_places(synced):
    with serving(synced, "--timeout", "1s", "--max-connections", 3) as server, ExitStack() as sockets:
        wait_until(lambda: "connections 1\n" in server.get("/metrics").text)
        time.sleep(0.1)
        idle, _, trickling = (sockets.enter_context(server.socket()) for _ in range(3))
        with pytest.raises(ConnectionError):
            server.get("/healthz")
        with pytest.raises(ConnectionError):
            for byte in b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 100:
                trickling.sendall(bytes([byte]))
                time.sleep(0.05)
        assert idle.recv(1) == b""
        server.get("/healthz")


def test_with_no_token_another_account_is_refused(tokenless, guarded):
    def status(server, path, *options):
        command = ["curl", "-so", "/dev/null", "-w", "%{http_code}", *options, server.url + path]
        as_nobody = ["runuser", "-u", "nobody", "--"] if os.geteuid() == 0 else ["sudo", "-nu", "nobody"]
        return subprocess.check_output([*as_nobody, *command], cwd="/", text=True)

    tokenless.get("/v1/audience/export")
    for path in ("v1/audience/export", "v1/users/1", "metrics"):
        assert status(tokenless, path) == "401"
    assert status(tokenless, "") == "200"
    assert status(guarded, "v1/audience/export", "-H", f"Authorization: Bearer {READ_TOKEN}") == "200"
