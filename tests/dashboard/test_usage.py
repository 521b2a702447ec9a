import html
import re
import time
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from django.conf import settings
from django.test import Client

from example.provider import Answer, Usage
from tests.support.collected import START, call, collect, span

DAY_MS = 86_400_000
PRICED = {
    "input": 1000,
    "output": 20,
    "cachedTokens": 800,
    "inputIncludesCache": True,
    "cost": {"input": 0.5},
}
EXCLUDING = {
    "input": 100,
    "output": 5,
    "cachedTokens": 0,
    "cacheWriteTokens": 50,
    "inputIncludesCache": False,
}


def at(site, **more):
    return {"attributes": {"callSite": site, **more}}


def collect_mixture():
    first = call(model="big", usage=PRICED, took=300, **at("a.py:1", timeToFirstToken=40))
    collect(span("chat", first, call(model="small", usage=EXCLUDING, took=700, **at("b.py:2"))), "both")
    failed = call(model="big", usage={}, status="failed", at=9000, **at("a.py:1"))
    recovered = call(model="small", usage=EXCLUDING, at=9000, **at("b.py:2"))
    collect(span("chat", failed, recovered, at=9000, took=3000), "recovered")
    collect(span("Chat", call(model="Big", usage={}, status="failed"), status="failed", at=20_000), "failed")


def by_key(groups):
    return {group["key"]: group for group in groups}


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.content.decode())).split())


def test_models_and_call_sites_count_calls_and_the_rest_count_runs(warlock):
    collect_mixture()
    found = warlock.get("/api/usage")
    big, small = (by_key(found["models"])[f"openai/{name}"] for name in ("big", "small"))
    assert (big["runs"], big["calls"], big["errorRate"], big["cost"]) == (2, 2, 0.5, 0.5)
    assert (big["promptTokens"], big["cacheHitRate"], big["costPartial"]) == (1000, 1, False)
    assert big["timeToFirstToken"] == {"count": 1, "p50": 40, "p95": 40, "relativeError": 0}
    assert (small["promptTokens"], small["cacheHitRate"], small["costPartial"]) == (300, 0, True)
    assert (small["latency"]["p50"], small["latency"]["p95"]) == (700, 1000)
    assert by_key(found["callSites"])["b.py:2"] == small | {"key": "b.py:2"}
    chat = by_key(found["names"])["chat"]
    assert (chat["runs"], chat["calls"], chat["errorRate"], chat["latency"]["p95"]) == (2, 4, 0, 3000)
    assert (found["total"]["usage"]["input"], found["total"]["errorRate"]) == (1300, 1 / 3)


def test_what_was_not_reported_is_left_out_and_shown_as_such(warlock):
    collect(span("bare", call(usage={"output": 3})))
    total = warlock.get("/api/usage")["total"]
    assert not total.keys() & {"cost", "promptTokens", "cacheHits", "cacheHitRate", "timeToFirstToken"}
    shown = text_of(warlock.fetch("/usage"))
    assert "Cost unpriced" in shown
    assert "openai/gpt-4o-mini 1 unpriced — 3 — 0% 1.0 s 1.0 s — —" in shown


def test_the_page_states_what_it_covers_and_what_is_partial(warlock):
    collect_mixture()
    shown = text_of(warlock.fetch("/usage", since="2026-03-01T12:00:00Z", until="2026-03-01T12:00:10Z"))
    assert "2 runs with 4 model calls, started from 12:00:00 UTC to 12:00:10 UTC" in shown
    assert "Cost $0.50 Some calls or fees are unpriced partial" in shown


def test_sketched_percentiles_state_their_error(warlock):
    warlock.configure(MAX_REQUESTS=1000)
    for number in range(600):
        collect(span("many", took=number + 1))
    latency = warlock.get("/api/usage")["total"]["latency"]
    assert (latency["relativeError"], latency["p95"]) == (0.01, pytest.approx(570, rel=0.01))
    assert re.search(r"600 runs ±1%.* many 600 .* ~\d+ ms ~\d+ ms", text_of(warlock.fetch("/usage")))


def test_each_link_leads_to_exactly_its_runs(warlock):
    collect_mixture()
    collect(span("chat", call(model="big"), at=60_000), "too late")
    page = warlock.fetch("/usage", until="2026-03-01T12:00:30Z").content.decode()

    def linked(part):
        queries = re.findall(r'href="/__warlock/ai\?([^"]*)"', part)
        return [
            sorted(run["traceId"] for run in warlock.get(f"/api/ai?{html.unescape(q)}")["runs"])
            for q in queries
        ]

    sections = dict(re.findall(r'<section id="([\w-]+)"(.*?)</section>', page, re.DOTALL))
    every, chats = ["both", "failed", "recovered"], ["both", "recovered"]
    assert linked(sections["chart-cost"]) == [every, ["both"], ["recovered"], ["failed"]]
    assert linked(sections["chart-errors"]) == [["failed"], [], [], ["failed"]]
    assert linked(sections["by-models"]) == [chats, ["recovered"], chats, ["failed"], ["failed"]]
    assert linked(sections["by-callSites"]) == linked(sections["by-models"])
    assert linked(sections["by-names"]) == [chats, ["failed"], ["failed"]]
    assert linked(sections["by-routes"]) == [every, ["failed"]]


def test_a_real_call_counts_under_its_route_after_the_request_is_gone(warlock, provider, client):
    warlock.configure(MAX_REQUESTS=1)
    provider.queue(Answer("Hi", usage=Usage(input=1000, output=20, cached=800)))
    client.get("/ask/")
    client.get("/ping/")
    assert [request["path"] for request in warlock.requests()] == ["/ping/"]
    found = warlock.get("/api/usage", period=" 1H ")
    assert [(group["key"], group["promptTokens"]) for group in found["routes"]] == [("/ask/", 1000)]
    assert re.search(r"basic\.py:\d+$", site := found["callSites"][0]["key"])
    assert [len(warlock.runs(route=route, callSite=site)) for route in ("ask/", "/ask/", "ping/")] == [
        1,
        1,
        0,
    ]


def test_a_run_has_its_route_while_the_request_is_still_being_served(warlock, client):
    assert client.get("/routed/7/").json()["route"] == "routed/<int:number>/"


def test_a_run_from_before_the_url_was_resolved_gets_its_route_afterwards(warlock, override):
    override(MIDDLEWARE=[*settings.MIDDLEWARE, "tests.hostapp.views.routed.stores_a_run_first"])
    Client(HTTP_HOST="localhost").get("/ping/")
    assert warlock.only_run()["route"] == "ping/"


def test_a_period_reaches_back_from_now(warlock):
    now_ms = (time.time() - START.timestamp()) * 1000
    for days in (0.001, 0.5, 20):
        collect(span("run", at=now_ms - days * DAY_MS))
    periods = ("15m", "24h", "7d", "30d", "all")
    assert [warlock.get("/api/usage", period=p)["total"]["runs"] for p in periods] == [1, 2, 2, 3, 3]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "asia/kolkata", "America/New_York"])
def test_days_begin_at_the_viewers_midnight_across_a_clock_change(warlock, zone):
    for day in range(35):
        collect(span("daily", at=day * DAY_MS))
    found = warlock.get("/api/usage", tz=zone)
    assert (found["timeZone"].lower(), found["interval"]) == (zone.lower(), DAY_MS)
    starts = [datetime.fromisoformat(one["since"]) for one in found["intervals"]]
    assert {f"{start.astimezone(ZoneInfo(found['timeZone'])):%T}" for start in starts} == {"00:00:00"}
    assert all(one["until"] == after["since"] for one, after in pairwise(found["intervals"]))
    assert [one["runs"] for one in found["intervals"]] == [1] * 35


@pytest.mark.parametrize("query", [{}, {"since": "1970-01-01"}, {"until": "8900-01-01"}, {"by": "intervals"}])
def test_runs_with_far_fetched_times_are_all_counted(warlock, query):
    for offset_ms in (1000 - START.timestamp() * 1000, 0, 2_000_000 * DAY_MS):
        collect(span("run", at=offset_ms))
    assert "3 runs with" in text_of(warlock.fetch("/usage", tz="Pacific/Apia", **query))


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ({"period": "week"}, "period"),
        ({"tz": "../etc"}, "tz"),
        ({"since": "0001-01-01"}, "since"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, "before until"),
        ({"since": "2026-02-01", "period": "1h"}, "either"),
    ],
)
def test_a_bad_parameter_is_named(warlock, query, named):
    response = warlock.fetch("/api/usage", **query)
    assert (response.status_code, named in response.json()["error"]) == (400, True)


def test_a_long_breakdown_is_cut_short_and_has_a_page_of_its_own(warlock):
    for number in range(12):
        collect(span(f"job {number:02}"))
    overview, whole = (text_of(warlock.fetch("/usage", **query)) for query in ({}, {"by": "names"}))
    assert ("Show all 12" in overview, "job 11" in overview, "job 11" in whole) == (True, False, True)
    found = warlock.get("/api/usage", limit=2, offset=9)
    assert (list(by_key(found["names"])), found["groupCounts"]["names"]) == (["job 09", "job 10"], 12)


def test_an_empty_store_and_an_empty_period_each_say_so(warlock):
    assert "No usage yet" in text_of(warlock.fetch("/usage"))
    collect(span("old"))
    assert "No runs in this period" in text_of(warlock.fetch("/usage", period="15m"))
