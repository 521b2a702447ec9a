"""What must hold on every page. Pages are found by following links, and no route may go unvisited."""

import re
from collections import deque
from contextlib import suppress
from urllib.parse import parse_qs, quote, urlencode, urlsplit

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import traces
from devtools.views import routing
from devtools.views.responses import TABS
from example.provider import Answer, ToolCall
from tests.hostapp.views.pages import AWKWARD
from tests.support.collected import call, collect, eventful, span
from tests.transcript.chats import WEATHER, Chat
from tests.transcript.sample import hold_sample
from tests.transcript.tab.reading import Page

AS_SHOWN = AWKWARD.rstrip("w").replace("\x1b", "␛").replace("\u202e", "⟨U+202E⟩")
NOT_PAGES = re.compile(r"\^?(api|static|v1)/|.*/(curl|text|preview|explain|prepare)$")
VISITS_PER_SHAPE = 8
OPEN_ALL = "folds => folds.map(fold => fold.open = true).length"
OVERFLOWING = (
    "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.id || box.className)"
)
# Only colours change with the theme, so the other rules are run once.
LOOKS = [("dark", 1024, {"runOnly": ["color-contrast"]}), ("light", 390, None), ("light", 1280, {})]
AUDIT = """async options => {
    const { violations } = await axe.run({ ...options, resultTypes: ["violations"], selectors: false });
    return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""


def record_awkward_request(server):
    fields = {"params": {AWKWARD: AWKWARD}, "data": {"note": AWKWARD}}
    upload = {"file": ("<img class=injected>", b"x")}
    path = f"/pages/awkward/{quote(AWKWARD)}"
    with (
        server.http.stream("POST", path, files=upload, **fields) as response,
        suppress(httpx.RemoteProtocolError),
    ):
        response.read()
    id = response.headers["X-Request-ID"]
    server.wait_until(lambda: server.fetch(f"/api/requests/{id}").is_success)
    return id


def record_awkward_conversation(provider, client):
    tool = {"type": "function", "function": {"name": AWKWARD, "description": AWKWARD, "parameters": {}}}
    system = traces.section(f"Rule {AWKWARD}", origin=AWKWARD, label=AWKWARD)
    extra = {AWKWARD: AWKWARD, "items": 1}
    talk = Chat(provider, client, system, model=AWKWARD, tools=[tool], extra_body=extra)
    with traces.run("chat", session_id="<b class=injected>"):
        asked = talk.say(AWKWARD, Answer(AWKWARD, tool_calls=[ToolCall(AWKWARD, AWKWARD)]))
        talk.messages[0]["content"] = f"Other {AWKWARD}\0"
        talk.give(asked, AWKWARD, AWKWARD, model=f"2{AWKWARD}", tools=[WEATHER])


def record_awkward_run():
    decision = dict.fromkeys(["type", "tripIndex", "counting", "reason", "replaced"], AWKWARD)
    attributes = dict.fromkeys([AWKWARD, "consent", "origin", "callSite"], AWKWARD)
    error = {"type": AWKWARD, "message": AWKWARD}
    child = call(AWKWARD, model=AWKWARD, spanId=AWKWARD, status="failed", error=error, attributes=attributes)
    more = {"items": 1, "compactions": [decision, 7]}
    root = span(AWKWARD, child, eventful(), type=AWKWARD, attributes=attributes | more)
    collect(root, AWKWARD, requestId=AWKWARD, sessionId=AWKWARD)


@pytest.fixture
def full_pages(server, db, provider, openai_client):
    """Puts awkward text in every field. Gives addresses that show it, at least one for each kind of page."""
    request = record_awkward_request(server)
    record_awkward_conversation(provider, openai_client)
    record_awkward_run()
    traces.flush()
    [job] = server.get("/api/background")["jobs"]
    [talk] = server.get("/api/conversations")["conversations"]
    first, last = (at["spanId"] for at in server.get(f"/api/conversations/{talk['id']}")["contextGrowth"])
    return [
        "/ai",
        f"/ai?{urlencode({'run': AWKWARD, 'sessionId': AWKWARD})}",
        "/requests",
        f"/requests/{request}",
        f"/requests/{request}?show=request",
        f"/background/{job['id']}",
        "/logs",
        f"/mail/{request}/0",
        f"/routes?requestId={quote(AWKWARD)}",
        "/traces",
        f"/calls/{last}",
        f"/traces/-/compare?a={first}&b={last}",
        "/usage",
        "/search?q=injected",
    ]


def route_of(path):
    return routing._resolve(urlsplit(path).path.lstrip("/")).route


def crawl(server, paths):
    """Each page and fragment that `paths` lead to: a few for each route and set of parameters."""
    mount, waiting, seen, shapes = urlsplit(server.dashboard).path, deque(paths), set(paths), []
    while waiting:
        path = waiting.popleft()
        shape = (route_of(path), sorted(parse_qs(urlsplit(path).query)))
        allowed = VISITS_PER_SHAPE if "<str:panel>" in shape[0] or shape[1] == ["show"] else 2
        if NOT_PAGES.match(shape[0]) or (path not in paths and shapes.count(shape) >= allowed):
            continue
        shapes.append(shape)
        page = Page(server.fetch(path))
        yield path, page
        for link in page.values("href") + page.values("data-load") + page.values("data-live-url"):
            if link.startswith(mount) and (found := link.removeprefix(mount).partition("#")[0]) not in seen:
                seen.add(found)
                waiting.append(found)


def test_recorded_text_stays_text_on_every_page(server, full_pages):
    request, last_call = full_pages[3], full_pages[10].rpartition("/")[2]
    only_for_big_records = [
        f"/ai/spans?{urlencode({'run': AWKWARD})}",
        f"{request}/rows",
        f"/traces/-/messages?call={last_call}&stop=2",
        f"/traces/-/tokens?call={last_call}",
    ]
    visited = set()
    for path, page in crawl(server, [*full_pages, *only_for_big_records]):
        visited.add(route_of(path))
        values = [value or "" for _, attributes in page.tags for value in attributes.values()]
        everything = "".join([page.written, *values])
        assert "injected" not in page.values("class"), path
        assert not re.search("injected>14|[\0\x1b\u202e]", everything), path
        if path in full_pages[:-1]:
            assert AS_SHOWN in everything, path
    routes = {str(found.pattern) for found in routing._resolver().url_patterns}
    assert {route for route in routes if not NOT_PAGES.match(route)} - visited == set()


def faults(page, server, path):
    page.goto(server.dashboard + path)
    while page.locator("main details:not([open])").evaluate_all(OPEN_ALL):
        expect(page.locator("details[open] > [data-load]:empty")).to_have_count(0)
    for scheme, width, options in LOOKS:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": page.viewport_size["height"]})
        for box in page.locator("html, main, .split > .pane, #detail, .waterfall").evaluate_all(OVERFLOWING):
            yield path[:40], width, "overflows", box
        for violation in page.evaluate(AUDIT, options) if options is not None else ():
            yield path[:40], scheme, violation


@pytest.mark.timeout(300)
def test_every_page_is_accessible_and_fits_in_both_themes(page, server, full_pages, provider, openai_client):
    hold_sample(provider, openai_client)
    traces.flush()
    others = ["/traces?sessionId=sample", "/usage?by=intervals", "/settings", "/ai?requestId=none"]
    paths = [*full_pages, *others]
    assert {route_of(path).partition("/")[0] for path in paths} >= set(TABS)
    page.add_init_script(Axe().axe_script)
    page.set_viewport_size({"width": 1280, "height": 4000})
    found = [fault for path in paths for fault in faults(page, server, path)]
    assert not found, "\n".join(map(str, found))
