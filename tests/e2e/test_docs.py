"""The manual's examples run, and show what they say. test_cookbook.py runs the recipes."""

import re

import pytest

from tests.support import ROOT
from tests.support.manual import blocks, run_script
from tests.support.shop import load_shop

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
    init, *rest = [line for line in blocks("README.md", "sh")[1].splitlines() if line.startswith("tagsync")]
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
def test_the_api_export_example_is_answered(shop):
    server = shop.start("serve", "--listen", "127.0.0.1:0")
    address = server.wait_for_output(r"http://(127\.0\.0\.1:\d+)\D")[1]
    run_script(shop, blocks("docs/api.md", "sh")[0].replace("127.0.0.1:8750", address))
    server.stop()
    assert (shop.folder / "list.csv").read_text().startswith("user_id,usage.spend_d")
