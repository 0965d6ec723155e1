"""TLS, logins and addresses for both servers. No secret may show in any output."""

import base64
import os
import re
import signal

import pytest

from tests.support import ROOT, free_port, wait_until
from tests.support.certificates import Authority
from tests.support.faults import CONFIG, IMPATIENT, add_log, engine_proxy, set_up, sync_words
from tests.support.http_proxy import HttpProxy, Reply

SECRET = "s3cr3t/p@ss"
ESCAPED_SECRET = "s3cr3t%2Fp%40ss"
NO_LOGIN = dict.fromkeys(["TAGSYNC_ES_PASSWORD", "TAGSYNC_ES_API_KEY", "TAGSYNC_ES_TOKEN"])


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def loaded(module_project):
    set_up(module_project).sync()
    module_project.write("secret.txt", SECRET + "\n")
    return module_project


def sync_with(project, code=0, env=None, **settings):
    """Syncs a new log with these connection settings, and returns everything that was printed."""
    project.configure(CONFIG | settings)
    add_log(project)
    result = project.run(*sync_words(project), code=code, env=NO_LOGIN | (env or {}))
    output = result.stdout + result.stderr
    assert "s3cr3t" not in output and encoded(f"app:{SECRET}") not in output
    if code == 0:
        project.assert_index_equals_preview()
    return output


LOGINS = {
    "password": ({"user": "app"}, {"TAGSYNC_ES_PASSWORD": SECRET}, f"Basic {encoded(f'app:{SECRET}')}"),
    "password-file": (
        {"user": "app", "password_file": "secret.txt"},
        {},
        f"Basic {encoded(f'app:{SECRET}')}",
    ),
    "api-key-file": ({"api_key_file": "secret.txt"}, {}, f"ApiKey {SECRET}"),
    "api-key-pair": ({}, {"TAGSYNC_ES_API_KEY": f"app:{SECRET}"}, f"ApiKey {encoded(f'app:{SECRET}')}"),
    "variable-beats-file": (
        {"api_key_file": "tagsync.yaml"},
        {"TAGSYNC_ES_TOKEN": SECRET},
        f"Bearer {SECRET}",
    ),
}


@pytest.mark.parametrize("login", LOGINS)
def test_every_request_to_the_engine_carries_the_login(loaded, authority, login):
    settings, env, header = LOGINS[login]
    with engine_proxy(loaded, authority.server_context("IP:127.0.0.1")) as proxy:
        sync_with(loaded, env=env, elasticsearch={"url": proxy.url, "ca_file": str(authority.ca), **settings})
    assert {request.headers.get("Authorization") for request in proxy.requests} == {header}


def test_a_refused_login_is_explained_without_the_secret_even_if_the_engine_echoes_it(loaded):
    with engine_proxy(loaded) as proxy:
        proxy.handler = lambda r: Reply.error(
            401, "security_exception", f"{r.headers['Authorization']} {SECRET}"
        )
        env = {"TAGSYNC_ES_URL": proxy.url.replace("//", f"//app:{ESCAPED_SECRET}@")}
        output = sync_with(loaded, code=1, env=env)
        for command in (["check"], ["status", "--json"], ["count", "usage.events_i > 0"]):
            result = loaded.run(*command, code=1, env=NO_LOGIN | env)
            assert "s3cr3t" not in result.stdout + result.stderr
    assert "401" in output and "TAGSYNC_ES_PASSWORD" in output
    assert proxy.requests[0].headers["Authorization"] == f"Basic {encoded(f'app:{SECRET}')}"


@pytest.mark.parametrize(
    "env, complaint",
    [
        ({"TAGSYNC_ES_URL": "http://app:12/s3cr3t@127.0.0.1"}, "not a valid URL"),
        ({"TAGSYNC_ES_URL": "127.0.0.1:9200"}, "TAGSYNC_ES_URL"),
        ({"TAGSYNC_ES_TOKEN": "s3cr3t\r\nHost: other"}, "one word"),
        ({"TAGSYNC_ES_TOKEN": SECRET, "TAGSYNC_ES_API_KEY": SECRET}, "only one of"),
    ],
)
def test_a_mistake_in_the_engine_settings_is_named(loaded, env, complaint):
    assert complaint in sync_with(loaded, code=2, env=env)


@pytest.mark.parametrize("subject, has_ca", [("IP:127.0.0.1", False), ("DNS:other.test", True)])
def test_nothing_is_sent_to_an_engine_whose_certificate_is_wrong(loaded, authority, subject, has_ca):
    with engine_proxy(loaded, authority.server_context(subject)) as proxy:
        settings = {"url": proxy.url} | ({"ca_file": str(authority.ca)} if has_ca else {})
        assert "cannot trust the certificate" in sync_with(loaded, code=1, elasticsearch=settings)
    assert not proxy.requests


def test_a_client_certificate_gets_into_the_engine(loaded, authority):
    certificate, key = authority.issue("DNS:client")
    with engine_proxy(loaded, authority.server_context("IP:127.0.0.1", wants_client=True)) as proxy:
        settings = {"url": proxy.url, "ca_file": str(authority.ca)}
        assert "client certificate" in sync_with(loaded, code=1, env=IMPATIENT, elasticsearch=settings)
        sync_with(loaded, elasticsearch=settings | {"cert_file": str(certificate), "key_file": str(key)})


@pytest.mark.threads
def test_the_next_url_is_tried_and_loopback_ignores_proxy_variables(loaded):
    nobody = f"http://127.0.0.1:{free_port()}"
    with HttpProxy(loaded.engine) as busy, HttpProxy(loaded.engine) as sound:
        busy.handler = lambda request: Reply(503)
        env = {"TAGSYNC_ES_URL": None, "http_proxy": nobody, "no_proxy": None, "NO_PROXY": None}
        sync_with(loaded, env=env, elasticsearch=[nobody, busy.url, sound.url + "/"])
    assert busy.requests


def test_a_redirect_is_not_followed(loaded):
    with engine_proxy(loaded) as proxy, HttpProxy(loaded.engine) as elsewhere:
        proxy.handler = lambda request: Reply(307, headers={"Location": elsewhere.url + request.target})
        assert "redirects are not followed" in sync_with(loaded, code=1, env={"TAGSYNC_ES_TOKEN": SECRET})
    assert not elsewhere.requests


def test_the_index_has_the_shards_replicas_and_templates_that_are_promised(project):
    set_up(project, elasticsearch={"url": "http://127.0.0.1:9200", "shards": 2, "replicas": 0}).sync()
    engine, name = project.engine, project.name
    settings = engine.call("GET", f"{name}/_settings")[f"{name}.1"]["settings"]["index"]
    assert (settings["number_of_shards"], settings["number_of_replicas"]) == ("2", "0")

    engine.call(
        "PUT", f"{name}/_doc/other", {"new": {"a_i": 1, "b_d": 1, "c_s": "2026-01-01", "d_s": {"e_i": 1}}}
    )
    fields = engine.call("GET", f"{name}/_mapping")[f"{name}.1"]["mappings"]["properties"]["new"][
        "properties"
    ]
    assert [field.get("type") for field in fields.values()] == ["long", "double", "keyword", None]
    assert "error" in engine.call("PUT", f"{name}/_doc/other", {"new": {"a_i": 1.9}}, allow=(400,))


def test_redis_takes_an_acl_user_a_database_and_a_socket(make_project, make_redis, tmp_path_factory):
    socket = tmp_path_factory.mktemp("s") / "redis"
    redis = make_redis("--requirepass", "admin", "--unixsocket", socket, password="admin")
    project = set_up(make_project(redis))
    shown = re.search(r"An ACL user needs `(.*?)`", (ROOT / "docs/connections.md").read_text())[1]
    rights = shown.replace("NAME", project.name).split()
    redis.client.execute_command("ACL", "SETUSER", "app", "on", f">{SECRET}", *rights)
    project.write("secret.txt", SECRET + "\n")

    assert "wants a password" in sync_with(project, code=1)
    wrong = {"TAGSYNC_REDIS_URL": f"redis://app:s3cr3t@127.0.0.1:{redis.port}"}
    assert "refused the user or password" in sync_with(project, code=1, env=wrong)
    url = f"redis://app:{ESCAPED_SECRET}@127.0.0.1:{redis.port}"
    assert "DB index is out of range" in sync_with(project, code=1, env={"TAGSYNC_REDIS_URL": f"{url}/99"})
    sync_with(project, env={"TAGSYNC_REDIS_URL": f"{url}/5"})
    project.run("check", env={"TAGSYNC_REDIS_URL": f"{url}/5"})
    settings = {"url": f"unix://{socket}?db=5", "user": "app", "password_file": "secret.txt"}
    sync_with(project, env={"TAGSYNC_REDIS_URL": None}, redis=settings)
    assert list(redis.client.info("keyspace")) == ["db5"]


def test_a_replica_is_named_as_such(make_project, make_redis):
    project = set_up(make_project(make_redis("--replicaof", "127.0.0.1", free_port())))
    assert "is a replica" in sync_with(project, code=1, env=IMPATIENT)


def test_rediss_is_verified(make_project, make_redis, authority):
    port, (certificate, key) = free_port(), authority.issue("DNS:localhost")
    files = {"ca_file": str(authority.ca), "cert_file": str(certificate), "key_file": str(key)}
    options = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", authority.ca]
    project = set_up(make_project(make_redis("--tls-port", port, *options)), users=3000)
    project.env["TAGSYNC_REDIS_URL"] = None
    url = f"rediss://localhost:{port}"
    assert "rediss://" in sync_with(project, code=1, env=IMPATIENT, redis=f"redis://localhost:{port}")
    assert "cannot trust" in sync_with(project, code=1, redis=url)
    assert "mismatch" in sync_with(project, code=1, redis=files | {"url": f"rediss://127.0.0.1:{port}"})
    no_client = {"url": url, "ca_file": files["ca_file"]}
    assert "client certificate" in sync_with(project, code=1, env=IMPATIENT, redis=no_client)
    sync_with(project, redis=files | {"url": url})


@pytest.mark.parametrize(
    "server, url", [("redis", "redis://127.0.0.1"), ("elasticsearch", "http://127.0.0.1")]
)
def test_a_missing_secret_stops_a_sync_but_not_a_preview(loaded, server, url):
    settings = {server: {"url": url, "user": "app", "password_file": "absent.txt"}}
    assert "absent.txt" in sync_with(loaded, code=2, **settings)
    assert len(loaded.preview()) == 40


@pytest.mark.parametrize("command", [["sync", "--watch"], ["serve", "--listen", "127.0.0.1:0"]], ids=" ".join)
def test_the_signal_of_a_dropped_connection_ends_nothing(make_project, command):
    project = set_up(make_project())
    process = project.start(*command)
    wait_until(lambda: process.stdout or process.stderr)
    os.kill(process.pid, signal.SIGPIPE)
    process.stop()


def test_a_reader_that_leaves_ends_the_output_quietly(make_project):
    project = set_up(make_project(), users=5000)
    result = project.run("-c", f"{project.binary} preview | head -c 1", program="sh")
    assert (result.stdout, result.stderr) == ("{", "")
