"""The output items of a Responses stream, put together from its events where no last event has them."""

from typing import Any, NamedTuple

from msgspec import Struct

from traces.formats.values import Object, as_count, as_list, as_object, as_text, as_word, objects


class Event(Struct, gc=False):
    type: str = ""
    output_index: Any = None
    item_id: Any = None
    delta: Any = None
    item: Any = None
    response: Any = None
    error: Any = None
    code: Any = None
    message: Any = None
    summary_index: Any = None
    command_index: Any = None
    command: Any = None
    output: Any = None


class _Target(NamedTuple):
    item: str  # the type of item that the event implies
    field: str
    block: str | None = None  # the type of block there, if the field holds blocks


_COMMAND = _Target("shell_call", "action")
_SHELL_OUTPUT = _Target("shell_call_output", "output")
_THOUGHT = _Target("reasoning", "content", "reasoning_text")
_TARGETS = {
    "response.output_text.delta": _Target("message", "content", "output_text"),
    "response.refusal.delta": _Target("message", "content", "refusal"),
    "response.audio.transcript.delta": _Target("message", "content", "audio_transcript"),
    "response.reasoning_text.delta": _THOUGHT,
    "response.reasoning.delta": _THOUGHT,  # as compatible hosts spell it
    "response.reasoning_summary_text.delta": _Target("reasoning", "summary", "summary_text"),
    "response.function_call_arguments.delta": _Target("function_call", "arguments"),
    "response.mcp_call_arguments.delta": _Target("mcp_call", "arguments"),
    "response.custom_tool_call_input.delta": _Target("custom_tool_call", "input"),
    "response.code_interpreter_call_code.delta": _Target("code_interpreter_call", "code"),
    **{f"response.shell_call_command.{step}": _COMMAND for step in ("added", "delta", "done")},
    **{f"response.shell_call_output_content.{step}": _SHELL_OUTPUT for step in ("delta", "done")},
}


def streamed_items(events: list[Event]) -> list[Object]:
    items: dict[int | str | None, Object] = {}
    additions: dict[tuple[int | str | None, _Target], list[Event]] = {}
    finished = set()
    for event in events:
        index: int | str | None = as_count(event.output_index)
        if index is None:
            index = as_word(event.item_id or as_object(event.item).get("id"))
        if target := _TARGETS.get(event.type):
            items.setdefault(index, {"type": target.item})
            additions.setdefault((index, target), []).append(event)
        elif event.type.startswith("response.output_item."):
            items[index] = as_object(event.item)
            if event.type.endswith(".done"):
                finished.add(index)
    for (index, target), added in additions.items():
        if index not in finished:
            items[index][target.field] = _filled(items[index].get(target.field), target, added)
    return list(items.values())


def _filled(start: Any, target: _Target, events: list[Event]) -> Any:
    """What the events make of a field that began as `start`."""
    by_entry: dict[int | None, list[Event]] = {}  # An item may have several commands, or summaries.
    for event in events:
        position = event.summary_index if event.command_index is None else event.command_index
        by_entry.setdefault(as_count(position), []).append(event)
    entries = by_entry.values()
    if target is _COMMAND:
        commands = dict(enumerate(as_list(as_object(start).get("commands"))))
        streamed = {position or 0: _text(own) for position, own in by_entry.items()}
        return as_object(start) | {"commands": list((commands | streamed).values())}
    if target is _SHELL_OUTPUT:
        return [output for own in entries for output in _shell_output(own)]
    if target.block is None:
        return _text(events)
    name = "refusal" if target.block == "refusal" else "text"
    return [*objects(start), *({"type": target.block, name: _text(own)} for own in entries)]


def _text(events: list[Event]) -> str:
    """A shell command's first and last events have all of it so far."""
    pieces: list[str] = []
    for event in events:
        if as_word(event.command):
            pieces = [event.command]
        else:
            pieces.append(as_text(event.delta))
    return "".join(pieces)


def _shell_output(events: list[Event]) -> list[Object]:
    deltas = [as_object(event.delta) for event in events]
    so_far = {name: "".join(as_text(delta.get(name)) for delta in deltas) for name in ("stdout", "stderr")}
    return objects(events[-1].output) or [so_far]
