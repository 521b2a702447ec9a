"""What a provider says that it did to the input, and why it stopped an answer."""

from typing import Any

from traces.formats.values import Object, as_count, as_word, objects

_CLEARED = {
    "cleared_tool_uses": "tool use",
    "cleared_thinking_turns": "thinking turn",
    "cleared_input_tokens": "input token",
}


def describe_edits(edits: Any) -> list[str]:
    return [_sentence(edit) for edit in objects(edits)]


def describe_stop(explanation: Any) -> list[str]:
    return [f"The provider explains the stop: {explanation}"] if as_word(explanation) else []


def _sentence(edit: Object) -> str:
    counts = [(as_count(edit.get(name)), noun) for name, noun in _CLEARED.items()]
    cleared = [f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in counts if count]
    if cleared:
        return f"The provider cleared {' and '.join(cleared)}."
    if edit.get("action") == "removed":
        edit = edit | {"type": f"{as_word(edit.get('type')) or 'item'} removed"}
    what = (as_word(edit.get("type")) or "an edit").replace("_", " ")
    where = as_word(edit.get("path")) or as_word(edit.get("id"))
    why = (as_word(edit.get("reason")) or "").replace("_", " ")
    return f"The provider reports {what}{f' at {where}' if where else ''}{f' ({why})' if why else ''}."
