"""The engine selects exactly the users that a plain reading of the language selects from `preview`."""

import json
import operator
import os
import random
import re
from collections import Counter
from dataclasses import dataclass

import pytest

CONDITIONS = int(os.environ.get("TAGSYNC_TEST_CONDITIONS", "48"))

BIG = 2**63 - 1
INTEGERS = [-BIG, -3, -1, 0, 0, 1, 2, 3, 7, 2**53, 2**53 + 1, BIG]
DOUBLES = [-2.5, 0.0, 0.1, 0.3, 1.0, 2.5, 1e-7, 1e15, 1e22]
BOUNDS = [*INTEGERS, *DOUBLES, -0.5, 1.5, 2.0, 2.0**53, 2.0**63, -(2.0**63), 1e30, -1e30, 10**15 + 1]
TEXTS = ["a", "A", "ab", "a b", "a*", "a?", "a%", "a_", "a\\b", "it's", 'say "x"', "a\nb", "微信", "😀", "～"]
TEXTS += ["com.tencent.mm", "a OR b", "(x):[1 TO 2]", "=1+1", "now-1d", "{{x}}"]
PATTERNS = [
    "%",
    "_",
    "__",
    "a%",
    "%b",
    "a_b",
    "a*",
    "a?",
    "a\\%",
    "a\\_",
    "%\\\\%",
    "%.%",
    "微_",
    "A",
    "%'%",
    "",
]
USERS = [str(n) for n in range(60)] + [f"u{text}" for text in TEXTS] + ["007", str(2**64 - 1)]

CONFIG = {
    "sources": {
        "log": {
            "files": "log.jsonl",
            "user": "user",
            "time": "time",
            "fields": {"n": "integer", "small": "integer", "x": "double", "text": "string"},
        }
    },
    "tags": {
        "t.n_i": "last(n)",
        "t.x_d": "last(x)",
        "t.text_s": "last(text)",
        "t.texts_s": "top3(text)",
        "t.ns_i": "top3(n)",
        "t.sum_i": "sum(small) by text",
        "t.max_d": "max(x) by text",
        "t.off_i": "count() where small = 2",
    },
    "suppress": "t.off_i > 1",
    "elasticsearch": {"url": "http://127.0.0.1:9200", "shards": 3},
}


def literal(value):
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)


@dataclass
class Subject:
    tag: str
    constants: list
    key: str | None = None
    fallback: int | None = None

    def __str__(self):
        return self.tag if self.key is None else f"{self.tag}[{literal(self.key)}]"

    def value(self, document):
        found = document["user_id"] if self.tag == "user_id" else document.get("t", {}).get(self.tag[2:])
        if self.key is None:
            return found
        return {pair["key"]: pair["value"] for pair in found or []}.get(self.key, self.fallback)

    def members(self, document):
        value = self.value(document)
        return value if isinstance(value, list) else [] if value is None else [value]


def subjects(key):
    return [
        Subject("user_id", USERS),
        *(Subject(tag, BOUNDS) for tag in ("t.n_i", "t.x_d", "t.ns_i")),
        *(Subject(tag, [*TEXTS, ""]) for tag in ("t.text_s", "t.texts_s")),
        Subject("t.sum_i", [-1, 0, 0.5, 1, 2], key, 0),
        Subject("t.max_d", BOUNDS, key),
    ]


def like(pattern):
    meanings = {"%": ".*", "_": "."}
    parts = re.findall(r"(?s)\\.|.", pattern)
    return re.compile("".join(meanings.get(part, re.escape(part[-1])) for part in parts), re.DOTALL).fullmatch


ORDERINGS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def random_test(draw, subject):
    """The words after a subject, and what they ask of one value. Python compares numbers exactly."""
    low, high = sorted(draw.choices(subject.constants, k=2))
    choices = draw.choices(subject.constants, k=3)
    sign, constant = draw.choice(list(ORDERINGS)), draw.choice(subject.constants)
    tests = [
        *[(f"{sign} {literal(constant)}", lambda v: ORDERINGS[sign](v, constant))] * 3,
        (f"between {literal(low)} and {literal(high)}", lambda v: low <= v <= high),
        (f"in ({', '.join(map(literal, choices))})", lambda v: v in choices),
        ("is not null", lambda v: True),
    ]
    if isinstance(constant, str):
        pattern = draw.choice(PATTERNS)
        tests += [(f"like {literal(pattern)}", like(pattern))] * 3
    return draw.choice(tests)


def random_condition(draw, depth):
    """Its text, and the same as a function of a document."""
    kind = draw.choice(["and", "or", "not"]) if depth and draw.random() < 0.7 else "comparison"
    if kind == "not":
        text, holds = random_condition(draw, depth - 1)
        return f"not ({text})", lambda document: not holds(document)
    if kind != "comparison":
        parts = [random_condition(draw, depth - 1) for _ in range(draw.randint(2, 3))]
        combine = all if kind == "and" else any
        return f" {kind} ".join(f"({text})" for text, _ in parts), lambda d: combine(h(d) for _, h in parts)
    subject = draw.choice(subjects(draw.choice(TEXTS[:4] + TEXTS)))
    words, test = random_test(draw, subject)
    is_negated = words.startswith(("= ", "is")) and draw.random() < 0.5
    if is_negated:
        words = "is null" if words.startswith("is") else "!" + words
    return f"{subject} {words}", lambda document: any(map(test, subject.members(document))) != is_negated


@pytest.fixture(scope="module")
def synced(module_project):
    draw = random.Random(1)
    pools = {"n": INTEGERS, "small": [-1, 0, 1, 2, 2], "x": DOUBLES, "text": TEXTS[:4] * 3 + TEXTS}
    rows = [
        {"user": user, "time": 1788220800 + second}
        | {name: draw.choice(pool) for name, pool in pools.items() if draw.random() < 0.6}
        for user in USERS
        for second in range(draw.randint(1, 6))
    ]
    module_project.configure(CONFIG)
    module_project.write("log.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    module_project.sync(as_of="2026-09-02")
    documents = module_project.preview()
    assert sorted(documents) == sorted(USERS)
    return module_project, documents


def mailable(documents):
    return {user: document for user, document in documents.items() if document["t"]["off_i"] <= 1}


def test_count_and_export_agree_with_local_evaluation(synced):
    project, documents = synced
    draw = random.Random(2)
    sizes = set()
    for number in range(CONDITIONS):
        text, holds = random_condition(draw, depth=number % 4)
        matching = {user for user, document in documents.items() if holds(document)}
        expected = sorted(matching & mailable(documents).keys())
        counted = project.run("count", text, "--json").json
        assert counted == {"count": len(expected), "suppressed": len(matching) - len(expected)}, text
        exported = project.run("export", text, "--format", "jsonl").json_lines
        assert sorted(row["user_id"] for row in exported) == expected, text
        sizes.add(len(expected))
    assert len(sizes) > 15, "the conditions should tell users apart"


def test_exported_and_enriched_values_are_those_of_the_documents(synced):
    project, documents = synced
    columns = [*subjects("a")[1:], Subject("t.sum_i", []), Subject("t.max_d", [], "it's")]
    tags = ["--tags", ",".join(map(str, columns))]
    expected = [
        {"user_id": user} | {str(column): column.value(documents[user]) for column in columns}
        for user in sorted(documents)
    ]
    everyone = ["export", "--include-suppressed", "--order-by", "user_id"]
    assert project.run(*everyone, *tags, "--json").json_lines == expected
    ids = project.run(*everyone).stdout
    assert project.run("enrich", "-", "--on", "user_id", *tags, "--json", stdin=ids).json_lines == expected


@pytest.mark.parametrize(
    "subject", [s for s in subjects("a") if s.tag not in ("t.ns_i", "t.texts_s")], ids=str
)
def test_order_puts_missing_values_last_and_breaks_ties_by_id(synced, subject):
    project, documents = synced
    values = {user: subject.value(document) for user, document in sorted(mailable(documents).items())}
    lacking = [user for user in values if values[user] is None]
    for direction in ("asc", "desc"):
        having = sorted((u for u in values if u not in lacking), key=values.get, reverse=direction == "desc")
        rows = project.run("export", "--order-by", f"{subject} {direction}", "--json").json_lines
        assert [row["user_id"] for row in rows] == having + lacking


@pytest.mark.parametrize("subject", subjects("a")[1:], ids=str)
@pytest.mark.parametrize("buckets", [3, 20])
def test_breakdowns_are_exact(synced, subject, buckets):
    project, documents = synced
    members = [subject.members(document) for document in mailable(documents).values()]
    result = project.run("count", "--by", subject, "--buckets", buckets, "--json").json
    assert (result["count"], result["missing"]) == (len(members), members.count([]))
    if result["kind"] == "values":
        counts = Counter(value for values in members for value in values)
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        assert [(bucket["value"], bucket["count"]) for bucket in result["buckets"]] == ranked[:buckets]
        assert result["other"] == sum(count for _, count in ranked[buckets:])
        return
    assert 1 <= len(result["buckets"]) <= buckets
    assert sum(bucket["count"] for bucket in result["buckets"]) >= len(members) - members.count([])
    for bucket in result["buckets"]:
        low, high = bucket["from"], float("inf") if bucket["below"] is None else bucket["below"]
        assert bucket["count"] == sum(any(low <= v < high for v in values) for values in members)
