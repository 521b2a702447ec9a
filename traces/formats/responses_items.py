"""The items of OpenAI's Responses API. An answer's output items come back as the next request's input."""

from typing import Any

from traces.formats import parts
from traces.formats.neutral import Message, Part
from traces.formats.openai_content import read_content
from traces.formats.values import Object, as_object, as_text, as_word, objects, reported, shown

COMPACTIONS = ("compaction", "compaction_summary")
_CLIENT_TOOLS = ("function", "custom_tool", "computer", "local_shell", "shell", "apply_patch")
_ARGUMENT_FIELDS = (
    "arguments",
    "input",
    "revised_prompt",
    "action",
    "actions",
    "operation",
    "code",
    "queries",
)
_RESULT_FIELDS = ("output", "outputs", "results", "result", "tools")
_ENVELOPE = ("type", "id", "call_id", "status", "execution")


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    found = read_item(entry)
    from_client = bool(found) and found[0].kind in ("tool_result", "approval_response")
    role = entry.get("role") or ("tool" if from_client else "assistant")
    blocks = objects(entry.get("content")) + objects(entry.get("output"))
    return parts.message(role, found, parts.has_cache_marker(*blocks))


def read_item(item: Object) -> list[Part]:
    kind = as_word(item.get("type")) or ("message" if "role" in item else "item_reference")
    if kind == "message":
        found = read_content(item.get("content"))
        return parts.joined(found) if item.get("role") == "assistant" else found
    if kind == "reasoning":
        thoughts = read_content(item.get("content")) or read_content(item.get("summary"))
        text = "\n\n".join(thought.text for thought in thoughts)
        return parts.prose(text, "thinking") or [Part(parts.HIDDEN_THINKING)]
    if kind in COMPACTIONS:  # its summary is encrypted
        return [Part("compaction")]
    if kind.startswith("mcp_approval_"):
        return [_approval(kind, item)]
    if kind.endswith("_call") or kind in ("program", "mcp_list_tools"):
        return _call(kind.removesuffix("_call"), item)
    if kind.endswith("_output"):
        return _result(kind.removesuffix("_output").removesuffix("_call"), item)
    return [parts.other(item, kind)]


def _client_runs(tool: str, item: Object) -> bool:
    in_container = as_text(as_object(item.get("environment")).get("type")).startswith("container")
    return (tool in _CLIENT_TOOLS and not in_container) or item.get("execution") == "client"


def _first(item: Object, names: tuple[str, ...]) -> Any:
    return next((item[name] for name in names if item.get(name) is not None), None)


def _call(tool: str, item: Object) -> list[Part]:
    call_id, name = item.get("call_id") or item.get("id"), item.get("name") or tool
    arguments = _first(item, _ARGUMENT_FIELDS)
    if arguments is None and tool.startswith("video_"):  # Theirs are fields of the item.
        arguments = {key: value for key, value in reported(item).items() if key not in _ENVELOPE}
    if _client_runs(tool, item):
        return [parts.call("tool_call", call_id, name, arguments)]
    origin = parts.mcp_origin(item.get("server_label"))
    found = [parts.call("hosted_call", call_id, name, arguments, origin)]
    outcome = item.get("error") or _first(item, _RESULT_FIELDS)
    failed = item.get("error") or item.get("status") == "failed"
    if tool == "image_generation" and outcome and not failed:
        media_type = f"image/{as_word(item.get('output_format')) or 'png'}"
        return [*found, parts.media("image", data=outcome, media_type=media_type)]
    if outcome is not None or failed:
        content = parts.prose(shown(outcome))
        found += parts.result("hosted_result", call_id, content, name=name, failed=failed, origin=origin)
    return found


def _result(tool: str, item: Object) -> list[Part]:
    output = _first(item, _RESULT_FIELDS)
    is_content = tool in ("function", "custom_tool", "computer")
    content = read_content(output) if is_content else parts.prose(shown(output))
    kind, origin = ("tool_result", None) if _client_runs(tool, item) else ("hosted_result", "provider")
    call_id, failed = item.get("call_id") or item.get("id"), item.get("status") == "failed"
    return parts.result(kind, call_id, content, failed=failed, origin=origin)


def _approval(kind: str, item: Object) -> Part:
    if kind == "mcp_approval_request":
        origin = parts.mcp_origin(item.get("server_label"))
        return parts.call("approval_request", item.get("id"), item.get("name"), item.get("arguments"), origin)
    request_id = as_word(item.get("approval_request_id"))
    return Part(
        "approval_response", as_text(item.get("reason")), request_id, is_error=not item.get("approve")
    )
