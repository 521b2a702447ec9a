"""After a deletion, the text is in no byte of any file in the data folder."""

import sqlite3
import threading
from contextlib import closing

import pytest
import zstandard

import traces
from example.provider import Answer, ToolCall, error
from tests.otlp import reports
from tests.support.api import spans
from tests.support.collected import collect, span
from tests.support.waiting import eventually
from traces.runs.records import TEXT_NOT_KEPT
from traces.store import erasure
from traces.store.backend import FILE_NAME
from traces.store.log import rows

CONTENT = [
    "prompt",
    "system",
    "answer",
    "schema",
    "argument",
    "result",
    "refusal",
    "raised",
    "upload",
    "reply",
]
QUOTED = ["parameter", "literal", "log", "mail", "cache", "address", "referer", "traceback"]
FORM = "application/x-www-form-urlencoded"


def left_in(folder):
    """Which of the texts that /marked/ scatters are in the files, plain or compressed."""
    stored = b"".join(file.read_bytes() for file in folder.iterdir())
    frames = [zstandard.FRAME_HEADER + rest[:4096] for rest in stored.split(zstandard.FRAME_HEADER)[1:]]
    stored += b"".join(filter(None, map(rows.unpack, frames)))
    return [name for name in (*CONTENT, *QUOTED) if f"zq-{name}".encode() in stored]


def database(warlock):
    return closing(
        sqlite3.connect(warlock.data_dir / FILE_NAME, isolation_level=None, check_same_thread=False)
    )


@pytest.fixture
def warlock(warlock):
    warlock.configure(DATABASE=None)
    return warlock


@pytest.fixture
def scatter(provider, db):
    def post(client):
        asks = Answer("zq-answer", tool_calls=[ToolCall("look", {"for": "zq-argument"})])
        provider.queue(asks, error(400, "Cannot take zq-refusal"))
        headers = {"Referer": "http://localhost/?q=zq-referer", "Content-Type": "text/plain"}
        return client("/marked/?q=zq-address", headers)

    return post


@pytest.fixture
def record(scatter, client, warlock):
    def record():
        response = scatter(lambda url, headers: client.post(url, "zq-upload", "text/plain", headers=headers))
        warlock.get("/api/search", q="zq")  # Search keeps a copy of its own.
        return response["X-Request-ID"]

    return record


def submit(warlock, form):
    return warlock.send("POST", "/settings", data=form, content_type=FORM)


@pytest.fixture
def server(host_database, running_server, warlock):
    server, data_dir = running_server
    warlock.configure(DATA_DIR=data_dir)
    submit(warlock, "action=reset&recordContent=&maxRequests=")
    warlock.send("DELETE", "/api/requests")
    return server


@pytest.fixture
def record_there(server, scatter, warlock):
    def record():
        response = scatter(lambda url, headers: server.http.post(url, content="zq-upload", headers=headers))
        request_id = response.headers["X-Request-ID"]
        server.wait_until(lambda: server.requests(requestId=request_id) and server.runs(requestId=request_id))
        server.get("/api/search", q="zq")
        return request_id

    return record


@pytest.mark.parametrize(
    ("form", "kept"),
    [
        ("action=delete&quoted=1", []),
        ("action=delete", QUOTED),
        ("recordContent=false&quoted=1", []),
        ("recordContent=false", QUOTED),
    ],
)
def test_deleting_empties_the_files_under_a_stream_and_another_process(
    server, record_there, warlock, form, kept
):
    with server.events() as events:
        request_id = record_there()
        events.next("request")
        assert {*CONTENT, *QUOTED} - {*left_in(warlock.data_dir)} <= {"schema"}
        with database(warlock) as store:
            packed = [data for (data,) in store.execute("SELECT data FROM warlock_body")]
        assert submit(warlock, form).status_code == 303
        assert left_in(warlock.data_dir) == kept
        stored = b"".join(file.read_bytes() for file in warlock.data_dir.iterdir())
        assert packed and not [body for body in packed if body in stored]
    assert server.get("/api/conversations")["total"] == 0
    assert server.fetch(f"/requests/{request_id}").status_code == 200
    assert server.request(request_id)["queryCount"] == 2


def test_the_switch_and_a_limit_reach_a_running_process(server, record_there, warlock):
    submit(warlock, "recordContent=false&quoted=1")
    record_there()
    assert left_in(warlock.data_dir) == QUOTED
    submit(warlock, "recordContent=true")
    submit(warlock, "maxRequests=1")
    newest = record_there()
    assert server.get("/api/conversations")["total"] == 1
    server.wait_until(lambda: [row["id"] for row in server.requests()] == [newest])


def test_record_content_false_empties_the_files_at_the_next_sweep(server, record_there, warlock):
    with server.events():
        record_there()
        warlock.configure(RECORD_CONTENT=False)
        warlock.fetch("/")
        warlock.flush()
        assert left_in(warlock.data_dir) == QUOTED


def test_without_content_an_error_keeps_its_type_and_a_rate_limit_its_words(
    record, provider, openai_client, warlock
):
    warlock.configure(RECORD_CONTENT=False)
    run = warlock.only_run(requestId=record())
    assert left_in(warlock.data_dir) == QUOTED
    assert run["root"]["error"] == {"type": "ValueError", "message": TEXT_NOT_KEPT}
    provider.queue(error(429, "Slow down", retry_after=0))
    with traces.run("limited", session_id="limited"):
        openai_client.chat.completions.create(model="gpt-4o-mini", messages=[])
    [call] = spans(warlock.only_run(sessionId="limited"), "model")
    assert "Slow down" in call["attempts"][0]["error"]["message"]


def test_errors_of_reported_and_collected_spans_go_too_but_later_ones_are_kept(warlock):
    failed = {"status": {"code": 2, "message": "zq-refusal"}}
    reports.report(warlock, reports.chat(**failed), reports.span("held", trace="ab" * 16, **failed))
    collect(span("agent", status="failed", error={"type": "E", "message": "zq-raised"}))
    warlock.flush()
    assert left_in(warlock.data_dir) == ["refusal", "raised"]
    assert warlock.send("DELETE", "/api/conversations").status_code == 204
    assert left_in(warlock.data_dir) == []
    later = collect(span("agent", status="failed", error={"type": "E", "message": "Dated long ago"}))
    assert warlock.run(later)["root"]["error"]["message"] == "Dated long ago"


def test_a_call_that_was_on_its_way_does_not_bring_content_back(provider, openai_client, warlock):
    provider.queue(reply := Answer("zq-answer and more", pause_after=2))
    messages = [{"role": "user", "content": "zq-prompt"}]
    stream = openai_client.chat.completions.create(model="gpt-4o-mini", messages=messages, stream=True)
    warlock.send("DELETE", "/api/conversations")
    reply.resume.set()
    list(stream)
    assert len(warlock.runs()) == 1
    assert warlock.get("/api/conversations")["total"] == 0
    openai_client.chat.completions.create(model="gpt-4o-mini", messages=messages)
    assert warlock.get("/api/conversations")["total"] == 1


def test_deleting_waits_for_a_reader(record, warlock):
    record()
    with database(warlock) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM warlock_body").fetchall()
        (release := threading.Timer(1.5, reader.execute, ["COMMIT"])).start()
        status = warlock.send("DELETE", "/api/conversations?quoted=1").status_code
        release.join()
        assert (status, left_in(warlock.data_dir)) == (204, [])


def test_a_reader_that_stays_is_admitted_and_the_wipe_follows_it(record, warlock, monkeypatch):
    monkeypatch.setattr(erasure, "PATIENCE_S", 0)
    monkeypatch.setattr(erasure, "RETRY_AFTER_S", 0.2)
    record()
    with database(warlock) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM warlock_body").fetchall()
        page = submit(warlock, "action=delete&quoted=1")
        assert page.status_code == 503 and b"may still be in" in page.content
        assert warlock.get("/api/settings")["store"]["wipePending"]
        reader.execute("COMMIT")
        eventually(lambda: left_in(warlock.data_dir) == [])  # with no request, and nothing to record
    assert not warlock.get("/api/settings")["store"]["wipePending"]


def test_a_blocked_wipe_does_not_delay_that_of_a_later_deletion(record, warlock):
    record()
    with database(warlock) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM warlock_body").fetchall()
        assert warlock.send("DELETE", "/api/requests").status_code == 204
    assert "prompt" in left_in(warlock.data_dir)
    warlock.configure(RECORD_CONTENT=False)
    warlock.fetch("/")
    warlock.flush()
    assert left_in(warlock.data_dir) == []


def test_a_damaged_store_that_was_set_aside_is_deleted_too(warlock):
    assert warlock.fetch("/settings").status_code == 200
    (warlock.data_dir / f"{FILE_NAME}.damaged-1").write_text("zq-prompt")
    (warlock.data_dir / f"{FILE_NAME}.damaged-1-wal").write_text("zq-answer")
    assert b"set aside are deleted too" in warlock.fetch("/settings").content
    submit(warlock, "action=delete")
    assert left_in(warlock.data_dir) == []
