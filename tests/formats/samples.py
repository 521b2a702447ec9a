"""The same exchange in each format: "Let me look." and a call of `lookup`, for 30 tokens in and 20 out."""

from typing import Any, NamedTuple

from tests.formats.wire import aws_frame, encoded, invoke_frames, named_sse, ndjson, sse

TEXT, PIECES = "Let me look.", ("Let me ", "look.")
ARGUMENTS, FRAGMENTS = {"order": 7}, ('{"ord', 'er":7}')
SCHEMA = {"type": "object"}


class Sample(NamedTuple):
    format: str
    url: str
    request: dict  # system "Be brief.", the question "Where is it?" and the tool
    whole: dict
    events: list
    frame: Any  # events -> bytes
    resent: list  # the answer, as the next request's history has it
    result: dict  # the tool's result, "shipped"

    @property
    def stream(self):
        return self.frame(*self.events)


def _chat():
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": "".join(FRAGMENTS)}}
    message = {"role": "assistant", "content": TEXT, "tool_calls": [call]}
    usage = {"prompt_tokens": 30, "completion_tokens": 20, "total_tokens": 50}
    deltas = [
        {"role": "assistant", "content": ""},
        *({"content": piece} for piece in PIECES),
        {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "lookup", "arguments": ""}}]},
        *({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in FRAGMENTS),
    ]
    return Sample(
        "openai-chat",
        "https://api.openai.com/v1/chat/completions",
        {
            "model": "m",
            "messages": [
                {"role": "developer", "content": "Be brief."},
                {"role": "user", "content": "Where is it?"},
            ],
            "tools": [{"type": "function", "function": {"name": "lookup", "parameters": SCHEMA}}],
        },
        {"model": "m", "choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": usage},
        [
            *({"model": "m", "choices": [{"index": 0, "delta": delta}]} for delta in deltas),
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]},
            {"choices": [], "usage": usage},
        ],
        lambda *events: sse(*events, b"[DONE]"),
        [message],
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
    )


def _responses():
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]}
    call = {"type": "function_call", "call_id": "c1", "name": "lookup", "arguments": "".join(FRAGMENTS)}
    usage = {"input_tokens": 30, "output_tokens": 20}
    whole = {"id": "r1", "model": "m", "status": "completed", "output": [message, call], "usage": usage}
    return Sample(
        "openai-responses",
        "https://api.openai.com/v1/responses",
        {
            "model": "m",
            "instructions": "Be brief.",
            "input": "Where is it?",
            "tools": [{"type": "function", "name": "lookup", "parameters": SCHEMA}],
        },
        whole,
        [
            {"type": "response.created", "response": {"id": "r1", "model": "m", "status": "in_progress"}},
            {"type": "response.output_item.added", "output_index": 0, "item": message | {"content": []}},
            *({"type": "response.output_text.delta", "output_index": 0, "delta": p} for p in PIECES),
            {"type": "response.output_item.added", "output_index": 1, "item": call | {"arguments": ""}},
            *(
                {"type": "response.function_call_arguments.delta", "output_index": 1, "delta": p}
                for p in FRAGMENTS
            ),
            {"type": "response.completed", "response": whole},
        ],
        named_sse,
        [message, call],
        {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
    )


def _anthropic():
    call = {"type": "tool_use", "id": "c1", "name": "lookup", "input": ARGUMENTS}
    message = {"role": "assistant", "content": [{"type": "text", "text": TEXT}, call]}
    opening = {
        "type": "message",
        "model": "m",
        "content": [],
        "usage": {"input_tokens": 30, "output_tokens": 1},
    }

    def deltas(index, kind, field, pieces):
        return [
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, field: p}} for p in pieces
        ]

    return Sample(
        "anthropic",
        "https://api.anthropic.com/v1/messages",
        {
            "model": "m",
            "anthropic_version": "bedrock-2023-05-31",
            "system": "Be brief.",
            "messages": [{"role": "user", "content": "Where is it?"}],
            "tools": [{"name": "lookup", "input_schema": SCHEMA}],
        },
        opening | message | {"stop_reason": "tool_use", "usage": {"input_tokens": 30, "output_tokens": 20}},
        [
            {"type": "message_start", "message": opening},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *deltas(0, "text_delta", "text", PIECES),
            {"type": "content_block_start", "index": 1, "content_block": call | {"input": {}}},
            *deltas(1, "input_json_delta", "partial_json", ('{"order"', ": 7}")),
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use"},
                "usage": {"input_tokens": None, "output_tokens": 20},
            },
            {"type": "message_stop"},
        ],
        named_sse,
        [message],
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
    )


def _gemini():
    call = {"functionCall": {"id": "c1", "name": "lookup", "args": ARGUMENTS}}
    usage = {"promptTokenCount": 30, "candidatesTokenCount": 5, "thoughtsTokenCount": 15}

    def chunk(parts, **fields):
        candidate = {"content": {"role": "model", "parts": parts}, **fields}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "m"}

    return Sample(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
        {
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "contents": [{"role": "user", "parts": [{"text": "Where is it?"}]}],
            "tools": [{"function_declarations": [{"name": "lookup", "parameters_json_schema": SCHEMA}]}],
        },
        chunk([{"text": TEXT}, call], finishReason="STOP"),
        [*(chunk([{"text": piece}]) for piece in PIECES), chunk([call], finishReason="STOP")],
        lambda *events: sse(*events, newline=b"\r\n"),
        [
            {
                "role": "model",
                "parts": [*({"text": p} for p in PIECES), {"function_call": call["functionCall"]}],
            }
        ],
        {"role": "user", "parts": [{"functionResponse": {"id": "c1", "response": {"result": "shipped"}}}]},
    )


def _interactions():
    call = {"type": "function_call", "id": "c1", "name": "lookup", "arguments": ARGUMENTS}
    steps = [{"type": "model_output", "content": [{"type": "text", "text": TEXT}]}, call]
    usage = {"total_input_tokens": 30, "total_output_tokens": 5, "total_thought_tokens": 15}
    closing = {"id": "i1", "model": "m", "status": "requires_action", "usage": usage}
    return Sample(
        "gemini-interactions",
        "https://generativelanguage.googleapis.com/v1beta/interactions",
        {
            "model": "m",
            "system_instruction": "Be brief.",
            "input": [{"type": "user_input", "content": [{"type": "text", "text": "Where is it?"}]}],
            "tools": [{"type": "function", "name": "lookup", "parameters": SCHEMA}],
        },
        closing | {"steps": steps},
        [
            {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress"}},
            {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
            *({"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": p}} for p in PIECES),
            {"event_type": "step.start", "index": 1, "step": call | {"arguments": {}}},
            *(
                {"event_type": "step.delta", "index": 1, "delta": {"type": "arguments_delta", "arguments": p}}
                for p in FRAGMENTS
            ),
            {"event_type": "interaction.completed", "interaction": closing},
        ],
        sse,
        steps,
        {"type": "function_result", "call_id": "c1", "result": "shipped"},
    )


def _converse():
    use = {"toolUseId": "c1", "name": "lookup"}
    message = {"role": "assistant", "content": [{"text": TEXT}, {"toolUse": use | {"input": ARGUMENTS}}]}
    usage = {"inputTokens": 30, "outputTokens": 20}
    return Sample(
        "bedrock-converse",
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/converse",
        {
            "system": [{"text": "Be brief."}],
            "messages": [{"role": "user", "content": [{"text": "Where is it?"}]}],
            "toolConfig": {"tools": [{"toolSpec": {"name": "lookup", "inputSchema": {"json": SCHEMA}}}]},
        },
        {"output": {"message": message}, "stopReason": "tool_use", "usage": usage},
        [
            {"messageStart": {"role": "assistant"}},
            *({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": p}}} for p in PIECES),
            {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": use}}},
            *(
                {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolUse": {"input": p}}}}
                for p in FRAGMENTS
            ),
            {"messageStop": {"stopReason": "tool_use"}},
            {"metadata": {"usage": usage}},
        ],
        lambda *events: b"".join(aws_frame(*member) for event in events for member in event.items()),
        [message],
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "shipped"}]}}]},
    )


def _ollama():
    calls = [{"id": "c1", "function": {"name": "lookup", "arguments": ARGUMENTS}}]
    message = {"role": "assistant", "content": TEXT, "tool_calls": calls}
    closing = {"model": "m", "done": True, "done_reason": "stop", "prompt_eval_count": 30, "eval_count": 20}
    deltas = [*({"content": piece} for piece in PIECES), {"tool_calls": calls}]
    return _chat()._replace(
        format="ollama",
        url="http://localhost:11434/api/chat",
        whole=closing | {"message": message},
        events=[*({"model": "m", "message": delta, "done": False} for delta in deltas), closing],
        frame=ndjson,
        resent=[message],
    )


def _invoked(sample, frame=invoke_frames):
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/invoke"
    return sample._replace(format="bedrock-invoke", url=url, frame=frame)


SAMPLES = {
    "chat": _chat(),
    "responses": _responses(),
    "anthropic": _anthropic(),
    "gemini": _gemini(),
    "gemini-array": _gemini()._replace(
        frame=lambda *events: b"[" + b",\r\n".join(map(encoded, events)) + b"]"
    ),
    "interactions": _interactions(),
    "converse": _converse(),
    "ollama": _ollama(),
    "invoke-anthropic": _invoked(_anthropic()),
    "invoke-nova": _invoked(_converse()),
    "invoke-openai": _invoked(_chat()),
}
