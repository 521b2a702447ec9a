import pytest

from tests.formats.samples import SAMPLES
from tests.formats.wire import (
    answer_of,
    aws_frame,
    calls_of,
    counts_of,
    invoke_frames,
    message_of,
    messages_of,
    prompt_of,
    text_of,
    tools_of,
)

CONVERSE = SAMPLES["converse"]
POINT = {"cachePoint": {"type": "default"}}


def test_cache_points_are_markers_and_not_content():
    request = {
        "system": [{"text": "Be brief."}, POINT],
        "messages": [{"role": "user", "content": [{"text": "Hi"}, POINT]}],
        "toolConfig": {"tools": [POINT], "toolChoice": {"any": {}}},
    }
    prompt = prompt_of(CONVERSE.format, request)
    messages = prompt.system + messages_of(CONVERSE.format, prompt)
    assert [(len(message.parts), message.cache_marker) for message in messages] == [(1, True), (1, True)]
    assert (tools_of(CONVERSE.format, prompt), prompt.parameters) == (
        [],
        {"toolConfig": {"toolChoice": {"any": {}}}},
    )


def test_cache_counts_are_apart_from_the_input_and_long_writes_are_noted():
    usage = {
        "inputTokens": 3,
        "cacheWriteInputTokens": 90,
        "cacheDetails": [{"ttl": "1h", "inputTokens": 60}],
    }
    tokens = answer_of(CONVERSE.format, CONVERSE.whole | {"usage": usage}).tokens
    assert (tokens.input_includes_cache, tokens.cache_write_tokens, tokens.cached_tokens) == (False, 90, None)
    assert tokens.billable == {"cache_write_1h_tokens": 60}


def test_a_guardrail_makes_the_answer_incomplete():
    answer = answer_of(CONVERSE.format, CONVERSE.whole | {"stopReason": "guardrail_intervened"})
    assert (answer.status, answer.truncated) == ("incomplete", False)


@pytest.mark.parametrize(
    "body",
    [
        {"generation": "Hi", "prompt_token_count": 4, "generation_token_count": 2, "stop_reason": "length"},
        {
            "inputTextTokenCount": 4,
            "results": [{"outputText": "Hi", "tokenCount": 2, "completionReason": "LENGTH"}],
        },
        invoke_frames(
            {"outputs": [{"text": "H"}]},
            {
                "outputs": [{"text": "i", "stop_reason": "length"}],
                "amazon-bedrock-invocationMetrics": {"inputTokenCount": 4, "outputTokenCount": 2},
            },
        ),
    ],
    ids=["llama", "titan", "mistral"],
)
def test_text_models_are_read_in_their_own_shapes(body):
    answer = answer_of("bedrock-invoke", body)
    assert (text_of(answer), counts_of(answer), answer.truncated) == ("Hi", (4, 2), True)


def test_a_stream_keeps_an_image_and_a_text_that_shares_its_index_with_thinking():
    deltas = [{"reasoningContent": {"text": "Hm"}}, {"text": "Hi"}, {"image": {"source": {"bytes": "AAAA"}}}]
    frames = (aws_frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": delta}) for delta in deltas)
    found = answer_of(CONVERSE.format, b"".join(frames)).parts
    assert [(part.kind, part.text or part.data) for part in found] == [
        ("thinking", "Hm"),
        ("text", "Hi"),
        ("image", "AAAA"),
    ]


@pytest.mark.parametrize(
    "said", [{"text": "Hi"}, {"message": {"content": "Hi"}}], ids=["deepseek", "mistral"]
)
def test_a_choice_may_have_a_stop_reason_and_no_counts(said):
    answer = answer_of("bedrock-invoke", {"choices": [said | {"stop_reason": "length"}]})
    assert (text_of(answer), answer.tokens, answer.status, answer.truncated) == (
        "Hi",
        None,
        "incomplete",
        True,
    )


def test_coheres_tool_calls_and_the_cache_counts_in_a_streams_metrics_are_read():
    metrics = {"inputTokenCount": 4, "outputTokenCount": 2, "cacheReadInputTokenCount": 90}
    frames = invoke_frames(
        {"tool_calls": [{"name": "f", "parameters": {"a": 1}}]},
        {"finish_reason": "COMPLETE", "amazon-bedrock-invocationMetrics": metrics},
    )
    answer = answer_of("bedrock-invoke", frames)
    assert (calls_of(answer), answer.tokens.cached_tokens) == ([(None, "f", '{"a":1}')], 90)


@pytest.mark.parametrize(("action", "status"), [("INTERVENED", "incomplete"), ("NONE", "completed")])
def test_a_guardrails_words_do_not_pass_for_a_whole_answer(action, status):
    verdict = {"amazon-bedrock-guardrailAction": action}
    bodies = [
        ("anthropic", {"content": [{"type": "text", "text": "No."}]} | verdict),
        ("anthropic", invoke_frames({"type": "message_start"}, {"type": "message_stop"} | verdict)),
        ("bedrock-invoke", {"generation": "No."} | verdict),
    ]
    assert [answer_of(*body).status for body in bodies] == [status] * 3


def test_a_documents_context_is_shown_with_it():
    converse = {"document": {"source": {"text": "Body"}, "context": "Old"}}
    anthropic = {"type": "document", "source": {"type": "text", "data": "Body"}, "context": "Old"}
    for format, block in [(CONVERSE.format, converse), ("anthropic", anthropic)]:
        assert text_of(message_of(format, {"role": "user", "content": [block]}), "document") == "Old\n\nBody"
