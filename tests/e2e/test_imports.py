"""Tags computed elsewhere: dated values, dumps and snapshots."""

import itertools

import pytest


def configure(project, **source):
    project.configure({"sources": {"crm": {"kind": "tags", "files": "*.csv", "user": "user"} | source}})


def tiers(project):
    return {user: document["crm"].get("tier_s") for user, document in project.documents().items()}


@pytest.mark.parametrize("dated", [True, False])
def test_a_b_a_ends_as_a_in_any_order_of_arrival(project, dated):
    """One user for each order."""
    configure(project, **({"time": "day"} if dated else {}))
    orders = list(itertools.permutations([1, 2, 3]))
    for arrival in range(3):
        for user, order in enumerate(orders):
            day = f"2026-09-0{order[arrival]}"
            value = "ABA"[order[arrival] - 1]
            table = (
                f"user,day,crm.tier_s\n{user},{day},{value}\n"
                if dated
                else f"user,crm.tier_s\n{user},{value}\n"
            )
            project.write(f"{user}-{arrival}.csv", table, mtime=None if dated else day)
        project.sync(as_of="2026-09-09")
    for clock, value in [("2026-09-09", "A"), ("2026-09-02 12:00", "B"), ("2026-09-01 12:00", "A")]:
        project.sync(as_of=clock)
        assert tiers(project) == {str(user): value for user in range(len(orders))}


@pytest.mark.parametrize("source", [{}, {"time": "day"}, {"time": "day", "snapshot": True}])
def test_an_unchanged_dump_adds_no_memory_and_writes_nothing(project, source):
    configure(project, **source)
    sizes = set()
    for day in (f"2026-09-{n:02}" for n in range(1, 7)):
        for part in range(2):
            column, cell = (",day", f",{day}") if source else ("", "")
            rows = "".join(f"{user},gold,{user % 70}{cell}\n" for user in range(part, 600, 2))
            project.write(
                f"{day}-{part}.csv", f"user,crm.tier_s,crm.age_i{column}\n{rows}", mtime=f"{day} 00:0{part}"
            )
        summary = project.sync(as_of=f"{day} 12:00")
        assert summary["documents_written"] == (600 if day == "2026-09-01" else 0)
        sizes.add(project.run("status", "--json", "--max-age", "9999d").json["timeline_bytes"])
    assert len(sizes) == 1
    assert project.run("count", "crm.age_i between 0 and 9").stdout == "90\n"


def test_a_snapshot_is_the_whole_table(project):
    configure(project, time="day", snapshot=True)
    project.write("1.csv", "user,day,crm.tier_s\n1,2026-09-01,a\n2,2026-09-01,b\n")
    project.sync(as_of="2026-09-02")
    project.write("3.csv", "user,day,crm.tier_s\n2,2026-09-03,b\n3,2026-09-03,c\n")
    project.sync()
    assert tiers(project) == {"1": "a", "2": "b"}
    project.sync(as_of="2026-09-04")
    assert tiers(project) == {"2": "b", "3": "c"}
    project.write("2.csv", "user,day,crm.tier_s\n4,2026-09-02,d\n")  # late, and no longer the newest
    assert project.sync()["documents_written"] == 0
    project.assert_index_equals_preview()


def test_a_bad_cell_in_a_snapshot_leaves_the_tag_as_it_was(project):
    configure(project, time="day", snapshot=True)
    for day, cell in enumerate(["1", "maybe", "perhaps"], 1):
        project.write(
            f"{day}.csv", f"user,day,crm.unsubscribed_i,crm.age_i\n7,2026-09-0{day},{cell},4{day}\n"
        )
        project.sync(as_of="2026-09-09", code=0 if cell == "1" else 3)
        assert project.assert_index_equals_preview()["7"]["crm"] == {"unsubscribed_i": 1, "age_i": 40 + day}


def test_a_bad_cell_does_not_revive_a_tag_that_a_snapshot_removed(project):
    configure(project, time="day", snapshot=True)
    for day, row in enumerate(["2,2026-09-01,1\n", "", "2,2026-09-03,maybe\n"], 1):
        project.write(f"{day}.csv", f"user,day,crm.consent_i\n1,2026-09-0{day},1\n{row}")
    assert set(project.preview(code=3)) == {"1"}


def test_a_rejected_row_of_a_snapshot_is_counted_once(project):
    configure(project, time="day", snapshot=True)
    project.write("1.csv", "user,day,crm.tier_s\n1,2026-09-01,a\n2,2026-09-01,a\n3,2026-09-01,a,extra\n")
    summary = project.sync(code=3)
    assert [summary[f"rows_{what}"] for what in ("new", "repeated", "rejected")] == [2, 0, 1]


def test_a_snapshot_takes_no_tags_away_while_a_part_of_it_fails(project):
    configure(project, time="day", snapshot=True)
    project.write("1.csv", "user,day,crm.tier_s\n1,2026-09-01,a\n2,2026-09-01,a\n")
    project.sync()
    project.write("2a.csv", "user,day,crm.tier_s\n1,2026-09-02,b\n")
    broken = project.write("2b.csv", "who,day,crm.tier_s\n2,2026-09-02,b\n")
    project.sync(code=(1, 2))
    assert tiers(project) == {"1": "b", "2": "a"}
    broken.unlink()
    project.sync()
    assert tiers(project) == {"1": "b"}


def test_a_time_that_is_cut_before_its_offset_makes_no_snapshot(project):
    configure(project, time="day", snapshot=True)
    project.write("1.csv", "user,crm.tier_s,day\n1,a,2026-09-01T08:00:00+08:00\n2,b,2026-09-01T08:00:00")
    for rest in ["", "+08:00\n"]:
        project.append("1.csv", rest)
        project.sync()
        assert set(project.assert_index_equals_preview()) == {"1", "2"}


def test_new_columns_hbase_headers_and_row_keys(project):
    configure(project, user="rowkey", user_format="rowkey")
    project.write(
        "1.csv", "rowkey,cf:crm.agei,cf:crm.tiers\nFF000000,41,gold\n1303F537s,old,tin\n", mtime="2026-09-01"
    )
    assert project.sync(code=3)["cells_rejected"] == 1
    assert "unknown" in project.run("count", "crm.score_d > 0.5", code=2).stderr
    project.write("2.csv", "rowkey,crm.score_d,crm.tier_s\nFF000000,0.75,\n", mtime="2026-09-02")
    project.sync()
    assert project.documents() == {
        "255": {"user_id": "255", "crm": {"age_i": 41, "score_d": 0.75}},
        "s_01": {"user_id": "s_01", "crm": {"tier_s": "tin"}},
    }
    assert project.run("count", "crm.score_d > 0.5").stdout == "1\n"


def test_truth_as_databases_and_people_write_it(project):
    configure(project)
    cells = ["true", "t", "Yes", "Y", "FALSE", "f", "no", "n"]
    project.write("1.csv", "user,crm.out_i\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert [document["crm"]["out_i"] for _, document in sorted(project.preview().items())] == [1] * 4 + [
        0
    ] * 4
    assert "do not count yet" in project.run("preview", "--as-of", "2020-01-01").stderr
