"""The privileges in the manual are enough, and `check` passes no fewer."""

import json
import secrets
from pathlib import Path

import pytest

from tests.support import wait_until
from tests.support.engine import Engine
from tests.support.faults import IMPATIENT, engine_proxy, set_up, sync_words, use_every_command
from tests.support.http_proxy import Reply
from tests.support.manual import blocks


def dump(project):
    indexes = project.engine.indexes(f"{project.name}*")
    keys = project.redis.client.keys(f"{project.name}:*")
    return {index: list(project.engine.hits(index)) for index in indexes}, sorted(keys)


def test_check_changes_nothing(project):
    set_up(project).run("check")
    assert dump(project) == ({}, [])
    project.sync()
    before = dump(project)
    project.run("check")
    assert dump(project) == before


@pytest.mark.parametrize("taken", ["-eval", "-@write", "-multi", "-del", "-hmget", "-time", "-info"])
def test_check_fails_a_redis_user_who_lacks_a_command(make_project, make_redis, taken):
    project = set_up(make_project(make_redis()))
    project.redis.client.execute_command("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", taken)
    project.env["TAGSYNC_REDIS_URL"] = project.redis.url.replace("//", "//app:pw@")
    assert "grant it" in project.run("check", code=1).stderr


DENIALS = {
    "monitor": lambda request: request.path == "/",
    "write": lambda request: request.path.endswith("/_bulk"),
    "create": lambda request: request.method == "PUT",
}


@pytest.mark.parametrize("denied", DENIALS)
def test_check_fails_what_a_first_sync_would(project, denied):
    with engine_proxy(set_up(project)) as proxy:
        refusal = Reply.error(403, "security_exception", "no permissions")
        proxy.handler = lambda request: refusal if DENIALS[denied](request) else proxy.forward(request)
        assert "no permissions" in project.run("check", code=1).stderr
        project.run(*sync_words(project), code=1, env=IMPATIENT)


def add_opensearch_user(engine, name, password, role):
    api = "_plugins/_security/api"
    if "error" in engine.call("GET", f"{api}/roles", allow=(400,)):
        pytest.skip("no security plugin: ./dev test --opensearch 2.19.1")
    engine.call("PUT", f"{api}/roles/{name}", role)
    engine.call(
        "PUT", f"{api}/internalusers/{name}", {"password": password, "opendistro_security_roles": [name]}
    )


def add_elasticsearch_user(engine, name, password, role):
    """The smallest build keeps users only in files, which it watches."""
    (node,) = engine.call("GET", "_nodes/_local/settings")["nodes"].values()
    folder = Path(node["settings"]["path"]["logs"]).with_name("config")
    if "anonymous" not in str(node["settings"]) or not folder.exists():
        pytest.skip("not an engine of ./dev test --elasticsearch")
    for file, line in {"roles.yml": f" {json.dumps(role)}", "users_roles": name, "users": password}.items():
        with (folder / file).open("a") as lines:
            lines.write(f"\n{name}:{line}\n")

    def has_the_role():
        engine.call("POST", f"_security/role/{name}/_clear_cache")  # the user may have been read first
        granted = engine.session.get(f"{engine.url}/_security/user/_privileges", auth=(name, password))
        return json.dumps(role["indices"][0]["names"][0]) in granted.text

    wait_until(has_the_role)


@pytest.fixture
def guarded(make_project):
    """A project whose indexes Elasticsearch shows only to users whom the test adds."""
    project = make_project(name=f"test-guarded-{secrets.token_hex(6)}")
    if not project.engine.is_opensearch:
        admin, role = f"admin-{project.name}", {"indices": [{"names": ["*"], "privileges": ["all"]}]}
        add_elasticsearch_user(project.engine, admin, "password", role)
        project.engine = Engine(project.engine.url.replace("//", f"//{admin}:password@"))
    return project


def log_in(project, without=None):
    """Makes the project a user of the real engine, with the manual's role."""
    engine, name, password = project.engine, project.name, secrets.token_urlsafe() + "aA1!"

    def drop(members):
        return {
            key: [v for v in part if v != without] if isinstance(part, list) else part
            for key, part in members.items()
        }

    role = json.loads(
        blocks("docs/connections.md", "json")[engine.is_opensearch].replace("NAME", name), object_hook=drop
    )
    (add_opensearch_user if engine.is_opensearch else add_elasticsearch_user)(engine, name, password, role)
    set_up(project, elasticsearch={"url": engine.url, "user": name})
    project.env["TAGSYNC_ES_PASSWORD"] = password


def test_the_role_in_the_manual_can_run_every_command(guarded):
    log_in(guarded)
    use_every_command(guarded)


@pytest.mark.parametrize(
    "privilege", ["read", "write", "manage", "cluster:monitor/main", "indices:data/write/bulk"]
)
def test_check_fails_a_role_that_lacks_a_privilege(guarded, privilege):
    if ":" in privilege and not guarded.engine.is_opensearch:
        pytest.skip("a privilege of OpenSearch")
    set_up(guarded).sync(env={"TAGSYNC_ES_URL": guarded.engine.url})
    log_in(guarded, without=privilege)
    assert "security_exception" in guarded.run("check", code=1).stderr
