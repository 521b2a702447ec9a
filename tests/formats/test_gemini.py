import pytest

from tests.formats.samples import SAMPLES
from tests.formats.wire import answer_of, calls_of, counts_of, message_of, sse, text_of


def chunk(*parts, usage=None, **fields):
    return {"candidates": [{"content": {"parts": parts}, **fields}], "usageMetadata": usage}


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        (1, ("STOP", "completed", False)),
        (2, ("MAX_TOKENS", "incomplete", True)),
        ("SAFETY", ("SAFETY", "incomplete", False)),
    ],
)
def test_any_reason_but_stop_is_incomplete(reason, expected):
    answer = answer_of("gemini", chunk(finishReason=reason))
    assert (answer.finish_reason, answer.status, answer.truncated) == expected


def test_a_blocked_prompt_is_incomplete():
    answer = answer_of("gemini", sse({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}))
    assert (answer.status, answer.finish_reason) == ("incomplete", "PROHIBITED_CONTENT")


def test_a_stream_cut_before_its_output_was_counted_does_not_report_zero():
    assert counts_of(answer_of("gemini", sse(chunk({"text": "Hi"}, usage={"promptTokenCount": 9})))) == (
        9,
        None,
    )


@pytest.mark.parametrize(("model", "searches"), [("gemini-2.5-flash", 1), ("gemini-3-pro", 2)])
def test_all_that_changes_the_price_is_read(model, searches):
    usage = {
        "promptTokenCount": 100,
        "toolUsePromptTokenCount": 7,
        "promptTokensDetails": [
            {"modality": "AUDIO", "tokenCount": 60},
            {"modality": "TEXT", "tokenCount": 40},
        ],
        "trafficType": "ON_DEMAND_FLEX",
    }
    body = chunk(usage=usage, groundingMetadata={"webSearchQueries": ["a", "b"]}) | {"modelVersion": model}
    answer = answer_of("gemini", body)
    assert (counts_of(answer), answer.service_tier) == ((107, 0), "flex")
    assert answer.tokens.billable == {"input_audio_tokens": 60, "web_searches": searches}


def test_arguments_streamed_by_path_are_put_together():
    pieces = [
        {"name": "book", "willContinue": True},
        {"partialArgs": [{"jsonPath": "$.stops[0].city", "stringValue": "Os"}], "willContinue": True},
        {
            "partialArgs": [
                {"jsonPath": "$.stops[0].city", "stringValue": "lo"},
                {"jsonPath": "$.n", "numberValue": 2},
            ]
        },
        {},
    ]
    answer = answer_of("gemini", sse(*(chunk({"functionCall": piece}) for piece in pieces)))
    assert calls_of(answer) == [(None, "book", '{"stops":[{"city":"Oslo"}],"n":2}')]


def test_thoughts_and_executed_code_are_not_text():
    parts = [
        {"text": "Hm", "thought": True},
        {"executableCode": {"code": "1"}},
        {"codeExecutionResult": {"output": "1"}},
    ]
    assert [p.kind for p in answer_of("gemini", chunk(*parts)).parts] == [
        "thinking",
        "hosted_call",
        "hosted_result",
    ]


def test_inline_files_are_given_in_standard_base64():
    [part] = message_of(
        "gemini", {"parts": [{"inline_data": {"mime_type": "image/png", "data": "a-_b"}}]}
    ).parts
    assert (part.kind, part.data) == ("image", "a+/b")


@pytest.mark.parametrize(
    ("word", "status", "pending"),
    [
        ("in_progress", "incomplete", True),
        ("incomplete", "incomplete", False),
        ("cancelled", "cancelled", False),
        ("failed", "failed", False),
    ],
)
def test_a_fetched_interaction_gives_its_status_and_leaves_out_its_input(word, status, pending):
    sample = SAMPLES["interactions"]
    answer = answer_of(sample.format, {"status": word, "steps": sample.request["input"] + sample.resent})
    assert (answer.status, answer.pending, text_of(answer)) == (status, pending, "Let me look.")


def test_a_call_beside_an_empty_text_is_kept_and_an_unspecified_block_is_none():
    body = chunk({"text": "", "functionCall": {"name": "lookup"}})
    answer = answer_of("gemini", body | {"promptFeedback": {"blockReason": "BLOCK_REASON_UNSPECIFIED"}})
    assert (calls_of(answer), answer.status) == ([(None, "lookup", "{}")], "completed")


def test_a_transcription_is_shown_with_its_audio():
    part = {"inlineData": {"mimeType": "audio/wav", "data": "AAAA"}, "audioTranscription": {"text": "Hi"}}
    assert text_of(answer_of("gemini", {"candidates": [{"content": {"parts": [part]}}]}), "audio") == "Hi"


def test_an_interaction_keeps_the_steps_that_the_server_ran_and_a_steps_error():
    steps = [
        {"type": "function_call", "id": "a", "name": "f"},
        {"type": "function_result", "call_id": "a", "result": "Found"},
        {"type": "model_output", "error": {"message": "Broke"}},
    ]
    answer = answer_of("gemini-interactions", {"status": "failed", "steps": steps})
    assert ([part.kind for part in answer.parts], answer.error.message) == (
        ["hosted_call", "hosted_result"],
        "Broke",
    )
