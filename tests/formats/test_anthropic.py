import pytest

from tests.formats.samples import SAMPLES
from tests.formats.wire import (
    answer_of,
    calls_of,
    counts_of,
    invoke_frames,
    message_of,
    named_sse,
    prompt_of,
    text_of,
)

SAMPLE = SAMPLES["anthropic"]


def answer_with(**fields):
    return answer_of("anthropic", SAMPLE.whole | fields)


@pytest.mark.parametrize(
    ("reason", "status", "truncated"),
    [
        ("max_tokens", "incomplete", True),
        ("model_context_window_exceeded", "incomplete", True),
        ("refusal", "incomplete", False),
        ("server_timeout", "incomplete", False),
        ("pause_turn", "completed", False),
        ("stop_sequence", "completed", False),
    ],
)
def test_the_stop_reason_gives_the_status(reason, status, truncated):
    answer = answer_with(stop_reason=reason)
    assert (answer.status, answer.truncated) == (status, truncated)


def test_compaction_is_added_to_the_counts_and_an_advisor_is_kept_apart():
    steps = [
        {"type": kind, "model": "big", "input_tokens": 100, "output_tokens": 10}
        for kind in ("compaction", "message", "advisor_message")
    ]
    answer = answer_with(
        content=[{"type": "compaction", "content": "Summary"}],
        usage={"input_tokens": 100, "output_tokens": 10, "iterations": steps},
    )
    assert (counts_of(answer), answer.compactions) == ((200, 20), 1)
    assert [(model, used.input) for model, used in answer.tokens.advisors] == [("big", 100)]


def test_all_that_changes_the_price_is_read():
    usage = {
        "input_tokens": 1,
        "cache_creation": {"ephemeral_1h_input_tokens": 50},
        "server_tool_use": {"web_search_requests": 2},
        "speed": "fast",
        "inference_geo": "us",
    }
    answer = answer_with(usage=usage)
    assert answer.tokens.billable == {"cache_write_1h_tokens": 50, "web_searches": 2}
    assert (answer.service_tier, answer.tokens.region) == ("fast", "us")


def test_context_edits_in_a_stream_are_described():
    edit = {"type": "clear_tool_uses_20250919", "cleared_tool_uses": 1, "cleared_input_tokens": 5000}
    closing = SAMPLE.events[-2] | {"context_management": {"applied_edits": [edit]}}
    answer = answer_of("anthropic", SAMPLE.frame(*SAMPLE.events[:-2], closing, SAMPLE.events[-1]))
    assert answer.server_edits == ["The provider cleared 1 tool use and 5,000 input tokens."]


def test_the_providers_reason_for_a_cache_miss_is_kept():
    answer = answer_with(diagnostics={"cache_miss_reason": {"type": "system_changed"}})
    assert answer.cache_miss_reason == "system_changed"


def test_arguments_that_were_cut_off_are_kept_as_written():
    assert calls_of(answer_of("anthropic", SAMPLE.frame(*SAMPLE.events[:6]))) == [
        ("c1", "lookup", '{"order"')
    ]


def test_a_result_keeps_its_image_and_words_beside_it_make_a_user_message():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    result = {"type": "tool_result", "tool_use_id": "c1", "is_error": True, "content": [image]}
    alone = message_of(
        "anthropic", {"role": "user", "content": [result | {"cache_control": {"type": "ephemeral"}}]}
    )
    assert (alone.role, alone.cache_marker, alone.parts[0].is_error, alone.parts[1].data) == (
        "tool",
        True,
        True,
        "AAAA",
    )
    assert (
        message_of("anthropic", {"role": "user", "content": [result, {"type": "text", "text": "And?"}]}).role
        == "user"
    )


def test_on_bedrock_the_url_names_the_model_and_frames_carry_the_stream():
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.c/invoke-with-response-stream"
    prompt = prompt_of("anthropic", SAMPLE.request | {"model": None}, url)
    assert (prompt.model, prompt.stream) == ("us.anthropic.c", True)
    assert counts_of(answer_of("anthropic", invoke_frames(*SAMPLE.events))) == (30, 20)


def test_the_block_that_an_answer_stopped_in_is_read_as_what_it_was_to_be():
    call = {"type": "incomplete_tool_use", "tool_use_id": "c1", "name": "lookup", "partial_json": '{"ord'}
    assert calls_of(answer_with(content=[], incomplete_content=[call])) == [("c1", "lookup", '{"ord')]
    assert (
        text_of(answer_with(content=[], incomplete_content=[{"type": "incomplete_text", "text": "H"}])) == "H"
    )


def test_blocks_that_share_an_index_are_all_kept():
    events = [event | {"index": 0} if "index" in event else event for event in SAMPLE.events]
    assert answer_of("anthropic", SAMPLE.frame(*events)).parts == answer_with().parts


def test_a_gateways_own_cost_is_read():
    assert answer_with(usage={"input_tokens": 1, "cost": 0.5}).reported_cost == 0.5


def test_a_gateways_stream_may_end_with_done():
    assert (
        answer_of("anthropic", SAMPLE.frame(*SAMPLE.events[:-1]) + b"data: [DONE]\n\n").status == "completed"
    )


def test_a_tool_call_that_a_fallback_replaced_is_not_the_clients_to_run():
    events = named_sse(
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "f"}},
        {"type": "content_block_stop", "index": 0, "incomplete": True},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "fallback"}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Hi"}},
    )
    assert [part.kind for part in answer_of("anthropic", events).parts] == ["fallback", "text"]


def test_a_system_message_that_the_model_sees_for_one_turn_says_so():
    message = message_of("anthropic", {"role": "system", "content": "Now", "clear_at": "next_user_message"})
    assert [part.kind for part in message.parts] == ["text", "cleared_at_the_next_user_message"]
