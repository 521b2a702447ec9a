import _thread
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from urllib.parse import urlsplit

import pytest

from devtools import stream
from devtools.stream import servers
from devtools.stream.hub import Member
from tests.support.collected import collect, span
from tests.support.servers import serve
from tests.support.waiting import TIMEOUT
from traces.store import notices, retention
from traces.store.batch import transaction

GZIP_FIRST = ["django.middleware.gzip.GZipMiddleware", "devtools.middleware.WarlockMiddleware"]
# Well under the 30 s for which gunicorn waits for an open response. Uvicorn would wait for ever.
STOP_SECONDS = 20


def waiting(warlock, last_id=None, **query):
    """What a single-threaded server sends at once: the names of the events, and the last id."""
    headers = {} if last_id is None else {"Last-Event-ID": last_id}
    response = warlock.send("GET", "/api/stream", headers=headers, query_params=query)
    assert response["Content-Type"] == "text/event-stream"
    text = response.getvalue().decode()
    return re.findall(r"^event: (.*)", text, re.M), re.findall(r"^id: (.*)", text, re.M)[-1]


def test_a_new_stream_starts_now_and_resumes_from_its_last_id(warlock):
    collect(span("Before"))
    names, last_id = waiting(warlock)
    assert names == []
    collect(span("After"))
    names, last_id = waiting(warlock, last_id)
    assert names == ["ai"]
    assert waiting(warlock, last_id)[0] == []


@pytest.mark.parametrize("last_id", ["999999", "-1", "abc", "9" * 40])
def test_an_unknown_id_gets_clear(warlock, last_id):
    collect(span("Kept"))
    names, new_id = waiting(warlock, last_id)
    assert names == ["clear"]
    assert waiting(warlock, new_id)[0] == []


def test_an_id_that_was_pruned_gets_clear(warlock, monkeypatch):
    monkeypatch.setattr(notices, "KEPT", 2)
    _, last_id = waiting(warlock)
    for _ in range(5):
        collect(span("Burst"))
    assert waiting(warlock, last_id)[0] == ["clear"]


def test_events_after_a_missed_clear_are_not_lost(warlock):
    _, last_id = waiting(warlock)
    collect(span("Cleared"))
    retention.clear()
    collect(span("Kept"))
    assert waiting(warlock, last_id)[0] == ["clear", "ai"]


def test_other_kinds_are_sent_only_on_request(warlock):
    _, last_id = waiting(warlock)
    with transaction() as batch:
        batch.notice("conversation", {})
    assert waiting(warlock, last_id)[0] == []
    assert "conversation" in waiting(warlock, last_id, all=1)[0]


@pytest.mark.parametrize(
    ("command", "stop_with"),
    [
        (["runserver"], signal.SIGINT),
        (["daphne"], signal.SIGINT),
        (["uvicorn"], signal.SIGTERM),
        (["gunicorn", "--threads=4"], signal.SIGTERM),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else value.name,
)
def test_runs_of_any_process_arrive_and_the_server_still_stops(warlock, command, stop_with):
    with (
        serve(*command, warlock=warlock.keys, settings={"MIDDLEWARE": GZIP_FIRST}) as server,
        server.events() as events,
    ):
        own = server.http.get("/named-run/own/").text
        assert events.next("ai").data["traceId"] == own
        assert server.run(own)["root"]["name"] == "own"

        burst = [f"burst-{number}" for number in range(600)]
        with transaction() as batch:
            for trace_id in burst:
                batch.notice("ai", {"traceId": trace_id})
        assert [events.next("ai").data["traceId"] for _ in burst] == burst

        server.stop(stop_with, timeout=STOP_SECONDS)
        assert "Traceback" not in server.output


@pytest.mark.parametrize(
    "command", [["runserver", "--nothreading"], ["gunicorn"], ["gunicorn", "--threads=2"]], ids=" ".join
)
def test_streams_leave_a_small_server_free_for_the_app(warlock, command):
    with serve(*command, warlock=warlock.keys) as server, ExitStack() as streams:
        for _ in range(2):
            streams.enter_context(server.events())
        trace_id = server.http.get("/named-run/served/").text
        server.wait_until(server.runs)
        with server.events({"Last-Event-ID": "0"}) as events:
            assert events.next("ai").data["traceId"] == trace_id


@pytest.mark.parametrize("command", ["runserver", "daphne", "uvicorn"])
def test_a_reader_that_never_reads_holds_up_nobody(warlock, command):
    with serve(command, warlock=warlock.keys) as server, server.events() as events, socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", urlsplit(server.url).port))
        stuck.sendall(b"GET /__warlock/api/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert stuck.recv(12) == b"HTTP/1.1 200"
        burst = [str(number).zfill(10_000) for number in range(600)]  # more than the sockets' buffers hold
        with transaction() as batch:
            for trace_id in burst:
                batch.notice("ai", {"traceId": trace_id})
        assert [events.next("ai").data["traceId"] for _ in burst] == burst
        own = server.http.get("/named-run/own/").text
        assert events.next("ai").data["traceId"] == own
        if command == "uvicorn":  # It never stops while a connection has bytes left to send.
            stuck.close()
        server.stop(signal.SIGINT, timeout=STOP_SECONDS)


def threaded_stream(client):
    return closing(client.get("/__warlock/api/stream", **{"wsgi.multithread": True}))


def test_a_stream_gives_back_the_thread_of_an_unknown_servers_pool(warlock, client):
    def read():
        with threaded_stream(client) as response:
            return list(islice(response, 2))

    with ThreadPoolExecutor(1) as pool:
        assert len(pool.submit(read).result()) == 1


def test_a_stream_starts_no_event_loop_among_green_threads(warlock, client, monkeypatch):
    monkeypatch.setattr(_thread, "start_new_thread", partial(_thread.start_new_thread))
    monkeypatch.setattr(servers, "_has_own_thread", lambda: True)
    monkeypatch.setattr(stream, "Member", lambda: pytest.fail("Django would refuse the app's queries."))
    monkeypatch.setattr(stream, "BEAT_SECONDS", 0)
    with threaded_stream(client) as response:
        chunks = iter(response)
        next(chunks)
        with transaction() as batch:
            batch.notice("ai", {"traceId": "new"})
        assert b'{"traceId":"new"}' in next(chunks)


def test_beats_come_while_the_clock_is_frozen(warlock, monkeypatch):
    with closing(Member()) as member, monkeypatch.context() as frozen:
        frozen.setattr(time, "monotonic", partial(float, time.monotonic()))
        for _ in range(3):
            member.next_change(0.01).result(TIMEOUT)
