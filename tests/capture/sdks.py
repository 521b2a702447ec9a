"""Each real SDK, and each bare HTTP client, asking the scripted provider one question."""

import asyncio
import json
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cache
from typing import NamedTuple

from example.provider import raw
from tests.formats.samples import PIECES, SAMPLES
from tests.formats.wire import sse

QUESTION = [{"role": "user", "content": "Where is it?"}]
AWS = {"region_name": "us-east-1", "aws_access_key_id": "scripted", "aws_secret_access_key": "scripted"}
_CHAT_FIELDS = {"id": "chat-1", "created": 1, "object": "chat.completion"}
_STREAM_TYPES = {"converse": "application/vnd.amazon.eventstream", "ollama": "application/x-ndjson"}


class Options(NamedTuple):
    url: str
    is_async: bool
    stream: bool
    tries: int
    stack: AsyncExitStack | None = None  # closes async clients


class Sdk(NamedTuple):
    sample: str
    ask: Callable[[Options], object]
    modes: tuple[str, ...] = ("sync", "async")
    retries: bool = True

    def reply(self, stream, **delivery):
        """30 tokens in and 20 out. A stream is two chunks, the first ending with the first words."""
        sample = SAMPLES[self.sample]
        whole, events = sample.whole, sample.events
        if self.sample == "chat":
            whole, *events = map(_with_required_fields, [whole, *events])
        if self.sample == "ollama":
            events = [
                event | {"message": {"role": "assistant"} | event.get("message", {})} for event in events
            ]
        if not stream:
            return raw(whole, **delivery)
        first = next(n for n, event in enumerate(events, 1) if PIECES[0] in json.dumps(event))
        head, body = sample.frame(*events[:first]).removesuffix(sse(b"[DONE]")), sample.frame(*events)
        kind = _STREAM_TYPES.get("converse" if "invoke" in self.sample else self.sample, "text/event-stream")
        return raw([head, body[len(head) :]], content_type=kind, **delivery)


def _with_required_fields(body):
    choices = [{"index": 0, "finish_reason": None} | choice for choice in body["choices"]]
    for choice in choices:  # Mistral's SDK takes a tool call only in one piece.
        if calls := choice.get("delta", {}).get("tool_calls"):
            whole = SAMPLES["chat"].resent[0]["tool_calls"] if "id" in calls[0] else []
            choice["delta"] = {"tool_calls": [call | {"index": 0} for call in whole]}
    kind = {"object": "chat.completion.chunk"} if not choices or "delta" in choices[0] else {}
    return _CHAT_FIELDS | kind | {"model": "m"} | body | {"choices": choices}


@cache
def _shared(make, **options):
    return make(**options)


def _client(o, module, name, **options):
    """A client of the family that OpenAI's, Anthropic's and Groq's belong to."""
    options["max_retries"] = o.tries - 1
    if not o.is_async:
        return _shared(getattr(module, name), **options)
    client = getattr(module, f"Async{name}")(**options)
    o.stack.push_async_callback(client.close)
    return client


def _chat(client, o):
    return client.chat.completions.create(model="m", messages=QUESTION, stream=o.stream)


def openai_chat(o, **options):
    import openai

    return _chat(_client(o, openai, "OpenAI", **options), o)


def openai_aiohttp(o):
    import openai

    return openai_chat(o, http_client=openai.DefaultAioHttpClient())


def openai_azure(o):
    import openai

    return _chat(_client(o, openai, "AzureOpenAI", azure_endpoint=o.url, api_key="k", api_version="1"), o)


def openai_responses(o):
    import openai

    return _client(o, openai, "OpenAI").responses.create(model="m", input="Where is it?", stream=o.stream)


def _messages(name, **options):
    def ask(o):
        import anthropic

        client = _client(o, anthropic, name, base_url=o.url, **options)
        return client.messages.create(model="m", max_tokens=99, messages=QUESTION, stream=o.stream)

    return ask


def groq_chat(o):
    import groq

    return _chat(_client(o, groq, "Groq", base_url=o.url, api_key="k"), o)


def _google(o):
    from google import genai

    retry = {"attempts": o.tries, "initial_delay": 0.001, "max_delay": 0.001, "jitter": 0.001}
    return genai.Client(api_key="k", http_options={"base_url": o.url, "retry_options": retry})


def _google_api(o):
    if not o.is_async:
        return _shared(_google, o=o)
    client = _google(o)
    o.stack.push_async_callback(lambda: client.aio.aclose())
    return client.aio


def gemini_interactions(o):
    return _google_api(o).interactions.create(model="m", input="Where is it?", stream=o.stream)


def gemini(o):
    models = _google_api(o).models
    generate = models.generate_content_stream if o.stream else models.generate_content
    return generate(model="m", contents="Where is it?")


def mistral(o):
    from mistralai.client import Mistral
    from mistralai.client.utils import BackoffStrategy, RetryConfig

    options = {"api_key": "k", "server_url": o.url}
    client = Mistral(**options) if o.is_async else _shared(Mistral, **options)
    if o.is_async:
        o.stack.push_async_exit(client)
    retries = RetryConfig("backoff", BackoffStrategy(1, 1, 1, 60_000), True) if o.tries > 1 else None
    method = ("stream" if o.stream else "complete") + ("_async" if o.is_async else "")
    return getattr(client.chat, method)(model="m", messages=QUESTION, retries=retries)


def ollama_chat(o):
    import ollama

    client = ollama.AsyncClient(o.url) if o.is_async else _shared(ollama.Client, host=o.url)
    if o.is_async:
        o.stack.push_async_exit(client)
    return client.chat("m", QUESTION, stream=o.stream)


def _converse(client, o):
    messages = [{"role": "user", "content": [{"text": "Where is it?"}]}]
    return (client.converse_stream if o.stream else client.converse)(modelId="m", messages=messages)


def _invoke(client, o):
    invoke = client.invoke_model_with_response_stream if o.stream else client.invoke_model
    return invoke(modelId="m", body=json.dumps(SAMPLES["anthropic"].request))


@cache
def aws_session(is_async):
    import aiobotocore.session
    import boto3

    return aiobotocore.session.get_session().create_client if is_async else boto3.Session().client


def _aws_client(o):
    from botocore.config import Config

    config = Config(retries={"total_max_attempts": o.tries, "mode": "standard"})
    return aws_session(o.is_async)("bedrock-runtime", endpoint_url=o.url, config=config, **AWS)


def _bedrock(operation):
    def unwrap(answer):
        return answer.get("stream") or answer.get("output") or answer["body"]

    async def ask_async(o):
        body = unwrap(await operation(await o.stack.enter_async_context(_aws_client(o)), o))
        return await body.read() if hasattr(body, "read") else body

    def ask(o):
        if o.is_async:
            return ask_async(o)
        body = unwrap(operation(_shared(_aws_client, o=o), o))
        return body.read() if hasattr(body, "read") else body

    return ask


def _litellm(model):
    def ask(o):
        import litellm

        litellm.suppress_debug_info = True
        if o.is_async:
            o.stack.push_async_callback(litellm.close_litellm_async_clients)
        complete = litellm.acompletion if o.is_async else litellm.completion
        retries = {"num_retries": o.tries - 1, "max_retries": 0}
        return complete(model, QUESTION, api_base=o.url, api_key="k", stream=o.stream, **retries)

    return ask


def dspy_engine(o):
    """The client under `dspy.LM`, which has no plain stream."""
    from dspy import lm15

    client = (lm15.AsyncOpenAIChatLM if o.is_async else lm15.OpenAIChatLM)("k", base_url=f"{o.url}/v1")
    request = lm15.Request(model="m", messages=(lm15.Message.user("Where is it?"),))

    async def events():
        return client.stream(request)

    if o.is_async:
        o.stack.push_async_callback(client.aclose)
    if not o.stream:
        return client.complete(request)
    return events() if o.is_async else client.stream(request)


def _by_hand(o):
    return f"{o.url}/v1/chat/completions", {"model": "m", "messages": QUESTION, "stream": o.stream}


def with_requests(o):
    import requests

    url, body = _by_hand(o)
    response = requests.post(url, json=body, stream=o.stream)
    if not response.ok:
        raise requests.HTTPError(response.text)
    return response.iter_lines() if o.stream else response.json()


async def with_aiohttp(o):
    import aiohttp

    url, body = _by_hand(o)
    session = await o.stack.enter_async_context(aiohttp.ClientSession())
    response = await o.stack.enter_async_context(session.post(url, json=body))
    if not response.ok:  # `raise_for_status` hangs up, perhaps before the provider's message has arrived.
        raise aiohttp.ClientError(await response.text())
    return response.content if o.stream else await response.json()


SDKS = {
    "openai-chat": Sdk("chat", openai_chat),
    "openai-aiohttp": Sdk("chat", openai_aiohttp, ("async",)),
    "openai-azure": Sdk("chat", openai_azure),
    "openai-responses": Sdk("responses", openai_responses),
    "anthropic": Sdk("anthropic", _messages("Anthropic")),
    "anthropic-vertex": Sdk(
        "anthropic", _messages("AnthropicVertex", region="us-east5", project_id="p", access_token="k")
    ),
    "anthropic-bedrock": Sdk(
        "invoke-anthropic",
        _messages("AnthropicBedrock", aws_region="us-east-1", aws_access_key="k", aws_secret_key="k"),
    ),
    "gemini": Sdk("gemini", gemini),
    "gemini-interactions": Sdk("interactions", gemini_interactions),
    "groq": Sdk("chat", groq_chat),
    "mistral": Sdk("chat", mistral),
    "ollama": Sdk("ollama", ollama_chat, retries=False),
    "bedrock-converse": Sdk("converse", _bedrock(_converse)),
    "bedrock-invoke": Sdk("invoke-anthropic", _bedrock(_invoke)),
    "litellm-openai": Sdk("chat", _litellm("openai/m")),
    "litellm-anthropic": Sdk("anthropic", _litellm("anthropic/m")),
    "dspy": Sdk("chat", dspy_engine, retries=False),
    "requests": Sdk("chat", with_requests, ("sync",), retries=False),
    "aiohttp": Sdk("chat", with_aiohttp, ("async",), retries=False),
}


def ask(sdk, mode, url, *, stream=False, tries=1, on_item=lambda: None):
    """All that the app is given: the answer, or each item of its stream."""
    options = Options(url, mode == "async", stream, tries)
    if options.is_async:
        return asyncio.run(_ask_async(sdk, options, on_item))
    answer = sdk.ask(options)
    return [(item, on_item())[0] for item in answer] if stream else [answer]


async def _ask_async(sdk, options, on_item):
    async with AsyncExitStack() as stack:
        answer = await sdk.ask(options._replace(stack=stack))
        return [(item, on_item())[0] async for item in answer] if options.stream else [answer]
