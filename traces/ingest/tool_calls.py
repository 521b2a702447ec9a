"""Names tool calls, and matches them with their results."""

from traces.formats.neutral import Part
from traces.masking import mask_text
from traces.snapshot import clip


def tool_name(part: Part) -> str:
    return clip(mask_text(part.name or "unnamed tool"), 200)


def pair(
    asked: list[tuple[str | None, str]], results: list[Part], resent: list[Part]
) -> list[tuple[int, Part]]:
    """Match results to requests: by id, then by name, then in order where the wire has neither.

    Gives each answered request's position, with its result. Those that match none are left in `results`.
    `resent` is the answer as the history has it, which names the tools of an app that rewrites their ids.
    """
    names = {part.id: part.name for part in resent if part.kind == "tool_call" and part.id}
    found: dict[int, Part] = {}
    for rule in ("id", "name", "order"):
        for position, (call_id, name) in enumerate(asked):
            fitting = (i for i, result in enumerate(results) if _fits(rule, call_id, name, result, names))
            if position not in found and (index := next(fitting, None)) is not None:
                found[position] = results.pop(index)
    return sorted(found.items())


def _fits(rule: str, call_id: str | None, name: str, result: Part, names: dict[str, str | None]) -> bool:
    if rule == "id":
        return bool(call_id) and result.id == call_id and result.name in (None, name)
    if rule == "name":
        return (result.name or names.get(result.id or "")) == name
    return not (result.name or (call_id and result.id))
