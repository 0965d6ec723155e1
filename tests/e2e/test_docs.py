"""The manual's examples run, and show what they say. test_cookbook.py runs the recipes."""

import json
import re
import shutil

import pytest

from tests.support import ROOT
from tests.support.manual import blocks, run_script, table
from tests.support.server import WRITE_TOKEN, serving
from tests.support.shop import SHOP, load_shop

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def shop(module_project):
    load_shop(module_project, users=3000).sync()
    return module_project


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.plain
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert page.name == "README.md" or f"(docs/{page.name})" in (ROOT / "README.md").read_text()


def test_the_readme_gets_from_a_log_to_an_audience(project):
    rows = "".join(
        f"{user},2026-09-01 10:{n:02}:00,cart,sku-1,60\n" for user in (7, 8) for n in range(user + 3)
    )
    log = project.write("logs/events.csv", "user_id,time,event,item,amount\n" + rows)
    init, *rest = re.findall(r"(?m)^tagsync .*", "\n".join(blocks("README.md", "sh")))
    run_script(project, init.replace("/path/to/events.csv", str(log)))
    project.configure((project.folder / "tagsync.yaml").read_text())
    for line in rest:
        if not line.startswith("tagsync serve"):
            run_script(project, line)
    assert (project.folder / "audience.csv").read_text().split() == ["user_id", "8"]

    project.configure(blocks("README.md", "yaml")[0])
    assert project.preview(as_of="2026-09-02")["7"]["usage"] == {"spend_d": 600}


@pytest.mark.plain
def test_the_reports_print_what_the_manual_shows(shop):
    examples = re.findall(
        r"(?m)^\$ (tagsync .*)\n((?:(?!\$ |```).*\n)*)", (ROOT / "docs/reports.md").read_text()
    )
    assert len(examples) >= 10
    for line, shown in examples:
        printed = run_script(shop, line).stdout.splitlines()
        assert [
            row for row in shown.splitlines() if row.strip() not in ("", "...") and row not in printed
        ] == [], line
    run_script(shop, blocks("docs/reports.md", "sh")[0])
    assert len((shop.folder / "left.csv").read_text().split()) > 100


@pytest.mark.plain
def test_the_commands_and_options_of_audiences_run(shop):
    page = (ROOT / "docs/audiences.md").read_text()
    definitions = (SHOP / "tagsync.yaml").read_text().partition("\naudiences:")[0]
    shop.configure(f"{definitions}\n{blocks('docs/audiences.md', 'yaml')[0]}", "audiences.yaml")
    shop.write("FILE", "1001\n")
    lines = re.findall(r"`(tagsync \w[^`]*)`", page)
    options = re.findall(r"`(-[^`]*)`", "".join(re.findall(r"(?m)^\| `-[^|]* (?=\|)", page)))
    lines += [f"tagsync export AUDIENCE {option}" for option in options if " " in option]
    assert len(lines) >= 18
    for line in lines:
        words = re.sub(r"\[?AUDIENCE\]?", "win_back", line).replace("[PATTERN...]", "'usage.*'")
        result = run_script(
            shop, words.replace("TAG", "usage.spend_d").replace("USER", "1001") + " -c audiences.yaml"
        )
        assert result.stdout or " -o " in line, line


DAYS = {"Monday": "2026-09-07", "Wednesday": "2026-09-09", "Thursday": "2026-09-10"}


def funnel_tags(project, definition, events):
    """The tags of the only funnel, on Thursday at noon, of a user with these pairs of a time and an event."""
    source = "{files: a.csv, user: user, time: time, event: event, session: user, fields: {item: string}}"
    project.configure(f"sources:\n  app: {source}\n{definition}")
    project.write("a.csv", "user,item,time,event\n" + "".join(f"7,x,{at},{name}\n" for at, name in events))
    (tags,) = project.preview(as_of="2026-09-10 12:00")["7"]["funnel"].values()
    return tags


@pytest.mark.plain
def test_the_ordered_funnel_gives_the_tags_shown(project):
    for story, *shown in table("docs/funnels.md", "Events"):
        days = [day.replace(",", "").split() for day in story.split(";")]
        events = [(f"{DAYS[day]} 10:0{n}", name) for day, *names in days for n, name in enumerate(names)]
        tags = funnel_tags(project, blocks("docs/funnels.md", "yaml")[0], events)
        assert [str(tags.get(name, "")) for name in ("level_i", "label_s", "step_s")] == shown, story


@pytest.mark.plain
def test_the_step_with_gaps_is_as_shown(project):
    steps = blocks("docs/funnels.md", "yaml")[1].replace("amount >= 100", "item = 'x'")
    definition = "funnels:\n  f:\n" + re.sub(r"(?m)^(?=.)", "    ", steps)
    for paid, level in ("10:09", 1), ("10:10", 2), ("12:00", 2), ("12:01", 1):
        events = [("2026-09-07 10:00", "cart"), (f"2026-09-07 {paid}", "pay")]
        assert funnel_tags(project, definition, events)["level_i"] == level


@pytest.mark.plain
def test_the_last_visit_funnel_gives_the_labels_shown(project):
    definition = blocks("docs/funnels.md", "yaml")[2]
    for story, labels in table("docs/funnels.md", "Session"):
        names, _, slow = story.partition(", with b more than 2 hours")
        events = [(f"2026-09-07 {13 if slow and n else 10}:0{n}", e) for n, e in enumerate(names.split())]
        usual, _, strict = labels.removesuffix(" with strict: true").partition(", or ")
        assert funnel_tags(project, definition, events)["label_s"] == usual.split(", "), story
        if strict:
            assert funnel_tags(project, definition + "    strict: true\n", events)["label_s"] == [strict]


@pytest.mark.plain
def test_the_api_examples_are_answered(shop):
    shutil.copy(min(shop.folder.glob("web/*.csv")), shop.folder / "events.csv")
    reads = re.findall(r"(?m)^\$ (curl .*)", blocks("docs/api.md", "console")[0])
    with serving(shop) as server:
        script = f"TAGSYNC_WRITE_TOKEN={WRITE_TOKEN}\n" + "\n".join(reads + blocks("docs/api.md", "sh"))
        replies = run_script(shop, script.replace("http://127.0.0.1:8750/", server.url)).json_lines
        shown = json.loads(blocks("docs/api.md", "json")[0])["error"]
        mistake = server.get("/v1/audience/count", 400, audience="usage.orders_i > 1 and usage.spnd_d > 1")
        assert mistake.error == shown
    user, size, posted = replies
    assert user == shop.run("get", user["user_id"]).json
    assert size["count"] == shop.run("count", "usage.spend_d >= 500").json > 0
    assert posted["rows_repeated"] > 0 == posted["rows_new"]
    assert (shop.folder / "list.csv").read_text().startswith("user_id,usage.spend_d")


@pytest.mark.plain
def test_the_table_of_routes_is_the_servers(shop):
    with serving(shop) as server:
        paths = server.openapi["paths"]
    listed = {"/v1/openapi.json"}
    for route, _, parameters in table("docs/api.md", "Route"):
        method, path, *also_posts = route.split()
        listed.add(path)
        assert bool(also_posts) == (method == "GET" and "post" in paths[path]), route
        known = {parameter["name"] for parameter in paths[path][method.lower()].get("parameters", [])}
        assert "report" in path or set(filter(None, parameters.split(", "))) <= known, route
    assert listed == set(paths)


@pytest.mark.plain
def test_the_example_of_each_command_runs(make_project):
    shop = load_shop(make_project(), users=30)
    shop.run("sync")
    shutil.copy(min(shop.folder.glob("app/*.jsonl")), shop.folder / "export.csv")
    (shop.folder / "shop").symlink_to(".")
    examples = dict(re.findall(r"(?m)^## (\w+)\n\n.*\n\n    (.*)", (ROOT / "docs/commands.md").read_text()))
    assert len(examples) == len(list(ROOT.glob("sync/cli/cmd_*.c")))

    server = shop.start(*examples.pop("serve").split()[1:], "--listen", "127.0.0.1:0")
    server.wait_for_output("Serving")
    server.stop()
    shop.write("new/logs/events.csv", "user_id,time\n7,2026-09-01\n")
    run_script(shop, f"cd new; {examples.pop('init')}")
    run_script(shop, "\n".join(sorted(examples.values(), key=lambda line: "reset" in line)))


@pytest.mark.plain
def test_the_connections_shown_are_valid_settings(project):
    """A preview reads the whole configuration, and reaches no server."""
    project.write("a.csv", "user,time\n7,2026-09-01\n")
    source = "sources:\n  app: {files: a.csv, user: user, time: time}\n"
    project.configure(source + blocks("docs/connections.md", "yaml")[0])
    assert project.preview(as_of="2026-09-02") == {"7": {"user_id": "7"}}
