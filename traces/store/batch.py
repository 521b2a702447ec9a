"""One write transaction. Writers take turns, so what a batch reads stays true until it commits."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from django.db import Error
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import AutoField, QuerySet

from traces.context import new_id
from traces.formats.jsontext import dumps, loads, whole_characters
from traces.safety import guard
from traces.store import limits, notices
from traces.store.connection import writing_session
from traces.store.models.base import Table
from traces.store.models.shared import Notice, Setting
from traces.store.schema import POSTGRESQL_LOCK

T = TypeVar("T")

MAX_PARAMETERS = 2**14
_ROWS_PER_INSERT = (512, 128, 32, 8, 4, 2, 1)  # Few distinct statements, so that each is compiled once.
_EPOCH = "epoch"


def storable(text: str) -> str:
    """Text that every engine accepts: no NUL, and no half of a surrogate pair."""
    return whole_characters(text).replace("\0", "\ufffd")


def storable_values(values: Sequence[Any]) -> Sequence[Any]:
    texts = "".join([value for value in values if type(value) is str])
    if texts.isascii() and "\0" not in texts:
        return values
    return [storable(value) if type(value) is str else value for value in values]


class _Memory:
    """What this process remembers of the store's contents."""

    epoch: object = None
    values: dict[str, Any] = {}


class Batch:
    """Inserts are gathered into few statements: each one makes this thread queue for the GIL again."""

    def __init__(self, connection: BaseDatabaseWrapper) -> None:
        self.connection = connection
        # The driver's own cursor: Django's take as long over a statement as SQLite does.
        is_sqlite = connection.vendor == "sqlite"
        cursor = connection.cursor().cursor
        self._cursor, self._mark = (cursor.connection.cursor(), "?") if is_sqlite else (cursor, "%s")
        self._rows: dict[type[Table], list[dict[str, Any]]] = defaultdict(list)
        self._collectors: dict[object, Any] = {}
        self.committed: list[Callable[[], object]] = []  # called after the commit
        self.settings: dict[str, Any] = {}

    def _begin(self) -> None:
        if self.connection.vendor == "sqlite":
            self.sql("BEGIN IMMEDIATE")
        else:
            self.sql("BEGIN")
            self.sql("SELECT pg_advisory_xact_lock(%s)", [POSTGRESQL_LOCK])
        self.settings = {key: loads(data) for key, data in self.sql("SELECT key, data FROM warlock_setting")}
        if _EPOCH not in self.settings:
            self.forget()
        if _Memory.epoch != self.settings[_EPOCH]:
            _Memory.epoch, _Memory.values = self.settings[_EPOCH], {}
        if (own := limits.own()) not in (None, self.settings.get(limits.APP)):
            self.set(limits.APP, own)

    @functools.cached_property
    def limits(self) -> limits.Limits:
        return limits.in_force(self.settings)

    def insert(self, table: type[Table], **row: Any) -> None:
        """Add a row. Columns left out take their defaults; one that breaks a unique constraint is skipped."""
        self._rows[table].append(row)

    def sql(
        self, statement: str, parameters: Sequence[Any] = (), *, reads: Iterable[type[Table]] = ()
    ) -> list[Any]:
        """Run a statement, after any waiting inserts into the tables that it `reads`. Returns its rows."""
        self.write_waiting(*reads)
        with self.connection.wrap_database_errors:
            self._cursor.execute(statement.replace("%s", self._mark), storable_values(parameters))
            return self._cursor.fetchall() if self._cursor.description else []

    def write_waiting(self, *tables: type[Table]) -> None:
        """Run the waiting inserts into these tables, so that any query on this connection sees them."""
        for table in tables:
            self._write_rows(table)

    def count(self, table: type[Table], key: str, values: Iterable[Any]) -> dict[Any, int]:
        """How many rows have each of these values as their `key`, for those that any has."""
        return dict(
            self._where_in(f"SELECT {key}, COUNT(*) FROM", table, key, values, f"TRUE GROUP BY {key}")
        )

    def select(self, table: type[Table], columns: str, key: str, values: Iterable[Any]) -> list[Any]:
        """Those columns of the rows whose `key` is among `values`."""
        return self._where_in(f"SELECT {columns} FROM", table, key, values)

    def delete(self, table: type[Table], key: str, values: Iterable[Any], condition: str = "TRUE") -> None:
        self._where_in("DELETE FROM", table, key, values, condition)

    def query(self, table: type[Table]) -> QuerySet[Any]:
        """The table, for the ORM: handier than `sql`, but some hundred microseconds slower."""
        self._write_rows(table)
        rows: QuerySet[Any] = table.objects.all()
        return rows

    def erase(self, rows: QuerySet[Any]) -> int:
        """Delete a query's rows without sending signals."""
        return int(rows._raw_delete(rows.db) or 0)

    def set(self, key: str, value: Any) -> None:
        self.settings[key] = value
        vars(self).pop("limits", None)
        self.delete(Setting, "key", [key])
        self.insert(Setting, key=key, data=dumps(value))

    def notice(self, kind: str, data: dict[str, Any]) -> None:
        """Announce a change to every open dashboard, once this batch commits."""
        self.insert(Notice, kind=kind, data=dumps(data))

    def collector(self, kind: Callable[["Batch"], T]) -> T:
        """This batch's one instance of a class that gathers work, and does it when its `settle` is called."""
        if kind not in self._collectors:
            self._collectors[kind] = kind(self)
        collector: T = self._collectors[kind]
        return collector

    def memory(self, name: str, make: Callable[[], T]) -> T:
        """A cache that outlives the batch. It is dropped by a rollback, and by `forget` in any process."""
        if name not in _Memory.values:
            _Memory.values[name] = make()
        return cast(T, _Memory.values[name])

    def forget(self) -> None:
        """Drop every process's `memory`, because rows that it may name are gone."""
        _Memory.epoch, _Memory.values = new_id(), {}
        self.set(_EPOCH, _Memory.epoch)

    def settle(self) -> None:
        """Finish all gathered work and write all waiting rows."""
        while self._collectors:
            self._collectors.pop(next(iter(self._collectors))).settle()
        for table in list(self._rows):
            self._write_rows(table)

    def _where_in(
        self, start: str, table: type[Table], key: str, values: Iterable[Any], condition: str = "TRUE"
    ) -> list[Any]:
        rows, remaining = [], iter(values)
        while part := list(itertools.islice(remaining, MAX_PARAMETERS)):
            # Up to a power of two: the driver keeps each length's compiled statement, and a long one is large.
            part += part[-1:] * (2 ** (len(part) - 1).bit_length() - len(part))
            marks = ",".join(["%s"] * len(part))
            rows += self.sql(
                f'{start} {table._meta.db_table} WHERE "{key}" IN ({marks}) AND {condition}',
                part,
                reads=[table],
            )
        return rows

    def _write_rows(self, table: type[Table]) -> None:
        rows = self._rows.pop(table, [])
        if rows and table is Notice and notices.announce not in self.committed:
            self.committed.append(notices.announce)
        defaults, start = _defaults(table), 0
        for count in _ROWS_PER_INSERT:
            while len(rows) - start >= count:
                values: list[Any] = []
                for row in rows[start : start + count]:
                    values += (defaults | row).values()
                self.sql(_insert_statement(table, count), values)
                start += count


@functools.cache
def _defaults(table: type[Table]) -> dict[str, Any]:
    fields = (field for field in table._meta.fields if not isinstance(field, AutoField))
    return {field.attname: field.default if field.has_default() else None for field in fields}


@functools.cache
def _insert_statement(table: type[Table], count: int) -> str:
    columns = ",".join(f'"{name}"' for name in _defaults(table))
    row = f"({','.join(['%s'] * len(_defaults(table)))})"
    return f"INSERT INTO {table._meta.db_table} ({columns}) VALUES {','.join([row] * count)} ON CONFLICT DO NOTHING"


@contextmanager
def transaction() -> Iterator[Batch]:
    """Write to the store from any thread but the host's own. Raises `StoreUnavailable`."""
    with writing_session() as connection:
        batch = Batch(connection)
        try:
            batch._begin()
            yield batch
            batch.settle()
            batch.sql("COMMIT")
        except BaseException:
            if batch.settings:  # Else it never got its turn, and what is remembered is still true.
                _Memory.epoch = None
            with suppress(Error):
                batch.sql("ROLLBACK")
            raise
    for callback in batch.committed:
        with guard("a callback after a commit"):
            callback()
