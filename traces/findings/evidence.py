"""Adds quoted text to a call's findings. Only the trace views may show it."""

from collections.abc import Callable
from typing import Any

from traces.findings import tools
from traces.findings.prefix import Divergence, differing_field, differing_words, first_difference
from traces.formats.jsontext import loads
from traces.runs.findings import Finding
from traces.snapshot import clip
from traces.transcript.log import Call, Log
from traces.transcript.showing import searchable_text

Found = tuple[Log, Call]


def with_evidence(shown: dict[str, Any], this: Found, find: Callable[[str], Found | None]) -> list[Finding]:
    """`shown` is the call's exposure. `find` gives another call, if it is still kept."""
    quoted = []
    for finding in shown["findings"]:
        other = finding.get("comparedWith")
        earlier = find(other) if isinstance(other, str) else None
        if finding.get("kind") == "cache-miss" and earlier and "place" in finding:
            finding = _with(finding, **_cache_miss(earlier, this))
        elif finding.get("kind") == "schema-changed" and earlier:
            names = tools.redefined(earlier[0].sent(earlier[1]), this[0].sent(this[1]))
            finding = _with(finding, evidence=", ".join(names))
        elif finding.get("cause") == "schema":
            finding = _with(finding, evidence=_violation(this, finding.get("toolCall")))
        quoted.append(finding)
    return quoted + [
        {
            "kind": "tool-error",
            "message": f"The tool {asked['name']} failed.",
            "cause": "failed",
            "toolCall": position,
        }
        for position, asked in enumerate(shown["response"]["toolCalls"])
        if asked.get("status") == "failed"
    ]


def _with(finding: Finding, evidence: str | None = None, **values: str) -> Finding:
    return finding | values | {"evidence": clip(evidence, 300)} if evidence else finding


def _cache_miss(earlier: Found, this: Found) -> dict[str, str]:
    place = first_difference(earlier[0].sent(earlier[1]), this[0].sent(this[1]), in_history=True)
    if place is None:
        return {}
    label = " ".join(map(str, filter(None, (place.place.removesuffix("s"), place.name))))
    if place.place == "message":
        label = f"message {place.position}"
        place = place._replace(before=_message(earlier, place.before), after=_message(this, place.after))
    return _quote(label, place)


def _quote(label: str, place: Divergence) -> dict[str, str]:
    path, old, new = differing_field(place.before, place.after)
    label = f"{label}, {'.'.join(path[-2:])}" if path else label
    if old is None or new is None:
        return {"evidence": f"{label}, {'added' if old is None else 'removed'}"}
    before, after = differing_words(old, new)
    return {"evidence": f'{label}, "{before}" → "{after}"', "before": before, "after": after}


def _message(found: Found, index: int) -> str:
    log, call = found
    message = log.message(call, log.chain.hashes(call.request.call)[index])
    return searchable_text(message.parts) if message else ""


def _violation(this: Found, position: object) -> str | None:
    log, call = this
    answer = log.answer(call.answer)
    requests = dict(enumerate(part for part in (answer.parts if answer else ()) if part.kind == "tool_call"))
    if not isinstance(position, int) or (asked := requests.get(position)) is None:
        return None
    schema = next((tool.parameters for tool in log.sent(call).tools or () if tool.name == asked.name), None)
    try:
        return tools.violation(loads((asked.arguments or "{}").encode()), schema or {})
    except ValueError:
        return None
