"""From the list of requests, each common question is answered in at most two clicks."""

import re

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def played(example):
    names = ("tool-loop", "schema-change", "cache-miss", "retry", "cut-off")
    return {name: example.play(name)["requestId"] for name in names}


@pytest.fixture
def first_click(page, example, played):
    def open_request(scenario):
        page.goto(f"{example.dashboard}/requests")
        page.locator(f"#record-{played[scenario]} a").click()
        return page.locator("#detail")

    return open_request


def calls(detail):
    return detail.locator(".wf-row[data-kind=model]")


def test_one_click_shows_the_calls_a_tools_sql_and_the_cost(first_click):
    detail = first_click("tool-loop")
    expect(calls(detail)).to_have_count(4)
    under_tool = detail.locator(".wf-row[data-kind=tool][data-depth='1'] + .wf-row[data-depth='2']").first
    expect(under_tool.get_by_text("FROM desk_order WHERE number = 1042")).to_be_visible()
    expect(detail.locator(".record-stats")).to_contain_text(re.compile(r"AI cost\s*\$0\.00\d+"))


def test_one_click_shows_the_hidden_retry_and_the_cut_off_answer(first_click):
    expect(calls(first_click("retry"))).to_contain_text(re.compile(r"429, waited .* then 200"))
    expect(calls(first_click("cut-off")).get_by_text("cut off")).to_be_visible()


def test_two_clicks_show_what_changed_between_rounds_two_and_three(page, first_click):
    calls(first_click("schema-change")).filter(has_text="Round 3").get_by_role(
        "link", name="Open call"
    ).click()
    expect(page.get_by_text(re.compile("redefined", re.I)).locator("visible=true").first).to_be_visible()
    expect(page.locator("ins:visible").first).to_be_visible()


def test_two_clicks_show_why_the_cache_missed(page, first_click):
    finding = first_click("cache-miss").get_by_role("listitem").filter(has_text="cache miss").first
    finding.get_by_role("link", name="Open call").click()
    expect(page).to_have_url(re.compile("/calls/|/traces/"))
    expect(page.locator(".findings:visible").first).to_contain_text(re.compile("system prompt.*→", re.S))


def test_two_clicks_reach_the_calling_line(page, first_click):
    calls(first_click("retry")).get_by_role("link", name="scenarios.py:").click()
    expect(page.get_by_text("chat.completions.create(").first).to_be_visible()


def test_two_clicks_copy_the_call(page, first_click):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    calls(first_click("retry")).get_by_role("button", name="Copy call").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    assert re.search(r"curl .*Do gift cards expire", page.evaluate("navigator.clipboard.readText()"), re.S)
