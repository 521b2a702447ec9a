import httpx
import pytest

from example.provider import Answer, ToolCall, Usage, error, raw

HELLO = {"model": "some-model", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 50}
FULL = Answer(
    "Let me\nlook. ",
    [ToolCall("find", {"id": 7})],
    thinking="An order.",
    usage=Usage(input=200, output=20, cached=80, cache_write=10),
)


def openai_completion(client, streamed):
    if not streamed:
        return client.chat.completions.create(**HELLO)
    with client.chat.completions.stream(**HELLO, stream_options={"include_usage": True}) as stream:
        return stream.get_final_completion()


def anthropic_message(client, streamed):
    if not streamed:
        return client.messages.create(**HELLO)
    with client.messages.stream(**HELLO) as stream:
        return stream.get_final_message()


@pytest.mark.parametrize("streamed", [False, True])
def test_openai_reads_an_answer(provider, openai_client, streamed):
    provider.queue(FULL)
    completion = openai_completion(openai_client, streamed)
    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == (FULL.text, "tool_calls")
    assert choice.message.tool_calls[0].function.arguments == '{"id": 7}'
    assert completion.usage.prompt_tokens_details.cached_tokens == 80


@pytest.mark.parametrize("streamed", [False, True])
def test_anthropic_reads_an_answer(provider, anthropic_client, streamed):
    provider.queue(FULL)
    message = anthropic_message(anthropic_client, streamed)
    thinking, text, tool = message.content
    assert (thinking.thinking, text.text, tool.input) == (FULL.thinking, FULL.text, {"id": 7})
    assert (message.stop_reason, message.usage.output_tokens) == ("tool_use", 20)


@pytest.mark.anyio
async def test_a_stream_has_no_usage_unless_asked(async_openai_client):
    stream = await async_openai_client.chat.completions.create(**HELLO, stream=True)
    assert {chunk.usage async for chunk in stream} == {None}


def test_the_sdk_retries_an_error(provider, openai_client):
    provider.queue(error(429))
    openai_client.chat.completions.create(**HELLO)
    assert [request.headers["x-stainless-retry-count"] for request in provider.received] == ["0", "1"]


def test_an_error_event_ends_a_stream(provider, anthropic_client):
    provider.queue(Answer("one two three", error_after=2))
    texts = []
    with pytest.raises(Exception, match="Overloaded"), anthropic_client.messages.stream(**HELLO) as stream:
        texts.extend(stream.text_stream)
    assert texts == ["one", " two"]


@pytest.mark.parametrize("encoding", [None, "gzip", "deflate", "br", "zstd"])
def test_a_chunk_can_be_read_while_the_rest_is_held(provider, encoding):
    reply = raw(["one", "two"], encoding=encoding, pause_after=1)
    provider.queue(reply)
    with httpx.stream("GET", provider.url) as response:
        chunks = response.iter_bytes()
        assert next(chunks) == b"one"
        reply.resume.set()
        assert b"".join(chunks) == b"two"


def test_a_cut_connection_is_an_error(provider):
    provider.queue(raw(["one", "two"], cut_after=1))
    with pytest.raises(httpx.RemoteProtocolError):
        httpx.get(provider.url)


def test_a_client_that_leaves_is_noticed(provider):
    provider.queue(raw(["one", "two"], pause_after=1))
    with httpx.stream("POST", provider.url, content=iter([b"chunked ", b"body"])):
        [request] = provider.received
    assert request.body == b"chunked body"
    assert request.abandoned.wait(30)
