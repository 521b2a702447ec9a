from decimal import Decimal

import pytest

from tests.formats.wire import (
    answer_of,
    calls_of,
    counts_of,
    message_of,
    messages_of,
    prompt_of,
    sse,
    text_of,
)

CHAT = "openai-chat"


def streamed(*deltas):
    return answer_of(CHAT, sse(*({"choices": [{"delta": delta}]} for delta in deltas), b"[DONE]"))


def with_usage(**usage):
    return answer_of(CHAT, {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5, **usage}})


def test_a_stream_without_usage_has_unreported_tokens_and_is_still_complete():
    answer = streamed({"content": "Hi"})
    assert (answer.status, answer.tokens, answer.finish_reason) == ("completed", None, None)


@pytest.mark.parametrize(
    ("reason", "status", "truncated"),
    [
        ("length", "incomplete", True),
        ("content_filter", "incomplete", False),
        ("eos", "completed", False),
        ("", "incomplete", False),
        ("error", "failed", False),
    ],
)
def test_the_finish_reason_gives_the_status(reason, status, truncated):
    answer = answer_of(CHAT, {"choices": [{"message": {"content": "Hi"}, "finish_reason": reason}]})
    assert (answer.status, answer.truncated) == (status, truncated)


def test_thoughts_that_xai_counts_only_in_the_total_are_output():
    answer = with_usage(total_tokens=115, completion_tokens_details={"reasoning_tokens": 100})
    assert (counts_of(answer), answer.tokens.reasoning_tokens) == ((10, 105), 100)


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.0012}, "0.0012"),
        ({"cost": 0}, "0"),
        ({"cost": {"total_cost": 0.005}}, "0.005"),
        ({"cost_in_usd_ticks": 12_500_000}, "0.00125"),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, "0.021"),
    ],
)
def test_a_reported_cost_is_read_exactly(usage, cost):
    assert with_usage(**usage).reported_cost == Decimal(cost)


def test_interleaved_choices_stay_apart():
    events = [
        {"choices": [{"index": i, "delta": {"content": t}}]}
        for i, t in [(1, "x"), (0, "a"), (1, "y"), (0, "b")]
    ]
    answer = answer_of(CHAT, sse(*events, b"[DONE]"))
    assert (text_of(answer), answer.other_choices[0][0].text) == ("ab", "xy")


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_parallel_calls_are_told_apart_by_id_when_the_index_does_not(index):
    calls = [{"id": id, "function": {"name": "f", "arguments": "{}"}, **index} for id in "ab"]
    assert calls_of(streamed(*({"tool_calls": [call]} for call in calls))) == [
        ("a", "f", "{}"),
        ("b", "f", "{}"),
    ]


def test_a_name_repeated_in_each_delta_is_one_call():
    calls = [{"index": 0, "id": "a", "function": {"name": "f", "arguments": piece}} for piece in "{}"]
    assert calls_of(streamed(*({"tool_calls": [call]} for call in calls))) == [("a", "f", "{}")]


def test_thinking_and_refusals_are_not_text():
    answer = streamed({"reasoning": "Hm", "reasoning_details": [{"text": "Hm"}]}, {"refusal": "No"})
    assert [(part.kind, part.text) for part in answer.parts] == [("thinking", "Hm"), ("refusal", "No")]


def test_files_and_unknown_blocks_are_kept():
    content = [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {
            "type": "file",
            "file": {"file_id": "file-1", "filename": "a.pdf"},
            "cache_control": {"type": "ephemeral"},
        },
        {"type": "hologram"},
    ]
    message = message_of(CHAT, {"role": "user", "content": content})
    image, file, unknown = message.parts
    assert (image.kind, image.media_type, image.data, image.url) == ("image", "image/png", "AAAA", None)
    assert (file.kind, file.url, file.name, message.cache_marker) == ("document", "file-1", "a.pdf", True)
    assert (unknown.kind, unknown.text) == ("hologram", '{"type":"hologram"}')


def test_legacy_completions_are_read():
    format = "openai-completions"
    prompt = prompt_of(format, {"model": "m", "prompt": "Once"})
    answer = answer_of(
        format,
        sse({"choices": [{"text": " upon"}]}, {"choices": [{"text": " a", "finish_reason": "length"}]}),
    )
    assert [text_of(message) for message in messages_of(format, prompt)] == ["Once"]
    assert (text_of(answer), answer.truncated) == (" upon a", True)


def test_tools_that_mistral_ran_are_not_the_clients_and_their_results_are_not_the_answer():
    messages = [
        {
            "role": "assistant",
            "tool_calls": [{"id": "a", "function": {"name": "web_search", "arguments": "{}"}}],
        },
        {"role": "tool", "tool_call_id": "a", "content": "Found"},
        {"role": "assistant", "tool_call_id": None, "content": "Hi"},
    ]
    whole = answer_of(CHAT, {"choices": [{"messages": messages, "finish_reason": "stop"}]})
    for answer in (whole, streamed(*messages)):
        assert (text_of(answer), text_of(answer, "hosted_result"), calls_of(answer)) == ("Hi", "Found", [])
        assert calls_of(answer, "hosted_call") == [("a", "web_search", "{}")]


def test_charges_that_a_gateway_adds_to_the_usage_are_noted():
    answer = with_usage(
        cache_creation_input_tokens=8,
        prompt_tokens_details={"cache_creation_token_details": {"ephemeral_1h_input_tokens": 6}},
        server_tool_use={"web_search_requests": 2},
    )
    assert answer.tokens.billable == {"cache_write_1h_tokens": 6, "web_searches": 2}
    assert with_usage(prompt_audio_seconds=9).tokens.billable == {"audio_seconds": 9}
