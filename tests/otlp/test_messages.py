"""Reported messages, as model traces."""

import json

import pytest

from example.provider import raw
from tests.otlp.reports import JSON, PROTOBUF, agent, chat, report, stored_bytes, tool

ARGUMENTS = {"order": 7}
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}
FUNCTION = {"name": "lookup", "parameters": SCHEMA}
OPENAI_CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "lookup", "arguments": json.dumps(ARGUMENTS)},
}


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def flat(prefix, entries):
    return {f"{prefix}.{i}.{name}": value for i, entry in enumerate(entries) for name, value in entry.items()}


QUESTION = said("user", "Where is it?")
ASKING = {
    "role": "assistant",
    "parts": [{"type": "tool_call", "id": "c1", "name": "lookup", "arguments": ARGUMENTS}],
}
RESULT = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "shipped"}]}
GENAI = {
    "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
    "gen_ai.input.messages": [QUESTION, ASKING, RESULT],
    "gen_ai.output.messages": [said("assistant", "On its way.")],
    "gen_ai.tool.definitions": [{"type": "function", **FUNCTION}],
}
OPENAI_MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where is it?"},
    {"role": "assistant", "tool_calls": [OPENAI_CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
]
DIALECTS = {
    "genai as text": {"attributes": {name: json.dumps(value) for name, value in GENAI.items()}},
    "genai as values": {"attributes": GENAI},
    "genai in an event": {"events": [("gen_ai.client.inference.operation.details", GENAI)]},
    "an event for each message": {
        "attributes": {"gen_ai.tool.definitions": [FUNCTION]},
        "events": [
            ("gen_ai.system.message", {"content": "Be brief."}),
            ("gen_ai.user.message", {"gen_ai.event.content": '{"content": "Where is it?"}'}),
            ("gen_ai.assistant.message", {"tool_calls": json.dumps([OPENAI_CALL])}),
            ("gen_ai.tool.message", {"id": "c1", "content": "shipped"}),
            ("gen_ai.choice", {"finish_reason": "stop", "message": '{"content": "On its way."}'}),
        ],
    },
    "whole texts": {
        "attributes": {"gen_ai.tool.definitions": [FUNCTION], "gen_ai.completion": "On its way."},
        "events": [("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(OPENAI_MESSAGES)})],
    },
    "openllmetry": {
        "attributes": flat("gen_ai.prompt", [*OPENAI_MESSAGES[:2], {"role": "assistant"}, OPENAI_MESSAGES[3]])
        | flat("gen_ai.prompt.2.tool_calls", [{"id": "c1", **OPENAI_CALL["function"]}])
        | flat("gen_ai.completion", [{"role": "assistant", "content": "On its way."}])
        | flat("llm.request.functions", [{"name": "lookup", "parameters": json.dumps(SCHEMA)}])
    },
    "openinference": {
        "attributes": {"openinference.span.kind": "LLM"}
        | flat(
            "llm.input_messages",
            [
                {"message.role": "system", "message.content": "Be brief."},
                {"message.role": "user"}
                | flat(
                    "message.contents",
                    [{"message_content.type": "text", "message_content.text": "Where is it?"}],
                ),
                {"message.role": "assistant", "message.tool_calls.0.tool_call.id": "c1"}
                | {
                    f"message.tool_calls.0.tool_call.function.{k}": v
                    for k, v in OPENAI_CALL["function"].items()
                },
                {"message.role": "tool", "message.tool_call_id": "c1", "message.content": "shipped"},
            ],
        )
        | flat("llm.output_messages", [{"message.role": "assistant", "message.content": "On its way."}])
        | flat("llm.tools", [{"tool.json_schema": json.dumps({"type": "function", "function": FUNCTION})}])
    },
    "vercel": {
        "attributes": {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.prompt.messages": json.dumps(
                [
                    OPENAI_MESSAGES[0],
                    {"role": "user", "content": [{"type": "text", "text": "Where is it?"}]},
                    {
                        "role": "assistant",
                        "content": [
                            {
                                "type": "tool-call",
                                "toolCallId": "c1",
                                "toolName": "lookup",
                                "input": ARGUMENTS,
                            }
                        ],
                    },
                    {
                        "role": "tool",
                        "content": [
                            {
                                "type": "tool-result",
                                "toolCallId": "c1",
                                "output": {"type": "text", "value": "shipped"},
                            }
                        ],
                    },
                ]
            ),
            "ai.prompt.tools": [json.dumps({"type": "function", "name": "lookup", "inputSchema": SCHEMA})],
            "ai.response.text": "On its way.",
        }
    },
}


def exchange(messages, answer):
    return {"gen_ai.input.messages": json.dumps(messages), "gen_ai.output.messages": json.dumps([answer])}


def exposure(warlock, call):
    return warlock.get(f"/api/calls/{call['spanId']}")


def items(warlock):
    [row] = warlock.get("/api/conversations")["conversations"]
    return [
        item for trace in warlock.get(f"/api/conversations/{row['id']}")["traces"] for item in trace["items"]
    ]


def count(warlock, kind):
    return sum(item["kind"] == kind for item in items(warlock))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_convention_gives_the_same_exposure(warlock, dialect):
    report(warlock, call := chat(**DIALECTS[dialect]), content_type=PROTOBUF)
    shown = exposure(warlock, call)
    assert (shown["source"], shown["response"]["text"]) == ("reported", "On its way.")
    assert [section["text"] for section in shown["sections"]] == ["Be brief."]
    assert [entry["name"] for entry in shown["tools"]] == ["lookup"]
    question, asking, result = shown["messages"]
    assert [message["role"] for message in shown["messages"]] == ["user", "assistant", "tool"]
    assert (question["text"], result["text"], result["parts"][0]["id"]) == ("Where is it?", "shipped", "c1")
    [asked] = asking["parts"]
    assert (asked["id"], asked["name"], json.loads(asked["arguments"])) == ("c1", "lookup", ARGUMENTS)


def test_a_tool_loop_sent_backwards_and_twice_is_one_turn(warlock):
    root = agent({"gen_ai.conversation.id": "chat-1"})
    first = chat(exchange([QUESTION], ASKING) | {"gen_ai.request.temperature": 0.5}, parent=root)
    used = tool({"gen_ai.tool.call.id": "c1"}, parent=root, at=1)
    second = chat(exchange([QUESTION, ASKING, RESULT], said("assistant", "On its way.")), parent=root, at=2)
    for content_type in (JSON, PROTOBUF):
        report(warlock, root, second, used, first, first, content_type=content_type)
    assert [exposure(warlock, call)["round"] for call in (first, second)] == [1, 2]
    assert exposure(warlock, first)["parameters"] == {"temperature": 0.5}
    assert [count(warlock, kind) for kind in ("request", "tool-ran", "tool-result", "turn-ended")] == [
        2,
        1,
        1,
        1,
    ]
    assert warlock.get("/api/conversations")["conversations"][0]["sessionId"] == "chat-1"


def test_a_call_sent_again_after_its_run_was_cleared_is_not_logged_again(warlock):
    report(warlock, call := chat(GENAI))
    warlock.send("DELETE", "/api/requests")
    report(warlock, call)
    assert count(warlock, "request") == 1


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("inner_content", [GENAI, {}], ids=["both", "outer"])
def test_layers_give_one_call_under_the_id_that_counts(warlock, together, inner_content):
    outer = chat(GENAI)
    inner = chat(inner_content, parent=outer)
    for batch in [(outer, inner)] if together else [(inner,), (outer,)]:
        report(warlock, *batch)
    assert (count(warlock, "request"), exposure(warlock, inner)["response"]["text"]) == (1, "On its way.")


@pytest.mark.parametrize("wire_first", [True, False])
def test_what_the_wire_saw_is_there_once(warlock, provider, openai_client, wire_first):
    choice = {"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}
    provider.queue(raw({"id": "chatcmpl-42", "choices": [choice]}))
    framework = chat(GENAI)
    steps = [
        lambda: openai_client.chat.completions.create(model="gpt-4o", messages=OPENAI_MESSAGES[:2]),
        lambda: report(warlock, chat({"gen_ai.response.id": "chatcmpl-42"}, parent=framework), framework),
    ]
    for step in steps if wire_first else reversed(steps):
        step()
    assert count(warlock, "request") == 1
    [seen] = warlock.only_run()["root"]["children"]
    assert exposure(warlock, seen)["source"] == "wire"


def test_messages_that_a_length_limit_cut_off_are_kept_as_text(warlock):
    cut = json.dumps([QUESTION])[:-6]
    report(warlock, call := chat({"gen_ai.input.messages": cut}))
    assert [message["text"] for message in exposure(warlock, call)["messages"]] == [cut]


def test_messages_are_masked(warlock):
    key = "sk-proj-Abc123Abc123Abc123Abc123"
    report(warlock, call := chat(exchange([said("user", f"Use {key}")], said("assistant", key))))
    shown = exposure(warlock, call)
    assert (shown["messages"][0]["text"], shown["response"]["text"]) == ("Use [redacted]", "[redacted]")


def test_nothing_is_kept_while_content_is_not_recorded(warlock):
    warlock.configure(RECORD_CONTENT=False)
    report(warlock, chat(GENAI))
    assert (len(warlock.runs()), warlock.get("/api/conversations")["total"]) == (1, 0)
    assert b"Where is it" not in stored_bytes(warlock)


def test_a_call_without_messages_has_no_model_trace(warlock):
    report(warlock, chat())
    assert warlock.get("/api/conversations")["total"] == 0


def test_the_page_labels_a_reported_call_and_offers_no_copy_as_sent(warlock):
    report(warlock, call := chat(**next(iter(DIALECTS.values()))))
    page = warlock.fetch(f"/calls/{exposure(warlock, call)['spanId']}").text
    assert "not seen on the wire" in page
    assert "Copy as" not in page and "as sent" not in page
