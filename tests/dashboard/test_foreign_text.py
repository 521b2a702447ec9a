"""Markup, template syntax and terminal escapes in every field that another program fills."""

import json
import re
from contextlib import suppress
from pathlib import Path

import openai
import pytest

import traces
from devtools.cli.dump import listing, transcript
from example.provider import raw
from tests.dashboard.test_every_page import AS_SHOWN, OPEN_ALL, crawl
from tests.hostapp.views.pages import AWKWARD
from tests.otlp.reports import agent, chat, report, span, tool
from tests.transcript.damage import replace_body
from traces.otlp.conventions import _MEANINGS
from traces.store.connection import session

MARKED = AWKWARD.rstrip("w")
EXPORT = Path(__file__).parents[1] / "transcript/version_1/export.json"
# With another value in one of these, Warlock would not read the rest.
FIXED = ("kind", "type", "role", "status", "decision", "format", "holds", "path", "cost")
FINDING = dict.fromkeys(("kind", "message", "cause", "callSite", "evidence"), "")


def marked(value):
    """With the text added to each string that is free to hold any."""
    if isinstance(value, dict):
        return {
            name: member if name in FIXED and not isinstance(member, dict) else marked(member)
            for name, member in value.items()
        }
    if isinstance(value, list):
        return [*map(marked, value)]
    return value + MARKED if isinstance(value, str) and not re.fullmatch("[0-9a-f]{32}", value) else value


def import_marked_export(server):
    document = json.loads(EXPORT.read_text())
    for event in document["events"]:
        if event["kind"] in ("answer", "tool-ran"):
            event["payload"] |= {
                "error": {"type": MARKED, "message": ""},
                "findings": [FINDING | {"kind": MARKED}],
            }
    document["events"] = [*marked(document["events"]), {"kind": MARKED, "payload": {MARKED: MARKED}}]
    while plain := [hash for hash, body in document["bodies"].items() if marked_body(body) != body]:
        replace_body(document, plain[0], marked_body(document["bodies"][plain[0]]))
    return server.http.post(f"{server.dashboard}/api/conversations/import", json=document).json()["id"]


def marked_body(body):
    return body if "injected" in body else json.dumps(marked(json.loads(body)))


def report_marked_spans(warlock):
    said = json.dumps([{"role": MARKED, "parts": [{"type": "text", "content": MARKED}, {"type": MARKED}]}])
    facts = dict.fromkeys(_MEANINGS, MARKED) | dict.fromkeys(
        ("gen_ai.input.messages", "gen_ai.output.messages"), said
    )
    failure = {
        "status": {"code": 2, "message": MARKED},
        "events": [("exception", {"exception.type": MARKED})],
    }
    root = agent(facts, **failure)
    request = {name: MARKED for name in _MEANINGS if name.startswith(("http.", "db.", "server."))}
    report(
        warlock, root, chat(facts, parent=root), tool(facts, parent=root), span(MARKED, request, parent=root)
    )


def hear_marked_answers(provider, client):
    choice = {"message": {"content": "Hi", "refusal": MARKED, "reasoning": MARKED}, "finish_reason": MARKED}
    failure = {"error": {"type": MARKED, "message": MARKED}}
    provider.queue(raw({"id": MARKED * 2, "model": MARKED, "choices": [choice]}), raw(failure, status=400))
    with traces.run("desk", session_id="desk"):
        for text in ("First", "Second"):
            with suppress(openai.BadRequestError):
                client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])


@pytest.fixture
def conversations(server, warlock, provider, openai_client):
    import_marked_export(server)
    report_marked_spans(warlock)
    hear_marked_answers(provider, openai_client)
    traces.collect({"traceId": "refused", "root": {"status": MARKED}})
    warlock.flush()
    return [row["id"] for row in server.get("/api/conversations")["conversations"]]


def test_it_stays_text_on_pages_in_a_browser_and_in_the_terminal(conversations, server, page):
    assert len(conversations) == 3
    starts = [f"/traces/{id}" for id in conversations] + [
        f"/ai?run={run['traceId']}" for run in server.runs()
    ]
    for path, found in crawl(server, starts):
        assert "injected" not in found.values("class"), path
        assert path not in starts or AS_SHOWN in found.written, path
        assert not re.search("injected>14|[\x1b\u202e]", found.written), path
    for path in starts[: len(conversations)]:
        page.goto(server.dashboard + path)
        page.locator("main details").evaluate_all(OPEN_ALL)
        assert AS_SHOWN in page.locator("main").text_content(), path
        assert page.locator(".injected").count() == 0, path
    with session():
        dumps = [listing.lines(9), *map(transcript.lines, conversations)]
    for dumped in map("".join, dumps):
        assert "class=injected" in dumped and re.sub(r"\x1b\[\d+m", "", dumped).isprintable()
        assert MARKED[:-1] not in dumped
