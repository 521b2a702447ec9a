"""Django database connections that the host's settings, signals and query log know nothing of."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler, load_backend

from traces import conf

ALIAS = "warlock_store"
FILE_NAME = "warlock.sqlite3"
LOCK_WAIT_S = 1


class _Connected(Exception):
    pass


class _Private(BaseDatabaseWrapper):
    @property
    def queries_logged(self) -> bool:
        return False

    def ensure_connection(self) -> None:
        # Test runners replace the base method, to keep tests off the host's databases.
        if self.connection is None:
            with self.wrap_database_errors:
                self.connect()

    def connect(self) -> None:
        with contextlib.suppress(_Connected):
            super().connect()
        self.run_on_commit = []

    def init_connection_state(self) -> None:
        super().init_connection_state()
        raise _Connected  # Django's next step is to send `connection_created`.


@functools.cache
def _wrapper_class(engine: str) -> type[BaseDatabaseWrapper]:
    return type("DatabaseWrapper", (_Private, load_backend(engine).DatabaseWrapper), {})


def make_connection(config: conf.Config) -> BaseDatabaseWrapper:
    """An unopened connection, which any one thread at a time may use."""
    given = _postgresql(dict(config.database)) if config.database else _sqlite(config)
    database = ConnectionHandler().configure_settings({"default": given})["default"]
    connection = _wrapper_class(database["ENGINE"])(database, ALIAS)
    connection.inc_thread_sharing()
    return connection


def is_read_only(config: conf.Config) -> bool:
    """A store whose folder or file cannot be written is still shown."""
    if conf.role == "reader" or config.database:
        return conf.role == "reader"
    file = config.data_dir / FILE_NAME
    return not (os.access(config.data_dir, os.W_OK) and os.access(file, os.W_OK)) and os.path.exists(file)


def _sqlite(config: conf.Config) -> dict[str, Any]:
    mode = _read_only(config.data_dir / FILE_NAME) if is_read_only(config) else "rwc"
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": f"{(config.data_dir / FILE_NAME).as_uri()}?mode={mode}",
        "OPTIONS": {
            "timeout": LOCK_WAIT_S,
            "init_command": "PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=400000; "
            "PRAGMA wal_autocheckpoint=100; PRAGMA cache_size=-8000",
        },
    }


def _read_only(file: Path) -> str:
    """Plain `ro` would still create the WAL's two files, and write to one of them."""
    if not os.path.exists(f"{file}-wal"):  # No process has the store open.
        return "ro&immutable=1"
    return "ro&readonly_shm=1" if os.path.exists(f"{file}-shm") else "ro"


def _postgresql(database: dict[str, Any]) -> dict[str, Any]:
    options = {"connect_timeout": 3, **database.get("OPTIONS", {})}
    options.pop("pool", None)
    if conf.role == "reader":
        options["options"] = f"{options.get('options', '')} -c default_transaction_read_only=on"
    return database | {
        "OPTIONS": options,
        "AUTOCOMMIT": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,
        "TEST": {},
    }


def holds_bytes(connection: BaseDatabaseWrapper, column: str) -> str:
    """The SQL condition that a binary column contains the bytes of one parameter."""
    return f"instr({column}, %s) > 0" if connection.vendor == "sqlite" else f"position(%s in {column}) > 0"
