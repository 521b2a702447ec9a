"""Where a call's tokens go, and how a conversation's context grows."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from traces.formats.jsontext import dumps
from traces.transcript.log import Log
from traces.transcript.showing import Json, compact

CHARACTERS_PER_TOKEN = 4
# For each kind of token: the members of `usage.cost` that pay for it.
_PAID_BY = {
    "fresh": ("input",),
    "cached": ("cachedInput",),
    "cacheWrite": ("cachedOutput",),
    "output": ("output", "reasoning"),
    "hostedTools": ("hostedTools",),
}
_UNMEASURABLE_PARTS = ("image", "document", "audio", "redacted_thinking")


def of_call(call: Json) -> Json:
    """The `tokens` member of a call's JSON, from its other members. Cut texts count in full."""
    usage = call.get("usage", {})
    prompt = _whole_prompt(usage)
    return compact(prompt=prompt, estimates=_estimates(call, prompt), split=_split(usage, prompt))


def growth(log: Log) -> list[Json]:
    """The reported size of each call's prompt and answer."""
    points = []
    for call in log.calls.values():
        point = {"spanId": call.request.call, "position": call.position}
        if usage := call.answer and call.answer.usage:
            point |= compact(prompt=usage.whole_prompt, cached=usage.cached_tokens, output=usage.output)
        points.append(point)
    return points


def _cache_tokens(usage: Json) -> int:
    return int(usage.get("cachedTokens", 0) + usage.get("cacheWriteTokens", 0))


def _whole_prompt(usage: Json) -> int | None:
    if "input" not in usage:
        return None
    return int(usage["input"]) + (0 if usage["inputIncludesCache"] else _cache_tokens(usage))


def _split(usage: Json, prompt: int | None) -> Json:
    counts = {
        "fresh": None if prompt is None else max(prompt - _cache_tokens(usage), 0),
        "cached": usage.get("cachedTokens"),
        "cacheWrite": usage.get("cacheWriteTokens"),
        "output": usage.get("output"),
    }
    dollars, split = usage.get("cost", {}), {}
    for kind, members in _PAID_BY.items():
        paid = [dollars[member] for member in members if member in dollars]
        if counts.get(kind) is not None or any(paid):
            split[kind] = compact(tokens=counts.get(kind), cost=sum(paid) if dollars else None)
    return split


def _estimates(call: Json, prompt: int | None) -> list[Json]:
    """Shares by length, which add up to the reported prompt. What has no length gets what is left of it."""
    sizes: Counter[tuple[str, str | None]] = Counter()
    for kind, name, characters in _lengths(call):
        sizes[kind, name] += characters
    if prompt and _has_unmeasurable(call):
        sizes["unmeasured", None] = prompt * CHARACTERS_PER_TOKEN - sizes.total()
    sizes = +sizes
    total = sizes.total()
    # Rounding the running sum, not each share, keeps the total exact.
    edges = [0, *(round(running / total * (prompt or 0)) for running in accumulate(sizes.values()))]
    return [
        compact(kind=kind, name=name, share=size / total, tokens=end - start if prompt else None)
        for ((kind, name), size), (start, end) in zip(sizes.items(), pairwise(edges), strict=True)
    ]


def _lengths(call: Json) -> Iterator[tuple[str, str | None, int]]:
    for section in call["sections"]:
        if not section.get("separator"):
            yield "section", section.get("label") or section["origin"], len(section["text"])
    yield "tools", None, sum(len(dumps(tool["schema"])) for tool in call["tools"])
    yield "history", None, 0  # so that it comes before the results
    for part in _parts(call):
        if part["kind"] not in _UNMEASURABLE_PARTS:
            length = part.get("cutFrom") or len(part.get("text", "")) + len(part.get("arguments", ""))
            yield "tool-results" if part["kind"] == "tool_result" else "history", None, length


def _parts(call: Json) -> Iterator[Json]:
    for message in (*call.get("serverHeld", {}).get("messages", ()), *call["messages"]):
        yield from message["parts"]


def _has_unmeasurable(call: Json) -> bool:
    return (
        not call.get("serverHeld", {}).get("complete", True)
        or "damaged" in call
        or any(tool.get("providerDefined") for tool in call["tools"])
        or any(part["kind"] in _UNMEASURABLE_PARTS for part in _parts(call))
    )
