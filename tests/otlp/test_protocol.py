import gzip
import json
import sys
import zlib

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from devtools.views.otlp import MAX_BYTES
from tests.otlp.reports import JSON, PROTOBUF, TRACE, chat, encode, post, report, total
from traces import conf
from traces.otlp import protobuf_encoding, protobuf_size
from traces.otlp import spans as limits
from traces.store import status, writer

both = pytest.mark.parametrize("content_type", [JSON, PROTOBUF])


def message(response):
    if response["Content-Type"] == JSON:
        return response.json()["message"]
    return Status.FromString(response.content).message


@both
@pytest.mark.parametrize(("name", "pack"), [(" GZip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_request_is_answered_in_its_own_type(warlock, content_type, name, pack):
    response = post(warlock, pack(encode([chat()], content_type)), content_type, content_encoding=name)
    assert (response.status_code, response["Content-Type"]) == (200, content_type)
    assert total(warlock) == 120


def test_json_is_read_as_the_spec_allows(warlock):
    call = chat(trace=TRACE.upper(), parentSpanId="", status=None, future={"field": 1}, kind=3)
    call["startTimeUnixNano"] = int(call["startTimeUnixNano"])
    call["attributes"][-1]["value"] = {"intValue": 7}
    call["attributes"] += [{"key": "a", "value": {"doubleValue": "NaN"}}, {"key": "b"}]
    call["name"] = "half \ud83d nul \0"
    assert post(warlock, encode([call]), "Application/JSON; charset=utf-8").status_code == 200
    assert warlock.run(TRACE)["usage"]["output"] == 7


@pytest.mark.parametrize(("body", "content_type"), [(b"{}", JSON), (b"", PROTOBUF)])
def test_an_empty_request_succeeds(warlock, body, content_type):
    response = warlock.send(
        "POST", "/v1/traces", data=body, content_type=content_type, CONTENT_TYPE=content_type
    )
    assert (response.status_code, response.content) == (200, body)


@pytest.mark.parametrize(
    ("body", "content_type", "encoding"),
    [
        (b"{", JSON, ""),
        (b"[]", JSON, ""),
        (b'{"resourceSpans": 3}', JSON, ""),
        (b"[" * 100_000, JSON, ""),
        (b"\x0a\xff\xff", PROTOBUF, ""),
        (encode([chat()]), JSON, "gzip"),
        (gzip.compress(encode([chat()]))[:-9], JSON, "gzip"),
        (zlib.compress(encode([chat()]))[:-3], JSON, "deflate"),
    ],
    ids=range(8),
)
def test_malformed_input_is_a_400_with_a_status(warlock, body, content_type, encoding):
    response = post(warlock, body, content_type, content_encoding=encoding)
    assert (response.status_code, response["Content-Type"]) == (400, content_type)
    assert "The body is not" in message(response)
    assert warlock.runs() == []


def test_other_types_encodings_and_methods_are_refused(warlock):
    assert post(warlock, b"{}", "text/plain").status_code == 415
    assert post(warlock, b"{}", content_encoding="snappy").status_code == 415
    assert warlock.fetch("/v1/traces").status_code == 405


def test_the_dashboards_guard_applies(warlock):
    assert post(warlock, encode([chat()]), origin="https://elsewhere.test").status_code == 403
    assert post(warlock, encode([chat()]), x_forwarded_for="203.0.113.9").status_code == 404
    assert warlock.runs() == []


@both
def test_invalid_spans_are_rejected_alone(warlock, content_type):
    timeless = chat(startTimeUnixNano="0", endTimeUnixNano="0")
    body = encode([chat(trace="0" * 32), chat(spanId="abcd"), timeless, chat()], content_type)
    response = post(warlock, body, content_type)
    if content_type == JSON:
        rejected = int(response.json()["partialSuccess"]["rejectedSpans"])
    else:
        rejected = ExportTraceServiceResponse.FromString(response.content).partial_success.rejected_spans
    assert (response.status_code, rejected, total(warlock)) == (200, 3, 120)


def test_size_is_limited_before_and_after_decompression(warlock):
    body = b"{}".ljust(MAX_BYTES)
    assert post(warlock, body).status_code == 200
    assert post(warlock, body + b" ").status_code == 413
    bomb = gzip.compress(bytes(MAX_BYTES), 1) * 50
    assert "20 MiB" in message(post(warlock, bomb, PROTOBUF, content_encoding="gzip"))


@both
def test_the_number_of_spans_is_limited(warlock, monkeypatch, content_type):
    monkeypatch.setattr(limits, "MAX_SPANS", 2)
    assert post(warlock, encode([chat(), chat(), chat()], content_type), content_type).status_code == 413


def test_the_number_of_json_objects_is_limited(warlock):
    assert post(warlock, b'{"resourceSpans":[' + b"{}," * 2_000_000 + b"{}]}").status_code == 413


def field(number, content=b""):
    size = bytes(len(content) >> shift & 127 | 128 for shift in (0, 7, 14, 21)) + b"\0"
    return bytes([number << 3 | 2]) + size + content


@pytest.mark.parametrize(
    "path", [(1,), (1, 2), (1, 2, 2), (1, 1, 1), (1, 2, 2, 9), (1, 2, 2, 13, 4), (1, 2, 2, 11, 3, 2, 5, 1)]
)
def test_a_flood_of_empty_messages_is_refused_before_it_is_parsed(warlock, monkeypatch, path):
    monkeypatch.setattr(protobuf_size, "MAX_FIELDS", 60_000)
    monkeypatch.delattr(protobuf_encoding, "ExportTraceServiceRequest")
    body = bytes([path[-1] << 3 | 2, 0]) * 1_000_000
    for number in reversed(path[:-1]):
        body = field(number, body)
    assert post(warlock, body, PROTOBUF).status_code == 413


def test_a_large_protobuf_request_is_taken_whole_or_refused_as_cut(warlock):
    deep = json.loads("[" * 30 + "1.5" + "]" * 30)
    body = encode([chat({"long": "x" * protobuf_size.SMALL_BYTES * 2, "deep": deep, "n": -1})], PROTOBUF)
    assert [post(warlock, body[:end], PROTOBUF).status_code for end in (-1, -200, None)] == [400, 400, 200]
    assert total(warlock) == 120


@both
def test_nesting_is_limited(warlock, content_type):
    deep = json.loads("[" * 30 + "1" + "]" * 30)
    report(warlock, chat({"deep": deep}), content_type=content_type)
    response = post(warlock, encode([chat({"deep": [deep]})], content_type), content_type)
    assert response.status_code == 400
    assert "nested" in message(response)


def test_a_full_queue_asks_for_a_retry_and_loses_nothing(warlock, monkeypatch):
    body = encode([chat()])
    with monkeypatch.context() as patch:
        warlock.flush()
        patch.setattr(writer.writer, "_queued_bytes", writer.MAX_QUEUED_BYTES)
        response = post(warlock, body)
    assert (response.status_code, response["Retry-After"]) == (503, "1")
    assert post(warlock, body).status_code == 200
    assert (total(warlock), status.current().losses) == (120, {})


def test_an_unusable_store_asks_for_a_retry(warlock, tmp_path):
    warlock.configure(DATABASE=None, DATA_DIR=tmp_path / "new")
    warlock.data_dir.write_text("a file, where the folder should be")
    body = encode([chat()], PROTOBUF)
    response = post(warlock, body, PROTOBUF)
    warlock.data_dir.unlink()
    assert (response.status_code, response["Retry-After"]) == (503, "1")
    assert "cannot be used" in message(response)
    assert post(warlock, body, PROTOBUF).status_code == 200
    assert total(warlock) == 120


def test_without_the_extra_protobuf_names_it_and_json_works(warlock, monkeypatch):
    monkeypatch.setitem(sys.modules, "traces.otlp.protobuf_encoding", None)
    response = post(warlock, encode([chat()], PROTOBUF), PROTOBUF)
    assert response.status_code == 415
    assert "django-warlock[otlp]" in message(response)
    report(warlock, chat())
    assert total(warlock) == 120


def test_without_the_traces_app_the_answer_says_so(warlock, monkeypatch):
    monkeypatch.setattr(conf, "installed", False)
    assert "INSTALLED_APPS" in message(post(warlock, encode([chat()])))
