import asyncio
import copy
import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.core import checks
from django.http import HttpResponse, StreamingHttpResponse

import traces
from devtools import recording
from tests.hostapp.models import Author
from tests.support.servers import serve
from tests.support.waiting import eventually

MIDDLEWARE = "devtools.middleware.WarlockMiddleware"


def test_a_request_is_recorded_under_the_id_that_it_returns(client, warlock, db):
    response = client.get("/timeline/own_run/?name=a", headers={"Accept": "*/*"})
    [row] = warlock.requests()
    assert row["id"] == response["X-Request-ID"] == response.json()["id"]
    assert (row["method"], row["path"], row["status"]) == ("GET", "/timeline/own_run/", 200)
    assert (row["route"], row["view"]) == ("timeline/own_run/", "tests.hostapp.views.timeline.own_run")
    assert (row["queryCount"], row["runCount"], row["findings"]) == (1, 1, [])
    record = warlock.request(row["id"])
    assert (record["query"], record["requestHeaders"]["accept"]) == ("name=a", "*/*")
    assert [run["name"] for run in record["runs"]] == ["a"]
    assert traces.current_request_id() is None


def test_two_requests_that_reuse_a_clients_id_stay_two_records(client, warlock, db):
    for name in "ab":
        response = client.get(f"/timeline/own_run/?name={name}", headers={"X-Request-ID": " mine "})
        assert response["X-Request-ID"] != "mine"
    rows = warlock.requests(requestId="mine")
    assert [(row["clientRequestId"], row["runCount"]) for row in rows] == [("mine", 1)] * 2
    assert len(warlock.runs(requestId="mine")) == 2


@pytest.mark.parametrize("stored_first", [False, True])
def test_the_apps_id_is_kept_and_reaches_its_runs(client, warlock, route, stored_first):
    def view(request):
        with traces.run("work"):
            pass
        if stored_first:
            traces.flush()
        return HttpResponse(headers={"X-Request-ID": "from-the-app"})

    route(view)
    assert client.get("/", headers={"X-Request-ID": "from-the-client"})["X-Request-ID"] == "from-the-app"
    [row], [run] = warlock.requests(), warlock.runs(requestId="from-the-app")
    assert (row["clientRequestId"], run["requestId"]) == ("from-the-app", row["id"])


def test_a_response_object_that_is_reused_gets_each_requests_id(client, warlock, route):
    shared = HttpResponse()
    route(lambda request: shared)
    ids = [client.get("/")["X-Request-ID"] for _ in range(2)]
    assert [row["id"] for row in warlock.requests()] == ids[::-1]


def test_nothing_is_recorded_for_ignored_paths_the_dashboard_or_without_debug(client, warlock, override):
    warlock.configure(IGNORE_PATHS=["/pi*"])
    assert "X-Request-ID" not in client.get("/ping/")
    warlock.fetch("/ai")
    override(DEBUG=False)
    assert "X-Request-ID" not in client.get("/missing/")
    override(DEBUG=True)
    assert warlock.requests() == []


def test_a_request_can_still_be_copied_without_its_record(visit):
    def view(request):
        mark = request._warlock
        assert not copy.deepcopy(mark) and not pickle.loads(pickle.dumps(mark))

    assert visit(view)["status"] == 200


def test_a_stream_keeps_its_request_until_the_last_chunk(client, warlock, db):
    response = client.get("/timeline/stream/")
    chunks = iter(response.streaming_content)
    assert next(chunks) == b"first\n"
    assert traces.current_request_id() is None
    assert list(chunks) == [b"last\n"]
    record = warlock.request(response["X-Request-ID"])
    [query] = record["queries"]
    assert record["timeToHeaders"] <= query["offset"] <= record["duration"]
    assert (record["outcome"], record["runCount"]) == ("completed", 1)
    assert record["responseBody"]["text"] == "first\nlast\n"


def test_an_exception_in_mid_stream_is_recorded_and_still_raised(client, warlock, db):
    response = client.get("/timeline/stream/?fail")
    with pytest.raises(ValueError, match="mid-stream"):
        response.getvalue()
    record = warlock.request(response["X-Request-ID"])
    assert (record["status"], record["outcome"]) == (200, "failed")
    assert record["exception"]["frames"][-1]["code"] == 'raise ValueError("broke in mid-stream")'


def test_an_endless_stream_is_closed_inside_its_request(client, warlock, db, route):
    def chunks():
        try:
            while True:
                yield b"x" * 100_000
        finally:
            Author.objects.count()

    route(lambda request: StreamingHttpResponse(chunks()))
    response = client.get("/")
    assert [len(next(iter(response))) for _ in range(3)] == [100_000] * 3
    response.close()
    record = warlock.request(response["X-Request-ID"])
    assert (record["outcome"], record["queryCount"]) == ("cancelled", 1)
    assert (record["responseBody"]["size"], record["responseBody"]["truncated"]) == (300_000, True)
    assert traces.current_request_id() is None


@pytest.mark.parametrize("cleared", [False, True])
def test_a_stream_is_listed_while_it_is_open_and_once_when_it_ends(client, warlock, db, monkeypatch, cleared):
    monkeypatch.setattr(recording, "SHOW_OPEN_EVERY_S", 0.05)
    response = client.get("/timeline/stream/")
    chunks = iter(response.streaming_content)
    next(chunks)
    [row] = eventually(warlock.requests)
    assert (row["open"], row["outcome"], row["status"], row["queryCount"]) == (True, "incomplete", 200, 0)
    eventually(lambda: warlock.requests()[0]["duration"] > row["duration"])
    if cleared:
        warlock.send("DELETE", "/api/requests")
    list(chunks)
    [row] = warlock.requests()
    assert ("open" in row, row["outcome"], row["queryCount"], row["runCount"]) == (False, "completed", 1, 1)


def test_a_file_that_is_compressed_is_still_kept_as_a_size(client, warlock, override):
    override(MIDDLEWARE=[settings.MIDDLEWARE[0], "django.middleware.gzip.GZipMiddleware"])
    response = client.get("/timeline/download/", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(sent := response.getvalue()) == b"x" * 10_000
    body = warlock.request(response["X-Request-ID"])["responseBody"]
    assert body == {"contentType": "text/plain", "size": len(sent), "omitted": "file"}


def test_headers_that_the_app_replaced_with_a_dict_still_get_the_id(visit):
    response = HttpResponse("kept")
    response.headers = {"Content-Type": "text/plain"}
    record = visit(lambda request: response, HTTP_X_COUNT=[1])
    assert (
        record["responseHeaders"].items()
        >= {"content-type": "text/plain", "x-request-id": record["id"]}.items()
    )


def test_a_file_response_is_left_for_the_server_to_send(client, warlock):
    response = client.get("/timeline/download/")
    assert response.getvalue() == b"x" * 10_000
    body = warlock.request(response["X-Request-ID"])["responseBody"]
    assert body == {"contentType": "text/plain", "size": 10_000, "omitted": "file"}


@pytest.mark.anyio
async def test_a_task_that_outlives_the_response_amends_the_record(async_client, warlock, db, route):
    go, tasks = asyncio.Event(), []

    async def later():
        await go.wait()
        async with traces.run("late"):
            await Author.objects.acount()

    async def view(request):
        tasks.append(asyncio.create_task(later()))
        return HttpResponse()

    route(view)
    await async_client.get("/")
    [before] = warlock.requests()
    go.set()
    await tasks[0]
    [after] = warlock.requests(hasRuns="true")
    assert (before["queryCount"], after["queryCount"], after["runCount"]) == (0, 1, 1)
    assert after["duration"] == before["duration"]


@pytest.mark.anyio
async def test_a_request_whose_client_left_is_cancelled(async_client, warlock, route):
    started = asyncio.Event()

    async def view(request):
        started.set()
        await asyncio.Event().wait()

    route(view)
    task = asyncio.create_task(async_client.get("/"))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    [row] = warlock.requests()
    assert row["outcome"] == "cancelled" and "status" not in row


@pytest.fixture(scope="module", params=["runserver", "gunicorn", "uvicorn"])
def server(request, host_database, tmp_path_factory):
    options = ["--workers=2", "--threads=8"] if request.param == "gunicorn" else []
    with serve(request.param, *options, data_dir=tmp_path_factory.mktemp("store")) as server:
        yield server


def record_of(server, response):
    path = f"/api/requests/{response.headers['X-Request-ID']}"
    return server.wait_until(lambda: (found := server.fetch(path)).status_code == 200 and found.json())


def test_fifty_concurrent_requests_each_own_exactly_their_run(server):
    def ask(number):
        view = "own_run_async" if number % 2 else "own_run"
        return server.http.get(f"/timeline/{view}/", params={"name": f"run {number}"})

    with ThreadPoolExecutor(50) as pool:
        responses = list(pool.map(ask, range(50)))
    for number, response in enumerate(responses):
        record = record_of(server, response)
        assert record["id"] == response.json()["id"]
        assert [run["name"] for run in record["runs"]] == [f"run {number}"]
        [query] = record["queries"]
        assert f"run {number}" in query["params"] and query["span"]["name"] == f"run {number}"
        assert query["function"].startswith("own_run")


def test_gathered_queries_belong_to_their_request(server):
    record = record_of(server, server.http.get("/timeline/gathered/?name=Ada"))
    assert [(query["params"], query["function"]) for query in record["queries"]] == [
        (["Ada"], "gathered")
    ] * 2


@pytest.mark.parametrize("view", ["stream", "stream_async"])
def test_streams_of_either_kind_keep_their_request(server, view):
    response = server.http.get(f"/timeline/{view}/")
    record = record_of(server, response)
    assert response.text == record["responseBody"]["text"] == "first\nlast\n"
    assert (record["outcome"], record["queryCount"], record["runCount"]) == ("completed", 1, 1)


def test_a_view_gets_every_byte_of_a_large_body(server):
    data = b"\0\xff" * 5_000_000
    raw = server.http.post("/timeline/raw_size/", content=data)
    assert raw.json() == {"size": len(data)}
    assert record_of(server, raw)["requestBody"].items() >= {"size": len(data), "omitted": "binary"}.items()
    form = server.http.post("/timeline/upload/", data={"note": "hi"}, files={"scan": ("a.bin", data)})
    assert form.json() == {"scan": len(data)}
    body = record_of(server, form)["requestBody"]
    assert [(file["name"], file["size"]) for file in body["files"]] == [("a.bin", len(data))]
    assert body["fields"] == [{"name": "note", "value": "hi"}]


@pytest.mark.parametrize(
    ("middleware", "expected"),
    [
        ([MIDDLEWARE, "django.middleware.gzip.GZipMiddleware"], []),
        (["django.middleware.security.SecurityMiddleware", MIDDLEWARE], []),
        ([], ["warlock.W002"]),
        ([MIDDLEWARE, MIDDLEWARE], ["warlock.W003"]),
        (["django.middleware.gzip.GZipMiddleware", MIDDLEWARE], ["warlock.W004"]),
    ],
)
def test_a_missing_or_misplaced_middleware_is_a_system_check(override, middleware, expected):
    override(MIDDLEWARE=middleware)
    assert [message.id for message in checks.run_checks(tags=["warlock"])] == expected
    override(DEBUG=False)
    assert checks.run_checks(tags=["warlock"]) == []


def test_a_middleware_listed_twice_records_once(client, warlock, override):
    override(MIDDLEWARE=[MIDDLEWARE, MIDDLEWARE])
    response = client.get("/ping/")
    assert [row["id"] for row in warlock.requests()] == [response["X-Request-ID"]]
