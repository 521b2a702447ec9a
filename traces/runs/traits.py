"""All that a run can be filtered by, other than its ids and its time, as one text with a trait on each line.

Runs of one kind have the same text, so they share a tally. A filter looks for lines in it, in SQL or in Python.
"""

from functools import lru_cache

from traces.runs.records import SpanRecord
from traces.runs.summary import model_name

# Stands for a missing route, model or call site, in filters too.
NONE = "(none)"
MAX_KEY_CHARACTERS = 1000


def key(value: object) -> str:
    """A name, model or call site as totals are grouped by it: in a form that a filter can name."""
    text = value.strip() if isinstance(value, str) else ""
    return text[:MAX_KEY_CHARACTERS] + "…" * (len(text) > MAX_KEY_CHARACTERS) or NONE


def route_key(route: str | None) -> str:
    """Django's pattern, with the leading slash that people type."""
    if route is None or route == NONE:
        return NONE
    return key(route if route.startswith(("/", "^")) else f"/{route}")


def call_keys(call: SpanRecord) -> tuple[str, str]:
    return key(model_name(call)), key(call.attributes.get("callSite"))


def line(trait: str, value: str = "") -> str:
    """What the text of a run with this trait contains."""
    return f"\n{_entry(trait, value)}\n"


@lru_cache(maxsize=256)
def of_run(status: str, name: str, route: str, calls: frozenset[tuple[str, str, str]]) -> str:
    """Each call is its status, model and call site."""
    traits = {("status", status), ("name", name), ("route", route)}
    for outcome, model, site in calls:
        names = [("model", model.lower()), ("model", model.lower().partition("/")[2] or model.lower())]
        own = [*names, ("modelId", model), ("site", site)]
        traits.update(own)
        if outcome == "failed":
            traits.update((f"failed {trait}", value) for trait, value in [*own, ("call", "")])
    return "\n".join(["", *sorted([_entry(*trait) for trait in traits]), ""])


def _entry(trait: str, value: str) -> str:
    return f"{trait}=" + value.replace("\r", "\rr").replace("\n", "\rn")
