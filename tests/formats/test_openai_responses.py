import json
import typing

import pytest

from tests.formats.samples import SAMPLES
from tests.formats.wire import answer_of, calls_of, message_of, prompt_of, sse, tools_of

RESPONSES = "openai-responses"


def with_output(*items, **fields):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return answer_of(RESPONSES, {"status": "completed", "output": items, "usage": usage, **fields})


def test_history_that_the_server_holds_is_named():
    prompt = prompt_of(RESPONSES, {"model": "m", "previous_response_id": "r0", "conversation": {"id": "c0"}})
    assert (prompt.previous_response_id, prompt.server_state, prompt.parameters) == ("r0", "c0", {})


@pytest.mark.parametrize(
    ("word", "reason", "expected"),
    [
        ("queued", None, ("incomplete", True, False)),
        ("cancelled", None, ("cancelled", False, False)),
        ("failed", None, ("failed", False, False)),
        ("incomplete", "max_output_tokens", ("incomplete", False, True)),
        ("incomplete", "content_filter", ("incomplete", False, False)),
    ],
)
def test_the_status_says_whether_more_is_coming_or_it_was_cut_off(word, reason, expected):
    answer = with_output(status=word, incomplete_details={"reason": reason})
    assert (answer.status, answer.pending, answer.truncated) == expected
    assert answer.finish_reason == (reason or word)


def test_hosted_tools_are_counted_for_their_fees_and_are_not_the_clients():
    answer = with_output(
        {"type": "web_search_call", "action": {"type": "search"}},
        {"type": "web_search_call", "action": {"type": "open_page"}},
        {"type": "file_search_call"},
        {"type": "shell_call", "call_id": "s1"},
        {"type": "shell_call_output", "call_id": "s1", "output": []},
        {"type": "apply_patch_call", "call_id": "p1", "operation": {}},
    )
    assert calls_of(answer) == [("p1", "apply_patch", "{}")]
    assert answer.tokens.billable == {"web_searches": 1, "storage_searches": 1}


def test_hosted_mcp_names_its_server_its_failures_and_its_approvals():
    call = {"id": "m1", "name": "ask", "server_label": "wiki", "arguments": "{}"}
    answer = with_output(
        call | {"type": "mcp_call", "error": "Down"}, call | {"type": "mcp_approval_request"}
    )
    assert [(part.kind, part.origin, part.is_error) for part in answer.parts] == [
        ("hosted_call", "mcp:wiki", False),
        ("hosted_result", "mcp:wiki", True),
        ("approval_request", "mcp:wiki", False),
    ]
    [denial] = message_of(
        RESPONSES, {"type": "mcp_approval_response", "approval_request_id": "m1", "approve": False}
    ).parts
    assert (denial.kind, denial.id, denial.is_error) == ("approval_response", "m1", True)
    [tool] = tools_of(
        RESPONSES, prompt_of(RESPONSES, {"model": "m", "input": "", "tools": [call | {"type": "mcp"}]})
    )
    assert (tool.origin, tool.provider_defined) == ("mcp:wiki", True)


def test_compacting_counts_once_and_echoes_nothing():
    echo = {"type": "message", "role": "user", "content": "Earlier"}
    answer = answer_of(RESPONSES, {"object": "response.compaction", "output": [echo, {"type": "compaction"}]})
    assert (answer.status, answer.compactions, [p.kind for p in answer.parts]) == (
        "completed",
        1,
        ["compaction"],
    )


def test_what_the_server_dropped_and_why_the_cache_missed_are_kept():
    answer = with_output(
        input_transformations=[
            {"type": "reasoning", "action": "removed", "id": "rs_1", "reason": "model_mismatch"}
        ],
        prompt_cache_diagnostics={"type": "cache_miss", "reason": "tools_changed"},
    )
    assert answer.server_edits == ["The provider reports reasoning removed at rs_1 (model mismatch)."]
    assert answer.cache_miss_reason == "tools_changed"


def test_a_last_event_without_output_leaves_the_streamed_items():
    sample = SAMPLES["responses"]
    last = {"type": "response.completed", "response": sample.whole | {"output": []}}
    assert (
        answer_of(RESPONSES, sample.frame(*sample.events[:-1], last)).parts
        == answer_of(RESPONSES, sample.whole).parts
    )


def test_a_stream_that_leaves_out_indexes_output_and_status_is_still_read():
    calls = [{"type": "function_call", "id": f"f{n}", "call_id": f"c{n}", "name": "lookup"} for n in (1, 2)]
    events = [{"type": "response.output_item.done", "item": call} for call in calls]
    answer = answer_of(RESPONSES, sse(*events, {"type": "response.incomplete", "response": {}}))
    assert ([call[0] for call in calls_of(answer)], answer.status) == (["c1", "c2"], "incomplete")


def cut_after(*events):
    """The parts of a stream that ends after these events, each a name and its fields."""
    answer = answer_of(RESPONSES, sse(*({"type": f"response.{name}", **fields} for name, fields in events)))
    assert answer.status is None
    return answer.parts


def test_a_cut_stream_keeps_the_words_of_every_delta_that_the_sdk_knows():
    from openai.types.responses import ResponseStreamEvent

    events = typing.get_args(typing.get_args(ResponseStreamEvent)[0])
    names = {typing.get_args(event.model_fields["type"].annotation)[0] for event in events}
    deltas = {name.removeprefix("response.") for name in names if name.endswith(".delta")}
    assert "shell_call_command.delta" in deltas
    for name in deltas - {"audio.delta"} | {"reasoning.delta"}:
        pieces = [{"stdout": text} if "output_content" in name else text for text in ("Zeb", "ra")]
        found = cut_after(*((name, {"output_index": 0, "delta": piece}) for piece in pieces))
        assert "Zebra" in "".join(part.text + (part.arguments or "") for part in found), name


def test_a_cut_shell_call_keeps_each_command_apart():
    item = {"type": "shell_call", "call_id": "c", "action": {"commands": [], "timeout_ms": 5}}
    first, second = ({"output_index": 0, "command_index": n} for n in (0, 1))
    [call] = cut_after(
        ("output_item.added", {"output_index": 0, "item": item}),
        ("shell_call_command.added", first | {"command": ""}),
        ("shell_call_command.delta", first | {"delta": "pwd"}),
        ("shell_call_command.done", first | {"command": "pwd"}),
        ("shell_call_command.added", second | {"command": "ls"}),
        ("shell_call_command.delta", second | {"delta": " -l"}),
    )
    assert (call.id, json.loads(call.arguments)) == ("c", {"commands": ["pwd", "ls -l"], "timeout_ms": 5})


def test_a_cut_shell_result_keeps_what_each_command_printed():
    call = {"type": "shell_call", "call_id": "c", "environment": {"type": "container_reference"}}
    whole = {"stdout": "/", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
    first, second = ({"output_index": 1, "command_index": n} for n in (0, 1))
    _, result = cut_after(
        ("output_item.done", {"output_index": 0, "item": call}),
        ("output_item.added", {"output_index": 1, "item": {"type": "shell_call_output", "call_id": "c"}}),
        ("shell_call_output_content.delta", first | {"delta": {"stdout": "/"}}),
        ("shell_call_output_content.done", first | {"output": [whole]}),
        ("shell_call_output_content.delta", second | {"delta": {"stdout": "a", "stderr": None}}),
        ("shell_call_output_content.delta", second | {"delta": {"stderr": "b"}}),
    )
    assert (result.kind, json.loads(result.text)) == (
        "hosted_result",
        [whole, {"stdout": "a", "stderr": "b"}],
    )


def test_a_cut_summary_keeps_its_paragraphs_apart():
    pieces = [(0, "One"), (0, "."), (1, "Two")]
    [thought] = cut_after(
        *(("reasoning_summary_text.delta", {"summary_index": n, "delta": text}) for n, text in pieces)
    )
    assert thought.text == "One.\n\nTwo"


def test_image_and_video_tools_show_what_they_were_asked():
    output = [
        {"type": "image_generation_call", "action": "generate", "revised_prompt": "A cat"},
        {"type": "video_read_call", "execution": "client", "video_id": "v", "end_seconds": None},
    ]
    answer = answer_of("openai-responses", {"output": output})
    assert [part.arguments for part in answer.parts] == ["A cat", '{"video_id":"v"}']


def test_audio_may_come_as_an_address_or_a_file():
    sources = [{"audio_url": "data:audio/wav;base64,AAAA"}, {"file_id": "file-1"}]
    entry = {"role": "user", "content": [{"type": "input_audio"} | source for source in sources]}
    assert [part.data or part.url for part in message_of("openai-responses", entry).parts] == [
        "AAAA",
        "file-1",
    ]


def test_a_stored_prompt_is_said_to_be_missing():
    [note] = answer_of("openai-responses", {"output": [], "prompt": {"id": "pmpt_1"}}).server_edits
    assert "stored prompt" in note


def test_an_error_event_may_keep_its_error_in_the_response():
    event = {"type": "response.error", "response": {"error": {"code": "busy", "message": "Later"}}}
    assert answer_of("openai-responses", sse(event)).error.message == "Later"
