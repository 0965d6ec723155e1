"""An ordinary file gives the tags of its clean twin, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import stat
import zipfile

import pytest

from tests.support.project import Project

CLEAN = """\
user,time,event,city,amount
7,2026-09-01 10:00:00,view,Köln,
7,2026-09-01 10:05:00,pay,Köln,12.5
ann,2026-09-02 23:00:00,pay,Zürich,1200.25
"""
EXPECTED = {
    "7": {"user_id": "7", "t": {"n_i": 2, "spend_d": 12.5, "city_s": "Köln", "at_i": 1788257100}},
    "ann": {"user_id": "ann", "t": {"n_i": 1, "spend_d": 1200.25, "city_s": "Zürich", "at_i": 1788390000}},
}
ROWS = list(csv.DictReader(io.StringIO(CLEAN)))
COLUMNS = list(ROWS[0])


def configure(project: Project, **settings: object) -> None:
    source = {"files": "in/*", "user": "user", "time": "time", "event": "event"}
    source |= {"fields": {"city": "string", "amount": "double"}, **settings}
    tags = {"t.n_i": "count()", "t.spend_d": "sum(amount)", "t.city_s": "last(city)", "t.at_i": "max(time)"}
    project.configure({"sources": {"app": source}, "tags": tags})
    project.as_of = "2026-10-01"


def zipped(**members: str) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("__MACOSX/._events.csv", "\0")
        for name, text in members.items():
            writer.writestr(name, text)
    return archive.getvalue()


def zstd_frame(data: bytes) -> bytes:
    """One stored block, as Python has no compressor for this format."""
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + (len(data) << 3 | 1).to_bytes(3, "little") + data


def nested(row: dict[str, str]) -> str:
    properties = {"city": row["city"], "amount": float(row["amount"]) if row["amount"] else None}
    return json.dumps({**{key: row[key] for key in COLUMNS[:3]}, "properties": properties}) + "\n"


NESTED_FIELDS = {
    "city": {"type": "string", "column": "properties.city"},
    "amount": {"type": "double", "column": "properties.amount"},
}
BODY = CLEAN.split("\n", 1)[1]

TWINS = {
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "semicolons and decimal commas": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "Hive": (BODY.replace(",\n", ",\\N\n").replace(",", "\x01"), {"columns": COLUMNS}),
    "a spreadsheet's": (
        "\ufeffOrders,,,,\r\n,,,,\r\n" + CLEAN.title()[:27] + CLEAN[27:].replace("\n", "\r\n"),
        {},
    ),
    "the header sorted to the end": ("Orders\n" + "".join(sorted(CLEAN.splitlines(True))), {}),
    "nested JSON": ("".join(map(nested, ROWS)), {"fields": NESTED_FIELDS}),
    "gzip in two members": (gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()), {}),
    "gzip with a line end after it": (gzip.compress(CLEAN.encode()) + b"\r\n", {}),
    "gzip padded to a block": (gzip.compress(CLEAN.encode()).ljust(512, b"\0"), {}),
    "placeholders for users": (
        CLEAN + "None,2026-09-01,pay,,1\n-,2026-09-01,pay,,1\n#N/A,2026-09-01,pay,,1\n",
        {},
    ),
    "zstd": (zstd_frame(CLEAN.encode()), {}),
    "xz": (lzma.compress(CLEAN.encode()), {}),
    "bzip2": (bz2.compress(CLEAN.encode()), {}),
    "zip": (zipped(events=CLEAN), {}),
    "UTF-16 in gzip": (gzip.compress(CLEAN.encode("utf-16")), {"encoding": "UTF-16"}),
    "Windows-1252": (CLEAN.encode("cp1252"), {"encoding": "Windows-1252"}),
    "GB18030": (CLEAN.encode("gb18030"), {"encoding": "GB18030"}),
    "a hole left by truncation": (b"\0" * 300_000 + CLEAN.encode(), {}),
    "day first": (
        CLEAN.replace("2026-09-01", "1/9/2026").replace("2026-09-02", "2/9/2026"),
        {"time_format": "%d/%m/%Y %T"},
    ),
    "date and clock": (CLEAN.replace(" ", ",").replace("time", "day,clock"), {"time": ["day", "clock"]}),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_gives_the_same_tags(project, name):
    content, settings = TWINS[name]
    configure(project, **settings)
    project.write("in/events", content)
    assert project.preview() == EXPECTED


REFUSED = {
    "no header": (BODY, {}, "`columns`"),
    "a misspelt column": (CLEAN.replace("amount", "amuont"), {}, 'did you mean "amuont"'),
    "another encoding": (CLEAN.encode("cp1252"), {}, "`encoding`"),
    "UTF-16": (CLEAN.encode("utf-16"), {}, "`encoding`"),
    "the wrong encoding": (CLEAN.encode() + b"\x81\n", {"encoding": "Windows-1252"}, "`encoding`"),
    "day or month first": (CLEAN.replace("2026-09-0", "3/4/202"), {}, "time_format"),
    "hours that look like epochs": ("user,time,event,city,amount\n7,2018090412,,,\n", {}, "%Y%m%d%H"),
    "no users": (CLEAN.replace("7,", ",").replace("ann,", "NULL,"), {}, "no row has a user"),
    "a key that no row has": ('{"userId":7,"time":"2026-09-01"}\n', {}, 'no row has "user"'),
    "gzip cut short": (gzip.compress(CLEAN.encode())[:-20], {}, "cannot be read"),
    "gzip in gzip": (gzip.compress(gzip.compress(CLEAN.encode())), {}, "compressed twice"),
    "xz in gzip": (gzip.compress(lzma.compress(CLEAN.encode())), {}, "compressed twice"),
    "gzip with a changed byte": (gzip.compress(CLEAN.encode(), 0).replace(b"12.5", b"92.5"), {}, "damaged"),
    "gzip with a damaged second member": (gzip.compress(CLEAN.encode()) + b"\x1e\x8b\x08", {}, "damaged"),
    "a zip of two files": (zipped(a=CLEAN, b=CLEAN), {}, "more than one file"),
    "two exports joined": (CLEAN + "time,user,event,city,amount\n", {}, "line 5 is another header"),
    "an endless line": (
        gzip.compress(CLEAN.encode() + b"x" * 17_000_000, 1),
        {},
        "line 5 is longer than 16 MiB",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_would_be_misread_names_the_cause(project, name):
    content, settings, cause = REFUSED[name]
    configure(project, **settings)
    project.write("in/events", content)
    result = project.run("preview", code=1)
    assert "in/events: " in result.stderr
    assert cause in result.stderr
    assert result.stdout == ""


def test_an_access_log_with_computed_columns(project):
    project.configure("""
        sources:
          web:
            files: "**/access.log"
            user: {expr: "coalesce(user, address)"}
            time: time
            where: status < 400
            fields:
              item: {type: string, expr: "extract(path, '^/item/([0-9]+)')"}
              site: {type: string, expr: "extract(file, 'site=([^/]+)')"}
              bytes: integer
        tags: {t.item_s: last(item), t.sites_i: distinct(site), t.bytes_i: sum(bytes)}
    """)
    log = (
        '192.0.2.1 - ann [01/Sep/2026:10:00:00 +0200] "GET /item/42?from=mail HTTP/1.1" 200 512 "-" "Firefox"\n'
        '192.0.2.1 - ann [01/Sep/2026:10:00:01 +0200] "GET /item/43 HTTP/1.1" 404 9 "-" "Firefox"\n'
        '192.0.2.2 - - [01/Sep/2026:10:00:02 +0200] "HEAD / HTTP/1.1" 304 - "-" "curl"\n'
    )
    project.write("site=a/access.log", log)
    project.write("old/site=b/access.log", log)
    documents = project.preview(as_of="2026-10-01")
    assert documents["ann"]["t"] == {"item_s": "42", "sites_i": 2, "bytes_i": 1024}
    assert documents["192.0.2.2"]["t"] == {"sites_i": 2, "bytes_i": 0}


@pytest.mark.threads
def test_threads_agree_on_a_file_with_quoted_lines_and_bad_rows(project):
    chance = random.Random(4)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    counts = {str(user): 0 for user in range(50)}
    for number in range(30_000):
        user = str(chance.randrange(50))
        city = chance.choice(["Köln", 'a "b"', "x,y", "one\nmore", '\n99,2026-09-01 10:00:00,pay,"z",1\n'])
        writer.writerow([user, 1788256800 + number, "view", city, ""])
        counts[user] += 1
    bad_line = text.getvalue().count("\n") + 1
    configure(project)
    project.write("in/events", text.getvalue() + '7,2026-09-01,pay,"open,\n' + BODY.replace("7,", "x,"))
    for threads in ("1", "4"):
        result = project.run("preview", "--as-of", "2026-10-01", code=3, env={"TAGSYNC_THREADS": threads})
        assert {d["user_id"]: d["t"]["n_i"] for d in result.json_lines} == counts | {"x": 2, "ann": 1}
        assert f"in/events:{bad_line}: rejected: a quote opens a cell" in result.stderr


def test_rows_between_two_stray_quotes_are_rejected(project):
    configure(project)
    project.write("in/events", CLEAN.replace("view,Köln", 'view,"Köln').replace("Zürich", 'Zürich"'))
    project.append("in/events", 'bob,2026-09-03,view,"a, b, c\nd, e",1\n')
    result = project.run("preview", code=3)
    assert "in/events:2: rejected: two stray quotes join several rows" in result.stderr
    assert [document["user_id"] for document in result.json_lines] == ["bob"]


def test_rejected_rows_are_kept_once_and_come_back(project):
    configure(project, files="*.*s*", fields={"city": "string", "amount": "integer"})
    project.write("a.csv", CLEAN + "bob,2026-09-03,view\n,2026-09-03,view,,\n")
    summary = project.sync(code=3)
    assert (summary["rows_new"], summary["rows_skipped"], summary["rows_rejected"]) == (3, 1, 1)
    assert summary["cells_rejected"] == 2
    rejects = project.folder / f"{project.name}.rejects"
    assert stat.S_IMODE(rejects.stat().st_mode) == 0o600

    project.sync("-", stdin=CLEAN, code=3)
    project.sync("-", stdin=CLEAN, code=3)
    kept = [json.loads(line) for line in rejects.read_text().splitlines()]
    assert [(row["file"], row["line"]) for row in kept] == [
        *[("a.csv", line) for line in (3, 4, 5)],
        *[("standard input", line) for line in (3, 4)],
    ]
    assert kept[0]["cause"] == 'amount: "12.5" is not a whole number'
    assert kept[0]["row"] == "7,2026-09-01 10:05:00,pay,Köln,12.5"

    project.run("forget", "ann", "bob")
    assert "ann" not in rejects.read_text() and "bob" not in rejects.read_text()
    assert project.sync()["rows_rejected"] == 0  # the glob matches the rejects file, which is never input


def test_fixing_the_configuration_brings_rejected_cells_in(project):
    project.write("in/events", CLEAN)
    configure(project, fields={"city": "string", "amount": "integer"})
    assert project.sync(code=3)["cells_rejected"] == 2
    configure(project)
    project.sync()
    assert project.documents() == EXPECTED


def test_a_field_can_be_added_with_its_column(project):
    configure(project)
    project.write("in/old", "user,time,event,city\nbob,2026-08-01,view,Bern\n", mtime="2026-08-02")
    project.write("in/new", CLEAN, mtime="2026-09-03")
    assert project.preview().keys() == {"7", "ann", "bob"}
    project.write("in/newer", "user,time,event,city\nbob,2026-09-04,pay,Bern\n", mtime="2026-09-05")
    assert 'there is no column "amount"' in project.run("preview", code=1).stderr


def test_check_names_every_input_that_would_fail(project):
    configure(project)
    project.write("in/good", CLEAN)
    project.write("in/columns", CLEAN.replace("city", "town"))
    project.write("in/times", CLEAN.replace("2026-09-0", "3/4/202"))
    result = project.run("check", code=(1, 2))
    said = result.stdout + result.stderr
    assert 'in/columns: there is no column "city"' in said
    assert "in/times: 3 of 3 rows cannot be read" in said
    assert "in/good" not in said


def test_a_glob_that_matches_nothing_is_named(project):
    configure(project)
    assert "no file matches in/*" in project.run("preview", code=1).stderr


def test_a_misspelt_json_key_is_pointed_out(project):
    configure(project)
    project.write("in/events", "".join(map(nested, ROWS)))
    assert 'no row has "amount"' in project.run("preview").stderr
