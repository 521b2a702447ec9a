import html
import re
from urllib.parse import quote

import pytest

from example.provider import Answer, error
from tests.support.api import spans
from tests.support.collected import call, collect, eventful, span
from traces import conf, safety


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.fixture
def three_runs(warlock):
    collect(call(at=0), "a", requestId="r1", sessionId="chat")
    collect(call(at=1000, status="failed", model="house-model"), "b", requestId="r10")
    collect(span("Job", at=2000), "c")


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({}, "cba"),
        ({"requestId": " r1\n"}, "a"),
        ({"requestId": "r"}, ""),
        ({"requestId": "", "status": ""}, "cba"),
        ({"sessionId": "chat"}, "a"),
        ({"status": "Failed "}, "b"),
        ({"model": "openai/gpt-4o-mini"}, "a"),
        ({"name": "Job"}, "c"),
        ({"since": "2026-03-01T13:00:01 01:00", "until": "2026-03-01t12:00:02z"}, "b"),
    ],
)
def test_filters_select_runs_and_their_totals(warlock, three_runs, query, found):
    answer = warlock.get("/api/ai", **query)
    assert [run["traceId"] for run in answer["runs"]] == list(found)
    assert answer["aggregate"]["traces"] == len(found)


def test_totals_cover_more_than_the_window(warlock, three_runs):
    answer = warlock.get("/api/ai", limit=1, offset=1)
    assert [run["traceId"] for run in answer["runs"]] == ["b"]
    assert (answer["aggregate"]["traces"], answer["aggregate"]["costPartial"]) == (3, True)
    assert "2–2 of 3 Newer Older" in text_of(warlock.fetch("/ai", limit=1, offset=1))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("limit", value) for value in ("-1", "ten", "1.5", "²", "9" * 30)),
        ("offset", "-1"),
        ("status", "done"),
        ("since", "yesterday"),
        ("requestId", "a\0b"),
        ("model", "x" * 5000),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_a_bad_parameter_is_a_400_that_names_it(warlock, name, value):
    response = warlock.fetch("/api/ai", **{name: value})
    assert response.status_code == 400
    assert response.json()["error"].startswith(name)
    assert warlock.fetch("/ai", **{name: value}).status_code == 400


@pytest.mark.parametrize("trace_id", ["a/b/", "50% off?#&", "日本語", " two\nlines "])
def test_a_run_id_may_hold_any_characters(warlock, trace_id):
    collect(span("Odd"), trace_id)
    assert warlock.run(trace_id)["traceId"] == trace_id
    [link] = re.findall(r'class="row run" href="/__warlock([^"]*)"', warlock.fetch("/ai").text)
    assert "<h2>Odd</h2>" in warlock.send("GET", html.unescape(link)).text
    assert warlock.fetch(f"/api/ai/runs/{quote(trace_id)}x").status_code == 404


def test_without_traces_the_tab_says_how_to_enable_it(warlock, monkeypatch):
    monkeypatch.setattr(conf, "installed", False)
    answer = warlock.get("/api/ai")
    assert (answer["available"], answer["runs"]) == (False, [])
    assert "INSTALLED_APPS" in answer["message"]
    page = text_of(warlock.fetch("/ai", run="any"))
    assert [sentence in page for sentence in answer["message"].split(". ")] == [True, True]


def test_an_unusable_store_says_how_to_fix_it(warlock, tmp_path):
    (tmp_path / "taken").write_text("a file in the folder's place")
    warlock.configure(DATA_DIR=tmp_path / "taken", DATABASE=None)
    answer = warlock.get("/api/ai")
    assert (answer["available"], answer["runs"]) == (False, [])
    assert "DATA_DIR" in answer["message"]
    assert "DATA_DIR" in text_of(warlock.send("GET", "/ai", headers={"HX-Request": "true"}))
    assert warlock.fetch("/api/ai/runs/any").status_code == 503


def test_a_run_shows_its_retry_split_compactions_and_marks(warlock):
    text = text_of(warlock.fetch("/ai", run=collect(eventful())))
    assert "429, waited 1.0 s, then 200" in text
    assert "find_order inferred" in text
    assert "Round 2 cut off" in text
    assert "3,000 in (incl. 2,048 cache read) · 50 out" in text
    assert "Fresh input $0.000293 Cache read $0.000154 Output $0.000042" in text
    assert text.index("Compaction decisions") < text.index(
        "Spans"
    )  # A long run's spans have no end in sight.
    assert "applied 1 18,200 provider over budget 1–14 skipped 2 900 estimate — —" in text


def test_attempts_are_drawn_with_the_wait_between_them(warlock):
    page = warlock.fetch("/ai", run=collect(eventful())).text
    bars = re.findall(r'<rect x="([\d.]+)%" width="([\d.]+)%" data-kind="(\w+)"', page)
    assert {("0.0", "5.0", "failed"), ("5.0", "50.0", "wait"), ("55.0", "20.0", "model")} <= set(bars)
    assert ("80.0", "20.0", "incomplete") in bars


def test_a_real_call_shows_no_content(warlock, provider, openai_client):
    provider.queue(error(429, retry_after=0.01), Answer("The secret answer", finish="length"))
    openai_client.chat.completions.create(
        model="gpt-4o-mini", messages=[{"role": "user", "content": "My secret"}]
    )
    [run] = warlock.runs()
    page = warlock.fetch("/ai", run=run["traceId"])
    assert "secret" not in page.text
    assert 'data-tone="ok"' not in page.text.partition('id="detail"')[0]
    assert re.search(r"cut off.*429, waited .*, then 200", text_of(page))
    [model_call] = spans(warlock.run(run["traceId"]), "model")
    assert f"/__warlock/calls/{model_call['spanId']}" in page.text


def test_unknown_figures_are_never_zero(warlock):
    collect(call("Unknown price", model="house-model"))
    collect(call("No usage", usage={}))
    text = text_of(warlock.fetch("/ai"))
    assert "Cost unpriced" in text
    assert "— in — out" in text
    assert "$" not in text


@pytest.mark.parametrize("path", ["", "/ai"])
def test_a_request_filter_opens_that_requests_run(warlock, three_runs, path):
    page = warlock.fetch(path, requestId="r1").text
    assert re.findall(r'<li id="run-(\w+)"', page) == ["a"]
    assert 'class="waterfall"' in page


def test_a_run_links_to_its_request_while_that_is_kept(warlock, client):
    warlock.configure(MAX_REQUESTS=1)
    response = client.get("/named-run/linked/")
    assert (
        f'href="/__warlock/requests/{response["X-Request-ID"]}"'
        in warlock.fetch("/ai", run=response.text).text
    )
    client.get("/ping/")
    assert "Open HTTP request" not in text_of(warlock.fetch("/ai", run=response.text))


def test_a_long_run_loads_rows_and_details_on_demand(warlock):
    tools = [
        span("tool", type="tool", at=n, spanId=f"n{n}", attributes={"row": f"#{n}!"}) for n in range(250)
    ]
    page = warlock.fetch("/ai", run=collect(span("Batch", *tools), "long")).text
    later = re.findall(r'wf-later" data-load="/__warlock([^"]*)"', page)
    parts = [page, *(warlock.send("GET", html.unescape(url)).text for url in later)]
    assert [part.count('class="wf-row"') for part in parts] == [100, 100, 51]
    assert "#249!" not in parts[-1]
    assert "#249!" in warlock.fetch("/ai/span", run="long", span="n249").text


def test_the_dock_names_a_hook_that_is_off_and_a_wrong_setting(warlock, monkeypatch):
    monkeypatch.setitem(safety.broken_hooks, "httpx", "send is gone")
    warlock.configure(MAX_REQUEST=5)
    text = text_of(warlock.fetch("/ai"))
    assert re.search("The httpx hook is off.*send is gone", text)
    assert "Did you mean 'MAX_REQUESTS'?" in text


def test_a_call_that_names_no_model_is_still_a_call(warlock):
    collect(call(model=None), "a")
    text = text_of(warlock.fetch("/ai"))
    assert "Unknown model" in text and "No model calls" not in text
