"""Creates and upgrades the store's tables, without the host's routers, signals or migration history."""

import importlib
import logging
import pkgutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

from traces import conf
from traces.store import folder, migrations
from traces.store.backend import FILE_NAME, is_read_only
from traces.store.errors import StoreUnavailable

APP_LABEL = "warlock"
HISTORY_TABLE = "warlock_migration"
POSTGRESQL_LOCK = 0x5741524C4F434B  # "WARLOCK"


def migration_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(migrations.__path__))


def load_migration(name: str) -> Any:
    return importlib.import_module(f"{migrations.__name__}.{name}").Migration(name, APP_LABEL)


def prepare(connection: BaseDatabaseWrapper, config: conf.Config) -> None:
    """Bring the store up to date. Any number of processes may do so at once."""
    is_reader = conf.role == "reader"
    if not config.database:
        if is_reader and not (config.data_dir / FILE_NAME).exists():
            raise StoreUnavailable(f"There is no Warlock store in {config.data_dir}.")
        if not is_reader:
            folder.create(config.data_dir)
    if not (missing := _missing(connection)):
        return
    if is_read_only(config):
        if not any(getattr(load_migration(name), "readers_need_it", True) for name in missing):
            return
        raise StoreUnavailable(
            "The store is empty or older than this Warlock. "
            "Run the app once, with permission to write to the store, to upgrade it."
        )
    with _exclusive(connection, config), _unlogged():
        if missing := _missing(connection):
            _migrate(connection, missing)


def is_upgraded(connection: BaseDatabaseWrapper) -> bool:
    """False for a store of 0.1.0's that is open read-only. It lacks all that the second migration adds."""
    with connection.cursor() as cursor:
        return bool(cursor.execute(f"SELECT 1 FROM {HISTORY_TABLE} WHERE name > '0002'").fetchall())


def _missing(connection: BaseDatabaseWrapper) -> list[str]:
    applied = set()
    with connection.cursor() as cursor:
        if HISTORY_TABLE in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT name FROM {HISTORY_TABLE}")
            applied = {name for (name,) in cursor.fetchall()}
    known = migration_names()
    if applied.difference(known):
        raise StoreUnavailable(
            "The store was written by a newer Warlock, and is left untouched. "
            'Upgrade django-warlock, or point WARLOCK["DATA_DIR"] or WARLOCK["DATABASE"] elsewhere.'
        )
    return [name for name in known if name not in applied]


@contextmanager
def _exclusive(connection: BaseDatabaseWrapper, config: conf.Config) -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            with folder.lock(config.data_dir):
                cursor.execute("PRAGMA journal_mode=WAL").fetchall()
                yield
        else:
            cursor.execute("SELECT pg_advisory_lock(%s)", [POSTGRESQL_LOCK])
            yield  # On an error the connection is closed, which unlocks.
            cursor.execute("SELECT pg_advisory_unlock(%s)", [POSTGRESQL_LOCK])


@contextmanager
def _unlogged() -> Iterator[None]:
    """Keep this thread's schema changes out of the host's SQL log."""
    thread, logger = threading.get_ident(), logging.getLogger("django.db.backends.schema")

    def from_the_host(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    logger.addFilter(from_the_host)
    try:
        yield
    finally:
        logger.removeFilter(from_the_host)


def _migrate(connection: BaseDatabaseWrapper, missing: list[str]) -> None:
    from django.db.migrations.state import ProjectState

    state = ProjectState()
    for name in migration_names():
        migration = load_migration(name)
        if name not in missing:
            state = migration.mutate_state(state, preserve=False)
            continue
        for operation in migration.operations:
            operation.allow_migrate_model = lambda *_: True  # The default asks the host's routers.
        with connection.schema_editor() as editor:
            editor.execute(f"CREATE TABLE IF NOT EXISTS {HISTORY_TABLE} (name varchar(255) PRIMARY KEY)")
            state = migration.apply(state, editor)
            editor.execute(f"INSERT INTO {HISTORY_TABLE} (name) VALUES (%s)", [name])
