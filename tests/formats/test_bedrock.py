import pytest

from tests.formats.samples import SAMPLES
from tests.formats.wire import (
    answer_of,
    aws_frame,
    counts_of,
    invoke_frames,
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
        {
            "choices": [{"text": "Hi", "stop_reason": "length"}],
            "prompt_token_count": 4,
            "generation_token_count": 2,
        },
    ],
    ids=["llama", "titan", "mistral", "deepseek"],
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
