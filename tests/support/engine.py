"""The search engine, reached directly, so that tests can see what tagsync really wrote."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import requests

AUTHORIZATIONS = {"TAGSYNC_ES_API_KEY": "ApiKey", "TAGSYNC_ES_TOKEN": "Bearer"}


class Engine:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.session = requests.Session()
        for variable, scheme in AUTHORIZATIONS.items():
            if secret := os.environ.get(variable):
                self.session.headers["Authorization"] = f"{scheme} {secret}"
        self.version: dict[str, Any] = self.call("GET", "/", allow=(405,)).get("version", {})
        if not self.version:  # Elastic's smallest build
            (node,) = self.call("GET", "_nodes/_local/_none")["nodes"].values()
            self.version = {"number": node["version"]}
        self.is_opensearch = self.version.get("distribution") == "opensearch"

    @classmethod
    def from_environment(cls) -> Self:
        if not os.environ.get("TAGSYNC_ES_URL"):
            raise RuntimeError("TAGSYNC_ES_URL is not set: set it, or let ./dev test start an engine")
        return cls(os.environ["TAGSYNC_ES_URL"])

    def call(self, method: str, path: str, body: Any = None, allow: tuple[int, ...] = ()) -> Any:
        """The JSON reply. A status of 400 or more fails, unless it is in `allow`."""
        reply = self.session.request(method, f"{self.url}/{path.lstrip('/')}", json=body, timeout=300)
        if not reply.ok and reply.status_code not in allow:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text[:1000]}")
        return reply.json()

    def indexes(self, pattern: str) -> list[str]:
        found = self.call("GET", f"_resolve/index/{pattern}?expand_wildcards=all", allow=(404,))
        return sorted(index["name"] for index in found.get("indices", []))

    def delete_indexes(self, pattern: str) -> None:
        # By name, since Elasticsearch 8 refuses to delete by wildcard.
        if names := self.indexes(pattern):
            self.call("DELETE", f"{','.join(names)}?ignore_unavailable=true")

    def delete_documents(self, index: str, ids: Iterable[str]) -> None:
        for document in ids:
            self.call("DELETE", f"{index}/_doc/{document}")
        self.call("POST", f"{index}/_refresh")

    def hits(self, index: str) -> Iterator[dict[str, Any]]:
        """Every document, with `_id`, `_version` and `_source`, after a refresh."""
        self.call("POST", f"{index}/_refresh")
        query = {"size": 5000, "sort": ["_doc"], "version": True}
        page = self.call("POST", f"{index}/_search?scroll=5m", query)
        while hits := page["hits"]["hits"]:
            yield from hits
            page = self.call("POST", "_search/scroll", {"scroll": "5m", "scroll_id": page["_scroll_id"]})
        self.call("DELETE", "_search/scroll", {"scroll_id": page["_scroll_id"]}, allow=(404,))
