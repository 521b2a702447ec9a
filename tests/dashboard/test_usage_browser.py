import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.test_browser import visit
from tests.dashboard.test_usage import collect_mixture
from tests.support.collected import call, collect, span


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


def test_the_page_is_accessible_and_recorded_text_stays_text(page, server):
    collect_mixture()
    markup = "<img src=x>{{ 7 }}\"'" + "w" * 300
    collect(span(markup, call(model=markup, attributes={"callSite": markup})))
    overflowing = "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.id)"
    for scheme, width, path in [("light", 1280, ""), ("dark", 1024, ""), ("light", 390, "?by=intervals")]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 2000})
        visit(page, server, "/usage" + path)
        assert page.locator("html, main").evaluate_all(overflowing) == []
        assert page.locator("th", has_text=markup).count() == (0 if path else 3)
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()
