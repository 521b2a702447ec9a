"""Each finding as a user meets it, and the cases in which it must stay silent."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

import traces
from example.provider import Answer, ToolCall, Usage, error, raw
from tests.support.api import spans
from tests.support.waiting import eventually
from traces.store.backend import FILE_NAME
from traces.store.writer import writer

RULES = " ".join(f"Rule {number}: be kind to every customer." for number in range(300))
ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
HI = [{"role": "user", "content": "Hi"}]


def tool(name, parameters=ORDER):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def findings(warlock, kind=None):
    found = [finding for row in reversed(warlock.runs()) for finding in row["findings"]]
    return [finding for finding in found if kind in (None, finding["kind"])]


def in_the_trace(warlock, finding):
    [shown] = [
        f for f in warlock.get(f"/api/calls/{finding['spanId']}")["findings"] if f["kind"] == finding["kind"]
    ]
    return shown


@pytest.fixture
def ask(warlock, provider, openai_client):
    warlock.configure(PROVIDERS={"127.0.0.1": "openai"})

    def ask(system=RULES, messages=HI, answer="Hello", cached=0, input=3000, finish=None, **options):
        reply = {"tool_calls": [answer]} if isinstance(answer, ToolCall) else {"text": answer}
        usage = Usage(input=input, output=50, cached=cached)
        provider.queue(Answer(**reply, usage=usage, **({"finish": finish} if finish else {})))
        prompt = [{"role": "system", "content": system}, *messages]
        return (
            openai_client.chat.completions.create(model="gpt-4o", messages=prompt, **options)
            .choices[0]
            .message
        )

    return ask


@pytest.fixture
def ask_claude(warlock, provider, anthropic_client):
    warlock.configure(PROVIDERS={"127.0.0.1": "anthropic"})

    def ask(text=RULES, marked=True, tail="", model="claude-sonnet-4-6", **usage):
        provider.queue(Answer("Hello", usage=Usage(output=10, **{"cached": 0, "cache_write": 0} | usage)))
        system = [
            {"type": "text", "text": text} | ({"cache_control": {"type": "ephemeral"}} if marked else {})
        ]
        system += [{"type": "text", "text": tail}] if tail else []
        anthropic_client.messages.create(model=model, max_tokens=100, system=system, messages=HI)

    return ask


@pytest.mark.parametrize("record_content", [True, False])
def test_a_time_in_the_system_prompt_is_named_as_the_cause(warlock, ask, record_content):
    warlock.configure(RECORD_CONTENT=record_content)
    for now in ("12:00", "12:01"):
        ask(f"It is {now}. {RULES}")
    [miss] = findings(warlock)
    assert (miss["kind"], miss["cause"], miss["place"]) == ("cache-miss", "prefix-changed", "system prompt")
    assert (miss["inferred"], miss["position"], miss["tokensLost"]) == (True, 10, 3000)
    assert miss["costLost"] == pytest.approx(3000 * 1.25 / 1e6)
    assert "12:0" not in json.dumps(miss)
    if record_content:
        assert in_the_trace(warlock, miss)["evidence"] == 'system prompt, "12:00" → "12:01"'


def test_a_wait_for_the_store_between_two_calls_costs_no_finding(warlock, ask):
    warlock.configure(DATABASE=None)
    ask(f"It is 12:00. {RULES}")
    warlock.flush()
    with closing(sqlite3.connect(warlock.data_dir / FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        ask(f"It is 12:01. {RULES}")
        eventually(lambda: writer.problem)
    assert [finding["kind"] for finding in findings(warlock)] == ["cache-miss"]


def test_reordered_tools_are_told_from_changed_ones(warlock, ask):
    ask(tools=[tool("a"), tool("b")])
    ask(tools=[tool("b"), tool("a")])
    ask(tools=[tool("b"), tool("a"), tool("c")])
    reordered, changed = findings(warlock)
    assert (reordered["cause"], changed["cause"], changed["position"]) == (
        "tools-reordered",
        "prefix-changed",
        3,
    )
    assert in_the_trace(warlock, changed)["evidence"] == "tool c, added"


def test_a_redefined_tool_is_quoted_by_its_field(warlock, ask):
    ask(tools=[tool("a")])
    ask(tools=[tool("a", ORDER | {"properties": {"id": {"type": "integer", "enum": [1]}}})])
    [miss] = findings(warlock)
    assert in_the_trace(warlock, miss)["evidence"] == "tool a, id.enum, added"


def test_an_edited_history_is_a_miss_within_its_conversation(warlock, ask):
    with traces.run("chat", session_id="s"):
        answer = {
            "role": "assistant",
            "content": ask("Be brief.", [{"role": "user", "content": f"old {RULES}"}]).content,
        }
        ask("Be brief.", [{"role": "user", "content": f"new {RULES}"}, answer, *HI])
    [miss] = findings(warlock)
    assert in_the_trace(warlock, miss)["evidence"] == 'message 1, "old" → "new"'


def test_a_cache_expires(warlock, ask_claude, monkeypatch):
    ask_claude(input=10, cache_write=3000)
    traces.flush()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    ask_claude(input=10, cache_write=3000)
    [miss] = findings(warlock)
    assert (miss["cause"], "10 minutes" in miss["message"]) == ("expired", True)
    assert miss["costLost"] == pytest.approx(3000 * (3.75 - 0.30) / 1e6)


def test_a_cache_that_was_asked_to_last_has_not_expired(warlock, ask, monkeypatch):
    lasting = {"extra_body": {"prompt_cache_options": {"ttl": "12h"}}}
    ask(**lasting)
    traces.flush()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 7200)
    ask(**lasting)
    assert findings(warlock) == []


def test_a_missing_marker_is_named(warlock, ask_claude):
    for _ in range(2):
        ask_claude(marked=False, input=3000)
    assert [miss["cause"] for miss in findings(warlock)] == ["no-marker"]


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param([{}], id="a first call"),
        pytest.param(
            [{"system": "At 1", "input": 900}, {"system": "At 2", "input": 900}], id="below the minimum"
        ),
        pytest.param([{}, {"system": f"{RULES} At 2", "cached": 2944}], id="a hit"),
        pytest.param([{}, {}], id="no cause to be seen"),
        pytest.param([{}, {"system": "Translate into French. " * 500}], id="an unrelated prompt"),
        pytest.param(
            [{"system": f"At {n}", "messages": [{"role": "user", "content": str(n) * 9000}]} for n in (1, 2)],
            id="little in common",
        ),
        pytest.param([{"system": f"{n} {RULES}", "cached": None} for n in (1, 2)], id="no cache figures"),
    ],
)
def test_no_cache_miss_is_claimed(warlock, ask, calls):
    for options in calls:
        ask(**options)
    assert findings(warlock) == []


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param(
            [{"marked": False, "input": 3000}, {"input": 10, "cache_write": 2990}], id="a first write"
        ),
        pytest.param(
            [{"marked": False, "input": 3000, "model": "claude-haiku-4-5"}] * 2, id="below its minimum"
        ),
        pytest.param(
            [
                {"tail": "At 1", "input": 900, "cache_write": 3000},
                {"tail": "At 2", "input": 900, "cached": 3000},
            ],
            id="a change after the marker",
        ),
    ],
)
def test_no_miss_of_a_marked_cache_is_claimed(warlock, ask_claude, calls):
    for options in calls:
        ask_claude(**options)
    assert findings(warlock) == []


def test_the_providers_own_reason_wins(warlock, provider, anthropic_client):
    usage = {"input_tokens": 3000, "output_tokens": 1, "cache_read_input_tokens": 0}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "stop_reason": "end_turn"}
    provider.queue(
        raw(message | {"usage": usage, "diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}})
    )
    anthropic_client.messages.create(model="claude-sonnet-4-6", max_tokens=5, messages=HI)
    [miss] = findings(warlock)
    assert (miss["inferred"], miss["providerReason"]) == (False, "tools_changed")


@pytest.mark.parametrize(("options", "limit"), [({"max_tokens": 50}, "max-tokens"), ({}, "provider")])
def test_a_cut_off_answer_names_its_limit(warlock, ask, options, limit):
    ask(finish="length", **options)
    [cut] = findings(warlock)
    assert (cut["kind"], cut["limit"], cut.get("maxTokens")) == (
        "truncated",
        limit,
        options.get("max_tokens"),
    )
    assert __file__ in cut["callSite"]
    assert in_the_trace(warlock, cut)["message"] == cut["message"]


def test_a_retry_says_what_it_cost(warlock, provider, ask):
    provider.queue(error(429, retry_after=0.05))
    ask()
    [retry] = findings(warlock)
    assert (retry["kind"], retry["retries"], "429" in retry["message"]) == ("retried", 1, True)
    assert retry["timeLost"] >= 50


def loop(ask, requests, tools=None):
    messages = list(HI)
    for number, request in enumerate([*requests, "Done"]):
        message = ask(
            "Be brief.", messages, request, input=100, tools=tools[number] if tools else [tool("order")]
        )
        for call in message.tool_calls or ():
            messages += [message, {"role": "tool", "tool_call_id": call.id, "content": "Not found"}]


@pytest.mark.parametrize(
    ("ids", "counts"), [([1, 1, 1], [3]), ([1, 2, 1, 2, 1], [3]), ([1, 1], []), ([1, 2, 3], [])]
)
def test_a_tool_loop_is_the_same_arguments_in_three_rounds(warlock, ask, ids, counts):
    loop(ask, [ToolCall("order", {"id": id}) for id in ids])
    assert [(finding["kind"], finding["count"]) for finding in findings(warlock)] == [
        ("tool-loop", n) for n in counts
    ]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (ToolCall("oder", {"id": 1}), "unknown-tool"),
        (ToolCall("order", '{"id": SECRET'), "invalid-json"),
        (ToolCall("order", {"id": "SECRET"}), "schema"),
    ],
)
def test_a_tool_call_that_cannot_work(warlock, ask, request_, cause):
    loop(ask, [request_])
    [found] = findings(warlock)
    assert (found["kind"], found["cause"], "SECRET" in json.dumps(found)) == ("tool-error", cause, False)
    assert ("SECRET" in in_the_trace(warlock, found).get("evidence", "")) == (cause == "schema")


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "OBJECT", "properties": {"id": {"type": "STRING", "nullable": True}}},
        {"type": "object", "properties": {"id": {"type": "nonsense"}}},
        {"type": "object", "properties": {"id": {"$ref": "REMOTE/schema"}}},
    ],
)
def test_a_schema_that_is_odd_is_not_the_models_fault(warlock, provider, ask, schema):
    schema = json.loads(json.dumps(schema).replace("REMOTE", provider.url))
    ask(answer=ToolCall("order", {"id": None}), tools=[tool("order", schema)])
    assert (findings(warlock), len(provider.received)) == ([], 1)


def test_arguments_that_were_cut_off_are_not_a_tool_error(warlock, ask):
    ask(answer=ToolCall("order", '{"id": '), finish="length", tools=[tool("order")])
    assert [finding["kind"] for finding in findings(warlock)] == ["truncated"]


def test_a_tool_that_raises(warlock):
    with traces.run("agent"), pytest.raises(KeyError), traces.tool("order"):
        raise KeyError
    [found], [failed] = findings(warlock), spans(warlock.only_run(), "tool")
    assert (found["message"], found["spanId"]) == ("The tool order raised KeyError.", failed["spanId"])


def test_a_schema_that_changes_between_rounds(warlock, ask):
    same, wider = [tool("order")], [tool("order", ORDER | {"required": []}), tool("new")]
    loop(ask, [ToolCall("order", {"id": 1}), ToolCall("order", {"id": 2})], [same, same, wider])
    [found] = findings(warlock)
    assert (found["kind"], found["spanId"]) == (
        "schema-changed",
        spans(warlock.only_run(), "model")[2]["spanId"],
    )
    assert in_the_trace(warlock, found)["evidence"] == "order"


def test_a_provider_that_names_the_limit_is_believed(warlock, provider, anthropic_client):
    provider.queue(Answer("Cut", finish="length", usage=Usage(input=9, output=5)))
    anthropic_client.messages.create(model="m", max_tokens=100, messages=HI)
    assert [(cut["limit"], cut["maxTokens"]) for cut in findings(warlock)] == [("max-tokens", 100)]


@pytest.mark.parametrize(
    ("prompt", "evidence"),
    [(f"At {{}}. {RULES}", ['message 1, "12:00" → "12:01"']), (f"{RULES} At {{}}.", [])],
    ids=["before the long part", "after it"],
)
def test_a_time_in_the_first_message_is_a_miss_if_much_follows_it(warlock, ask, prompt, evidence):
    for now in ("12:00", "12:01"):
        ask("Be brief.", [{"role": "user", "content": prompt.format(now)}])
    assert [in_the_trace(warlock, miss)["evidence"] for miss in findings(warlock)] == evidence


@pytest.mark.parametrize(("marked", "misses"), [("question", 1), ("request", 1), ("system", 0)])
def test_a_marker_behind_what_varies_is_named(warlock, provider, anthropic_client, marked, misses):
    def marker(place):
        return {"cache_control": {"type": "ephemeral"}} if place == marked else {}

    for question in ("Why?", "How?"):
        provider.queue(Answer("So.", usage=Usage(input=3, output=1, cached=0, cache_write=3000)))
        anthropic_client.messages.create(
            model="claude-sonnet-4-6",
            max_tokens=5,
            system=[{"type": "text", "text": RULES, **marker("system")}],
            messages=[
                {"role": "user", "content": [{"type": "text", "text": question, **marker("question")}]}
            ],
            extra_body=marker("request"),
        )
    said = [(miss["place"], "cache marker" in miss["message"]) for miss in findings(warlock)]
    assert said == [("message", True)] * misses
