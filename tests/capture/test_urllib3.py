"""The response that `requests` hands to the app is the same object, with the same ways, as without Warlock."""

import copy
import functools
import inspect
import io
import json
import pickle

import pytest
import requests
import urllib3

from tests.capture.sdks import QUESTION

BODY = {"model": "m", "messages": QUESTION}


@pytest.fixture
def post(provider):
    """Make a call whose response is unread, and whose `raw` is what `replace` makes of the real one."""

    def send(replace=lambda raw: raw):
        class Adapter(requests.adapters.HTTPAdapter):
            def build_response(self, request, raw):
                response = super().build_response(request, raw)
                response.raw = replace(raw)
                return response

        session = requests.Session()
        session.mount("http://", Adapter())
        return session.post(f"{provider.url}/v1/chat/completions", json=BODY, stream=True)

    return send


def canned(raw, kind=urllib3.HTTPResponse):
    return kind(io.BytesIO(raw.read()), preload_content=False, auto_close=False)


@pytest.mark.parametrize("end", [lambda r: r.content, lambda r: r.raw.read(), lambda r: r.close()])
def test_a_response_that_has_ended_has_its_own_class_again(end, post, only_call):
    end(response := post())
    assert type(response.raw) is urllib3.HTTPResponse
    assert only_call()["status"] in ("completed", "cancelled")


def test_another_response_of_the_same_class_is_not_part_of_the_call(post, only_call):
    response = post(canned)
    assert type(response.raw)(io.BytesIO(b"other"), preload_content=False).read() == b"other"
    assert copy.deepcopy(response.raw).read() == response.raw.read()
    assert pickle.loads(pickle.dumps(response.raw)).read() == b""
    assert only_call()["usage"]["total"] == 15


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda raw: pickle.loads(pickle.dumps(raw))])
def test_a_copy_of_an_unread_response_is_a_plain_one(clone, post, only_call):
    response = post(canned)
    assert type(copied := clone(response.raw)) is urllib3.HTTPResponse
    assert copied.read() == response.content
    assert only_call()["usage"]["total"] == 15


def test_a_read_method_that_the_app_keeps_works_to_the_end_and_copies_once(post, only_call):
    response = post()
    assert "decode_content" in inspect.signature(response.raw.read).parameters
    response.raw.read = functools.partial(response.raw.read, decode_content=True)
    assert (response.json()["model"], response.raw.read()) == ("m", b"")
    assert only_call()["usage"]["total"] == 15


def test_a_response_gains_no_method_that_its_class_lacks(post, monkeypatch):
    for owner in (urllib3.HTTPResponse, urllib3.BaseHTTPResponse):
        monkeypatch.delattr(owner, "read1")  # as before urllib3 2.2
    response = post(lambda raw: canned(raw, type("Old", (urllib3.HTTPResponse,), {})))
    assert json.load(io.TextIOWrapper(response.raw))["model"] == "m"


def test_a_body_of_the_apps_own_class_is_left_alone(post, only_call):
    class Body(io.BytesIO):
        pass

    assert post(lambda raw: Body(raw.read())).json()["model"] == "m"
    assert only_call()["error"]["type"] == "NotCaptured"


def test_a_response_that_a_mock_gives_twice_belongs_to_the_later_call(post, warlock):
    first = post(canned)
    assert post(lambda raw: first.raw).json()["model"] == "m"
    assert type(first.raw) is urllib3.HTTPResponse
    assert sorted(run["status"] for run in warlock.runs()) == ["cancelled", "completed"]
