"""Finds any piece of text in prompts, answers and tool results.

Each distinct body's words are kept once, case-folded, for the database to scan. They are added when someone
searches, so recording pays nothing for it.
"""

import bisect
import functools
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from traces import conf
from traces.findings.prefix import shared_ends
from traces.formats.neutral import Answer
from traces.formats.reading import read_message
from traces.store import limits
from traces.store.batch import Batch, storable, transaction
from traces.store.connection import session
from traces.store.log import conversations, rows
from traces.store.log.writes import SEARCHED_UP_TO
from traces.store.models.log import Mention, Passage
from traces.times import iso
from traces.transcript import events
from traces.transcript.provenance import Section
from traces.transcript.sent import Setup, hash_of, parse
from traces.transcript.showing import Json, compact, searchable_text

MAX_QUERY_CHARACTERS = 500
CONTEXT_CHARACTERS = 80
ROWS_PER_STEP = 40  # A step holds the write lock.
CATCH_UP_S = 2.0

_SECTIONS, _ANSWER, _SETUP = "sections", "answer", "setup"


class _Shown(NamedTuple):
    hash: str
    call: str
    kind: str
    at: float


def search(query: str, limit: int = 50, offset: int = 0) -> Json:
    """`{hits, more, complete}`, newest first. Letter case and the amount of white space do not count.

    `complete` is false while the newest events are not yet searchable: search again.
    """
    needle = _fold(storable(query[:MAX_QUERY_CHARACTERS]))
    if not needle:
        return {"hits": [], "more": False, "complete": True}
    complete = catch_up()
    with session() as connection:
        position = "instr" if connection.vendor == "sqlite" else "strpos"
        found = rows.select(
            "SELECT conversation, COALESCE(body, hash), call, kind, at FROM warlock_mention WHERE hash IN "
            f"(SELECT hash FROM warlock_passage WHERE {position}(text, %s) > 0) "
            "ORDER BY at DESC, seq DESC LIMIT %s OFFSET %s",
            [needle, limit + 1, offset],
        )
        hits = [_hit(id, _Shown(hash.hex(), *rest), needle) for id, hash, *rest in found[:limit]]
    return {"hits": list(filter(None, hits)), "more": len(found) > limit, "complete": complete}


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


def _hit(conversation: str, shown: _Shown, needle: str) -> Json | None:
    body, summary = (
        rows.verified_bodies(conversation, [shown.hash]).get(shown.hash),
        conversations.row(conversation),
    )
    if body is None or summary is None:
        return None
    role, text = _words(shown.kind, body)
    return compact(
        conversationId=conversation,
        sessionId=summary.get("sessionId"),
        title=summary.get("title"),
        spanId=shown.call,
        role=role,
        at=iso(shown.at),
        snippet=_snippet(" ".join(storable(text).split()), needle),
    )


def _snippet(text: str, needle: str) -> dict[str, str]:
    folded_start = max(text.casefold().find(needle), 0)
    start, end = _unfolded(text, folded_start), _unfolded(text, folded_start + len(needle))
    first, last = max(start - CONTEXT_CHARACTERS, 0), end + CONTEXT_CHARACTERS
    return {
        "before": "…" * (first > 0) + text[first:start],
        "match": text[start:end],
        "after": text[end:last] + "…" * (last < len(text)),
    }


def _unfolded(text: str, position: int) -> int:
    """Folding lengthens some letters, such as ß."""
    return bisect.bisect_left(range(position), position, key=lambda length: len(text[:length].casefold()))


def _words(kind: str, body: bytes) -> tuple[str, str]:
    """Who said it, and what."""
    if kind == _SECTIONS:
        return "system", "".join(section.text for section in parse(body, list[Section]) or ())
    if kind == _ANSWER:
        answer = parse(body, Answer) or Answer()
        return "assistant", "\n".join(map(searchable_text, (answer.parts, *answer.other_choices)))
    message = read_message(kind, body)
    return message.role, searchable_text(message.parts)


def catch_up() -> bool:
    """Add the events since the last search, for a short while. Returns whether that was all of them."""
    deadline = time.monotonic() + CATCH_UP_S
    while _is_behind():
        if conf.role == "reader" or time.monotonic() > deadline:
            return False
        with transaction() as batch:
            _step(batch)
    return True


def _is_behind() -> bool:
    with session():
        cursor = limits.saved_settings().get(SEARCHED_UP_TO, 0)
        return bool(rows.select("SELECT 1 FROM warlock_events WHERE seq > %s LIMIT 1", [cursor]))


def _step(batch: Batch) -> None:
    found = batch.sql(
        "SELECT seq, conversation, data FROM warlock_events WHERE seq > %s ORDER BY seq LIMIT %s",
        [batch.settings.get(SEARCHED_UP_TO, 0), ROWS_PER_STEP],
    )
    by_conversation: dict[str, list[events.Event]] = defaultdict(list)
    for _, conversation, data in found:
        by_conversation[conversation] += events.decode_lines(rows.event_lines(data))
    for conversation, log in by_conversation.items():
        _index(batch, conversation, log)
    if found:
        batch.set(SEARCHED_UP_TO, found[-1][0])


def _index(batch: Batch, conversation: str, log: list[events.Event]) -> None:
    fetch = functools.partial(rows.verified_bodies, conversation)
    firsts = {shown.hash: shown for shown in reversed(list(_shown(log)))}
    bodies = fetch(firsts)
    prompt = _latest_prompt(batch, conversation)
    for hash, shown in reversed(firsts.items()):
        body = bodies.get(hash)
        if shown.kind == _SETUP and (setup := parse(body, Setup)):
            shown = shown._replace(hash=setup.sections, kind=_SECTIONS)
            body = fetch([setup.sections]).get(setup.sections)
        if body and shown.kind != _SETUP and (text := _fold(_words(shown.kind, body)[1])):
            part, prompt = (_new_part(prompt, text), text) if shown.kind == _SECTIONS else (text, prompt)
            _mention(batch, conversation, shown, part, is_whole=part == text)


def _mention(batch: Batch, conversation: str, shown: _Shown, text: str, *, is_whole: bool) -> None:
    if text:
        body = bytes.fromhex(shown.hash)
        key = body if is_whole else bytes.fromhex(hash_of(f"part of {shown.hash} {text}".encode()))
        batch.insert(Passage, hash=key, text=text)
        place = {"conversation": conversation, "hash": key, "body": None if is_whole else body}
        batch.insert(Mention, **shown._asdict() | place)


def _latest_prompt(batch: Batch, conversation: str) -> str:
    statement = "SELECT COALESCE(body, hash) FROM warlock_mention WHERE conversation = %s AND kind = %s"
    found = batch.sql(f"{statement} ORDER BY seq DESC LIMIT 1", [conversation, _SECTIONS], reads=[Mention])
    bodies = rows.verified_bodies(conversation, [hash.hex() for (hash,) in found])
    return "".join(_fold(_words(_SECTIONS, body)[1]) for body in bodies.values())


def _new_part(earlier: str, prompt: str) -> str:
    """All of a system prompt that a query could match, unless it matches the earlier prompt too."""
    if prompt == earlier:
        return ""
    start, end = shared_ends(earlier, prompt)
    return prompt[max(start - MAX_QUERY_CHARACTERS, 0) : len(prompt) - end + MAX_QUERY_CHARACTERS]


def _shown(log: list[events.Event]) -> Iterator[_Shown]:
    for _, at, payload in log:
        if isinstance(payload, events.Request):
            yield _Shown(payload.setup, payload.call, _SETUP, at or 0)
            yield from (_Shown(hash, payload.call, payload.format, at or 0) for _, hash in payload.added)
        elif isinstance(payload, events.ToolResult):
            yield _Shown(payload.message, payload.sent_by, payload.format, at or 0)
        elif isinstance(payload, events.Answered):
            yield _Shown(payload.body, payload.call, _ANSWER, at or 0)
