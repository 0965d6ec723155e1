"""Input that may be an unsubscription keeps its user off every list, though the index cannot show it."""

import re

import pytest

from tests.support.server import serving

EVERYONE = ["1", "2", "3", "4"]


def start(project, suppress="crm.out_i = 1", **crm):
    project.configure(
        {
            "sources": {
                "app": {"files": "app.csv", "user": "user", "time": "time", "event": "event"},
                "crm": {"kind": "tags", "files": "crm/*", "user": "user"} | crm,
            },
            "tags": {"u.quit_i": "count() where event = 'quit'", "u.barred_i": "crm.out_i = 1"},
            "suppress": suppress,
        }
    )
    project.write("app.csv", "user,time,event\n" + "".join(f"{n},2026-08-01,home\n" for n in EVERYONE))


def mailed(project):
    users = sorted(project.run("export").stdout.split()[1:])
    assert project.run("count", "u.quit_i >= 0", "--json").json == {
        "count": len(users),
        "suppressed": len(project.documents()) - len(users),
    }
    return users


@pytest.mark.parametrize("source", [{}, {"time": "day"}, {"time": "day", "snapshot": True}], ids=str)
def test_an_unreadable_cell_or_row_suppresses_until_a_readable_value_comes(project, source):
    def deliver(day, rows, code):
        text = "".join(f"{user},2026-09-0{day},{cells}\n" for user, cells in rows.items())
        project.write(f"crm/{day}.csv", "user,day,crm.out_i,crm.age_i\n" + text, mtime=f"2026-09-0{day}")
        project.sync(code=code)
        project.assert_index_equals_preview()

    start(project, **source)
    deliver(1, {1: "0,30", 3: "0,30", 4: "0,30"}, code=0)
    deliver(2, {1: "unsub,30", 2: "Ja,30", 3: "1,30,extra", 4: "0,old"}, code=3)
    project.sync()
    assert mailed(project) == ["4"]
    assert "could not be read: 3, such as 1" in project.run("export").stderr
    assert sorted(project.run("export", "--include-suppressed").stdout.split()[1:]) == EVERYONE
    deliver(2, {1: "0,30", 2: "1,30", 3: "0,30", 4: "0,old"}, code=3)  # the same file, mended
    assert mailed(project) == ["1", "3", "4"]


def test_rows_with_no_readable_time_and_files_that_fail_suppress_too(project):
    start(project, suppress="u.barred_i = 1", time="day")
    project.write("crm/a.csv", "user,day,crm.out_i\n4,2026-09-01,0\n1,31/02/2026,1\n")
    project.write("crm/b.csv", "user,day,crm.out_i\n2,soon,1\n")
    project.write("crm/c.jsonl", '{"user":4,"day":"2026-09-01","crm.age_i":3}\n{"user":3,"day":"2026-\n')
    project.sync(code=1)
    (project.folder / "crm/b.csv").unlink()
    project.sync("--accept")
    assert mailed(project) == ["4"]
    project.run("forget", "3")
    assert "could not be read: 2, such as" in project.run("export").stderr
    project.write("crm/b.csv", "user,day,crm.out_i\n2,2026-02-28,0\n")
    project.sync()
    assert mailed(project) == ["2", "4"]


def test_a_half_written_line_suppresses_nobody_for_longer_than_it_lasts(project):
    start(project, time="day")
    project.write("crm/a.csv", "user,day,crm.out_i\n4,2026-09-01,0\n1")
    for rest, expected in [("", EVERYONE), ("2,2026-09-01,0\n3,2026-", ["1", "12", "2", "4"])]:
        project.append("crm/a.csv", rest)
        project.sync(code=3)
        assert mailed(project) == expected
    project.append("crm/a.csv", "09-01,0\n")
    project.sync()
    assert "3" in mailed(project)


def test_rows_between_stray_quotes_suppress_their_users(project):
    start(project)
    project.write("crm/a.csv", 'user,note,crm.out_i\n1,"a,1\n2,b,1\n3,c",0\n4,d,0\n')
    project.sync(code=3)
    assert mailed(project) == ["4"]


@pytest.mark.parametrize("user", ["7", "u-1001", "ann@example.org"])
def test_an_address_of_two_lines_is_not_taken_for_two_rows(project, user):
    start(project)
    address = "1 Main St, Apt 2\nSpringfield, IL"
    project.write("crm/a.csv", f'user,crm.address_s,crm.out_i\n{user},"{address}",0\n')
    assert project.preview()[user]["crm"] == {"address_s": address, "out_i": 0}


def test_an_id_that_a_spreadsheet_has_formatted_suppresses_the_real_user(project):
    amounts = ["1,234,567", "2.234.567", "3'234'567", "4\u00a0234", "1.234.256.100", "5.678", "3.000"]
    texts = ["10.100.200.255", "1.2.3", "10.15.700", "555 123 456", "0.123.456"]
    start(project)
    for written in amounts + texts:
        project.append("app.csv", re.sub(r"\D", "", written) + ",2026-08-01,home\n")
    rows = "".join(f"{user};1\n" for user in amounts + texts)
    project.write("crm/a.csv", "user;crm.out_i\n" + rows)
    project.write("crm/b.csv", "user,crm.out_i\n1.234,1\n")
    assert project.sync(code=3)["rows_rejected"] == len(amounts)
    assert mailed(project) == sorted(EVERYONE + [re.sub(r"\D", "", text) for text in texts])
    assert {user for user, document in project.documents().items() if "crm" in document} == {*texts, "1.234"}
    refused = project.run(
        "export", "--include-suppressed", "--exclude-ids", "-", stdin="1\n2.234.567\n", code=1
    )
    assert 'seems to mean user "2234567"' in refused.stderr


def test_a_snapshot_that_drops_the_column_stops_every_list(project):
    start(project, time="day", snapshot=True)
    project.write("crm/1.csv", "user,day,crm.out_i\n1,2026-09-01,1\n")
    project.write("crm/2.csv", "user,day,crm.gone_i\n1,2026-09-02,1\n")
    project.sync()
    assert "no longer has crm.out_i" in project.run("export", code=2).stderr
    project.write("crm/2b.csv", "user,day,crm.out_i\n1,2026-09-02,1\n")
    project.sync()
    assert mailed(project) == ["2", "3", "4"]


def test_an_earlier_clock_hides_no_unsubscription(project):
    start(project, suppress="crm.out_i = 1 or u.quit_i > 0")
    project.append("app.csv", "3,2026-09-05,quit\n4,2026-09-06,home\n")
    project.write("crm/a.csv", "user,crm.out_i\n1,1\n2,0\n")
    project.sync(as_of="2026-09-01")
    assert all("crm" not in document for document in project.assert_index_equals_preview().values())
    assert mailed(project) == ["2", "4"]
    project.write("crm/b.csv", "user,crm.out_i\n2,Ja\n")
    summary = project.sync(code=3)
    assert [summary[f"rows_{what}"] for what in ("new", "repeated", "rejected")] == [0, 0, 1]
    assert mailed(project) == ["4"]


def test_a_server_suppresses_from_the_next_request(project):
    start(project)
    project.write("crm/a.csv", "user,crm.out_i\n1,0\n", mtime="2026-09-01")
    project.sync()
    with serving(project) as server:
        for cell, count in [("0", 4), ("Ja", 3), ("0", 4)]:
            server.post_rows("crm", f"user,crm.out_i\n2,{cell}\n")
            assert server.get("/v1/audience/count").json["count"] == count
