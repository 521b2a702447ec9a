import re

from playwright.sync_api import expect


def request_id_of(desk):
    return (
        desk.get_by_role("link", name="See this request in Warlock").get_attribute("href").partition("=")[2]
    )


def test_a_scenario_arrives_live_and_leads_to_its_request_and_back(example, page):
    page.goto(f"{example.dashboard}/ai")
    expect(page.locator("#pause")).to_have_text("Live")
    page.evaluate("window.sameDocument = true")

    desk = page.context.new_page()
    desk.goto(example.url)
    desk.get_by_role("button", name="Tool loop").click()
    expect(desk.get_by_text("I have emailed you the details.")).to_be_visible()
    request_id = request_id_of(desk)
    [run] = example.wait_until(lambda: example.runs(requestId=request_id))

    page.bring_to_front()
    expect(page.locator(f"#run-{run['traceId']}")).to_contain_text("Trace a late order")
    assert page.evaluate("window.sameDocument")

    page.get_by_label("Request id", exact=True).fill(request_id)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(f"requestId={request_id}"))
    expect(page.locator(".run")).to_have_count(1)

    page.locator(".run").click()
    page.get_by_role("link", name="Open HTTP request").click()
    expect(page).to_have_url(re.compile(f"/requests/{request_id}"))
    expect(page.locator("#detail")).to_contain_text("/scenarios/tool-loop/")

    page.locator(f"#detail a[href*='run={run['traceId']}']:visible").first.click()
    expect(page.get_by_role("heading", name="Trace a late order")).to_be_visible()
    expect(page.get_by_role("link", name="Open HTTP request")).to_be_visible()


def test_a_streamed_result_links_to_its_run(example, page):
    page.goto(example.url)
    page.get_by_role("button", name="Streamed answer").click()
    expect(page.get_by_text("You can return anything")).to_be_visible()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="See this request in Warlock").click()
    expect(opened.value.locator(".run")).to_have_text([re.compile("Explain returns")])


def test_the_chat_toggles_its_own_trace(example, page):
    page.goto(f"{example.url}/chat/")
    page.get_by_label("Question").fill("Can I have a refund for order 1044?")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_text("The refund was not approved")).to_be_visible()

    page.keyboard.press("Alt+t")
    expect(page.frame_locator("#trace").locator("body")).to_contain_text("refund for order 1044")
    page.get_by_role("button", name="Trace").click()
    expect(page.locator("#trace")).to_be_hidden()
