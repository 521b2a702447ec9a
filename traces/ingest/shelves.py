"""News that has to wait in this process for a later record. Using it up is safe against a rollback."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from traces.store.batch import Batch

T = TypeVar("T")

MAX_KEYS = 2000
MAX_PER_KEY = 2000


class _Journal:
    """What one batch changed. It reaches the shelves when the batch commits."""

    def __init__(self, batch: Batch) -> None:
        self.changes: dict[tuple[Shelf[object], Hashable], list[object]] = {}
        batch.committed.append(self._commit)

    def settle(self) -> None:
        pass

    def _commit(self) -> None:
        for (shelf, key), entries in self.changes.items():
            shelf.kept.pop(key, None)
            if entries:
                shelf.kept[key] = entries[-MAX_PER_KEY:]
            if len(shelf.kept) > MAX_KEYS:
                shelf.kept.popitem(last=False)


class Shelf(Generic[T]):
    all: list["Shelf[Any]"] = []

    def __init__(self) -> None:
        self.kept: OrderedDict[Hashable, list[T]] = OrderedDict()
        Shelf.all.append(self)

    def put(self, batch: Batch, key: Hashable, entry: T) -> None:
        entries = self.look(batch, key)
        if entry not in entries[-8:]:
            self._set(batch, key, [*entries, entry])

    def look(self, batch: Batch, key: Hashable) -> list[T]:
        changes: dict[object, list[T]] = batch.collector(_Journal).changes  # type: ignore[assignment]
        return changes.get((self, key), self.kept.get(key, []))

    def take(self, batch: Batch, key: Hashable) -> list[T]:
        if entries := self.look(batch, key):
            self._set(batch, key, [])
        return entries

    def drop(self, batch: Batch, key: Hashable, entry: T) -> None:
        self._set(batch, key, [other for other in self.look(batch, key) if other is not entry])

    def _set(self, batch: Batch, key: Hashable, entries: list[T]) -> None:
        changes: dict[object, list[T]] = batch.collector(_Journal).changes  # type: ignore[assignment]
        changes[self, key] = entries
