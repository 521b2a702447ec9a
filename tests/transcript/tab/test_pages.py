import base64
import json
import random

import httpx
import openai
import pytest

import traces
from example.provider import Answer, ToolCall, error, raw
from tests.capture.test_replay import replay
from tests.formats.recorded import needs_recordings, recordings
from tests.transcript.chats import WEATHER, only_conversation
from tests.transcript.sample import hold_sample
from tests.transcript.tab.reading import Page, last_call, span_ids, transcript


def ask(name="weather", arguments=None):
    return Answer("", tool_calls=[ToolCall(name, arguments or {"city": "Oslo"})])


def follow(client, url):
    return Page(client.get(url))


def reimport(warlock, client, edit):
    """Replace the only conversation with an edited export of it."""
    export = warlock.get(f"/api/conversations/{only_conversation(warlock)['id']}/export")
    warlock.send("DELETE", "/api/conversations")
    edit(export)
    response = client.post("/__warlock/api/conversations/import", export, content_type="application/json")
    assert response.status_code == 200, response.content


def test_every_kind_of_event_is_in_the_transcript(warlock, provider, openai_client):
    hold_sample(provider, openai_client)
    text = transcript(warlock).text
    expected = [
        "Turn 1 2 rounds",
        "Weather in Oslo?",
        "Call 1 · round 1 · 1 prompt section · 1 tool",
        "-3 °C approved",
        "Call 2 · round 2 · 1 prompt section",
        "It is cold in Oslo.",
        "carried over from gpt-a",
        "Compaction applied at 900 input tokens (estimate), replacing message indexes 2 to 3",
        "Call 3 · 1 prompt section",
        "history dropped: 2 messages",
        "Cut off by the limit on output tokens.",
    ]
    position = 0
    for words in expected:
        position = text.index(words, position)


def test_a_call_with_no_usage_says_that_its_input_was_not_reported(warlock, provider, chat):
    provider.queue(Answer("Hi", usage=None))
    chat().say("Hello")
    assert "Input tokens, not reported" in transcript(warlock).values("title")


def test_the_model_picker_shows_one_trace(warlock, provider, openai_client):
    hold_sample(provider, openai_client)
    picked = transcript(warlock, **{"from": span_ids(warlock)[2]})
    assert "carried over from gpt-a" in picked.text
    assert [id for id in picked.values("id") if id.startswith(("call-", "row-"))] == ["row-3", "call-3"]


def test_a_call_opens_with_its_exposure_and_its_changes(warlock, chat):
    talk = chat(
        traces.section("Be brief.", origin="project", label="style"), tools=[WEATHER], temperature=0.2
    )
    talk.say("Hello")
    talk.messages[0]["content"] = traces.section("Be thorough.", origin="project", label="style")
    talk.say("Line one\n\n  line two", temperature=0.9)
    page = last_call(warlock)
    for words in ("section edited: style", "Be briefthorough.", "temperature 0.2 → 0.9", "weather(city?)"):
        assert words in page.text
    assert "Line one\n\n  line two" in page.written
    assert "Finished its answer." in page.text


def test_a_denied_tool_is_not_a_failure_and_a_failed_one_has_a_badge(warlock, chat):
    talk = chat(tools=[WEATHER])
    with traces.run("agent"):
        asked = talk.say("Weather?", ask())
        traces.consent(asked.id, "requested")
        traces.consent(asked.id, "denied")
        asked = talk.give(asked, "Not allowed", ask(arguments={"city": "Rome"}))
        with pytest.raises(KeyError), traces.tool("weather", call_id=asked.id):
            raise KeyError("Rome")
        talk.give(asked, "No such city")
    first, _, second = transcript(warlock).text.rpartition("Call 2 · round 2")
    first = first.rpartition("Call 1 · round 1")[2]
    assert "Consent: requested, then denied" in first
    assert "failed" not in first and "tool error" not in first
    assert "tool error" in second and "KeyError" in second


def test_a_failed_call_says_why(warlock, chat, provider):
    provider.queue(error(400, "Too many images"))
    with pytest.raises(openai.BadRequestError):
        chat().say("Look", None)
    assert "The call failed." in (text := transcript(warlock).text) and "Too many images" in text


def test_history_that_the_provider_holds_is_stated(warlock, provider, openai_client):
    for id, previous in (("resp_1", openai.omit), ("resp_2", "resp_1")):
        said = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": f"{id} text"}],
        }
        provider.queue(raw({"id": id, "object": "response", "status": "completed", "output": [said]}))
        openai_client.responses.create(model="gpt-a", input=f"Before {id}", previous_response_id=previous)
    held = last_call(warlock).text.partition("Held by the provider")[2].partition("Messages")[0]
    assert "Before resp_1" in held and "resp_1 text" in held and "Before resp_2" not in held


def test_only_plain_images_are_shown_and_remote_ones_are_not_fetched(warlock, chat, client):
    svg = base64.b64encode(
        b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    ).decode()
    urls = [
        "data:image/gif;base64,R0lGODlh",
        f"data:image/svg+xml;base64,{svg}",
        "https://pics.invalid/a.png",
    ]
    chat().say([{"type": "image_url", "image_url": {"url": url}} for url in urls])
    page = transcript(warlock)
    [shown] = page.values("src", "img")
    assert client.get(shown)["Content-Type"] == "image/gif"
    [drawing] = {url for url in page.values("href") if "/parts/" in url} - {shown}
    assert client.get(drawing)["Content-Disposition"].startswith("attachment")
    assert urls[2] in page.text and urls[2] not in page.values("href")


def test_long_texts_and_histories_load_on_demand(warlock, chat, client):
    talk = chat("Rule. " * 50_000 + "Last rule.")
    talk.messages += [{"role": "user", "content": f"Note {n}."} for n in range(250)]
    talk.say("word " * 200_000 + "Last word.")
    page = last_call(warlock)
    assert page.size < 150_000 and "Note 0." not in page.text.partition("Turn 1")[2]
    later = [follow(client, url) for url in set(page.values("data-load"))]
    later += [follow(client, url) for part in later for url in part.values("data-load")]
    for words in ("Last rule.", "Last word.", "Note 0.", "Note 230."):
        assert any(words in part.text for part in later), words


def test_a_long_conversation_has_pages_and_a_session_opens_on_the_last(warlock, chat, client):
    talk = chat()
    with traces.run("long", session_id="s"):
        for number in range(122):
            talk.say(f"Question {number}")
    assert {"call-40", "row-120", "rows-121", "later"} <= set(ids := transcript(warlock).values("id"))
    assert "call-41" not in ids
    assert {"call-122", "row-121", "rows-1", "earlier"} <= set(last_call(warlock).values("id"))
    assert "call-122" in follow(client, warlock.fetch("/traces", sessionId=" s ")["Location"]).values("id")
    opened = last_call(warlock)
    assert "243 sent" in opened.text and "Where the tokens go" not in opened.text
    [shares] = [url for url in opened.values("data-load") if "/tokens?" in url]
    assert "Where the tokens go" in follow(client, shares).text


def test_an_import_shows_unknown_events_and_brings_no_links(warlock, chat, client):
    def edit(export):
        export["events"].append({"kind": "vote", "payload": {"stars": 5}})
        [answer] = [event["payload"] for event in export["events"] if event["kind"] == "answer"]
        answer["findings"] = [{"message": "Click", "href": "javascript:alert(1)"}]
        [key] = [key for key, body in export["bodies"].items() if "Original" in body]
        export["bodies"][key] = json.dumps({"role": "user", "content": "Forged"})

    chat().say("Original")
    assert any("/source?" in url for url in last_call(warlock).values("href"))
    reimport(warlock, client, edit)
    page = last_call(warlock)
    assert "vote" in page.text and '"stars": 5' in page.text
    assert "fails its hash" in page.text and "Forged" not in page.text
    assert not [url for url in page.values("href") if "javascript" in url or "/source?" in url]


def test_any_two_calls_compare(warlock, chat):
    chat("Answer in French.").say("Hello", "Bonjour")
    chat("Answer in German.", model="gpt-b").say("Hello", "Hallo")
    newer, older = warlock.get("/api/conversations")["conversations"]
    [point] = warlock.get(f"/api/conversations/{newer['id']}")["contextGrowth"]
    assert "same call" in Page(warlock.fetch("/traces/-/compare", b=point["spanId"])).text
    text = Page(warlock.fetch("/traces/-/compare", b=point["spanId"], aIn=older["id"])).text
    for words in ("gpt-a → gpt-b", "Answer in FrenchGerman.", "The words are the same", "BonjourHallo"):
        assert words in text
    assert warlock.fetch("/traces/-/compare").status_code == 400


def test_a_call_that_is_not_kept_says_why_and_leads_to_its_run(warlock, chat):
    assert "No stored call has this id" in Page(warlock.fetch("/calls/none"), 404).text
    chat().say("Hello")
    [id] = span_ids(warlock)
    warlock.send("DELETE", "/api/conversations")
    page = Page(warlock.fetch(f"/calls/{id}"))
    assert "content is not kept" in page.text
    assert any(url.endswith(f"#span-{id}") for url in page.values("href"))
    warlock.configure(RECORD_CONTENT=False)
    for path in (f"/calls/{id}", "/traces"):
        assert "Content is not being recorded" in Page(warlock.fetch(path)).text


@needs_recordings
def test_every_recorded_call_opens(warlock, provider):
    warlock.configure(MAX_TRACES=1000)
    with httpx.Client() as sender:
        for _, exchanges in recordings():
            for exchange in exchanges:
                replay(exchange, provider, sender, random.Random(0))
    for row in warlock.get("/api/conversations", limit=1000)["conversations"]:
        id = warlock.get(f"/api/conversations/{row['id']}")["contextGrowth"][-1]["spanId"]
        assert "Copy as cURL" in Page(warlock.fetch(f"/calls/{id}")).text
        compile(warlock.fetch(f"/api/calls/{id}/python").content, "copied", "exec")


def test_the_list_counts_each_conversations_findings(warlock, chat):
    talk = chat()
    for _ in range(2):
        talk.say("Go on", Answer("And then", finish="length"))
    assert "cut off ×2" in Page(warlock.fetch("/traces")).text


def test_an_opened_call_shows_each_tools_schema_with_no_further_click(warlock, chat):
    chat(tools=[WEATHER]).say("Hello")
    page = last_call(warlock)
    at = next(at for at, (_, found) in enumerate(page.tags) if "offered" in found.get("class", ""))
    assert "open" in page.tags[at - 1][1]
    assert '"city": {"type": "string"}' in page.written
