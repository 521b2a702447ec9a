import re

import pytest
from playwright.sync_api import expect

import traces
from tests.transcript.chats import only_conversation
from tests.transcript.tab.reading import span_ids
from traces.store import retention


def visit(page, server, path):
    traces.flush()
    page.goto(server.dashboard + path)


def converse(talk, numbers):
    with traces.run("chat", session_id="s"):
        for number in numbers:
            talk.say(f"Question {number}", f"Answer {number}\nin two lines")


def test_a_changed_schema_in_a_tool_loop_on_the_example(page, example):
    run = example.play("schema-change")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{example.dashboard}/traces?sessionId={run['sessionId']}")
    expect(page.locator(".tool")).to_have_count(3)
    card = page.locator("#call-3")
    expect(card).to_contain_text("Call 3 · round 3 · 3 prompt sections · 7 tools")
    expect(page.get_by_text("tool redefined:")).to_have_text(["tool redefined: arrange_exchange"])

    page.evaluate("window.sameDocument = true")
    page.get_by_role("link", name="Call 3 · round 3").click()
    expect(card.locator("ins")).to_contain_text('"enum"')
    expect(card.locator("ins")).to_be_in_viewport()
    expect(card.get_by_text("You are the support assistant")).to_be_visible()
    expect(card.get_by_text("issue_refund", exact=True)).to_be_visible()
    card.get_by_role("button", name="Copy as cURL").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    assert "$OPENAI_API_KEY" in page.evaluate("navigator.clipboard.readText()")
    assert page.evaluate("window.sameDocument")

    card.get_by_role("link", name="Open run").click()
    page.get_by_role("link", name="See what the model was shown").click()
    expect(card.locator(".findings")).to_contain_text("definition changed")
    expect(card.locator("ins")).to_be_in_viewport()


def test_a_model_hand_over_on_the_example(page, example):
    run = example.play("hand-over")
    page.goto(f"{example.dashboard}/traces?sessionId={run['sessionId']}")
    expect(page.locator(".call")).to_have_count(2)
    page.get_by_role("navigation", name="Models").get_by_role("link", name="claude").click()
    expect(page.locator(".call")).to_have_count(1)
    expect(page.locator(".carried")).to_contain_text("2 messages carried over from gpt-")
    expect(page.locator(".carried").get_by_text("A seam of my tent")).to_be_visible()
    expect(page.get_by_text("The handbook counts failed seams")).to_be_visible()


def test_a_session_fills_in_live_and_what_is_being_read_stays_put(page, server, chat, warlock):
    page.set_viewport_size({"width": 420, "height": 600})
    visit(page, server, "/traces?sessionId=s&embed=1")
    expect(page.get_by_text("No calls in this session yet")).to_be_visible()
    talk = chat("Rule.\n" * 4000)
    converse(talk, range(1, 9))
    page.get_by_role("link", name="Call 3").click()
    page.locator("#call-3").get_by_text("Show all").click()
    whole = page.locator("#call-3 .whole")
    expect(whole).to_be_visible()
    place = whole.bounding_box()
    converse(talk, [9])
    expect(page.locator("#call-9")).to_be_attached()
    assert whole.bounding_box() == place
    expect(page.locator("#calls [aria-current]")).to_contain_text("Call 3")


def test_keys_walk_the_calls_across_pages(page, server, chat, warlock):
    converse(chat(), range(1, 42))
    visit(page, server, f"/calls/{span_ids(warlock)[38]}")
    expect(page.locator("#call-39").get_by_role("button", name="Copy as Python")).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator("#call-40")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("#call-40 .call-actions")).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator("#call-41 .call-actions")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("#call-41 .call-actions")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{server.dashboard}/traces")


def test_an_export_can_be_imported_and_a_bad_file_is_explained(page, server, chat, console_errors):
    converse(chat(), [1])
    visit(page, server, "/traces")
    page.get_by_role("link", name="Question 1").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    export = download.value.path()
    visit(page, server, "/traces")
    retention.delete_content()
    for file in ({"name": "a.json", "mimeType": "application/json", "buffer": b"{"}, export):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Import", exact=True).click()
        chooser.value.set_files(file)
        if file != export:
            expect(page.locator("#toast")).to_contain_text("JSON")
    expect(page).to_have_url(re.compile(r"/traces/\w+$"))
    expect(page.get_by_text("imported", exact=True)).to_be_visible()
    console_errors[:] = [error for error in console_errors if "400" not in error]


@pytest.mark.parametrize("address", ["/traces/{id}", "/calls/{span}", "/traces?sessionId=s"])
def test_an_open_conversation_leaves_the_screen_when_it_is_deleted(page, server, chat, warlock, address):
    converse(chat(), [1])
    visit(page, server, address.format(id=only_conversation(warlock)["id"], span=span_ids(warlock)[0]))
    expect(page.locator("main")).to_contain_text("Question 1")
    retention.delete_content()
    expect(page.locator("main .empty")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Question 1")
