"""Why a prompt cache missed. Only the provider knows, so without its word the cause is an inference."""

import functools
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec import Raw

from traces.findings.prefix import Divergence, first_difference, reusable_characters, shared_ends
from traces.runs.findings import Finding
from traces.runs.usage import Usage
from traces.transcript.changes import history_indexes
from traces.transcript.sent import Sent

# A smaller loss may be the provider's rounding, or an error of the estimate.
MIN_LOST_TOKENS = 256
MIN_LOST_SHARE = 0.25

_MINIMUMS = (
    (re.compile(r"claude-(haiku-[4-9]|opus-4[-.][5-7]\b)"), 4096),
    (re.compile(r"claude-3.*haiku|gemini-2"), 2048),
    (re.compile(r"gemini"), 4096),
    (re.compile(r""), 1024),
)
# Inside a string, the quotes would be escaped. SDKs resend an unset marker as null.
_MARKER = re.compile(rb'"cache(?:_control|Point)"\s*:\s*\{')
_TTL = re.compile(rb'"ttl"\s*:\s*"(\d{1,4})([mh])"')
_NO_REASON = ("unavailable", "previous_message_not_found", "comparison_response_not_found")
_PLACES = {
    "model": "the model changed",
    "tools": "tool {position} changed",
    "tool order": "the tools were reordered from position {position}",
    "system prompt": "the system prompt changed at character {position:,}",
    "parameter": "the parameter {name} changed",
    "message": "message {position} of the history changed",
}


class Cached(NamedTuple):
    """A call, as a cache sees it."""

    span_id: str
    sent: Sent
    usage: Usage
    started_at: float
    ended_at: float
    opening: bytes = b""  # its first message after the system prompt, as sent


class Asking(NamedTuple):
    """What only the later call's own bytes show."""

    body: bytes
    messages: Sequence[Raw]
    provider_reason: str | None
    saving: Callable[[int], Decimal | None]  # had that many more tokens been read from the cache


@functools.lru_cache(maxsize=64)
def minimum_tokens(model: str | None) -> int:
    return next(tokens for pattern, tokens in _MINIMUMS if pattern.search((model or "").lower()))


def cache_miss(
    earlier: Cached | None, call: Cached, asking: Asking, *, same_conversation: bool
) -> Finding | None:
    reason = None if asking.provider_reason in _NO_REASON else asking.provider_reason
    lost = _lost_tokens(earlier, call, asking, same_conversation) if earlier else 0
    if not (lost or reason):
        return None
    # Two conversations differ in their messages as a matter of course. That alone explains no miss.
    in_history = (
        same_conversation
        or _marks_only_history(call.sent, asking)
        or bool(earlier and _stranded(earlier, call, asking))
    )
    place = earlier and first_difference(earlier.sent, call.sent, in_history=in_history)
    cause, why = _cause(earlier, call, asking.body, place) if earlier else (None, "")
    if why and place and place.place == "message" and _marks_only_history(call.sent, asking):
        why += ", and nothing before the history has a cache marker"
    if not (cause or reason):
        return None  # An automatic cache is best effort, and a guess would mislead.
    cost = asking.saving(lost) if lost else None
    said = f"The prompt cache missed, probably because {why}"
    if reason:
        said = f"The prompt cache missed: the provider reports {reason.replace('_', ' ')}"
    price = f" (${Decimal(f'{cost:.3g}'):f})" if cost else ""
    details = {
        "message": f"{said}. About {lost:,} tokens{price} were lost." if lost else f"{said}.",
        "cause": cause,
        "inferred": not reason,
        "providerReason": reason,
        "place": place and place.place,
        "position": place and place.position,
        "tokensLost": lost or None,
        "costLost": cost and float(cost),
        "comparedWith": earlier and earlier.span_id,
    }
    return {"kind": "cache-miss"} | {name: value for name, value in details.items() if value is not None}


def _lost_tokens(earlier: Cached, call: Cached, asking: Asking, same_conversation: bool) -> int:
    """The tokens that a cache could have served, and did not. Zero if that is not worth saying."""
    prompt, read, minimum = (
        call.usage.whole_prompt or 0,
        call.usage.cached_tokens,
        minimum_tokens(call.sent.model),
    )
    if read is None and not call.sent.format.startswith("gemini"):  # which leaves out a zero
        return 0
    reusable = min(prompt, earlier.usage.whole_prompt or 0)
    held = (earlier.usage.cached_tokens or 0) + (earlier.usage.cache_write_tokens or 0)
    if _needs_markers(call.sent) and (held or _markers(asking.body)):
        reusable, minimum = min(reusable, held), 1  # Only what was marked is cached, and it was long enough.
    if earlier.ended_at > call.started_at or not _is_a_loss(reusable, read or 0, minimum):
        return 0
    if not same_conversation:
        size = reusable_characters(earlier.sent, call.sent, asking.messages) + _stranded(
            earlier, call, asking
        )
        share = size / max(len(asking.body), 1)
        is_short = prompt * share < minimum_tokens(call.sent.model)
        if is_short and (share < MIN_LOST_SHARE or _marks_only_history(call.sent, asking)):
            return 0  # One line of the app may serve unrelated prompts.
        reusable = reusable if share > 0.8 else min(reusable, round(prompt * share))
    return reusable - (read or 0) if _is_a_loss(reusable, read or 0, minimum) else 0


def _stranded(earlier: Cached, call: Cached, asking: Asking) -> int:
    """The bytes that two first messages share, but that their difference keeps out of the cache, if many."""
    if earlier.opening == call.opening:
        return 0
    start, end = shared_ends(earlier.opening, call.opening)
    size = end + (start if _marks_only_history(call.sent, asking) else 0)  # A marked block is cached whole.
    return size if size >= len(asking.body) * MIN_LOST_SHARE else 0


def _is_a_loss(reusable: int, read: int, minimum: int) -> bool:
    return reusable >= minimum and reusable - read >= max(MIN_LOST_TOKENS, reusable * MIN_LOST_SHARE)


def _cause(earlier: Cached, call: Cached, body: bytes, place: Divergence | None) -> tuple[str | None, str]:
    if _needs_markers(call.sent) and not _markers(body):
        return "no-marker", "the request has no cache marker, and this model caches only what is marked"
    if place:
        cause = "tools-reordered" if place.place == "tool order" else "prefix-changed"
        return cause, _PLACES[place.place].format(position=place.position, name=place.name)
    idle_s = call.started_at - earlier.ended_at
    if idle_s > _lifetime_s(call.sent, body):
        return "expired", f"it expired in the {idle_s / 60:,.0f} minutes since the earlier call"
    return None, ""


def _needs_markers(sent: Sent) -> bool:
    model = (sent.model or "").lower()
    return "claude" in model or (sent.format == "bedrock-converse" and "nova" in model)


def _markers(json: bytes) -> int:
    return len(_MARKER.findall(json))


def _marks_only_history(sent: Sent, asking: Asking) -> bool:
    if not (_needs_markers(sent) and (markers := _markers(asking.body))):
        return False
    # A marker among the parameters stands for one on the last message.
    on_last = bool((sent.parameters or {}).get("cache_control"))
    return markers == on_last + sum(_markers(bytes(asking.messages[i])) for i in history_indexes(sent))


def _lifetime_s(sent: Sent, body: bytes) -> float:
    if (sent.parameters or {}).get("prompt_cache_retention") == "24h":
        return 24 * 3600
    if asked := _TTL.findall(body):
        return max(int(number) * (3600 if unit == b"h" else 60) for number, unit in asked)
    return 1800 if b'"prompt_cache_breakpoint"' in body else 300
