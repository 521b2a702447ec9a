"""Real provider traffic, through a real client and its hook, to the stored span."""

import random
import re
from itertools import pairwise
from urllib.parse import urlsplit

import httpx

from example.provider import raw
from tests.formats.recorded import needs_recordings, recordings
from tests.formats.wire import split_at
from tests.support.api import spans
from traces.context import Scope, current_scope
from traces.store import runs

pytestmark = needs_recordings

RESULT = re.compile(rb'"role": "(?:tool|function)"|"tool_?[rR]esult"|_call_output"|"function_?[rR]esponse"')
TOKENS = ("input", "output", "cachedTokens", "cacheWriteTokens", "reasoningTokens")


def replay(exchange, provider, client, chance):
    body, url = exchange["received"], urlsplit(exchange["url"])
    chunks = split_at(body, [chance.randint(0, len(body)) for _ in range(chance.randint(0, 6))])
    encoding = chance.choice([None, "gzip", "br", "zstd"])
    provider.queue(
        raw(chunks, status=exchange["status"], content_type=exchange["content_type"], encoding=encoding)
    )
    response = client.request(
        exchange["method"], f"{provider.url}{url.path}?{url.query}", content=exchange["sent"]
    )
    assert response.content == body


def expected_calls(exchanges):
    """A fetch is no call: the call that it fetches ends up with its values."""
    calls = []
    for exchange in exchanges:
        expect = exchange["expect"]
        values = {field: expect[field] for field in ("status", "model", *TOKENS)}
        if exchange["method"] == "GET":
            calls[-1] = values
        else:
            calls.append(values)
    return calls


def stored(call):
    usage = call.get("usage", {})
    return {"status": call["status"], "model": call.get("model")} | {name: usage.get(name) for name in TOKENS}


def answered_rounds(exchanges):
    """The calls that bring results for the tools that the call before asked for."""
    return [
        index
        for index, (asking, following) in enumerate(pairwise(exchanges), 1)
        if asking["expect"]["toolCalls"]
        and len(RESULT.findall(following["sent"]))
        > (0 if b"previous_response_id" in following["sent"] else len(RESULT.findall(asking["sent"])))
    ]


def test_every_recording_gives_its_figures_and_its_loops(provider, warlock):
    warlock.configure(MAX_REQUESTS=1000)
    files, chance = dict(recordings()), random.Random(0)
    with httpx.Client() as client:
        for name, exchanges in files.items():
            token = current_scope.set(Scope(name, name))
            for exchange in exchanges:
                replay(exchange, provider, client, chance)
            current_scope.reset(token)
    found = {name: [] for name in files}
    warlock.flush()
    for row in warlock.runs(limit=1000):
        run = runs.detail(row["traceId"])
        found[row["requestId"]] += spans(run, "model")
    split = []
    for name, exchanges in files.items():
        calls = sorted(found[name], key=lambda call: call["startedAt"])
        assert list(map(stored, calls)) == expected_calls(exchanges), name
        posts = [exchange for exchange in exchanges if exchange["method"] == "POST"]
        split += [(name, i) for i in answered_rounds(posts) if calls[i]["traceId"] != calls[i - 1]["traceId"]]
    assert sum(bool(answered_rounds(exchanges)) for exchanges in files.values()) > 30
    assert split == []
