"""Settings, search and source snippets, in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.servers import serve


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    with serve("runserver", data_dir=tmp_path_factory.mktemp("control") / "store") as server:
        yield server


@pytest.fixture
def server(running_server, provider):
    answer = running_server.http.get("/ask/", params={"q": "Where is my parcel?"})
    running_server.wait_until(lambda: running_server.runs(requestId=answer.headers["X-Request-ID"]))
    return running_server


def assert_accessible(page):
    """For the open dialog. The pages themselves are in test_every_page.py."""
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page, context="dialog[open]")
        assert not results.violations_count, results.generate_report()


def test_search_leads_to_a_call_whose_line_opens_in_a_dialog(page, server):
    page.goto(server.dashboard)
    page.get_by_label("Search or paste an id").fill("PARCEL")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("parcel")
    page.locator("a.hit").click()
    page.locator("a[data-source]:visible").first.click()
    dialog = page.get_by_role("dialog", name="Source")
    expect(dialog.locator("mark")).to_contain_text("chat.completions.create")
    assert (
        dialog.get_by_role("link", name="Open in VS Code").get_attribute("href").startswith("vscode://file/")
    )
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    assert "/calls/" in page.url


def test_limits_and_the_editor_are_saved_corrected_and_reset(page, server, console_errors):
    page.goto(f"{server.dashboard}/settings")
    for typed, answer in (("many", "Use a whole number"), ("1,200", "Saved.")):
        page.get_by_label("Model traces", exact=True).fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()
    assert "400" in console_errors.pop()
    page.get_by_label("Open files in").select_option("URL pattern")
    page.get_by_role("textbox", name="URL pattern").fill("zed://file/{path}:{line}")
    page.get_by_role("button", name="Save editor").click()
    expect(page.get_by_text("set here", exact=True)).to_have_count(2)
    page.get_by_role("button", name="Reset editor").click()
    expect(page.get_by_label("Open files in")).to_have_value("vscode")
    page.get_by_role("button", name="Reset model traces").click()
    expect(page.get_by_label("Model traces", exact=True)).to_have_value("500")


def test_the_switch_asks_first_and_then_deletes(page, server):
    page.goto(f"{server.dashboard}/settings")
    switch = page.get_by_role("switch")
    switch.click()
    expect(page.get_by_role("checkbox", name="SQL parameters, logs and mail")).to_be_checked()
    assert_accessible(page)
    page.get_by_role("button", name="Cancel").click()
    assert server.get("/api/conversations")["total"]
    switch.click()
    page.get_by_role("button", name="Turn off and delete").click()
    expect(switch).not_to_be_checked()
    assert server.get("/api/conversations")["total"] == 0
    assert server.request(server.requests()[0]["id"])["erased"]
    switch.click()
    expect(switch).to_be_checked()
