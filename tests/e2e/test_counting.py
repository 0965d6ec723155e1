"""Each event counts once: rewritten files, re-exports, snapshots, keys, and taking an input back."""

import pytest

from tests.support import wait_until
from tests.support.faults import count_commands, kill_at_command, some_of
from tests.support.server import serving

START, HOUR = 1788220800, 3600
HEADER = "user,time,item,amount"


def configure(project, **settings):
    source = {"user": "user", "time": "time", "fields": {"item": "string", "amount": "integer"}}
    source |= settings if "command" in settings else {"files": "logs/*", **settings}
    project.configure({"sources": {"app": source}, "tags": {"t.n_i": "count()", "t.sum_i": "sum(amount)"}})
    project.as_of = "2026-12-01"
    return project


def orders(count=300, amount=10, item="a", first=0):
    return [(1 + n % 40, START + n * HOUR + 7, item, amount) for n in range(first, first + count)]


def table(rows, **extra):
    """`extra` are columns that the source does not keep."""
    lines = [",".join([HEADER, *extra])] + [",".join(map(str, [*row, *extra.values()])) for row in rows]
    return "\n".join(lines) + "\n"


def totals(project):
    tags = [document["t"] for document in project.documents().values()]
    return sum(t["n_i"] for t in tags), sum(t["sum_i"] for t in tags)


def sums(project):
    return {user: document["t"]["sum_i"] for user, document in project.documents().items()}


def counts(summary):
    return summary["rows_new"], summary["rows_repeated"], summary["rows_replaced"]


def refusal(project, *arguments, **settings):
    return project.run("sync", "--as-of", project.as_of, *arguments, code=1, **settings).stderr


def inputs(project):
    return {row["input"]: row for row in project.run("inputs", "--json").json_lines}


def test_a_file_of_one_row_can_be_corrected_and_put_back(project):
    configure(project)
    for amount, expected in [(500, (1, 0, 0)), (50, (1, 0, 1)), (500, (1, 0, 1))]:
        project.write("logs/a.csv", table(orders(1, amount)))
        assert counts(project.sync()) == expected
        assert totals(project) == (1, amount)


def test_the_summary_and_inputs_say_what_was_decided(project):
    configure(project)
    project.write("logs/monday.csv", table(orders()), mtime=START)
    project.write(
        "logs/tuesday.csv", table(orders(299) + orders(11, 20, first=299), at=2) + "1,never,a,1,2\n"
    )
    summary = project.sync(code=3)
    assert counts(summary) == (311, 299, 1)
    assert summary["decisions"] == [
        "logs/tuesday.csv is a re-export of logs/monday.csv: 300 of its 300 rows in the period that they share match"
    ]
    (project.folder / "logs/monday.csv").unlink()
    columns = ("from", "new", "repeated", "replaced", "rejected", "state")
    assert [[row[name] for name in columns] for row in inputs(project).values()] == [
        ["2026-09-01T00:00:07Z", 300, 0, 1, 0, "gone"],
        ["2026-09-01T00:00:07Z", 11, 299, 0, 1, "there"],
    ]


@pytest.mark.parametrize("kept", [600, 100])
def test_a_rewritten_file_that_is_cut_short_waits(project, kept):
    configure(project).write("logs/a.csv", table(orders(1000)))
    project.sync()
    project.write("logs/a.csv", table(orders(kept), at=2))
    project.write("logs/b.csv", table(orders(5, first=2000)))
    assert f"would lose {1000 - kept} of its 1000 rows" in refusal(project)
    assert totals(project)[0] == 1005
    assert project.sync("--accept")["rows_replaced"] == 1000 - kept
    assert totals(project)[0] == kept + 5
    project.assert_index_equals_preview()


@pytest.mark.parametrize("first_rows", [0, 4])
def test_an_export_that_is_caught_as_it_is_being_written(project, first_rows):
    configure(project).write("logs/a.csv", table(orders()))
    project.sync()
    text = table(orders(amount=11)).splitlines(keepends=True)
    project.write("logs/a.csv", "".join(text[: 1 + first_rows]))
    project.sync()
    project.append("logs/a.csv", "".join(text[1 + first_rows :]))
    project.sync()
    assert totals(project) == (300, 3300)


def test_a_reexport_that_arrives_a_few_rows_at_a_time(project):
    configure(project).write("logs/a.csv", table(orders(30)))
    project.sync()
    text = table(orders(30), at=2).splitlines(keepends=True)
    for start in range(0, len(text), 7):
        project.append("logs/b.csv", "".join(text[start : start + 7]))
        project.sync()
    assert totals(project) == (30, 300)


def test_a_question_holds_up_only_its_input_and_needs_no_earlier_one(project):
    configure(project).write("logs/a.csv", table(orders()))
    project.sync()
    (project.folder / "logs/a.csv").unlink()
    project.write("logs/b.csv", table(orders(amount=11)))
    project.write("logs/c.csv", table(orders(5, first=2000)))
    for said in (
        refusal(project, "--dry-run"),
        refusal(project),
        refusal(project, "-", stdin=table(orders(amount=9))),
    ):
        assert "300 of its 300 rows" in said and "user 1 at 2026-09-01T00:00:07Z" in said
        assert "overlap: replace" in said and "overlap: add" in said
    assert totals(project) == (305, 3050)
    configure(project, overlap="replace").sync()
    assert totals(project) == (305, 3350)


def test_a_reexport_replaces_only_the_input_that_it_repeats(project):
    configure(project).write("logs/maps.csv", table(orders(item="maps")), mtime=START)
    project.write("logs/chat.csv", table(orders(item="chat")), mtime=START)
    project.sync()
    project.write(
        "logs/maps-again.csv", table(orders(1, 1000, "map") + orders(299, item="maps", first=1), at=2)
    )
    project.sync()
    assert totals(project) == (600, 6990)
    project.assert_index_equals_preview()


def test_a_stray_time_does_not_hide_a_reexport(project):
    configure(project).write("logs/a.csv", table(orders(100) + orders(1, first=2100)), mtime=START)
    project.write("logs/b.csv", table(orders(2000, first=60), at=2))
    project.sync()
    assert totals(project)[0] == 2061


def test_an_export_again_with_a_new_field_after_the_old_one_is_gone(project):
    configure(project, fields={"amount": "integer"}).write("logs/a.csv", table(orders()))
    project.sync()
    (project.folder / "logs/a.csv").unlink()
    configure(project).write("logs/b.csv", table(orders(), at=2))
    project.sync()
    assert totals(project) == (300, 3000)


def test_a_reexport_that_reaches_back_past_keep(project):
    source = {"files": "logs/*", "user": "user", "time": "time", "fields": {"amount": "integer"}}
    project.configure(
        {"keep": "5d", "sources": {"app": source}, "tags": {"t.n_i": "count()", "t.sum_i": "sum(amount)"}}
    )
    for day in (1, 2):
        project.write(f"logs/{day}.csv", table(orders(), at=day))
        project.sync(as_of="2026-09-14")
        assert totals(project)[0] == 300 - 8 * 24


def test_daily_reexports_take_hardly_any_room(project):
    configure(project)
    sizes = []
    for day in range(24):
        project.write(f"logs/{day}.csv", table(orders(), at=day))
        project.sync()
        sizes.append(project.run("status", "--json", code=(0, 1)).json["timeline_bytes"])
    assert totals(project)[0] == 300
    assert sizes[-1] == sizes[11] < 1.5 * sizes[0]


def test_withdrawing_reexports_brings_back_what_they_replaced(project):
    configure(project)
    for day, amount in enumerate([500, 50, 500, 5]):
        project.write(
            f"logs/{day}.csv",
            table(orders(100) + orders(1, amount, first=100) + orders(100, first=101), at=day),
        )
        project.sync()
        (project.folder / f"logs/{day}.csv").unlink()
    for day, amount in [(3, 500), (2, 50), (0, 50)]:
        project.run("reset", "--yes", "--input", f"logs/{day}.csv")
        assert totals(project) == (201, 2000 + amount)
    assert list(inputs(project)) == ["logs/1.csv"]
    assert "no input" in project.run("reset", "--yes", "--input", "logs/3.csv", code=2).stderr


def test_a_withdrawn_file_that_is_still_there_is_read_again(project):
    configure(project).write("logs/a.csv", table(orders(3)))
    project.sync()
    assert "still there" in project.run("reset", "--yes", "--input", "logs/a.csv").stderr
    assert project.documents() == {}
    project.write("logs/copy.csv", table(orders(3)))
    project.sync()
    assert "rows stay" in project.run("reset", "--yes", "--input", "logs/a.csv").stderr
    assert totals(project) == (3, 30)


def test_a_days_requests_are_one_input(project):
    configure(project).write("logs/a.csv", table(orders(2)))
    project.sync()
    with serving(project) as server:
        for rows in (orders(3), orders(3), orders(2, first=5)):
            server.post_rows("app", table(rows))
    assert totals(project)[0] == 5
    name = list(inputs(project))[-1]
    assert name.startswith("requests of ")
    project.run("reset", "--yes", "--input", name)
    assert totals(project)[0] == 2


def test_a_snapshot_of_events_from_a_command(project):
    configure(project, command=["cat", "rows"], snapshot=True)
    for rows in (orders(), orders(), orders(280, 11), orders()):
        project.write("rows", table(rows))
        project.sync()
        assert totals(project) == (len(rows), sum(row[3] for row in rows))
    project.write("rows", table(orders(200)))
    assert "would lose 100 of its 300 rows" in refusal(project)
    assert totals(project)[0] == 300
    project.sync("--accept")
    assert totals(project)[0] == 200
    assert len(inputs(project)) == 1


def test_a_snapshot_whose_files_have_vanished_waits(project):
    configure(project, snapshot=True).write("logs/a.csv", table(orders()))
    project.sync()
    (project.folder / "logs/a.csv").unlink()
    assert "--accept" in refusal(project)
    assert totals(project)[0] == 300


def keyed(*rows):
    return "order,user,time,item,amount\n" + "".join(
        f"{order},{user},{START + 7},a,{amount}\n" for order, user, amount in rows
    )


@pytest.mark.parametrize("arrival", ["012", "210", "102", "120"])
def test_a_key_ends_with_its_latest_user_in_any_order_of_arrival(project, arrival):
    files = [
        keyed(("A", "guest", 70), ("B", "guest", 1), ("C", "ann", 20)),
        keyed(("A", "bob", 70), ("C", "bob", 20), ("C", "cy", 21)),
        keyed(("A", "cy", 0)),
    ]
    configure(project, key="order", where="amount > 0")
    for at in map(int, arrival):
        project.write(f"logs/{at}.csv", files[at], mtime=START + at)
        project.sync()
        project.assert_index_equals_preview()
    assert sums(project) == {"guest": 1, "cy": 21}
    for at, expected in [(2, {"guest": 1, "bob": 70, "cy": 21}), (1, {"guest": 71, "ann": 20})]:
        (project.folder / f"logs/{at}.csv").unlink()
        project.run("reset", "--yes", "--input", f"logs/{at}.csv")
        assert sums(project) == expected


def test_a_key_that_is_cut_short_takes_nobodys_event_for_good(project):
    configure(project, key="order").write("logs/a.csv", f"user,time,item,amount,order\nann,{START},a,5,A1\n")
    project.sync()
    for rest in (f"bob,{START},a,7,A1", "2\n"):
        project.append("logs/a.csv", rest)
        project.sync()
    assert sums(project) == {"ann": 5, "bob": 7}


@pytest.mark.plain
def test_rows_of_one_user_and_second_are_never_taken_for_each_other(project):
    """Among so many, some fingerprints agree in their lower halves."""
    project.configure({"sources": {"app": {"user": "user", "time": "time"}}, "tags": {"t.n_i": "count()"}})
    with serving(project) as server:
        for part in range(2):
            rows = "".join(f"1,{START + 7},{n}\n" for n in range(part, 400_000, 2))
            server.post_rows("app", f"user,time,serial\n{rows}")
    assert project.documents()["1"]["t"]["n_i"] == 400_000


@pytest.mark.parametrize("megabytes", [0, 6])
def test_an_edit_of_the_same_length_in_a_watched_log_is_seen(project, megabytes):
    configure(project)
    text = table(orders(), note="x" * (1 + megabytes * 3500))
    file = project.write("logs/app.log", text)
    watcher = project.start("sync", "--watch", "--as-of", project.as_of)
    for first in (300, 301):
        watcher.wait_for_output("documents written")
        project.append("logs/app.log", table(orders(1, first=first), note="").partition("\n")[2])
        wait_until(lambda first=first: totals(project)[0] == first + 1)
    with file.open("r+b") as log:
        log.seek(text.index(",a,10,", len(text) // 2))
        log.write(b",a,99,")
        log.seek(0, 2)
        log.write(table(orders(1, first=302), note="").partition("\n")[2].encode())
    wait_until(lambda: totals(project) == (303, 3030 + 89))
    watcher.stop()


def test_a_kill_at_any_moment_of_a_replacement(make_project):
    def changed():
        project = make_project()
        common = {"user": "user", "time": "time", "fields": {"item": "string", "amount": "integer"}}
        sources = {
            "app": {**common, "files": "app/*"},
            "table": {**common, "files": "table/*", "snapshot": True},
            "shop": {**common, "files": "shop/*", "key": "order"},
        }
        project.configure({"sources": sources, "tags": {"t.n_i": "count()", "t.sum_i": "sum(amount)"}})
        project.as_of = "2026-12-01"
        for name, rows in [("app/a", orders()), ("app/b", orders(item="b")), ("table/a", orders())]:
            project.write(name, table(rows), mtime=START)
        project.write("shop/a", keyed(*((n, n, 1) for n in range(60))), mtime=START)
        project.sync()
        project.write("app/a", table(orders(295, 11), at=2))
        project.write("app/c", table(orders(290, item="b") + orders(10, 12, "b", 290), at=2))
        project.write("table/a", table(orders(280, 13)))
        project.write("shop/b", keyed(*((n, n + 100, 2) for n in range(60))))
        return project

    words = ("sync", "--as-of", "2026-12-01")
    for number in some_of(count_commands(changed(), *words)):
        project = changed()
        kill_at_command(project, number, *words)
        project.sync()
        assert totals(project) == (295 + 300 + 280 + 60, 295 * 11 + 3020 + 280 * 13 + 120)
        project.assert_index_equals_preview()


@pytest.mark.parametrize("change", [lambda t: t - t % 60, lambda t: t - 8 * HOUR, lambda t: t - t % 86400])
@pytest.mark.parametrize("overlap", [{}, {"overlap": "replace"}])
def test_a_file_that_is_saved_again_with_other_times_never_doubles(project, change, overlap):
    rows = [(user, time + n % 60, item, amount) for n, (user, time, item, amount) in enumerate(orders())]
    configure(project, **overlap).write("logs/a.csv", table(rows))
    project.sync()
    project.write("logs/a.csv", table([(user, change(time), *rest) for user, time, *rest in rows]))
    if not overlap:
        assert "300 of its 300 rows again, but at other times" in refusal(project)
        assert totals(project) == (300, 3000)
    project.sync(*([] if overlap else ["--accept"]))
    assert totals(project) == (300, 3000)
    project.assert_index_equals_preview()


def test_other_rows_of_the_same_period_at_the_same_path_add_up(project):
    configure(project).write("logs/a.csv", table(orders()))
    project.sync()
    project.write("logs/a.csv", table([(user, time + 5, "b", 1) for user, time, *_ in orders()]))
    project.sync()
    assert totals(project) == (600, 3300)


def test_a_text_that_is_corrected_in_some_rows_is_no_loss(project):
    configure(project).write("logs/a.csv", table(orders()))
    project.sync()
    project.write("logs/a.csv", table(orders(260) + orders(40, item="b", first=260)))
    project.sync()
    assert totals(project) == (300, 3000)


def test_a_whole_file_after_a_short_one_says_what_it_says_now(project):
    configure(project)
    for rows in (orders(), orders(150, first=150), orders(20) + orders(279, first=21)):
        project.write("logs/a.csv", table(rows))
        project.sync()
    assert totals(project) == (299, 2990)


def test_one_old_row_in_a_rolling_export_takes_none_of_its_past(project):
    configure(project)
    for rows in (orders(), orders(first=8), orders(1, first=3) + orders(first=16)):
        project.write("logs/a.csv", table(rows))
        project.sync()
    assert totals(project) == (316, 3160)


def test_a_file_that_now_ends_earlier_says_so(project):
    configure(project).write("logs/a.csv", table(orders(200, first=100)))
    project.sync()
    project.write("logs/a.csv", table(orders(270)))
    assert "went up to 2026-09-13T11:00:07Z, and now end at 2026-09-12T05:00:07Z" in refusal(project)


@pytest.mark.parametrize("setting", ["id", "key"])
def test_an_id_that_a_spreadsheet_has_rounded_is_refused(project, setting):
    configure(project, **{setting: "order"}).write("logs/a.csv", table(orders(), order="2.02611E+15"))
    assert "has been stored as a rounded number" in refusal(project)


def test_a_twin_that_was_corrected_stays_so_at_the_edge_of_a_later_window(project):
    configure(project, overlap="replace")
    days = [[(1, START + day * 86400, "a", amount) for amount in (5, 5)] for day in range(4)]
    corrected = [days[1][0], (*days[1][1][:3], 7)]
    for name, rows in [
        ("a", days[0] + days[1]),
        ("b", days[0] + corrected + days[2]),
        ("c", corrected + days[2] + days[3]),
    ]:
        project.write(f"logs/{name}.csv", table(rows))
        project.sync()
    assert totals(project) == (8, 42)


def test_equal_rows_cause_no_question_through_a_cut_line_or_a_midnight(project):
    between = [(77, time + 1, "a", 10) for _, time, *_ in orders(100)[::10]]
    midnight = (1, START + 24 * HOUR, "a", 10)
    configure(project).write("logs/a.csv", table([midnight, *orders(100)], note="xy"))
    project.sync()
    project.write("logs/b.csv", table([midnight], note="xy"))
    project.write("logs/c.csv", table(between + orders(100)[::3][:-1] + orders(1, first=99), note="xy")[:-2])
    project.sync()
    project.append("logs/c.csv", "y\n")
    project.sync()
    assert totals(project) == (111, 1110)
