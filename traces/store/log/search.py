"""Finds any piece of text in prompts, answers and tool results."""

import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from traces.clock import steady
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.log import chunks, conversations, rows
from traces.store.log.shown_texts import MAX_QUERY_CHARACTERS, Mention, fold, words
from traces.times import iso
from traces.transcript.showing import Json, compact

CONTEXT_CHARACTERS = 80
INDEXING_S = 2.0  # the most that one request spends on it


def search(query: str, limit: int = 50, offset: int = 0) -> Json:
    """`{hits, more, complete}`, the last stored first. Letter case and the amount of white space do not count.

    `complete` is false if time ran out before the older events were indexed: search again.
    """
    needle, complete = fold(query[:MAX_QUERY_CHARACTERS]), True
    found: list[Mention] = []
    with session():
        matches = chunks.matching(needle.encode(), steady() + INDEXING_S) if needle else ()
        try:
            for mention in islice(matches, offset, offset + limit + 1):
                found.append(mention)
        except chunks.OutOfTime:
            complete = False
        return {"hits": list(_hits(found[:limit], needle)), "more": len(found) > limit, "complete": complete}


def prepare() -> None:
    """Index what is new, ahead of a search."""
    with session():
        chunks.make_missing(steady() + INDEXING_S)


def _hits(mentions: list[Mention], needle: str) -> Iterator[Json]:
    hashes = defaultdict(list)
    for mention in mentions:
        hashes[mention.conversation].append(mention.hash)
    kept = {id: (conversations.row(id), rows.verified_bodies(id, wanted)) for id, wanted in hashes.items()}
    for mention in mentions:
        summary, bodies = kept[mention.conversation]
        if summary and mention.hash in bodies:
            role, text = words(mention.kind, bodies[mention.hash])
            yield compact(
                conversationId=mention.conversation,
                sessionId=summary.get("sessionId"),
                title=summary.get("title"),
                spanId=mention.call,
                role=role,
                at=iso(mention.at),
                snippet=_snippet(" ".join(storable(text).split()), needle),
            )


def _snippet(text: str, needle: str) -> dict[str, str]:
    folded = text.casefold()
    start = max(folded.find(needle), 0)
    end = start + len(needle)
    if len(folded) != len(text):
        start, end = _unfolded(text, start), _unfolded(text, end)
    first, last = max(start - CONTEXT_CHARACTERS, 0), end + CONTEXT_CHARACTERS
    return {
        "before": "…" * (first > 0) + text[first:start],
        "match": text[start:end],
        "after": text[end:last] + "…" * (last < len(text)),
    }


def _unfolded(text: str, position: int) -> int:
    """Folding lengthens some letters, such as ß."""
    return bisect.bisect_left(range(position), position, key=lambda length: len(text[:length].casefold()))
