import random

import pytest

from tests.formats.recorded import needs_recordings, recordings
from tests.formats.wire import COMPRESSORS, messages_of, split_at, text_of, tools_of
from traces.formats import endpoints, reading
from traces.formats.compression import decode_chunks
from traces.formats.neutral import Tokens

pytestmark = needs_recordings


def read(exchange, body):
    endpoint = endpoints.match(exchange["method"], exchange["url"])
    assert (endpoint.format, endpoint.fetch) == (exchange["format"], exchange["method"] == "GET")
    prompt = (
        None if endpoint.fetch else reading.read_prompt(endpoint.format, exchange["url"], exchange["sent"])
    )
    return prompt, reading.read_answer(endpoint.format, exchange["status"], exchange["content_type"], body)


def derived(exchange, body):
    prompt, answer = read(exchange, body)
    assert answer.unreadable is None
    assert (answer.error is not None) == (answer.status == "failed")
    tokens = answer.tokens or Tokens(exchange["format"] not in ("anthropic", "bedrock-converse"))
    tools = tools_of(exchange["format"], prompt) if prompt else []
    return {
        "status": answer.status,
        "finishReason": answer.finish_reason,
        "model": answer.model or prompt.model,
        "input": tokens.input,
        "inputIncludesCache": tokens.input_includes_cache,
        "output": tokens.output,
        "cachedTokens": tokens.cached_tokens,
        "cacheWriteTokens": tokens.cache_write_tokens,
        "reasoningTokens": tokens.reasoning_tokens,
        "text": text_of(answer),
        "toolCalls": [part.name for part in answer.parts if part.kind == "tool_call"],
        "tools": [tool.name for tool in tools if not tool.provider_defined],
    } | ({"refusal": refusal} if (refusal := text_of(answer, "refusal")) else {})


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_every_exchange_gives_its_expected_values_however_it_arrives(encoding):
    chance = random.Random(encoding)
    for name, exchanges in recordings():
        for exchange in exchanges:
            data = COMPRESSORS[encoding](exchange["received"])
            chunks = split_at(data, [chance.randint(0, len(data)) for _ in range(chance.randint(0, 40))])
            body = b"".join(decode_chunks(chunks, encoding))
            assert derived(exchange, body) == exchange["expect"], name


def test_every_recorded_message_is_understood():
    kinds = {
        part.kind
        for _, exchanges in recordings()
        for exchange in exchanges
        if (prompt := read(exchange, b"")[0])
        for message in prompt.system + messages_of(exchange["format"], prompt)
        for part in message.parts
    }
    assert kinds >= {"text", "tool_call", "tool_result", "image", "document"}
    assert kinds.isdisjoint({"unknown", "unreadable"})
