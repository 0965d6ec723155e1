"""Every command, against a proxy that answers as Elasticsearch, sends only what its specification allows."""

import functools
import json

import pytest

from tests.support import SHARED
from tests.support.es_spec import Specification
from tests.support.faults import engine_proxy, set_up, use_every_command
from tests.support.http_proxy import Request
from tests.support.impersonation import VERSIONS, Impersonation


@functools.cache
def specification(flavour):
    return Specification(SHARED / "es-spec", flavour)


@pytest.mark.parametrize("flavour", VERSIONS)
def test_requests_follow_the_specification(project, flavour):
    set_up(project, elasticsearch={"url": "http://127.0.0.1:9200", "shards": 1})
    with engine_proxy(project) as proxy:
        proxy.handler = impersonation = Impersonation(proxy, flavour)
        use_every_command(project)
    assert impersonation.refused == []
    assert {"_bulk", "_pit", "_search", "_aliases", "_mapping"} <= {
        r.path.split("/")[-1] for r in proxy.requests
    }
    faults = {
        f"{r.method} {r.path}: {fault}" for r in proxy.requests for fault in specification(flavour).faults(r)
    }
    assert sorted(faults) == []


@pytest.mark.parametrize(
    "method, target, body, fault",
    [
        ("POST", "/shop/_search/point_in_time", None, "no such path"),
        ("POST", "/shop/_pit", None, "missing parameter keep_alive"),
        ("POST", "/shop/_pit?keep_alive=1m&allow_partial_pit_creation=false", None, "unknown parameter"),
        ("DELETE", "/_pit", {"pit_id": ["a"]}, "has no pit_id"),
        ("POST", "/shop/_search", {"query": {"bool": {"filters": []}}}, "has no filters"),
        (
            "PUT",
            "/shop/_mapping",
            {"properties": {"a": {"type": "long", "coerse": False}}},
            "body.properties.a",
        ),
        ("POST", "/shop/_bulk", {"delete": {"_id": "A", "version_type": "external_ge"}}, "cannot be"),
    ],
)
@pytest.mark.parametrize("flavour", ["8.17", "serverless"])
def test_the_check_finds_what_is_wrong(flavour, method, target, body, fault):
    request = Request(1, method, target, {}, json.dumps(body).encode() if body else b"")
    assert fault in "\n".join(specification(flavour).faults(request))
