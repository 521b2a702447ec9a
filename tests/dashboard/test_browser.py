import re
import sys

import pytest
from playwright.sync_api import expect

import traces
from tests.support.collected import call, collect, eventful, span
from tests.support.processes import Process
from tests.support.servers import serve


def visit(page, server, path=""):
    traces.flush()
    page.goto(server.dashboard + path)
    expect(page.locator("#pause")).to_have_text("Live")


def collect_many(numbers):
    for number in numbers:
        collect(call(f"Run {number}", at=number * 1000), f"n{number}")


def test_a_run_arrives_and_opens_without_a_reload(page, server):
    visit(page, server)
    expect(page.get_by_text("No AI runs yet")).to_be_visible()
    page.evaluate("window.sameDocument = true")
    collect(eventful(), requestId="r1")
    collect(call("Other"))
    page.get_by_role("link", name="Support agent").click()
    expect(page.get_by_text("429, waited 1.0 s, then 200")).to_be_visible()
    assert page.evaluate("window.sameDocument")

    page.get_by_label("Request id", exact=True).fill("r1")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{server.dashboard}/ai?requestId=r1")
    expect(page.locator(".run")).to_have_count(1)


def test_an_update_moves_nothing_that_is_being_read(page, server):
    collect(eventful(), "read")
    collect_many(range(1, 30))
    visit(page, server, "/ai?run=read")
    page.locator(".wf-row summary").nth(1).click()
    page.locator("#run-n15").scroll_into_view_if_needed()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#run-n15 .row-title'))")
    before = page.locator("#run-n15").bounding_box()

    collect_many(range(30, 35))
    expect(page.locator(".run")).to_have_count(35)
    assert page.locator("#run-n15").bounding_box() == pytest.approx(before, abs=1)
    assert page.evaluate("String(getSelection())") == "Run 15"
    expect(page.locator("#run-read a")).to_have_attribute("aria-current", "true")

    collect_many(range(35, 90))
    expect(page.get_by_role("button", name="Show newer rows")).to_be_visible()
    assert page.locator("#run-n15").bounding_box() == pytest.approx(before, abs=1)
    expect(page.locator(".wf-row details[open]")).to_have_count(1)


def test_an_open_run_grows_in_place_and_keeps_what_it_loaded(page, server):
    tools = [span(f"tool {n}", type="tool", at=n, attributes={"row": n}) for n in range(51)]
    root = span("Growing", *tools[:50])
    visit(page, server, f"/ai?run={collect(root, 'growing')}")
    page.get_by_text("tool 1", exact=True).click()
    expect(page.get_by_text("Span id")).to_be_visible()
    collect({**root, "children": tools}, "growing")
    expect(page.get_by_text("tool 50")).to_be_attached()
    expect(page.get_by_text("Span id")).to_be_visible()


def test_a_link_or_scrolling_reaches_any_span_of_a_long_run(page, server):
    calls = [call(f"Round {n}", at=n, spanId=f"n{n}") for n in range(500)]
    visit(page, server, f"/ai?run={collect(span('Long', *calls))}#span-n321")
    expect(page.locator("#span-n321").get_by_text("Span id")).to_be_in_viewport()
    page.get_by_role("heading", name="Ids").scroll_into_view_if_needed()
    expect(page.get_by_text("Round 499")).to_be_attached()


def test_pause_holds_updates_until_resumed(page, server):
    visit(page, server)
    witness = page.context.new_page()
    visit(witness, server)
    page.locator("#pause").click()
    collect(call())
    expect(witness.locator(".run")).to_have_count(1)
    expect(page.locator(".run")).to_have_count(0)
    page.get_by_role("button", name="Paused").click()
    expect(page.locator(".run")).to_have_count(1)


def test_eight_tabs_all_update_and_leave_the_app_its_connections(page, server):
    tabs = [page.context.new_page() for _ in range(8)]
    for tab in tabs:
        visit(tab, server)
    page.goto(f"{server.url}/named-run/from-the-app/")
    for tab in tabs:
        expect(tab.get_by_text("from-the-app")).to_be_visible()


def test_a_tab_catches_up_after_a_restart(page, warlock, console_errors):
    with serve("uvicorn", warlock=warlock.keys) as first:
        visit(page, first)
        first.stop()
    expect(page.locator("#pause")).to_have_text("Offline")
    collect(call("While it was down"))
    with serve("gunicorn", port=first.port, warlock=warlock.keys):
        expect(page.get_by_text("While it was down")).to_be_visible()
        collect(call("On one thread"))
        expect(page.get_by_text("On one thread")).to_be_visible()
        page.close()
    console_errors[:] = [error for error in console_errors if "net::ERR_" not in error]


def test_the_keyboard_back_and_reload(page, server):
    collect_many(range(3))
    visit(page, server, "/ai")
    title = page.locator("#detail h2")
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(title).to_have_text("Run 1")
    page.keyboard.press("k")
    expect(title).to_have_text("Run 2")
    page.keyboard.press("Escape")
    expect(title).to_be_hidden()
    page.go_back()
    expect(title).to_have_text("Run 2")
    expect(page.locator("#run-n2 a")).to_have_attribute("aria-current", "true")

    page.locator(".wf-row summary").click()
    page.reload()
    expect(page.get_by_text("Span id")).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("/jk")
    expect(page.locator("#search")).to_have_value("jk")
    expect(title).to_have_text("Run 2")


def test_the_theme_is_remembered_and_times_are_the_viewers(browser, server):
    page = browser.new_page(timezone_id="Asia/Tokyo", locale="en-GB", color_scheme="light")
    visit(page, server, f"/ai?run={collect(call())}")
    expect(page.locator(".detail-head time")).to_have_text(re.compile(r"1 Mar 2026.* 21:00:00"))
    page.get_by_role("button", name="Switch theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_work_in_flight_is_shown_apart_until_it_ends(page, server):
    visit(page, server)
    with traces.run("Slow agent"):
        expect(page.locator("#running")).to_contain_text(re.compile(r"Slow agent\s+\d+ s"))
        assert server.runs() == []
    expect(page.locator(".run")).to_contain_text("Slow agent")
    expect(page.locator("#running")).to_be_hidden()


def test_a_killed_process_does_not_run_for_ever(page, server, warlock):
    source = "import django, time, traces; django.setup()\nwith traces.run('Doomed'): time.sleep(600)"
    visit(page, server)
    with Process(sys.executable, "-c", source, warlock=warlock.keys):
        expect(page.locator("#running")).to_contain_text("Doomed")
    expect(page.locator("#running")).to_be_hidden()
    expect(page.locator(".run")).to_contain_text(re.compile(r"incomplete\s*Doomed"))


def test_copy_and_clear(page, server, console_errors):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, server, f"/ai?run={collect(call(), 'copied')}")
    page.get_by_role("button", name="Copy run id").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "copied"
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Cancel").click()
    assert len(server.runs()) == 1

    other = page.context.new_page()
    visit(other, server)
    other.get_by_role("button", name="Clear").click()
    other.get_by_role("button", name="Delete").click()
    for tab in (page, other):
        expect(tab.get_by_text("No AI runs yet")).to_be_visible()
        expect(tab).to_have_url(f"{server.dashboard}/ai")
    console_errors[:] = [error for error in console_errors if "run=copied" not in error]


def test_only_the_apps_own_pages_may_frame_the_dashboard(page, server, console_errors):
    collect(call("Framed"))
    traces.flush()
    add_frame = (
        "src => document.body.append(Object.assign(document.createElement('iframe'), {src, width: 900}))"
    )
    page.goto(f"{server.url}/ping/")
    page.evaluate(add_frame, f"{server.dashboard}/ai?embed=1")
    frame = page.frame_locator("iframe")
    frame.get_by_text("Framed").click()
    frame.get_by_title("Runs that used this model").click()
    expect(frame.get_by_title("Remove this filter")).to_be_visible()
    expect(frame.locator(".masthead")).to_have_count(0)

    page.goto(f"http://localhost:{server.port}/ping/")
    with page.expect_response(f"{server.dashboard}/ai") as refused:
        page.evaluate(add_frame, f"{server.dashboard}/ai")
    assert refused.value.status == 403
    page.close()
    console_errors[:] = [error for error in console_errors if "403" not in error]
