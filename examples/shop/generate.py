"""Writes a month of made-up activity for a shop: web events, app usage, a CRM export and unsubscriptions.

    python3 generate.py [FOLDER] [--users 3000] [--end 2026-09-30] [--seed 1]

FOLDER (by default this one) gets tagsync.yaml, web/DATE.csv, app/DATE.jsonl, crm/customers.csv,
mailer/unsubscribed.csv and orders.csv, a business table for `tagsync enrich`.
The same seed and end give the same files. Without --end, the month ends now. All times are UTC.
"""

import argparse
import csv
import json
import os
import random
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from pathlib import Path

DAYS = 30
CATALOGUE = {
    "shoes": {"trail-runner": 89.0, "city-sneaker": 64.5, "winter-boot": 129.0, "sandal": 29.9},
    "outdoor": {"tent": 249.0, "backpack": 79.0, "head-torch": 24.5, "sleeping-bag": 119.0},
    "kitchen": {"espresso-maker": 189.0, "chef-knife": 54.0, "cast-iron-pan": 39.9, "tea-set": 32.0},
    "audio": {"headphones": 149.0, "speaker": 69.0, "turntable": 219.0},
    "books": {"cookbook": 22.0, "atlas": 35.0, "novel": 12.5},
}
CHANNELS = {"search": 35, "direct": 28, "social": 18, "email": 11, "ads": 8}
APPS = {"video": 30, "music": 24, "news": 18, "games": 14, "fitness": 8, "reader": 6}
CITIES = {"London": 30, "Manchester": 16, "Dublin": 14, "Lisbon": 14, "Porto": 9, "Leeds": 9, "Cork": 8}
DAY_HOURS = [1, 0, 0, 0, 0, 1, 3, 6, 8, 8, 8, 9, 12, 11, 9, 8, 9, 11, 14, 17, 18, 15, 9, 4]
NIGHT_HOURS = [18, 20, 16, 10, 5, 2, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 4, 8, 14]
WEB_COLUMNS = [
    "event_id",
    "user_id",
    "device_id",
    "session_id",
    "time",
    "event",
    "channel",
    "category",
    "item",
    "amount",
]
ORDER_COLUMNS = ["order_id", "customer_id", "time", "item", "amount"]

Row = dict[str, object]


@dataclass
class Person:
    id: int
    days: range  # when they are around, counted from the first day
    hours: list[int]
    visits_a_day: float
    app_uses_a_day: float
    eagerness: float
    favourite_app: str
    favourite_category: str


def pick(rng: random.Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def make_person(rng: random.Random, user_id: int) -> Person:
    first = 0 if rng.random() < 0.55 else rng.randrange(DAYS - 1)
    lapses = rng.random() < 0.3
    return Person(
        id=user_id,
        days=range(first, rng.randint(first + 1, DAYS) if lapses else DAYS),
        hours=NIGHT_HOURS if rng.random() < 0.08 else DAY_HOURS,
        visits_a_day=min(0.9, rng.lognormvariate(-2.1, 0.8)),
        app_uses_a_day=min(4, rng.lognormvariate(-0.8, 0.9)) if rng.random() < 0.55 else 0,
        eagerness=rng.betavariate(2, 3),
        favourite_app=pick(rng, APPS),
        favourite_category=rng.choice(list(CATALOGUE)),
    )


def moments(rng: random.Random, person: Person, start: datetime, a_day: float) -> Iterator[datetime]:
    for day in person.days:
        midnight = start + timedelta(days=day)
        expected = a_day * (1.3 if midnight.weekday() >= 5 else 1)
        for _ in range(int(expected + rng.random())):
            hour = rng.choices(range(24), person.hours)[0]
            yield midnight + timedelta(hours=hour, seconds=rng.randrange(3600))


def pages(rng: random.Random, person: Person) -> Iterator[Row]:
    """One visit: home, search or list, a few items, and perhaps the cart and the till."""
    if rng.random() < 0.75:
        yield {"event": "home"}
    category = person.favourite_category if rng.random() < 0.6 else rng.choice(list(CATALOGUE))
    yield {"event": rng.choice(["list", "list", "search"]), "category": category}
    while rng.random() < 0.7:
        item, price = rng.choice(list(CATALOGUE[category].items()))
        about: Row = {"category": category, "item": item}
        yield {"event": "detail", **about}
        if rng.random() < person.eagerness * 0.7:
            yield {"event": "cart", **about}
            if rng.random() < 0.3 + person.eagerness * 0.6:
                yield {"event": "pay", **about, "amount": f"{price * rng.choice([1, 1, 1, 2]):.2f}"}
            return


def web_events(rng: random.Random, person: Person, start: datetime) -> Iterator[tuple[datetime, Row]]:
    for visit, time in enumerate(moments(rng, person, start, person.visits_a_day)):
        session = f"{person.id}-{visit}"
        shared: Row = {"user_id": person.id, "session_id": session, "channel": pick(rng, CHANNELS)}
        for step, page in enumerate(pages(rng, person)):
            yield time, {"event_id": f"{session}-{step}", "time": f"{time:%F %T}", **shared, **page}
            time += timedelta(seconds=rng.randint(5, 150))


def on_devices(rng: random.Random, events: list[tuple[datetime, Row]]) -> list[tuple[datetime, Row]]:
    """Gives one person's visits a device. Some start logged out, until the cart or the last page."""
    devices = [f"{rng.getrandbits(48):012x}" for _ in range(rng.choice([1, 1, 2]))]
    for _, visit in groupby((row for _, row in events), key=lambda row: row["session_id"]):
        rows, device, is_logged_in = list(visit), rng.choice(devices), rng.random() < 0.5
        for row in rows:
            is_logged_in |= row["event"] == "cart" or row is rows[-1]
            row |= {"device_id": device, "user_id": row["user_id"] if is_logged_in else ""}
    return events


def visitor_events(rng: random.Random, number: int, start: datetime) -> list[tuple[datetime, Row]]:
    """Someone who looks around, and never logs in."""
    device = f"{rng.getrandbits(48):012x}"
    events = web_events(rng, replace(make_person(rng, number), visits_a_day=0.05, eagerness=0), start)
    return [(time, row | {"user_id": "", "device_id": device}) for time, row in events]


def app_events(rng: random.Random, person: Person, start: datetime) -> Iterator[tuple[datetime, Row]]:
    for time in moments(rng, person, start, person.app_uses_a_day):
        app = person.favourite_app if rng.random() < 0.65 else pick(rng, APPS)
        usage = {"app": app, "seconds": min(3600, 10 + int(rng.lognormvariate(6.2, 0.9)))}
        yield time, {"uid": person.id, "ts": int(time.timestamp() * 1000), "usage": usage}


def customer(rng: random.Random, person: Person) -> Row:
    return {
        "user_id": person.id,
        "email": f"customer{person.id}@example.com",
        "crm.age_i": int(rng.triangular(18, 75, 31)) if rng.random() < 0.9 else "",
        "crm.city_s": pick(rng, CITIES),
        "crm.plan_s": "plus" if rng.random() < person.eagerness * 0.5 else "free",
        "crm.unsubscribed_i": int(rng.random() < 0.07),
    }


def order(number: int, payment: Row) -> Row:
    return {"order_id": number, "customer_id": payment["user_id"]} | {
        c: payment[c] for c in ORDER_COLUMNS[2:]
    }


def by_day(events: list[tuple[datetime, Row]], end: datetime) -> dict[date, list[Row]]:
    days = defaultdict(list)
    for time, row in sorted(events, key=lambda event: event[0]):
        if time < end:
            days[time.date()].append(row)
    return days


def write_csv(path: Path, columns: list[str], rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def generate(folder: Path, users: int, last_day: date | None, seed: int) -> None:
    now = datetime.now(UTC)
    start = datetime.combine(last_day or now.date(), datetime.min.time(), UTC) - timedelta(days=DAYS - 1)
    end = start + timedelta(days=DAYS) if last_day else now
    rng = random.Random(seed)
    people = [make_person(rng, 1001 + number) for number in range(users)]

    for name in ("web", "app", "crm", "mailer"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    anonymous = random.Random(f"anonymous {seed}")
    visits = [e for p in people for e in on_devices(anonymous, list(web_events(rng, p, start)))]
    visits += [e for n in range(users) for e in visitor_events(anonymous, 900001 + n, start)]
    web = by_day(visits, end)
    for day, rows in web.items():
        write_csv(folder / f"web/{day}.csv", WEB_COLUMNS, rows)
    payments = [row for rows in web.values() for row in rows if row["event"] == "pay"]
    write_csv(folder / "orders.csv", ORDER_COLUMNS, [order(n, row) for n, row in enumerate(payments, 50001)])
    for day, rows in by_day([e for p in people for e in app_events(rng, p, start)], end).items():
        (folder / f"app/{day}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    customers = [customer(rng, person) for person in people]
    write_csv(folder / "crm/customers.csv", list(customers[0]), customers)
    leavers = [str(row["email"]).capitalize() for row in customers if anonymous.random() < 0.03]
    columns = ["Email Address", "mail.unsubscribed_i"]
    rows = [dict(zip(columns, (address, 1), strict=True)) for address in [*leavers, "reader@example.org"]]
    write_csv(folder / "mailer/unsubscribed.csv", columns, rows)
    # An export with no time column counts from when its file was modified.
    for table in ("crm/customers.csv", "mailer/unsubscribed.csv"):
        os.utime(folder / table, (start.timestamp(), start.timestamp()))
    if not (folder / "tagsync.yaml").exists():
        shutil.copyfile(Path(__file__).with_name("tagsync.yaml"), folder / "tagsync.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a month of made-up activity for a shop.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--users", type=int, default=3000)
    parser.add_argument("--end", type=date.fromisoformat, help="the last day (default: today, up to now)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    generate(options.folder, options.users, options.end, options.seed)


if __name__ == "__main__":
    main()
