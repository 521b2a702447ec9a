import select
import socket
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.servers import serve


@pytest.fixture(scope="module")
def running_server(host_database, tmp_path_factory):
    with serve("runserver", data_dir=tmp_path_factory.mktemp("pages") / "store") as server:
        yield server


@pytest.fixture
def server(running_server, db):
    running_server.http.delete(f"{running_server.dashboard}/api/requests")
    return running_server


def record(server, path, **options):
    """Make a request, and return its id once it is stored."""
    with server.http.stream("POST", path, **options) as response, suppress(httpx.RemoteProtocolError):
        response.read()
    request_id = response.headers["X-Request-ID"]
    server.wait_until(lambda: server.fetch(f"/api/requests/{request_id}").is_success)
    return request_id


def visit(page, server, path):
    page.goto(server.dashboard + path)
    expect(page.locator("#pause")).to_have_text("Live")


def test_a_request_arrives_opens_and_is_explained_without_a_reload(page, server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, server, "/requests")
    expect(page.get_by_text("No requests yet")).to_be_visible()
    page.evaluate("window.sameDocument = true")
    record(server, "/timeline/everything/12/")
    page.get_by_role("link", name="/timeline/everything/12/").click()
    page.get_by_role("listitem").filter(has_text="of one shape").get_by_role("link", name="Show").click()
    page.locator(".members summary").nth(3).click()
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_role("table", name="Query plan")).to_contain_text("SEARCH hostapp_author")

    before = page.locator(".plan").bounding_box()
    record(server, "/ping/")
    expect(page.locator(".record")).to_have_count(2)
    assert page.locator(".plan").bounding_box() == pytest.approx(before, abs=1)
    page.get_by_role("button", name="Copy as cURL").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    assert f"--url {server.url}/timeline/everything/12/" in page.evaluate("navigator.clipboard.readText()")
    assert page.evaluate("window.sameDocument")


def test_filters_stay_in_the_address_while_a_record_is_open(page, server):
    missing = record(server, "/missing/")
    record(server, "/ping/")
    visit(page, server, "/requests")
    page.get_by_label("Status").select_option("4xx")
    expect(page.locator(".record")).to_have_count(1)
    page.locator(".record").click()
    page.get_by_role("link", name="Response").click()
    expect(page).to_have_url(f"{server.dashboard}/requests/{missing}?status=4xx&show=response")
    page.reload()
    expect(page.get_by_role("heading", name="Headers")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{server.dashboard}/requests?status=4xx")


def test_a_finding_reaches_a_row_that_has_not_loaded_yet(page, server):
    visit(page, server, "/requests/" + record(server, "/pages/many_queries/?different=350&alike=6"))
    expect(page.get_by_text("6 similar")).to_have_count(0)
    page.get_by_role("link", name="Show", exact=True).click()
    expect(page.locator(".members summary").first).to_be_in_viewport()


def test_an_open_log_line_stays_where_it_is(page, server):
    record(server, "/timeline/everything/1/")
    visit(page, server, "/logs")
    page.get_by_text("Listing 1 books").click()
    before = page.get_by_text("<QuerySet>").bounding_box()
    record(server, "/missing/")
    expect(page.get_by_role("button", name="Show newer rows")).to_be_visible()
    assert page.get_by_text("<QuerySet>").bounding_box() == before


def test_a_mail_preview_runs_nothing_and_contacts_nobody(page, server):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/"
        mail = f"""<head><meta http-equiv=refresh content="0;url={url}"><base href="{url}">
            <link rel=preconnect href="{url}"><link rel=stylesheet href="{url}">
            <style>@import "{url}"; td > b {{ color: rgb(1, 2, 3); background: URL( '{url}' ) }}</style></head>
            <table background="{url}"><tr><td><b>Dear Ada</b></table><img src="{url}" srcset="{url} 2x" alt=Logo>
            <script>document.write("ran")</script><img src="/ping/" onerror="document.write('ran')">
            <iframe src="{url}"></iframe><video poster="{url}"></video><svg><image href="{url}"/></svg>
            <a href="{url}" target=_self style="background: url({url})">Unsubscribe</a>"""
        address = f"/mail/{record(server, '/pages/html_mail/', content=mail)}/0"
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        visit(page, server, address)
        preview = page.frame_locator("iframe")
        expect(preview.get_by_text("Dear Ada")).to_have_css("color", "rgb(1, 2, 3)")
        preview.get_by_text("Unsubscribe").click()
        expect(preview.locator("body")).not_to_contain_text("ran")
        assert [url for url in asked if not url.startswith(server.dashboard)] == []
        assert select.select([elsewhere], [], [], 0.2)[0] == []
    policy = server.fetch(f"{address}/preview").headers["Content-Security-Policy"]
    assert policy.startswith("sandbox; default-src 'none'")
