"""A marketer's journeys through the web page, in one headless Chromium."""

import csv
import io
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest
from selenium.webdriver import Keys

from tests.support.browser import Browser
from tests.support.server import READ_TOKEN, serving
from tests.support.shop import SHOP, load_shop

pytestmark = pytest.mark.plain

MARKUP = "<img src=x id=injected>"
ODD_USER = "<b>张/三</b> & co"


@pytest.fixture(scope="module")
def shop(module_project):
    load_shop(module_project, users=300)
    module_project.write("crm/odd.csv", f"user_id,crm.city_s\n{ODD_USER},{MARKUP}\n", mtime="2026-09-15")
    visits = "  visits: {mode: last_visit, steps: [home, list, detail]}\n\n# The suffix"
    module_project.configure((SHOP / "tagsync.yaml").read_text().replace("# The suffix", visits))
    module_project.sync()
    with serving(module_project) as server:
        yield server


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.faults() == []


def members(shop, condition):
    return {row["user_id"] for row in shop.get("/v1/audience/export", audience=condition).csv_rows}


def users_in(file_text):
    return {row["user_id"] for row in csv.DictReader(io.StringIO(file_text))}


def expect_audience(page, shop, condition):
    expected = members(shop, condition)
    assert expected
    page.until(lambda: page.value("#condition") == condition, condition)
    page.until(lambda: page.find("#count").text == str(len(expected)), f"a count of {len(expected)}")
    return expected


def test_the_overview_leads_to_an_audience(page, shop):
    page.open(shop.url)
    page.find(".figure", str(len(shop.project.documents())))
    page.find(".plot")
    page.find(".badge", "Needs attention")  # its clock is long past
    page.click("win_back")
    expect_audience(page, shop, "usage.spend_d >= 150 and usage.last_seen_i < now - 14d")
    assert page.texts(".operator :checked") == ["is at least", "is longer ago than"]
    page.driver.back()
    page.find("h1", "Overview")


def test_building_an_audience_without_a_query(page, shop):
    page.open(f"{shop.url}#/audience")
    page.choose("subject", "Usage · Spend")
    page.find(".histogram")
    page.find(".notice", "unfinished")
    assert not page.find("button", "Download CSV").is_enabled()
    page.find("[name=value]").send_keys("50")
    expect_audience(page, shop, "usage.spend_d >= 50")

    page.click("Add a group")
    page.choose("subject", "Value · Tier")
    page.choose("operator", "is one of")
    page.find(".chip", "gold").click()
    page.find(".chip[aria-pressed=true]", "gold")
    page.find(".chip", "silver").click()
    page.find(".group .group button", "Add a rule").click()
    page.choose("subject", "Usage · App time")
    page.find("[name=key]").send_keys("video", Keys.TAB, Keys.TAB, "600")
    condition = (
        "usage.spend_d >= 50 and (value.tier_s in ('gold', 'silver') or usage.app_time_i['video'] >= 600)"
    )
    expected = expect_audience(page, shop, condition)
    assert set(page.texts("tbody a")) <= expected

    page.reopen()
    expect_audience(page, shop, condition)
    assert page.texts(".subject :checked") == ["Usage · Spend", "Value · Tier", "Usage · App time"]
    page.click("Hold out")
    page.type(Keys.TAB, "50", Keys.TAB, "spring")
    page.click("Download CSV")
    file_text = page.downloaded("audience.csv")
    assert users_in(file_text) == expected
    assert {row["group"] for row in csv.DictReader(io.StringIO(file_text))} == {"treatment", "control"}

    page.find("[aria-label='Remove this group']").click()
    expect_audience(page, shop, "usage.spend_d >= 50")


def test_typing_a_condition(page, shop):
    page.open(f"{shop.url}#/audience")
    page.find("#condition").send_keys("crm.city_s != '北京' and usage.spnd_d > 5")
    page.find("[role=alert]", "usage.spend_d")
    assert page.find("mark").text == "usage.spnd_d"
    assert not page.find("button", "Download CSV").is_enabled()
    page.type(Keys.BACKSPACE * len("spnd_d > 5"), "orders_i between 1 and 2")
    expect_audience(page, shop, "crm.city_s != '北京' and usage.orders_i between 1 and 2")
    assert page.texts(".operator :checked") == ["is not", "is between"]


def random_condition(dice, depth=0):
    leaves = [
        "usage.orders_i between 1 and 2",
        "usage.orders_i BETWEEN 2 AND 9",
        "usage.spend_d>=99.5",
        "abandoners",
        "not win_back",
        "not usage.orders_i = 0",
        "crm.city_s = 'a'' or (b'",
        "value.tier_s in ('gold','bronze')",
        "value.tier_s like '%ol%'",
        "value.tier_s like 's%'",
        "usage.last_seen_i < now - 3d",
        "crm.age_i is null",
        "usage.last_seen_i >= '2026-09-28'",
        "usage.app_time_i['video'] > 600",
        "usage.spend_d < (10 + 5) * 2",
    ]
    if depth == 3 or dice.random() < 0.3:
        return dice.choice(leaves)
    text = (
        random_condition(dice, depth + 1)
        + dice.choice([" and ", " or ", " OR "])
        + random_condition(dice, depth + 1)
    )
    return dice.choice(["{}", "({})", "not ({})"]).format(text)


def test_the_builder_never_changes_what_a_condition_means(page, shop):
    dice = random.Random(8)
    conditions = [random_condition(dice) for _ in range(40)]
    project = shop.get("/v1/project").json
    page.open(f"{shop.url}#/user")
    rewritten = page.driver.execute_script(
        """const [conditions, subjects] = arguments;
        return import("./lib/condition.js").then(
            ({ read, write }) => conditions.map((each) => write(read(each, subjects))))""",
        conditions,
        project["tags"] + project["audiences"],
    )
    assert rewritten != conditions
    for before, after in zip(conditions, rewritten, strict=True):
        differing = f"(({before}) and not ({after})) or (({after}) and not ({before}))"
        assert shop.ask("/v1/audience/count", {"audience": differing}).json["count"] == 0, after


def test_looking_up_a_user_by_keyboard(page, shop):
    (best,) = shop.get(
        "/v1/audience/export", tags="usage.orders_i,value.tier_s", order_by="usage.orders_i desc", limit=1
    ).csv_rows
    page.open(shop.url)
    page.find("h1", "Overview")
    page.type(Keys.TAB * 5, Keys.ENTER)
    page.find("h1", "Users")
    page.type(best["user_id"], Keys.ENTER)
    page.click("Orders")
    page.reopen()
    page.find("[aria-label='Tag over time'] .plot").send_keys(Keys.ARROW_RIGHT)
    page.find(".tip", f"Orders: {best['usage.orders_i']}")
    page.choose("tag", "Value · Tier")
    page.find("[aria-label='Tag over time'] td", best["value.tier_s"])
    page.choose("measure", "Events")
    page.choose("by", "event")
    page.find("[aria-label=Usage] .bars", "pay")
    page.find(".timeline .badge")
    assert len(page.texts(".timeline tbody tr")) == 20
    page.click("Show more")
    page.until(lambda: len(page.texts(".timeline tbody tr")) > 20)


def test_values_are_only_ever_text(page, shop):
    page.open(f"{shop.url}#/audience?" + urlencode({"q": f"crm.city_s = '{MARKUP}'", "by": "crm.city_s"}))
    page.find(".bars", MARKUP)
    page.find("td", MARKUP)
    page.click(ODD_USER)
    page.find("h1", ODD_USER)
    page.find("dd", MARKUP)
    page.find(".empty", "No events")
    assert page.texts("#injected, main b") == []


def test_a_funnel_gives_the_users_who_dropped_off(page, shop):
    page.open(f"{shop.url}#/funnel")
    rows = shop.get("/v1/reports/funnel", funnel="checkout").json["rows"]
    page.find(".step")
    assert page.texts(".step .number") == [
        f"{row['users']}{round(row['conversion'] * 100, 1):g}%" for row in rows
    ]
    page.find("button", "dropped off", 1).click()
    page.reopen()
    page.find("dialog h2", "Dropped off after cart")
    page.find("dialog .people a")
    page.click("Download CSV")
    assert (
        users_in(page.downloaded("funnel-users.csv")) == members(shop, "funnel.checkout.level_i = 2") != set()
    )

    page.type(Keys.ESCAPE)
    page.choose("funnel", "My own steps")
    page.choose("by", "channel")
    page.find("[name=steps]").send_keys("search, pay", Keys.ENTER)
    page.find("[aria-label^='channel: '] .step", "2. pay").click()
    page.find("dialog .people a")

    page.driver.get(f"{shop.url}#/funnel?funnel=visits")
    page.click("Out of order")
    page.find(
        "dialog p", f"{shop.get('/v1/reports/funnel', funnel='visits').json['rows'][-1]['users']} users"
    )
    page.find("dialog .people a")


def test_a_retention_cell_gives_its_users(page, shop):
    page.open(f"{shop.url}#/retention?start=pay&return=pay")
    cell = shop.get("/v1/reports/retention", start="pay", return_="pay", every="week").json["rows"][1]
    page.find(".heat .unfinished")
    page.find(".heat button", index=1).click()
    page.find("dialog p", f"{cell['users']} users")
    page.click("Download CSV")
    listed = shop.get(
        "/v1/reports/retention", start="pay", return_="pay", every="week", cohort=cell["cohort"], period=1
    )
    expected = {row["user_id"] for row in listed.json["rows"]} & members(shop, "usage.orders_i > 0")
    assert users_in(page.downloaded("retention-users.csv")) == expected != set()


def test_paths_and_trends(page, shop):
    page.open(f"{shop.url}#/paths?way=end&event=pay&depth=2")
    assert page.find(".route").text.split() == ["cart", "→", "pay"]
    page.click("Trends")
    page.choose("measure", "Total amount")
    page.choose("split", "category")
    page.click("Show")
    page.find(".legend")
    page.reopen()
    last = shop.get("/v1/reports/trend", measure="sum(amount) where amount > 0", by="date,category").json[
        "rows"
    ][-1]
    page.find(".plot").send_keys(Keys.ARROW_RIGHT)
    page.find(".tip", f"{last['category']}: {last['value']:,g}")


def test_empty_and_error_states(page, shop):
    for address, words in {
        "user?id=nobody": "no such user",
        "audience?q=usage.orders_i>999": "Nobody matches",
        "paths?event=nothing": "No events match",
        "funnel?funnel=chekout": 'Did you mean "checkout"',
        "nowhere": "no such view",
    }.items():
        page.driver.get(f"{shop.url}#/{address}")
        page.find(".empty, [role=alert]", words)


def test_a_new_project_with_a_short_memory_in_another_zone(page, project):
    project.configure("""
        timezone: Asia/Shanghai
        keep: 7d
        sources: {app: {user: user, time: time}}
        tags: {usage.last_seen_i: max(time)}
    """)
    project.as_of = datetime.now(UTC).isoformat()
    seen = datetime.now(ZoneInfo("Asia/Shanghai")) - timedelta(hours=1)
    with serving(project) as server:
        page.open(server.url)
        page.find("[role=alert]", "tagsync sync")
        server.post_rows("app", f"user,time\n7,{seen.isoformat()}\n")
        page.click("Try again")
        page.find(".figures", "in the last 7 days")
        page.find(".empty", "No saved audiences")
        page.driver.get(f"{server.url}#/user?id=7")
        page.find("dd", f"{seen:%Y-%m-%d %H:%M}")


def test_names_that_need_backticks(page, project):
    project.configure("""
        sources: {app: {files: a.csv, user: user, time: time, fields: {unit-price: double, app name: string}}}
        tags:
          my-shop.spend_d: sum(`unit-price`)
          my-shop.by_app_d: sum(`unit-price`) by `app name`
          商店.次数_i: count()
        audiences:
          big-spenders: "`my-shop.spend_d` > 5"
    """)
    project.write("a.csv", "user,time,unit-price,app name\n1,2026-09-01,7,maps\n2,2026-09-01,3,maps\n")
    project.sync(as_of="2026-09-02")
    with serving(project) as server:
        page.open(f"{server.url}#/audience?q=big-spenders")
        page.click("Add a rule")
        page.choose("subject", "My-shop · By app")
        page.find("[name=key]").send_keys("maps", Keys.TAB, Keys.TAB, "1")
        condition = "`big-spenders` and `my-shop.by_app_d`['maps'] >= 1"
        assert expect_audience(page, server, condition) == {"1"}
        page.find("th", "My-shop · By app · maps")
        page.find("#condition").send_keys(" and 商店.次数_i = 1")
        assert page.texts(".operator :checked") == ["is a member", "is at least", "equals"]

        page.open(f"{server.url}#/user?id=1")
        page.choose("tag", "My-shop · By app · maps")
        page.find("[aria-label='Tag over time'] .plot")
        page.choose("measure", "Unit-price")
        page.choose("by", "app name")
        page.find("[aria-label=Usage] .bars", "7")
        page.click("Trends")
        page.choose("measure", "Total unit-price")
        page.click("Show")
        page.find("td", "10")


def test_entering_the_token(page, shop):
    with serving(shop.project, TAGSYNC_READ_TOKEN=READ_TOKEN) as guarded:
        page.open(f"{guarded.url}#/audience?q=champions")
        page.find("[name=token]").send_keys("a-wrong-token", Keys.ENTER)
        page.find("dialog", "not accepted")
        page.type(READ_TOKEN, Keys.ENTER)
        expected = expect_audience(page, shop, "champions")
        page.click("Download CSV")
        assert users_in(page.downloaded("audience.csv")) == expected
        assert READ_TOKEN not in page.driver.current_url
    page.click("Overview")
    page.find("[role=alert]", "cannot be reached")
