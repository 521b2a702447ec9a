"""A call's changes as badges and as diffs."""

from collections import Counter

from devtools.views.conversations.diffs import word_diff
from devtools.views.filters import pretty_json
from devtools.views.wording import counted
from traces.transcript.showing import Json

MAX_BADGES = 6
MAX_OPEN = 8
MAX_DIFFS = 40
MAX_PIECE_CHARACTERS = 20_000

_KINDS = {
    "tool-added": ("tool added", "ok"),
    "tool-removed": ("tool removed", "bad"),
    "tool-redefined": ("tool redefined", "info"),
    "section-added": ("section added", "ok"),
    "section-removed": ("section removed", "bad"),
    "section-edited": ("section edited", "info"),
    "message-edited": ("history edited", "warn"),
    "messages-dropped": ("history dropped", "warn"),
    "parameter-changed": ("parameter changed", "info"),
    "model-changed": ("model changed", "accent"),
}


def badges(changes: list[Json]) -> list[Json]:
    """One for each change. Where they are many, one for each kind, with a count."""
    if len(changes) <= MAX_BADGES:
        return [_named(change) for change in changes]
    counts = Counter(change["kind"] for change in changes)
    return [
        _named({"kind": kind}) | {"times": count}
        if count > 1
        else _named(next(change for change in changes if change["kind"] == kind))
        for kind, count in counts.items()
    ]


def _named(change: Json) -> Json:
    label, tone = _KINDS.get(change["kind"], (change["kind"], "info"))
    subject = change.get("name")
    if "count" in change:
        subject = counted(change["count"], "message")
    elif "index" in change:
        subject = f"message {change['index'] + 1}"
    return {"label": label, "tone": tone, "subject": subject}


def with_diffs(changes: list[Json]) -> list[Json]:
    return [
        _named(change)
        | (_explained(change) if number < MAX_DIFFS else {"note": "compared in the JSON"})
        | {"open": number < MAX_OPEN}
        for number, change in enumerate(changes)
    ]


def _explained(change: Json) -> Json:
    if "count" in change and "earlierIndex" in change:
        return {"note": f"from message {change['earlierIndex'] + 1} of the earlier call"}
    is_json = change["kind"].startswith(("tool", "parameter"))
    before, after = (
        "" if side not in change else pretty_json(change[side]) if is_json else change[side]
        for side in ("before", "after")
    )
    if before == after:
        return {"note": "in a file or an id, not in its words"}
    is_short = len(before + after) < 80 and "\n" not in before + after
    if is_short and change["kind"] in ("parameter-changed", "model-changed"):
        return {"was": before, "now": after}
    return diff(before, after) | {"is_code": is_json}


def diff(before: str, after: str) -> Json:
    """What `traces/diff.html` shows."""
    pieces = [
        {
            "kind": kind,
            "text": text[:MAX_PIECE_CHARACTERS],
            "length": len(text),
            "left_out": max(len(text) - MAX_PIECE_CHARACTERS, 0),
        }
        for kind, text in word_diff(before, after)
    ]
    return {"pieces": pieces}
