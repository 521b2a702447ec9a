"""Real provider traffic, through a real client, to the exposure and the transcript."""

import json
import random

import httpx

from tests.capture.test_replay import answered_rounds, replay
from tests.formats.recorded import needs_recordings, recordings
from traces.context import Scope, current_scope, last_call_id
from traces.store.log import calls, conversations

pytestmark = needs_recordings


def secrets_aside(stored, sent):
    if isinstance(stored, str) and "[redacted]" in stored:
        return sent
    if isinstance(stored, dict):
        return {name: secrets_aside(value, sent[name]) for name, value in stored.items()}
    return [*map(secrets_aside, stored, sent), *stored[len(sent) :]] if isinstance(stored, list) else stored


def test_every_recording_gives_its_text_its_tools_and_its_request(provider, warlock):
    warlock.configure(MAX_TRACES=1000)
    chance, replayed = random.Random(0), {}
    with httpx.Client() as client:
        for name, exchanges in recordings():
            token, made = current_scope.set(Scope(name, name)), replayed.setdefault(name, [])
            for exchange in exchanges:
                replay(exchange, provider, client, chance)
                if exchange["method"] == "GET":
                    made[-1][1]["expect"] |= {
                        field: exchange["expect"][field] for field in ("text", "toolCalls")
                    }
                else:
                    made.append((last_call_id.get(), exchange))
            current_scope.reset(token)
    warlock.flush()
    for name, made in replayed.items():
        found = [calls.detail(id) for id, _ in made]
        for call, (id, exchange) in zip(found, made, strict=True):
            expect, response = exchange["expect"], call["response"]
            assert response["text"] == expect["text"], name
            assert [asked["name"] for asked in response["toolCalls"]] == expect["toolCalls"], name
            assert [tool["name"] for tool in call["tools"] if not tool.get("providerDefined")] == expect[
                "tools"
            ], name
            assert all(message["verified"] for message in call["messages"]), name
            assert (
                secrets_aside(json.loads(calls.request_body(id)), exchange["request"]) == exchange["request"]
            ), name
        for index in answered_rounds([exchange for _, exchange in made]):
            assert found[index]["continues"] == found[index - 1]["spanId"], name
            assert (
                "unanswered"
                not in [asked["status"] for asked in found[index - 1]["response"]["toolCalls"]][:1]
            ), name
    for row in conversations.listing(1000)["conversations"]:
        traces = conversations.transcript(row["id"])["traces"]
        assert not any("payload" in item for trace in traces for item in trace["items"])
