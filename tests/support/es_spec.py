"""Checks a request's path, parameters and body against Elasticsearch's published API specification."""

import gzip
import json
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.http_proxy import Request

COMMON_PARAMETERS = {"filter_path", "pretty", "human", "error_trace"}
KINDS: dict[str, Any] = {
    "object": dict,
    "array": list,
    "string": str,
    "number": (int, float),
    "integer": int,
    "boolean": bool,
}


def spelt_out(value: Any) -> Any:
    """Rewrites the short forms that Elasticsearch documents, but that its OpenAPI files leave out."""
    if isinstance(value, list):
        return [spelt_out(item) for item in value]
    if not isinstance(value, dict):
        return value
    full = {"aggregations" if key == "aggs" else key: spelt_out(member) for key, member in value.items()}
    for key, member in full.items():
        if key in ("term", "wildcard", "prefix"):
            full[key] = {field: v if isinstance(v, dict) else {"value": v} for field, v in member.items()}
        elif key == "terms":  # the files have no place for its field and values
            full[key] = {name: v for name, v in member.items() if not isinstance(v, list)}
        elif key == "docvalue_fields":
            full[key] = [{"field": field} if isinstance(field, str) else field for field in member]
        elif key == "_source" and isinstance(member, list):
            full[key] = {"includes": member}
        elif key == "dynamic" and isinstance(member, bool):
            full[key] = json.dumps(member)
    return full


@dataclass
class Operation:
    method: str
    template: str
    parameters: set[str]
    required: set[str]
    body: Any  # a schema; {} takes any body, and None takes none

    def fits(self, request: Request) -> bool:
        pattern = re.sub(r"{(\w+)}", lambda name: "[^/]+" if name[1] == "id" else "[^/_][^/]*", self.template)
        return request.method == self.method and re.fullmatch(pattern, request.path) is not None


class Specification:
    """The OpenAPI files are read more strictly than they are written: an unknown key is a fault."""

    def __init__(self, folder: Path, flavour: str) -> None:
        self.operations: list[Operation] = []
        self._document: Any = {}
        # Holds each schema too, so that its id stays its own.
        self._choices: dict[int, tuple[Any, list[dict[str, Any]]]] = {}
        if flavour == "7.17":
            self._read_json_spec(folder / "7.17-json-spec.tar.gz")
        else:
            self._read_openapi(folder / f"{flavour}-openapi.json.gz")

    def _read_json_spec(self, path: Path) -> None:
        with tarfile.open(path) as archive:
            apis = [
                api for m in archive if (file := archive.extractfile(m)) for api in json.load(file).values()
            ]
        for api in apis:
            parameters = api.get("params", {})
            required = {name for name, parameter in parameters.items() if parameter.get("required")}
            self.operations += [
                Operation(method, place["path"], set(parameters), required, {} if "body" in api else None)
                for place in api["url"]["paths"]
                for method in place["methods"]
            ]

    def _read_openapi(self, path: Path) -> None:
        self._document = json.loads(gzip.decompress(path.read_bytes()))
        for template, methods in self._document["paths"].items():
            for method, operation in methods.items():
                query = [p for p in map(self._follow, operation.get("parameters", [])) if p["in"] == "query"]
                content = self._follow(operation.get("requestBody", {})).get("content", {})
                body = next((kind["schema"] for kind in content.values()), None)
                required = {p["name"] for p in query if p.get("required")}
                self.operations.append(
                    Operation(method.upper(), template, {p["name"] for p in query}, required, body)
                )

    def _follow(self, node: Any) -> Any:
        while "$ref" in node:
            _, components, kind, name = node["$ref"].split("/")
            node = self._document[components][kind][name]
        return node

    def faults(self, request: Request) -> list[str]:
        operation = next((operation for operation in self.operations if operation.fits(request)), None)
        if not operation:
            return ["no such path"]
        given = set(request.parameters)
        found = [f"unknown parameter {name}" for name in given - operation.parameters - COMMON_PARAMETERS]
        found += [f"missing parameter {name}" for name in operation.required - given]
        if not request.body:
            return found
        if operation.body is None:
            return [*found, "it takes no body"]
        if not request.path.endswith("/_bulk"):
            return found + self._check(operation.body, spelt_out(request.json), "body")
        # A line may be any document, so only the first of the choices holds an action to anything.
        action = operation.body["items"]["oneOf"][0] if operation.body else {}
        return found + [
            fault for lines in request.actions for fault in self._check(action, lines[0], "action")
        ]

    def _alternatives(self, schema: Any) -> list[dict[str, Any]]:
        """The schema as plain choices, with each allOf merged in. A oneOf counts as an anyOf."""
        schema = self._follow(schema)
        if id(schema) in self._choices:
            return self._choices[id(schema)][1]
        merged = [{key: part for key, part in schema.items() if key not in ("allOf", "oneOf", "anyOf")}]
        factors = [self._alternatives(part) for part in schema.get("allOf", [])]
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            factors.append([plain for choice in choices for plain in self._alternatives(choice)])
        for factor in factors:
            merged = [
                a
                | b
                | {"properties": a.get("properties", {}) | b.get("properties", {})}
                | {"required": a.get("required", []) + b.get("required", [])}
                for a in merged
                for b in factor
            ]
        self._choices[id(schema)] = schema, merged
        return merged

    def _check(self, schema: Any, value: Any, place: str) -> list[str]:
        # Specified as a string, but documented as a number.
        if place == "body.slice.id" and isinstance(value, int):
            return []
        outcomes = []
        for plain in self._alternatives(schema):
            outcomes.append(self._check_plain(plain, value, place))
            if not outcomes[-1]:
                break
        return min(outcomes, key=lambda faults: (len(faults), -len("".join(faults))))  # the nearest miss

    def _check_plain(self, schema: dict[str, Any], value: Any, place: str) -> list[str]:
        properties, others = schema.get("properties"), schema.get("additionalProperties")
        if schema.get("type") == "object" and not properties and others is None:
            return []  # the specification's way to say "any value"
        if not isinstance(value, KINDS.get(schema.get("type", ""), object)):
            return [f"{place} is not of type {schema['type']}"]
        if value not in schema.get("enum", [value]):
            return [f"{place} cannot be {value!r}"]
        if isinstance(value, list):
            return [fault for item in value for fault in self._check(schema.get("items", {}), item, place)]
        if not isinstance(value, dict) or "type" not in schema:
            return []
        found = [f"{place} lacks {key}" for key in schema.get("required", []) if key not in value]
        for key, member in value.items():
            inner = (properties or {}).get(key, others)
            found += (
                [f"{place} has no {key}"] if inner is None else self._check(inner, member, f"{place}.{key}")
            )
        return found
