import datetime
import json

import pytest

import traces
from tests.runs.factories import call, span, trace
from traces.store import status


def test_a_run_from_the_api_can_be_collected_again_unchanged(warlock):
    traces.collect(
        trace("first", call(), span("search", "tool", call(usage={"cachedTokens": 50})), sessionId="s")
    )
    before = warlock.run("first")
    traces.collect(before)
    assert warlock.run("first") == before
    assert (before["usage"]["total"], before["sessionId"]) == (220, "s")


def test_the_same_id_replaces_the_earlier_run(warlock):
    traces.collect(trace("t", call(), call()))
    traces.flush()
    traces.collect(trace("t", call(input=1, output=1)))
    assert [row["usage"]["total"] for row in warlock.runs()] == [2]


def test_content_and_unknown_keys_are_dropped(warlock):
    traces.collect(trace("t", call() | {"input": "PRIVATE", "output": {"text": "PRIVATE"}}, extra="PRIVATE"))
    assert "PRIVATE" not in json.dumps(warlock.run("t"))
    assert not any(b"PRIVATE" in path.read_bytes() for path in warlock.data_dir.glob("*"))


def test_a_compactions_summary_is_dropped(warlock):
    decision = {"type": "applied", "tripIndex": 1, "inputTokens": 9000, "counting": "estimate"}
    root = {"name": "agent", "attributes": {"compactions": [decision | {"summary": "PRIVATE"}]}}
    traces.collect({"traceId": "t", "root": root})
    assert warlock.run("t")["root"]["attributes"] == {"compactions": [decision]}


@pytest.mark.parametrize("trace_id", ["a/b?c#d %41", "../..", "日本語", "x" * 500, "line\nbreak"])
def test_ids_may_hold_any_characters(warlock, trace_id):
    traces.collect(trace(trace_id))
    assert [row["traceId"] for row in warlock.runs()] == [trace_id]
    assert warlock.run(trace_id)["traceId"] == trace_id


def test_both_conventions_of_input_add_up_to_the_whole_prompt(warlock):
    anthropic = call(
        200, 10, "claude-sonnet-4-5", "anthropic", {"cachedTokens": 800, "inputIncludesCache": False}
    )
    traces.collect(trace("mixed", call(1000, 10, usage={"cachedTokens": 800}), anthropic))
    traces.collect(trace("alone", anthropic))
    usage = warlock.run("mixed")["usage"]
    assert (usage["input"], usage["total"], usage["inputIncludesCache"]) == (2000, 2020, True)
    assert (warlock.run("alone")["usage"]["input"], warlock.run("alone")["usage"]["total"]) == (200, 1010)
    aggregate = warlock.get("/api/ai")["aggregate"]
    assert (aggregate["usage"]["input"], aggregate["usage"]["cachedTokens"]) == (3000, 2400)
    assert aggregate["cost"] == pytest.approx(sum(row["cost"] for row in warlock.runs()))


def test_a_parents_own_usage_already_includes_its_children(warlock):
    traces.collect(
        trace("t", root=span("agent", "agent", call(), call(), usage={"input": 200, "output": 20}))
    )
    assert warlock.run("t")["usage"]["total"] == 220


def test_a_total_with_an_unpriced_call_says_that_it_is_partial(warlock):
    traces.collect(trace("some", call(), call(model="unheard-of")))
    traces.collect(trace("none", call(model="unheard-of")))
    rows = {row["traceId"]: row for row in warlock.runs()}
    assert rows["some"]["cost"] > 0 and rows["some"]["costPartial"]
    assert "cost" not in rows["none"] and rows["none"]["costPartial"]


def test_times_may_be_datetimes_and_statuses_any_case(warlock):
    start = datetime.datetime(2027, 1, 2, 11, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))
    traces.collect(trace("t", root=span(status=" Failed ", startedAt=start, endedAt="2027-01-02T10:00:02Z")))
    [row] = warlock.runs()
    assert (row["startedAt"], row["duration"], row["status"]) == (
        "2027-01-02T10:00:00.000000Z",
        2000,
        "failed",
    )


def test_a_very_deep_run_keeps_all_its_usage(warlock):
    root = call()
    for _ in range(3000):
        root = span("level", "agent", root)
    traces.collect(trace("deep", root=root))
    assert warlock.run("deep")["usage"]["total"] == 110


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"traceId": "t"}, "root"),
        (trace("t", call(input="many")), "usage.input"),
        (trace("t", span(status="fine")), "status"),
        (trace("t", span(startedAt="yesterday")), "yesterday".upper()),
    ],
)
def test_a_wrong_run_is_refused_by_name_and_replaces_nothing(warlock, wrong, named):
    traces.collect(trace("t", call()))
    traces.collect(wrong)
    assert warlock.run("t")["usage"]["total"] == 110
    [(reason, count)] = status.current().losses.items()
    assert (named in reason, count) == (True, 1)


def test_a_run_that_contains_itself_is_refused(warlock):
    root = span()
    root["children"].append(root)
    traces.collect(trace("t", root=root))
    assert warlock.runs() == []
    assert sum(status.current().losses.values()) == 1
