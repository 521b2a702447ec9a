import json
import logging

import pytest

import traces
from devtools import recording
from example.provider import Answer, Usage
from tests.hostapp.models import Author
from traces.formats.neutral import Tokens
from traces.runs.records import SpanRecord
from traces.runs.usage import usage_of
from traces.store import notices
from traces.store.batch import transaction
from traces.store.connection import session
from traces.store.log import rows
from traces.store.request_filters import RecordFilter
from traces.store.run_writes import Runs


def paths(warlock, **filters):
    answer = warlock.get("/api/requests", **filters)
    assert answer["total"] == len(answer["requests"])
    return [row["path"] for row in answer["requests"]]


def test_requests_are_filtered(client, warlock, db, provider):
    warlock.configure(PROVIDERS={"127.0.0.1": "openai"})
    provider.queue(Answer("Hi", usage=Usage(input=1000, output=0)))
    everything = ["/ping/", "/missing/", "/timeline/everything/5/", "/ask/"]
    for path in everything:
        (client.post if path == "/ping/" else client.get)(path)
    assert paths(warlock) == everything[::-1]
    assert paths(warlock, path=" EVERY ") == paths(warlock, finding="N-plus-one") == [everything[2]]
    assert paths(warlock, finding="any") == [everything[2]]
    assert paths(warlock, method="post") == paths(warlock, route="ping/") == ["/ping/"]
    assert paths(warlock, status="4XX") == paths(warlock, status="404") == ["/missing/"]
    assert paths(warlock, path="%") == paths(warlock, minDuration=10**6) == []
    [asked] = warlock.requests(hasRuns="true")
    assert asked["cost"] == pytest.approx(0.00015) and len(paths(warlock, hasRuns="false")) == 3
    assert paths(warlock, since=warlock.requests()[1]["startedAt"])[0] == "/ask/"
    assert paths(warlock, until="2020-01-01") == []
    page = warlock.get("/api/requests", limit=1, offset=1)
    assert (page["total"], [row["path"] for row in page["requests"]]) == (4, [everything[2]])


def test_a_runs_findings_are_its_requests_too(client, warlock):
    request_id = client.get("/ping/")["X-Request-ID"]
    warlock.flush()
    root = SpanRecord("run", "root", "agent", "agent", "completed", 1, 2, is_root=True, request_id=request_id)
    root.findings = [{"kind": "tool-loop"}]
    with transaction() as batch:
        batch.collector(Runs).add(root)
    [row] = warlock.requests(finding="tool-loop")
    assert [(finding["kind"], finding["traceId"]) for finding in row["findings"]] == [("tool-loop", "run")]


@pytest.mark.parametrize("name", ["status", "limit", "since", "hasRuns", "outcome", "minDuration"])
def test_a_bad_parameter_is_named(warlock, name):
    response = warlock.fetch("/api/requests", **{name: "nonsense"})
    assert response.status_code == 400 and name in response.json()["error"]


def test_an_unknown_id_is_a_404(warlock):
    assert warlock.fetch("/api/requests/a%00b").status_code == 404


def test_requests_jobs_and_runs_are_each_kept_to_the_limit(client, warlock, db):
    warlock.configure(MAX_REQUESTS=2)
    ids = [client.get("/timeline/everything/0/")["X-Request-ID"] for _ in range(2)]
    ids.append(client.get("/timeline/own_run/?name=first")["X-Request-ID"])
    for number in range(3):
        with recording.record("task", f"job {number}"), traces.run("later"):
            pass
    assert [(row["id"], row["runCount"]) for row in warlock.requests()] == [(ids[2], 0), (ids[1], 0)]
    assert paths(warlock, hasRuns="true") == []
    assert [job["name"] for job in warlock.get("/api/background")["jobs"]] == ["job 2", "job 1"]
    assert warlock.get("/api/mails")["total"] == warlock.get("/api/logs", logger="shop")["total"] == 1


def test_a_job_keeps_the_id_of_the_request_that_queued_it(client, warlock, db):
    request_id = client.get("/ping/")["X-Request-ID"]
    options = {"request_id": request_id, "attributes": {"queue": "mail"}}
    with pytest.raises(KeyError), recording.record("celery", "shop.notify", **options), traces.run("notify"):
        Author.objects.count()
        raise KeyError("gone")
    [row] = warlock.get("/api/background", requestId=request_id, kind="celery")["jobs"]
    job, request = warlock.request(row["id"]), warlock.request(request_id)
    assert (job["outcome"], job["exception"]["type"], job["queryCount"]) == ("failed", "KeyError", 1)
    assert job["runs"] == request["runs"] and job["runCount"] == 1 and job["attributes"] == {"queue": "mail"}


def test_clear_empties_everything_and_late_work_does_not_bring_it_back(client, warlock, db):
    client.get("/timeline/everything/1/")
    with recording.record("task", "job") as job, traces.run("work"):
        pass
    assert warlock.send("DELETE", "/api/requests").status_code == 204
    with job.active():
        Author.objects.count()
    assert [warlock.get(f"/api/{name}")["total"] for name in ("requests", "background", "logs", "mails")] == [
        0
    ] * 4
    assert warlock.runs() == []


def test_logs_are_filtered_across_records(visit, warlock):
    for name, level in [("shop", "WARNING"), ("shop.pay", "ERROR"), ("shopping", "CRITICAL")]:
        record = visit(
            lambda r, name=name, level=level: logging.getLogger(name).log(getattr(logging, level), name)
        )

    def found(**filters):
        return [log["message"] for log in warlock.get("/api/logs", **filters)["logs"]]

    assert found(level="error") == ["shopping", "shop.pay"]
    assert found(logger="shop") == ["shop.pay", "shop"]
    assert found(q="PAY") == ["shop.pay"]
    assert warlock.get("/api/logs")["logs"][0]["record"]["id"] == record["id"]


def test_routes_have_their_figures(client, warlock, db):
    for path in ("/timeline/everything/0/", "/timeline/everything/5/", "/missing/"):
        client.get(path)
    rows = warlock.requests(status="200")
    busiest, unmatched = warlock.get("/api/routes")["routes"]
    assert (busiest["route"], busiest["count"]) == ("timeline/everything/<int:number>/", 2)
    assert busiest["maxQueries"] == max(row["queryCount"] for row in rows)
    assert [busiest["medianDuration"], busiest["p95Duration"]] == sorted(row["duration"] for row in rows)
    assert "n-plus-one" in busiest["findingKinds"] and "cost" not in busiest
    assert "route" not in unmatched and unmatched["clientErrors"] == 1
    assert warlock.get("/api/routes", path="nowhere") == {"total": 0, "counted": 0, "routes": []}


def test_a_request_is_announced_once_it_can_be_read(client, warlock):
    request_id = client.get("/ping/")["X-Request-ID"]
    warlock.flush()
    announced = [json.loads(change.data) for change in notices.after(0) if change.kind == "request"]
    assert announced == [{"id": request_id}]


def test_totals_stay_true_as_records_come_change_and_go(client, warlock, db, provider):
    warlock.configure(MAX_REQUESTS=4)
    provider.queue(*[Answer("Hi")] * 2)
    for path in ["/ping/", "/ask/", "/missing/", "/ping/", "/ask/", "/ping/", "/missing/"]:
        client.get(path)
        kept = warlock.requests()
        for filters, matches in [
            ({}, kept),
            ({"hasRuns": "true"}, [row for row in kept if row["runCount"]]),
            ({"status": "4xx"}, [row for row in kept if row["status"] == 404]),
            ({"path": "ing"}, [row for row in kept if "ing" in row["path"]]),
            ({"path": "ing", "status": "200"}, [row for row in kept if row["path"] == "/ping/"]),
        ]:
            found = warlock.get("/api/requests", limit=1, **filters)
            assert (found["total"], found["requests"]) == (len(matches), matches[:1])
    warlock.send("DELETE", "/api/requests")
    assert rows.select("SELECT name FROM warlock_namecount") == []


@pytest.mark.parametrize("given", [{"text": "a"}, {"method": "GET", "finding": "any"}, {"request_id": "a"}])
def test_a_filtered_list_does_not_scan_the_records(warlock, given):
    with session() as connection:
        if connection.vendor != "sqlite":
            pytest.skip("Only SQLite's plans are steered.")
        plan = RecordFilter(**given).newest_first().explain()
    assert "SCAN warlock_record" not in plan and "warlock_record_started" not in plan


def test_a_route_whose_calls_reported_no_usage_is_not_unpriced(client, warlock):
    for path, usage in [
        ("/ping/", None),
        ("/missing/", usage_of(Tokens(input_includes_cache=True, input=5), None)),
    ]:
        request_id = client.get(path)["X-Request-ID"]
        call = SpanRecord(
            path, "call", "call", "model", "completed", 1, 2, is_root=True, request_id=request_id
        )
        call.usage = usage
        with transaction() as batch:
            batch.collector(Runs).add(call)
    assert "unpriced" not in warlock.fetch("/routes", path="ping").text
    assert "unpriced" in warlock.fetch("/routes", path="missing").text
