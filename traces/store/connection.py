"""Lends connections to the store, which sets itself up at first use."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from django.core.exceptions import ImproperlyConfigured
from django.db import Error, InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from traces import conf
from traces.clock import steady
from traces.forks import on_fork
from traces.masking import mask_text
from traces.store import folder, schema
from traces.store.backend import ALIAS, FILE_NAME, LOCK_WAIT_S, is_read_only, make_connection
from traces.store.errors import StoreUnavailable

MAX_IDLE = 4
CHECKPOINT_PAUSE_S = 0.01
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# On PostgreSQL every reader locks this table before any other. Else TRUNCATE could deadlock with one, and
# VACUUM FULL would keep deleted rows for its sake.
_GATE = "warlock_conversation"
_BEGIN_ON_POSTGRESQL = f"BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK TABLE {_GATE} IN ACCESS SHARE MODE"


class _Pool:
    """Idle connections, each with the place that it was opened on."""

    def __init__(self) -> None:
        self._reset()
        on_fork(before=self._pause, after_in_parent=self._resume, after_in_child=self._reset)

    def _reset(self) -> None:
        self._idle: list[tuple[object, BaseDatabaseWrapper]] = []
        self._lent = 0
        self._changed = threading.Condition()

    @contextmanager
    def lend(self, config: conf.Config) -> Iterator[BaseDatabaseWrapper]:
        place = _place(config)
        with self._changed:
            self._lent += 1
            if self._idle and self._idle[-1][0] != place:
                self.close_idle()
            connection = self._idle.pop()[1] if self._idle else None
        reusable = False
        try:
            is_new = connection is None
            connections[ALIAS] = connection = connection or make_connection(config)
            if is_new:
                schema.prepare(connection, config)
                place = _place(config)
            for_once = is_new and is_read_only(config)  # It may have been opened on a store that was at rest.
            yield connection
            reusable = not for_once
        finally:
            with suppress(AttributeError):
                del connections[ALIAS]
            self._take_back(connection, place, reusable)

    def _take_back(self, connection: BaseDatabaseWrapper | None, place: object, reusable: bool) -> None:
        with self._changed:
            same_place = not self._idle or self._idle[-1][0] == place
            if connection and reusable and same_place and len(self._idle) < MAX_IDLE:
                self._idle.append((place, connection))
            elif connection:
                _close(connection)
            self._lent -= 1
            self._changed.notify_all()

    def close_idle(self) -> None:
        with self._changed:
            while self._idle:
                _close(self._idle.pop()[1])

    def _pause(self) -> None:
        # A child that inherits an open SQLite file believes that it holds its parent's locks.
        self._changed.acquire()
        self._changed.wait_for(lambda: not self._lent, timeout=2)
        self.close_idle()

    def _resume(self) -> None:
        self._changed.release()


class _Thread(threading.local):
    is_inside = False  # a session of either kind
    is_reading = False


_pool = _Pool()
_thread = _Thread()


def _place(config: conf.Config) -> object:
    return config.database or (config.data_dir, folder.identity(config.data_dir))


def _close(connection: BaseDatabaseWrapper) -> None:
    raw, connection.connection = connection.connection, None
    if raw is not None:
        with suppress(Exception):
            raw.close()


@contextmanager
def session() -> Iterator[BaseDatabaseWrapper]:
    """Makes the store's models usable on this thread. It nests, and raises `StoreUnavailable`.

    All its reads see one state of the store, so a record that is pruned meanwhile is whole or gone.
    """
    if _thread.is_inside:
        yield connections[ALIAS]
        return
    with _borrowed() as connection:
        _begin_reading(connection)
        yield connection
        _end_reading(connection)  # After an error, closing the connection does this.


@contextmanager
def writing_session() -> Iterator[BaseDatabaseWrapper]:
    """A session with no transaction open. A `session` around it goes on from the state that it leaves."""
    was_reading = _thread.is_reading
    with session() if _thread.is_inside else _borrowed() as connection:
        if was_reading:
            _end_reading(connection)
        try:
            yield connection
        finally:
            if was_reading:
                _begin_reading(connection)


def _begin_reading(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else _BEGIN_ON_POSTGRESQL)
    _thread.is_reading = True


def _end_reading(connection: BaseDatabaseWrapper) -> None:
    _thread.is_reading = False
    with connection.cursor() as cursor:
        cursor.execute("COMMIT")


@contextmanager
def _borrowed() -> Iterator[BaseDatabaseWrapper]:
    config = conf.current()
    opened = folder.identity(config.data_dir)
    _thread.is_inside = True
    try:
        with _pool.lend(config) as connection:
            yield connection
    except (Error, OSError, ImproperlyConfigured) as error:
        code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
        if (
            code not in _DAMAGED
            and isinstance(error, Error)
            and not isinstance(error, OperationalError | InterfaceError)
        ):
            raise
        _pool.close_idle()
        if code in _DAMAGED and conf.role != "reader":
            try:
                folder.set_aside(config.data_dir, opened)
            except OSError:  # Windows renames no open file, and the statement that failed still holds it.
                raise StoreUnavailable(
                    f"The store in {config.data_dir} is damaged, and cannot be set aside. "
                    f"Stop the app, then move or delete the {FILE_NAME} files there."
                ) from error
        raise StoreUnavailable(_explain(error, config), is_passing=code == sqlite3.SQLITE_BUSY) from error
    finally:
        _thread.is_inside = _thread.is_reading = False


def _explain(error: Exception, config: conf.Config) -> str:
    cause = mask_text(str(error).strip().partition("\n")[0])
    if config.database:
        return f'The database cannot be used ({cause}). Check the server and WARLOCK["DATABASE"].'
    return (
        f"The store in {config.data_dir} cannot be used ({cause}). "
        'Check that folder\'s permissions and free space, or set WARLOCK["DATA_DIR"].'
    )


def compact() -> None:
    """Give the space of deleted rows back, and leave none of their bytes in the files.

    Raises a passing `StoreUnavailable` while someone reads an earlier state, which keeps its bytes alive.
    """
    with writing_session() as connection, connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            _empty_wal(cursor)  # Behind a reader, each try would add a copy of the store to the WAL.
            cursor.execute("VACUUM")
            _empty_wal(cursor)
        else:
            tables = connection.introspection.table_names(cursor)
            cursor.execute(
                f"VACUUM FULL {gate_first(name for name in tables if name.startswith('warlock_'))}"
            )


def gate_first(tables: Iterable[str]) -> str:
    """Tables for a statement that locks each in turn, in the order that lets the readers finish first."""
    return ", ".join(sorted(tables, key=lambda name: name != _GATE))


def _empty_wal(cursor: CursorWrapper) -> None:
    """SQLite waits for readers and writers, but gives up at once on another process's checkpoint."""
    deadline = steady() + LOCK_WAIT_S
    while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if steady() > deadline:
            raise StoreUnavailable("Another program is reading the store.", is_passing=True)
        time.sleep(CHECKPOINT_PAUSE_S)
