"""The store as a bus: a row for each change, which any process can follow."""

from collections.abc import Callable
from typing import NamedTuple

from traces.store.connection import session

KEPT = 20_000

# Called on the writing thread after this process commits notices. Other processes' must be polled for.
listeners: list[Callable[[], object]] = []


class Change(NamedTuple):
    seq: int
    kind: str
    data: bytes  # JSON, on one line


def announce() -> None:
    for listener in list(listeners):
        listener()


def after(seq: int, limit: int = 500) -> list[Change]:
    with session() as connection, connection.cursor() as cursor:
        cursor.execute(
            "SELECT seq, kind, data FROM warlock_notice WHERE seq > %s ORDER BY seq LIMIT %s", [seq, limit]
        )
        return [Change(number, kind, bytes(data)) for number, kind, data in cursor.fetchall()]


def bounds() -> tuple[int, int]:
    """The oldest and newest numbers kept, or two zeros."""
    with session() as connection, connection.cursor() as cursor:
        cursor.execute("SELECT (SELECT MIN(seq) FROM warlock_notice), (SELECT MAX(seq) FROM warlock_notice)")
        oldest, newest = cursor.fetchone()
        return oldest or 0, newest or 0
