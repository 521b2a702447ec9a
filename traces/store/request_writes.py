"""Writes, prunes and erases the records of requests and background jobs."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from traces.store import erasure
from traces.store.batch import Batch
from traces.store.models.requests import Bodies, Detail, Log, Mail, Record
from traces.store.overflow import newest_surplus
from traces.store.request_runs import RunOwners

_PARTS = (Detail, Bodies, Log, Mail)
# When each was last erased. A record that began earlier and is written later must not bring them back.
_BODIES_ERASED = "requests.bodiesErasedAt"
_QUOTABLE_ERASED = "requests.quotableErasedAt"

# A record is new, or takes the place of its earlier form. If that was pruned or cleared, "amend" stores nothing.
Mode = Literal["add", "replace", "amend"]


@dataclass(slots=True)
class Rows:
    """One record, masked and encoded. The dicts hold their table's columns."""

    record: dict[str, Any]
    summary: bytes
    panels: bytes
    quotable: bytes
    bodies: bytes | None
    logs: Iterable[dict[str, Any]] = ()
    mails: Iterable[dict[str, Any]] = ()
    places: Iterable[tuple[str, int]] = ()  # the files and lines that were read off its stacks


class Records:
    """The records that a batch writes. Get it with `batch.collector(Records)`."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._new: dict[str, Rows] = {}
        self._amended: dict[str, Rows] = {}

    def put(self, rows: Rows, mode: Mode) -> None:
        record_id = rows.record["id"]
        if mode != "amend" or record_id in self._new:
            self._new[record_id] = rows
        if mode != "add":
            self._amended[record_id] = rows

    def settle(self) -> None:
        batch = self._batch
        self._keeps_bodies = batch.limits.record_content
        [(newest,)] = batch.sql("SELECT MAX(seq) FROM warlock_record", reads=[Record])
        kept = batch.select(Record, "seq, id", "id", self._amended)
        for table in (Record, *_PARTS):
            batch.delete(table, "seq", [seq for seq, _ in kept])
        for seq, record_id in kept:
            self._new.pop(record_id, None)
            self._insert(seq, self._amended[record_id])
        for seq, rows in enumerate(self._new.values(), (newest or 0) + 1):
            self._insert(seq, rows)

    def _insert(self, seq: int, rows: Rows) -> None:
        batch, record = self._batch, rows.record
        quotable = record["started_at"] > batch.settings.get(_QUOTABLE_ERASED, 0)
        batch.insert(Record, seq=seq, **record)
        batch.insert(
            Detail,
            seq=seq,
            summary=rows.summary,
            panels=rows.panels,
            quotable=rows.quotable if quotable else None,
        )
        if (
            rows.bodies
            and self._keeps_bodies
            and record["started_at"] > batch.settings.get(_BODIES_ERASED, 0)
        ):
            batch.insert(Bodies, seq=seq, data=rows.bodies)
        if quotable:
            for log in rows.logs:
                batch.insert(Log, seq=seq, **log)
            for mail in rows.mails:
                batch.insert(Mail, seq=seq, **mail)
        batch.collector(RunOwners).adopt(record["id"])
        queued_by = {"requestId": record["request_id"]} if record["request_id"] else {}
        batch.notice("background" if record["background"] else "request", {"id": record["id"], **queued_by})


def sweep(batch: Batch) -> None:
    """Requests and jobs are counted separately, so that a busy worker cannot evict the requests."""
    may_overflow = newest_surplus(batch, Record, batch.limits.max_requests) is not None
    for background in (False, True) if may_overflow else ():
        surplus = batch.sql(
            "SELECT seq FROM warlock_record WHERE background = %s ORDER BY seq DESC LIMIT 1 OFFSET %s",
            [background, batch.limits.max_requests],
            reads=[Record, *_PARTS],
        )
        if surplus:
            _delete_up_to(batch, background, surplus[0][0])
    if not batch.limits.record_content and batch.sql("SELECT 1 FROM warlock_bodies LIMIT 1"):
        erase_bodies(batch)
        erasure.owe_wipe(batch)


def _delete_up_to(batch: Batch, background: bool, last: int) -> None:
    old = "FROM warlock_record WHERE background = %s AND seq <= %s"
    for table in _PARTS:
        batch.sql(f"DELETE FROM {table._meta.db_table} WHERE seq IN (SELECT seq {old})", [background, last])
    batch.sql(f"DELETE {old}", [background, last])


def clear(batch: Batch) -> None:
    for table in (Record, *_PARTS):
        batch.erase(batch.query(table))


def erase_bodies(batch: Batch) -> None:
    """Delete every request and response body."""
    batch.erase(batch.query(Bodies))
    batch.set(_BODIES_ERASED, time.time())


def erase_quotable(batch: Batch) -> None:
    """Delete all else that may quote content: SQL values, logs, mail, addresses and the text of errors."""
    batch.erase(batch.query(Log))
    batch.erase(batch.query(Mail))
    batch.sql("UPDATE warlock_detail SET quotable = NULL", reads=[Detail])
    batch.set(_QUOTABLE_ERASED, time.time())
