"""The options that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_LISTS = ("IGNORE_PATHS", "DASHBOARD_CLIENTS", "DASHBOARD_HOSTS")
_OWN_OPTIONS = {"DATA_DIR": "--data-dir", "DATABASE": "--database"}
# A command never prunes a store by other limits than its app's.
_LIMITS = ("MAX_REQUESTS", "RECORD_CONTENT", "TRACE_RETENTION_DAYS", "MAX_TRACES")


def store(command: F) -> F:
    """Adds `data_dir` and `database`."""
    command = click.option(
        "--database",
        metavar="URL",
        help="A PostgreSQL store: postgresql://user@host/name. The default is $WARLOCK_DATABASE_URL.",
    )(command)
    return click.option(
        "--data-dir",
        type=click.Path(readable=False),
        metavar="FOLDER",
        callback=lambda ctx, param, text: Path(text.strip()).expanduser().absolute() if text else None,
        help="The data folder, or the project that holds it. The default is the nearest .warlock.",
    )(command)


def server(default_port: int) -> Callable[[F], F]:
    """Adds `host`, `port` and `keys`."""

    def add(command: F) -> F:
        command = keys(limits=False)(command)
        command = click.option(
            "--host",
            default="127.0.0.1",
            show_default=True,
            metavar="ADDRESS",
            callback=lambda ctx, param, text: text.strip().strip("[]") or "127.0.0.1",
            help="The address to listen on. Other machines also need --set DASHBOARD_CLIENTS=NETWORK.",
        )(command)
        return click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=default_port,
            show_default=True,
            metavar="N",
            help="0 takes a free port.",
        )(command)

    return add


def keys(*, limits: bool) -> Callable[[F], F]:
    """Adds `keys`: a part of the WARLOCK setting."""
    return click.option(
        "--set",
        "keys",
        multiple=True,
        metavar="KEY=VALUE",
        callback=lambda ctx, param, pairs: dict(_key_and_value(pair, limits) for pair in pairs),
        help="A key of the WARLOCK setting, such as PATH=/debug. Write a dict as JSON. May be repeated.",
    )


def _key_and_value(pair: str, limits: bool) -> tuple[str, Any]:
    from traces.conf_values import PARSERS

    key, equals, text = (part.strip() for part in pair.partition("="))
    key = key.upper().replace("-", "_")
    if key in _OWN_OPTIONS:
        raise click.BadParameter(f"Use {_OWN_OPTIONS[key]} instead of {key}.")
    if key in _LIMITS and not limits:
        raise click.BadParameter(f"The store keeps its own {key}. Change it on the Settings page.")
    if key not in PARSERS or not equals:
        raise click.BadParameter(f"Write KEY=VALUE, with one of these keys: {', '.join(PARSERS)}.")
    value = _value(text, key in _LISTS)
    try:
        PARSERS[key](value)
    except ValueError as fix:
        raise click.BadParameter(f"{key} has a wrong value. {fix}") from None
    return key, value


def _value(text: str, is_list: bool) -> Any:
    if is_list and not text.startswith("["):
        return [item for item in text.split(",") if item.strip()]
    try:
        return json.loads(text.lower() if text.isalpha() else text)
    except ValueError:
        return text
