"""Spans that come late, out of order or twice, and calls that several layers saw."""

import itertools
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from example.provider import raw
from tests.otlp.reports import START_NS, TRACE, agent, chat, report, span, tool, total
from tests.support.api import spans
from traces.store import reported, status
from traces.store.connection import session
from traces.store.models.reported import HeldSpan
from traces.store.models.runs import Span

RESPONSE = {"gen_ai.response.id": "chatcmpl-42"}
TOTALS = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 20}

_traces = itertools.count(1)


def rows(warlock):
    warlock.flush()
    with session():
        return Span.objects.count(), HeldSpan.objects.count()


def shape(node):
    return (node["name"], [shape(child) for child in node["children"]])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(order=st.permutations([*range(6), *range(3)]), size=st.integers(1, 4))
def test_any_order_and_repetition_give_the_same_run(warlock, order, size):
    root = span("GET /ask", {"http.route": "/ask"}, trace=f"{next(_traces):032x}", lasts=20)
    helper = agent({"gen_ai.usage.input_tokens": 200, "gen_ai.usage.output_tokens": 40}, parent=root, at=1)
    used = tool(parent=helper, at=4)
    trace = [
        root,
        span("SELECT", parent=root),
        helper,
        chat(parent=helper, at=2),
        used,
        chat(parent=used, at=4),
    ]
    for start in range(0, len(order), size):
        report(warlock, *(trace[index] for index in order[start : start + size]))
    run = warlock.run(root["traceId"])
    call = ("chat gpt-4o", [])
    assert shape(run["root"]) == ("GET /ask", [("SELECT", []), ("support", [call, ("lookup", [call])])])
    assert (run["usage"]["total"], rows(warlock)[1]) == (240, 0)


def test_calls_whose_root_never_comes_get_an_inferred_one(warlock):
    absent = agent()
    report(warlock, chat(parent=absent), chat(parent=absent, at=2))
    run = warlock.only_run()
    assert (run["root"]["attributes"], run["usage"]["total"]) == ({"implicit": True}, 240)


def test_an_agent_under_a_remote_parent_is_the_root(warlock):
    top = agent(parent=span("elsewhere"), status={"code": 2, "message": "gave up"})
    report(warlock, chat(parent=top), top)
    [run] = warlock.runs()
    assert (run["name"], run["status"]) == ("support", "failed")


def test_parents_in_a_circle_still_give_a_run(warlock):
    first, second = chat(), chat()
    first["parentSpanId"], second["parentSpanId"] = second["spanId"], first["spanId"]
    report(warlock, first, second)
    assert {first["spanId"], second["spanId"]} < {step["spanId"] for step in spans(warlock.only_run())}


def test_plain_traces_are_no_runs_and_do_not_stay(warlock, monkeypatch):
    monkeypatch.setattr(reported, "MAX_HELD", 5)
    report(warlock, *(span("GET /", trace=f"{number:032x}") for number in range(1, 21)))
    assert (warlock.runs(), rows(warlock)) == ([], (0, 5))
    monkeypatch.setattr(reported, "HELD_FOR_S", -1)
    report(warlock, span("GET /"))
    assert rows(warlock) == (0, 0)


def test_reported_runs_are_pruned_like_others(warlock):
    warlock.configure(MAX_REQUESTS=3)
    report(warlock, *(chat(parent=span("absent", trace=f"{number:032x}")) for number in range(1, 11)))
    assert (len(warlock.runs()), rows(warlock)) == (3, (3, 0))


def test_an_endless_trace_is_cut_and_the_loss_counted(warlock, monkeypatch):
    monkeypatch.setattr(reported, "MAX_RUN_SPANS", 3)
    root = agent()
    report(warlock, *(chat(parent=root) for _ in range(5)), root)
    assert [step["type"] for step in spans(warlock.only_run())] == ["agent", "model", "model", "model"]
    assert sum(status.current().losses.values()) == 2


def test_aggregated_usage_is_never_added(warlock):
    root = agent({"gen_ai.aggregated_usage.input_tokens": 200, "gen_ai.aggregated_usage.output_tokens": 40})
    report(warlock, root, chat(parent=root), chat(parent=root, at=2))
    assert total(warlock) == 240


@pytest.mark.parametrize("inner_tokens", [(100, 20), ()])
def test_layers_around_a_call_count_once(warlock, inner_tokens):
    outer = chat(lasts=3)
    middle = chat(parent=outer, lasts=2)
    retrying = span("retrying", parent=middle)
    report(warlock, outer, middle, retrying, chat(parent=retrying, tokens=inner_tokens))
    [run] = warlock.runs()
    assert (run["calls"], run["usage"]["total"], run["costPartial"]) == (1, 120, False)


def test_a_cut_off_answer_that_only_the_outer_layer_reports_is_kept(warlock):
    root = agent()
    outer = chat({"gen_ai.response.finish_reasons": ["length"]}, parent=root)
    report(warlock, root, outer, chat(parent=outer))
    [run] = warlock.runs()
    assert (run["status"], run["truncatedTrips"]) == ("incomplete", 1)


@pytest.mark.parametrize(("second_at", "expected"), [(0.1, 120), (2, 240)])
def test_siblings_with_one_response_id_are_one_call_if_they_overlap(warlock, second_at, expected):
    root = agent()
    report(warlock, root, chat(RESPONSE, parent=root), chat(RESPONSE, parent=root, at=second_at))
    assert total(warlock) == expected


@pytest.fixture
def call_on_wire(warlock, provider, openai_client):
    def call():
        choice = {"index": 0, "message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 20}
        provider.queue(raw({"id": "chatcmpl-42", "model": "gpt-4o", "choices": [choice], "usage": usage}))
        openai_client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hello"}])
        warlock.flush()

    return call


@pytest.mark.parametrize("wire_first", [True, False])
@pytest.mark.parametrize("with_agent", [True, False])
def test_a_call_that_the_wire_saw_counts_once(warlock, call_on_wire, wire_first, with_agent):
    root = agent(TOTALS) if with_agent else span("GET /ask")
    framework = chat(parent=root)
    steps = [call_on_wire, lambda: report(warlock, chat(RESPONSE, parent=framework), framework, root)]
    for step in steps if wire_first else reversed(steps):
        step()
    runs = warlock.runs()
    assert (total(warlock), sum(run["calls"] for run in runs), len(runs)) == (120, 1, 1 + with_agent)
    if with_agent:
        [seen] = spans(warlock.run(next(run["traceId"] for run in runs if run["calls"])), "model")
        assert {copy["attributes"]["sameCallAs"] for copy in spans(warlock.run(TRACE), "copy")} == {
            seen["spanId"]
        }


def test_openinference_is_matched_by_the_response_that_it_quotes(warlock, call_on_wire):
    call_on_wire()
    quoted = {"openinference.span.kind": "LLM", "output.value": '{"id":"chatcmpl-42","usage":{}}'}
    report(warlock, chat(quoted, tokens=(99, 19), at=time.time() - START_NS / 1e9 - 1))
    assert total(warlock) == 120


@pytest.mark.parametrize("wire_first", [True, False])
@pytest.mark.parametrize(
    ("differences", "copies"),
    [
        ({}, 1),
        ({"tokens": (100, 21)}, 0),
        ({"attributes": {"gen_ai.request.model": "gpt-5"}}, 0),
        ({"tokens": ()}, 0),
        ({"lasts": 0.9}, 0),
    ],
)
def test_without_a_response_id_a_call_is_known_by_its_time_model_and_counts(
    warlock, call_on_wire, wire_first, differences, copies
):
    """Two such reports side by side are two calls, so only one of them can be the wire's."""
    options = {
        "at": time.time() - START_NS / 1e9 - 1,
        "lasts": 100,
        "parent": (root := agent()),
        **differences,
    }
    steps = [call_on_wire, lambda: report(warlock, root, chat(**options), chat(**options))]
    for step in steps if wire_first else reversed(steps):
        step()
    assert sum(run["calls"] for run in warlock.runs()) == 3 - copies
    assert [copy["attributes"]["sameCallInferred"] for copy in spans(warlock.run(TRACE), "copy")] == [
        True
    ] * copies


def test_a_reused_response_id_is_another_call(warlock, call_on_wire):
    call_on_wire()
    report(warlock, chat(RESPONSE, tokens=(7, 3)))
    assert total(warlock) == 130
