"""Has a proxy in front of OpenSearch answer as Elasticsearch would, refusals included.

It shows what tagsync sends to each flavour. It cannot show how Elasticsearch itself behaves.
"""

import json
import re
from dataclasses import replace

from tests.support.http_proxy import HttpProxy, Reply, Request

VERSIONS = {
    "7.17": {"number": "7.17.28", "build_flavor": "default"},
    "8.17": {"number": "8.17.4", "build_flavor": "default"},
    "serverless": {"number": "8.11.0", "build_flavor": "serverless"},
}
NOT_ON_SERVERLESS = re.compile(r"shards|replica|translog|gc_deletes|max_result_window")


class Impersonation:
    """A proxy's handler. `refused` lists what the real thing would not have taken."""

    def __init__(self, proxy: HttpProxy, flavour: str) -> None:
        self.proxy = proxy
        self.flavour = flavour
        self.refused: list[str] = []

    def __call__(self, request: Request) -> Reply:
        if refusal := self._refusal(request):
            self.refused.append(f"{request.method} {request.target}: {refusal.body.decode()}")
            return refusal
        if request.path == "/":
            return Reply.of(200, {"version": VERSIONS[self.flavour], "tagline": "You Know, for Search"})
        reply = self._translate(request) if self.proxy.engine.is_opensearch else self.proxy.forward(request)
        if self.flavour == "serverless":
            reply.body = re.sub(rb'"uuid":"[^"]*"', b'"hidden":""', reply.body)
        return reply

    def _refusal(self, request: Request) -> Reply | None:
        body = request.json if request.body and not request.path.endswith("/_bulk") else {}
        if "point_in_time" in request.path:
            return Reply.error(400, "illegal_argument_exception", "no handler found")
        if '"_id"' in json.dumps(body.get("sort")):
            return Reply.error(400, "illegal_argument_exception", "Fielddata access on _id is disallowed")
        if self.flavour != "serverless":
            return None
        if re.search(r"/_(cluster|nodes|stats|flush|forcemerge)", request.path):
            return Reply.error(410, "api_not_available_exception", "not available in serverless mode")
        settings = body if request.path.endswith("/_settings") else body.get("settings")
        if found := NOT_ON_SERVERLESS.search(json.dumps(settings)):
            return Reply.error(400, "illegal_argument_exception", f"{found[0]} is not available")
        return None

    def _translate(self, request: Request) -> Reply:
        forward = self.proxy.forward
        if request.path == "/_pit":
            body = json.dumps({"pit_id": [request.json["id"]]}).encode()
            forward(replace(request, target="/_search/point_in_time", body=body))
            return Reply.of(200, {"succeeded": True, "num_freed": 1})
        if request.path.endswith("/_pit"):
            target = request.path.replace("/_pit", "/_search/point_in_time?keep_alive=5m")
            reply = forward(replace(request, target=target, body=b""))
            if reply.status != 200:
                return reply
            shards = {} if self.flavour == "7.17" else {"_shards": reply.json["_shards"]}
            return Reply.of(200, {"id": reply.json["pit_id"], **shards})
        if b'"_shard_doc"' not in request.body:
            return forward(request)
        # OpenSearch 2 has no _shard_doc. In an index of one shard it equals _doc.
        search = request.json
        search |= {name: search[name][:1] for name in ("sort", "search_after") if name in search}
        reply = forward(replace(request, body=json.dumps(search).encode()))
        reply.body = re.sub(rb'"sort":\[(\d+)\]', rb'"sort":[\1,\1]', reply.body)
        return reply
