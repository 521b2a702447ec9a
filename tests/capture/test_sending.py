"""What all the hooks share: when they act, and that a broken one harms nothing."""

import asyncio
import io
import json

import aiohttp
import httpx
import httpx2
import pytest
import requests

import traces
from example.provider import Answer, error, raw
from tests.capture.sdks import QUESTION, SDKS, ask
from tests.support.processes import run_script
from traces.capture import exchange as exchanges
from traces.context import Scope, current_scope

BODY = {"model": "m", "messages": QUESTION}


@pytest.fixture
def url(provider):
    return f"{provider.url}/v1/chat/completions"


class Timeline(Scope):
    def __init__(self):
        super().__init__("record", "request")
        self.noted = []

    def note_http(self, exchange):
        self.noted.append(exchange)


@pytest.fixture
def timeline():
    token = current_scope.set(scope := Timeline())
    yield scope.noted
    current_scope.reset(token)


async def fetch_with_aiohttp(url, method="GET", session=None, **options):
    async with (
        aiohttp.ClientSession(**session or {}) as client,
        client.request(method, url, **options) as reply,
    ):
        return await reply.read()


def test_other_requests_reach_the_timeline_and_are_no_calls(provider, warlock, timeline):
    from botocore.awsrequest import AWSRequest
    from botocore.httpsession import URLLib3Session

    provider.script = lambda request: raw("Sunny", status=202)
    url = f"{provider.url}/weather"
    httpx.get(url)
    httpx2.get(url)
    requests.get(url)
    asyncio.run(fetch_with_aiohttp("/weather", session={"base_url": provider.url}))
    URLLib3Session().send(AWSRequest("GET", url).prepare())
    assert [(e.method, e.url, e.http_status, e.ending) for e in timeline] == [("GET", url, 202, "eof")] * 5
    assert {(e.call_site.file, e.body, len(e.chunks)) for e in timeline} == {(__file__, b"", 0)}
    assert warlock.runs() == []


def test_a_call_through_two_clients_is_once_on_the_timeline(provider, warlock, timeline):
    ask(SDKS["openai-aiohttp"], "async", provider.url)
    warlock.flush()
    assert [exchange.is_call for exchange in timeline] == [True]


def test_a_transport_that_relays_to_another_address_makes_one_call(url, only_call):
    def relay(request):
        return httpx.Response(200, json=requests.post(url, data=request.content).json())

    httpx.Client(transport=httpx.MockTransport(relay)).post("http://gateway.test/chat/completions", json=BODY)
    assert only_call()["usage"]["total"] == 15


def test_a_request_that_is_no_call_and_in_no_scope_is_left_alone(provider, warlock, monkeypatch):
    made = []
    monkeypatch.setattr(exchanges, "Exchange", lambda *args: made.append(args))
    provider.queue(raw("Sunny"))
    assert requests.get(f"{provider.url}/weather").text == "Sunny"
    assert made == []


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v3/mail/messages", {"to": "a@example.com"}), ("/v1/messages/count_tokens", BODY)],
)
def test_lookalikes_and_token_counts_are_no_calls(path, body, provider, warlock):
    provider.queue(raw({"input_tokens": 3}))
    requests.post(provider.url + path, json=body)
    assert warlock.runs() == []


def test_without_observe_all_only_calls_inside_a_run_count(provider, warlock, only_call):
    warlock.configure(OBSERVE_ALL=False)
    for name, mode in (("openai-chat", "sync"), ("aiohttp", "async"), ("requests", "sync")):
        ask(SDKS[name], mode, provider.url)
    assert warlock.runs() == []
    with traces.run("wanted"):
        ask(SDKS["aiohttp"], "async", provider.url)
    assert only_call()["status"] == "completed"


def read_with_requests(how):
    return lambda url, body: how(requests.post(url, json=body, stream=True))


READERS = {
    "httpx": lambda url, body: httpx.post(url, json=body).content,
    "requests": lambda url, body: requests.post(url, json=body).content,
    "requests-raw": read_with_requests(lambda reply: reply.raw.read()),
    "requests-read1": read_with_requests(lambda reply: b"".join(iter(lambda: reply.raw.read1(9, True), b""))),
    "aiohttp": lambda url, body: asyncio.run(fetch_with_aiohttp(url, "POST", json=body)),
    "aiohttp-raw": lambda url, body: asyncio.run(
        fetch_with_aiohttp(url, "POST", json=body, auto_decompress=False)
    ),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize(("encoding", "stream"), [("gzip", False), ("br", True)])
def test_a_compressed_answer_is_read_whoever_inflates_it(read, encoding, stream, provider, url, only_call):
    provider.queue(Answer("One two three", encoding=encoding, delay=0.002))
    assert read(url, BODY | {"stream": stream, "stream_options": {"include_usage": True}})
    call = only_call()
    assert (call["status"], call["usage"]["total"]) == ("completed", 15)


def test_a_body_that_the_app_streams_is_not_used_up(provider, url, only_call):
    body = json.dumps(BODY).encode()
    httpx.post(url, content=iter([body[:5], body[5:]]))
    assert provider.received[0].body == body
    call = only_call()
    assert (call["status"], call["model"]) == ("completed", "m")
    assert "could not be captured" in call["attributes"]["unreadable"]


def test_a_body_in_memory_is_copied_without_moving_it(provider, url, only_call):
    requests.post(url, data=io.BytesIO(json.dumps(BODY).encode()))
    assert provider.received[0].json == BODY
    assert only_call()["attributes"]["requestedModel"] == "m"


def test_the_apps_serialiser_runs_once(url, only_call):
    runs = []
    session = {"json_serialize": lambda value: runs.append(1) or json.dumps(value)}
    asyncio.run(fetch_with_aiohttp(url, "POST", session, json=BODY))
    assert (runs, only_call()["attributes"]["requestedModel"]) == ([1], "m")


@pytest.mark.parametrize(("base", "path"), [("", "/v1/chat/completions"), ("/v1/", "chat/completions")])
def test_an_aiohttp_url_that_is_relative_to_the_sessions_is_recorded(base, path, provider, only_call):
    asyncio.run(fetch_with_aiohttp(path, "POST", {"base_url": provider.url + base}, json=BODY))
    assert only_call()["usage"]["total"] == 15


def test_a_body_that_an_aiohttp_middleware_has_read_is_kept(url, only_call):
    async def log(request, handler):
        response = await handler(request)
        await response.read()
        return response

    asyncio.run(fetch_with_aiohttp(url, "POST", json=BODY, middlewares=[log]))
    assert only_call()["usage"]["total"] == 15


def test_an_aiohttp_timeout_is_a_failure(provider, url, only_call):
    provider.queue(Answer("One two three", pause_after=1))
    timeout = aiohttp.ClientTimeout(total=0.3)
    with pytest.raises(TimeoutError):
        asyncio.run(fetch_with_aiohttp(url, "POST", json=BODY | {"stream": True}, timeout=timeout))
    assert only_call()["error"]["type"] == "TimeoutError"


def test_aiohttp_raising_for_a_status_is_a_failure_with_that_status(provider, url, only_call):
    provider.queue(error(429))
    with pytest.raises(aiohttp.ClientResponseError):
        asyncio.run(fetch_with_aiohttp(url, "POST", json=BODY, raise_for_status=True))
    call = only_call()
    assert (call["status"], call["attempts"][0]["httpStatus"]) == ("failed", 429)


def test_a_response_too_big_to_keep_says_so(provider, url, only_call, monkeypatch):
    monkeypatch.setattr(exchanges, "MAX_RESPONSE_BYTES", 100)
    provider.queue(Answer("word " * 50, delay=0.001))
    assert httpx.post(url, json=BODY | {"stream": True}).text.endswith("[DONE]\n\n")
    call = only_call()
    assert (call["status"], call["error"]["type"]) == ("incomplete", "NotCaptured")


BREAKAGES = """
import types
import wrapt
from traces.safety import broken_hooks

def library(name, **contents):
    module = types.ModuleType(name)
    vars(module).update(contents)
    wrapt.notify_module_loaded(module)

class Renamed:
    def send(self, method, address):
        return "sent"

class OtherResponse:
    def send(self, request):
        return "sent"

library("aiohttp")
library("requests.adapters", HTTPAdapter=Renamed)
library("botocore.httpsession", URLLib3Session=OtherResponse)
body = '{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'
request = types.SimpleNamespace(method="POST", url="http://localhost/chat/completions", headers={}, body=body)
print(Renamed().send("POST", address="http://localhost/"), OtherResponse().send(request), sorted(broken_hooks))
"""


def test_a_library_that_changed_shape_still_works_and_its_hook_is_named(warlock, only_call):
    result = run_script(BREAKAGES, warlock=warlock.keys, allow_faults=True)
    assert result.stdout.strip() == "sent sent ['aiohttp', 'botocore', 'requests']"
    assert only_call()["error"]["type"] == "NotCaptured"


def test_the_apps_own_bad_argument_breaks_no_hook(warlock):
    with pytest.raises(TypeError, match="should be str"):
        asyncio.run(fetch_with_aiohttp(7))
    assert "aiohttp" not in traces.safety.broken_hooks
