"""The privileges in the manual are enough, and `check` passes no fewer."""

import json
import secrets

import pytest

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


@pytest.fixture
def log_in(project):
    """Makes the project a user of the real engine, with the manual's role less one privilege."""
    engine, name, password = project.engine, project.name, secrets.token_urlsafe() + "aA1!"
    api = "_plugins/_security/api"
    if engine.is_opensearch and "error" in engine.call("GET", f"{api}/roles", allow=(400,)):
        pytest.skip("no security plugin: ./dev test --opensearch 2.19.1, or --elasticsearch")
    paths = (
        [f"{api}/roles/{name}", f"{api}/internalusers/{name}"]
        if engine.is_opensearch
        else [f"_security/role/{name}", f"_security/user/{name}"]
    )

    def without(privilege):
        def drop(members):
            return {
                key: [v for v in part if v != privilege] if isinstance(part, list) else part
                for key, part in members.items()
            }

        text = blocks("docs/connections.md", "json")[engine.is_opensearch].replace("NAME", name)
        engine.call("PUT", paths[0], json.loads(text, object_hook=drop))
        engine.call(
            "PUT",
            paths[1],
            {"password": password, "opendistro_security_roles" if engine.is_opensearch else "roles": [name]},
        )
        set_up(project, elasticsearch={"url": engine.url, "user": name})
        project.env["TAGSYNC_ES_PASSWORD"] = password

    yield without
    for path in paths:
        engine.call("DELETE", path, allow=(404,))


def test_the_role_in_the_manual_can_run_every_command(project, log_in):
    log_in(None)
    use_every_command(project)


@pytest.mark.parametrize(
    "privilege", ["read", "write", "manage", "cluster:monitor/main", "indices:data/write/bulk"]
)
def test_check_fails_a_role_that_lacks_a_privilege(project, log_in, privilege):
    if ":" in privilege and not project.engine.is_opensearch:
        pytest.skip("a privilege of OpenSearch")
    set_up(project).sync()
    log_in(privilege)
    assert "security_exception" in project.run("check", code=1).stderr
