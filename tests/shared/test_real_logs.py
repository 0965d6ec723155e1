"""`init` then `sync` on each real log, and the csv-spectrum cases."""

import csv
import json
from collections import Counter

import pytest

from tests.support import SHARED

DATA = SHARED / "data"
LOGS = {
    "taobao-by-user.csv": ("column_1", "column_5", "column_4"),
    "snowplow-web-events.csv": ("user_id", "derived_tstamp", "event"),
    "sparkify-2018-11-15.jsonl": ("userId", "ts", "page"),
    "visitlog.csv": ("session_id", "req_time", "req_url"),
}


def rows_of(name: str) -> list[dict[str, str]]:
    with (DATA / name).open(newline="") as file:
        if name.endswith(".jsonl"):
            return [json.loads(line) for line in file]
        names = [f"column_{n}" for n in range(1, 6)] if name.startswith("taobao") else None
        return list(csv.DictReader(file, names))


@pytest.mark.parametrize("name", LOGS)
def test_init_then_sync(project, name):
    guessed = project.run("init", DATA / name, "--json").json
    user, time, _ = LOGS[name]
    assert (guessed["user"], guessed["time"], guessed["event"]) == LOGS[name]
    project.configure((project.folder / "tagsync.yaml").read_text())
    summary = project.sync(code=(0, 3))
    rows = rows_of(name)
    readable = [row for row in rows if len(str(row[time] or "")) >= 10]
    assert summary["rows_rejected"] == len(rows) - len(readable)
    logged_in = {r["domain_userid"]: r[user] for r in readable if r[user] and r.get("domain_userid")}
    documents = project.assert_index_equals_preview()
    assert {id: d["usage"]["events_i"] for id, d in documents.items()} == Counter(
        filter(None, (r[user] or logged_in.get(r.get("domain_userid")) for r in readable))
    )


@pytest.mark.parametrize("case", sorted(path.stem for path in (DATA / "csv-spectrum/csvs").glob("*.csv")))
def test_csv_spectrum(project, case):
    """The first column is the user, and every cell comes back as a tag."""
    expected = json.loads((DATA / f"csv-spectrum/json/{case}.json").read_text())
    columns = list(expected[0])
    source = {
        "files": str(DATA / f"csv-spectrum/csvs/{case}.csv"),
        "user": columns[0],
        "time": {"expr": "'2026-09-01'"},
        "fields": {f"f{i}": {"type": "string", "column": column} for i, column in enumerate(columns)},
    }
    project.configure(
        {"sources": {"s": source}, "tags": {f"c.f{i}_s": f"last(f{i})" for i in range(len(columns))}}
    )
    cells = {user: document["c"] for user, document in project.preview(as_of="2026-10-01").items()}
    assert cells == {
        row[columns[0]]: {f"f{i}_s": row[column] for i, column in enumerate(columns) if row[column]}
        for row in expected
    }
