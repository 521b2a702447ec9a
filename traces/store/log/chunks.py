"""The search index: the folded texts of each range of the log, compressed together, behind a filter.

A search makes the chunks that it needs and lacks, so recording pays nothing. Dropping a conversation deletes the
chunks that held any of it, so one that exists is true.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

import msgspec
from django.db import OperationalError

from traces import conf
from traces.clock import steady
from traces.store.backend import is_read_only
from traces.store.batch import Batch, transaction
from traces.store.connection import session
from traces.store.log import rows
from traces.store.log.shown_texts import Mention, ShownTexts
from traces.store.models.log import Chunk, Events
from traces.store.schema import is_upgraded

ROWS_PER_CHUNK = 64
FULL_BYTES = 64 * 1024  # With this much text, a chunk of fewer rows is not made again to take in later ones.
GRAM_BYTES = 4

_decode_mentions = msgspec.msgpack.Decoder(list[tuple[int, Mention]]).decode


class OutOfTime(Exception):
    """Some of the log has no chunk yet. Those that were made are kept."""


class _Made(NamedTuple):
    oldest: int
    newest: int
    is_full: bool
    grams: bytes
    texts: bytes
    mentions: bytes


def matching(needle: bytes, deadline: float) -> Iterator[Mention]:
    """The mentions whose folded text has the needle, the last stored first. Needs a session."""
    wanted = _grams(needle)
    # Where no chunk can be kept, a later search would get no further.
    for grams, read in _newest_first(deadline if _can_keep() else math.inf):
        if all(grams[gram // 8 % len(grams)] >> gram % 8 & 1 for gram in wanted):
            for texts, mentions in read():
                if needle in (lines := rows.unpack(texts) or b""):
                    found = [needle in line for line in lines.split(b"\n")]
                    listed = _decode_mentions(rows.unpack(mentions) or b"\x90")
                    yield from (mention for line, mention in reversed(listed) if found[line])


def make_missing(deadline: float) -> None:
    with suppress(OutOfTime):
        for _ in _newest_first(deadline) if _can_keep() else ():
            pass


def _can_keep() -> bool:
    return not is_read_only(conf.current())


def _newest_first(deadline: float) -> Iterator[tuple[bytes, Callable[[], list[tuple[bytes, bytes]]]]]:
    """Each chunk's filter, and a function that gives its texts and mentions unless it has been deleted."""
    with session() as connection:
        listing = "SELECT oldest, newest, is_full, grams FROM warlock_chunk ORDER BY newest DESC"
        stored = rows.select(listing) if is_upgraded(connection) else []
    [(upper,)] = rows.select("SELECT COALESCE(MAX(seq), 0) FROM warlock_events")
    shown = functools.cache(ShownTexts)
    for oldest, newest, is_full, grams in [*stored, (0, 0, True, None)]:
        if newest < upper and not is_full:
            continue  # It is made again, with the rows above it.
        while newest < upper and (made := _make(newest + 1, upper, shown, deadline)):
            yield made.grams, functools.partial(list, [(made.texts, made.mentions)])
            upper = made.oldest - 1
        if grams:
            statement = "SELECT texts, mentions FROM warlock_chunk WHERE oldest = %s AND newest = %s"
            yield grams, functools.partial(rows.select, statement, [oldest, newest])
        upper = oldest - 1


def _make(oldest: int, newest: int, shown: Callable[[str], ShownTexts], deadline: float) -> _Made | None:
    """A chunk of the newest rows in that range, if it has any."""
    in_range = "SELECT seq, conversation FROM warlock_events WHERE seq BETWEEN %s AND %s"
    found = rows.select(f"{in_range} ORDER BY seq DESC LIMIT %s", [oldest, newest, ROWS_PER_CHUNK])
    if not found:
        return None
    if steady() > deadline:
        raise OutOfTime
    seqs = defaultdict(list)
    for seq, conversation in found:
        seqs[conversation].append(seq)
    entries = sorted(
        (entry for id in seqs for entry in shown(id).in_rows(seqs[id])), key=lambda entry: entry[0]
    )
    lines: dict[str, int] = {}
    mentions = [(lines.setdefault(text, len(lines)), mention) for _, mention, text in entries]
    texts, has_all_rows = "\n".join(lines).encode(), len(found) == ROWS_PER_CHUNK
    made = _Made(
        found[-1][0] if has_all_rows else oldest,
        newest,
        has_all_rows or len(texts) >= FULL_BYTES,
        _filter(texts),
        rows.pack(texts),
        rows.pack(msgspec.msgpack.encode(mentions)),
    )
    _keep(made, len(found))
    return made


def _keep(made: _Made, row_count: int) -> None:
    """Unless a conversation was dropped meanwhile. A store that takes no writes is still searched."""
    if _can_keep():
        with suppress(OperationalError), transaction() as batch:
            bounds = [made.oldest, made.newest]
            if (
                batch.sql("SELECT COUNT(*) FROM warlock_events WHERE seq BETWEEN %s AND %s", bounds)[0][0]
                == row_count
            ):
                batch.sql("DELETE FROM warlock_chunk WHERE newest >= %s AND oldest <= %s", bounds)
                batch.insert(Chunk, **made._asdict())


def _grams(text: bytes) -> set[int]:
    """A hash of each few bytes in a word. Any piece of a text has only grams that the text has."""
    words = set(text.split())
    return {crc32(word[at : at + GRAM_BYTES]) for word in words for at in range(len(word) - GRAM_BYTES + 1)}


def _filter(texts: bytes) -> bytes:
    """A Bloom filter with four bits for each gram."""
    grams = _grams(texts)
    bits = bytearray(len(grams) // 2 + 1)
    for gram in grams:
        bits[gram // 8 % len(bits)] |= 1 << gram % 8
    return bytes(bits)


def forget(batch: Batch, conversations: list[str]) -> None:
    """Delete the chunks that hold any text of these. Call it while their events are still there."""
    if batch.sql("SELECT 1 FROM warlock_chunk LIMIT 1"):
        holder = "newest = (SELECT MIN(newest) FROM warlock_chunk WHERE newest >= %s) AND oldest <= %s"
        for (seq,) in batch.select(Events, "seq", "conversation", conversations):
            batch.sql(f"DELETE FROM warlock_chunk WHERE {holder}", [seq, seq])
