import re

from playwright.sync_api import expect

from tests.dashboard.test_browser import visit
from tests.dashboard.test_usage import collect_mixture


def test_figures_arrive_live_and_lead_to_their_runs(page, server):
    visit(page, server, "/usage")
    expect(page.get_by_text("No usage yet")).to_be_visible()
    collect_mixture()
    expect(page.locator(".coverage")).to_contain_text("3 runs")
    page.locator("#chart-tokens .plot a").first.hover()
    expect(page.locator("#reading")).to_contain_text("Cache read800")
    page.locator("#by-models a.failed").first.click()
    expect(page.locator("a.row")).to_have_count(1)
    expect(page.locator("#run-recovered")).to_be_visible()
    page.get_by_role("link", name="With a failed call").click()
    expect(page.locator("a.row")).to_have_count(2)


def test_the_period_is_kept_in_the_address(page, server):
    collect_mixture()
    visit(page, server, "/usage")
    page.get_by_role("link", name="15 min").click()
    expect(page).to_have_url(re.compile("period=15m"))
    page.reload()
    expect(page.get_by_text("No runs in this period")).to_be_visible()
    page.go_back()
    expect(page.locator(".coverage")).to_contain_text("3 runs")


def test_charts_are_in_the_viewers_time_zone_and_the_app_gets_no_cookie(browser, server):
    collect_mixture()
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.goto(server.dashboard + "/usage")
        expect(page.locator("#chart-cost .plot")).to_contain_text("21:00:10")
        assert [cookie["path"] for cookie in context.cookies()] == ["/__warlock/usage"]
