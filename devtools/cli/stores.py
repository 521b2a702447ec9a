"""Finds the store that a command means, and opens it without a Django project."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import click

from devtools.cli.terminal import missing_extra

FOLDER_NAME = ".warlock"
_PROJECT_FILES = ("manage.py", "pyproject.toml")
_CONNECTION_KEYS = {"dbname": "NAME", "user": "USER", "password": "PASSWORD", "host": "HOST", "port": "PORT"}


def configure(
    role: Literal["tool", "reader"],
    data_dir: Path | None,
    database: str | None,
    keys: dict[str, Any] | None = None,
    **django_settings: Any,
) -> None:
    """Make this process Warlock's own. A "reader" changes nothing, and never creates a store."""
    import django
    from django.conf import settings

    from traces import conf

    conf.role = role
    place = location(data_dir, database) or {"DATA_DIR": _nearest()}
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)
    settings.configure(DEBUG=True, USE_I18N=False, WARLOCK=place | (keys or {}), **django_settings)
    django.setup()


def location(data_dir: Path | None, database: str | None) -> dict[str, Any]:
    """The keys of the WARLOCK setting that these options stand for."""
    if data_dir and database:
        raise click.UsageError("Give either --data-dir or --database.")
    if data_dir:
        return {"DATA_DIR": str(_data_folder(data_dir))}
    url = (database or os.environ.get("WARLOCK_DATABASE_URL", "")).strip()
    return {"DATABASE": _postgresql(url)} if url else {}


def describe() -> str:
    """Where the store is, without any password."""
    from traces import conf

    config = conf.current()
    return f"the database {config.database['NAME']}" if config.database else str(config.data_dir)


def _data_folder(given: Path) -> Path:
    from traces.store.backend import FILE_NAME

    if os.path.isfile(given):
        if given.name != FILE_NAME:
            raise click.BadParameter(f"{given} is a file, not a folder.", param_hint="--data-dir")
        return given.parent
    is_project = any(os.path.exists(given / name) for name in (FOLDER_NAME, *_PROJECT_FILES))
    return given / FOLDER_NAME if is_project and not os.path.exists(given / FILE_NAME) else given


def _nearest() -> Path:
    """The closest store at or above the working directory, else where the closest project would put one."""
    folders = [Path.cwd(), *Path.cwd().parents]
    marked = (
        folder for mark in (FOLDER_NAME, "manage.py") for folder in folders if os.path.exists(folder / mark)
    )
    return next(marked, folders[0]) / FOLDER_NAME


def _postgresql(url: str) -> dict[str, Any]:
    if find_spec("psycopg") is None:
        raise missing_extra("A PostgreSQL store", "postgresql")
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        parts = conninfo_to_dict(url)
    except ProgrammingError:  # Its message would quote the password.
        parts = {}
    if not parts.get("dbname"):
        raise click.BadParameter("Write it as postgresql://user@host:5432/name.", param_hint="--database")
    named = {key: parts.pop(name) for name, key in _CONNECTION_KEYS.items() if name in parts}
    return {"ENGINE": "django.db.backends.postgresql", **named, "OPTIONS": parts}
