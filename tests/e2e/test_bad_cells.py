"""A cell of a field that cannot be read costs only that cell, unless its whole column is misread."""

import json

import pytest

HEADER = "user,time,note,amount\n"


def configure(project, **settings):
    source = {"files": "a.csv", "user": "user", "time": "time"}
    source |= {"fields": {"note": "string", "amount": "double"}, **settings}
    project.configure({"sources": {"app": source}, "tags": {"t.n_i": "count()", "t.sum_d": "sum(amount)"}})
    project.as_of = "2026-10-01"


def rows(cells, start=0):
    return "".join(f"7,{1788256800 + start + n},,{cell}\n" for n, cell in enumerate(cells))


def test_the_event_counts_and_each_cell_is_reported(project):
    configure(project)
    long_row = f"7,2026-09-02,{'x' * 32_001},about 5\n"
    project.write("a.csv", HEADER + rows(["NaN", "n/a", "-", "#VALUE!", "2"]) + long_row)
    result = project.run("sync", "--json", "--as-of", project.as_of, code=3)
    summary = result.json_lines[0]
    assert (summary["rows_new"], summary["rows_rejected"], summary["cells_rejected"]) == (6, 0, 3)
    assert project.assert_index_equals_preview()["7"]["t"] == {"n_i": 6, "sum_d": 2}
    shown = project.run("preview", code=3).stderr
    assert 'a.csv:5: cell rejected: amount: "#VALUE!" is not a number' in shown
    kept = map(json.loads, (project.folder / f"{project.name}.rejects").read_text().splitlines())
    assert sorted((cell["line"], cell["field"]) for cell in kept) == [
        (5, "amount"),
        (7, "amount"),
        (7, "note"),
    ]


def test_what_python_writes_for_numbers_that_json_lacks(project):
    configure(project, files="a.jsonl")
    amounts = map(float, ["nan", "inf", "-inf", "2"])
    lines = [
        json.dumps({"user": 7, "time": 1788256800 + n, "note": "a", "amount": x})
        for n, x in enumerate(amounts)
    ]
    project.write("a.jsonl", "\n".join(lines) + "\n")
    assert project.sync(code=3)["cells_rejected"] == 2
    assert project.documents()["7"]["t"] == {"n_i": 4, "sum_d": 2}


COLUMNS = {
    "19 bad": (["$5"] * 19, 3),
    "20 bad": (["$5"] * 20, 1),
    "half bad": (["$5", "1"] * 20, 3),
    "most bad": (["$5", "1"] * 20 + ["$5"], 1),
    "missing values are not filled": (["$5"] * 20 + ["", "NULL", "NaN"] * 30, 1),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_that_is_mostly_unreadable_stops_the_file(project, name):
    cells, code = COLUMNS[name]
    configure(project)
    project.write("a.csv", HEADER + rows(cells))
    result = project.run("preview", code=code)
    checked = project.run("check", code=(1, 2) if code == 1 else 0)
    if code == 3:
        assert result.json_lines[0]["t"] == {"n_i": len(cells), "sum_d": cells.count("1")}
        return
    assert result.stdout == ""
    for said in (result.stderr, checked.stdout + checked.stderr):
        assert 'filled cells of the column "amount" cannot be read' in said
        assert 'line 2: amount: "$5" is not a number' in said and "one currency" in said


@pytest.mark.threads
def test_threads_agree_on_a_bad_column(project):
    configure(project)
    project.write("a.csv", HEADER + rows(["1"] * 30_000 + ["x"] * 30_001))
    said = project.run("preview", code=1, env={"TAGSYNC_THREADS": "4"}).stderr
    assert "30001 of 60001 filled cells" in said and "line 30002:" in said


def test_a_burst_of_junk_does_not_hold_up_a_long_log(project):
    configure(project)
    project.write("a.csv", HEADER + rows(["1"] * 100))
    project.sync()
    project.append("a.csv", rows(["junk"] * 50, start=100))
    assert project.sync(code=3)["cells_rejected"] == 50
    assert project.assert_index_equals_preview()["7"]["t"] == {"n_i": 150, "sum_d": 100}


def test_check_does_not_judge_a_long_log_by_a_poor_start(project):
    configure(project)
    project.write("a.csv", HEADER + rows(["x", "x", "1"] * 6_000 + ["1"] * 40_000))
    project.run("check")
    project.write("a.csv", HEADER + rows(["x"] * 58_000))
    project.run("check", code=(1, 2))


def test_a_half_written_cell_proves_nothing_and_is_finished_later(project):
    configure(project)
    project.write("a.csv", HEADER + rows(["x"] * 19 + ["1e"]).rstrip())
    project.sync(code=3)
    project.append("a.csv", "3\n")
    project.sync()
    assert project.assert_index_equals_preview()["7"]["t"] == {"n_i": 20, "sum_d": 1000}


def test_ambiguous_amounts_are_loud_until_the_mark_is_stated(project):
    configure(project)
    project.write("a.csv", (HEADER + rows(["1.234", "5"])).replace(",", ";"))
    assert "`decimal`" in project.run("preview", code=3).stderr
    assert project.sync(code=3)["cells_rejected"] == 1
    configure(project, decimal="comma")
    project.sync()
    assert project.assert_index_equals_preview()["7"]["t"] == {"n_i": 2, "sum_d": 1239}


def test_a_placeholder_does_not_clear_an_unsubscription(project):
    source = {"kind": "tags", "files": "*.csv", "user": "user"}
    project.configure({"sources": {"crm": source}})
    project.write("a.csv", "user,crm.unsubscribed_i\n7,1\n", mtime="2026-09-01")
    project.sync()
    project.write("b.csv", "user,crm.unsubscribed_i\n7,NaN\n8,0\n", mtime="2026-09-02")
    assert project.sync(code=3)["cells_rejected"] == 1
    assert project.documents()["7"]["crm"] == {"unsubscribed_i": 1}
