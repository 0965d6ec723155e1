"""A real shop's log goes through to an exported audience, which is worked out again here from the file."""

import csv
from collections import Counter, defaultdict

from tests.support import SHARED

LOG = SHARED / "data/taobao-by-user.csv"
COLUMNS = ["user", "item", "category", "event", "time"]


def test_browsers_with_a_cart_and_no_purchase(project):
    project.configure(
        {
            "timezone": "Asia/Shanghai",
            "sources": {
                "shop": {
                    "files": str(LOG),
                    "columns": COLUMNS,
                    "user": "user",
                    "time": "time",
                    "event": "event",
                    "fields": {"item": "string"},
                }
            },
            "tags": {
                f"usage.{event}_i": f"count() where event = '{event}'" for event in ("pv", "cart", "buy")
            },
            "audiences": {"hesitant": "usage.pv_i >= 20 and usage.cart_i > 0 and usage.buy_i = 0"},
        }
    )
    assert project.sync(as_of="2018-01-01", code=3)["rows_rejected"] == 1  # the last line is cut short

    counts = defaultdict(Counter)
    with LOG.open(newline="") as log:
        for row in csv.DictReader(log, COLUMNS):
            counts[row["user"]][row["event"]] += row["time"] is not None
    expected = {user: n["cart"] for user, n in counts.items() if n["pv"] >= 20 and n["cart"] and not n["buy"]}

    rows = project.run("export", "hesitant", "--tags", "usage.cart_i").csv_rows
    assert {row["user_id"]: int(row["usage.cart_i"]) for row in rows} == expected
    assert project.run("count", "hesitant").json == len(rows) == len(expected) > 100
