"""How each key of the `WARLOCK` setting is read. A parser's `ValueError` says how to fix the value."""

import ipaddress
import math
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from traces import destination, editors

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

MAX_COUNT = 10**9
_RATES = ("input", "output", "cache_read", "cache_write")
_HOST = re.compile(r"[\w.-]+(:\d+)?|\[[0-9a-f:]+\](:\d+)?")


def _require(condition: object, fix: str) -> None:
    if not condition:
        raise ValueError(fix)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= MAX_COUNT and math.isfinite(value)


def _path(value: Any) -> str:
    path = value.strip().strip("/") if isinstance(value, str) else ""
    _require(re.fullmatch(r"[\w.~-]+(/[\w.~-]+)*", path), 'Use a URL path such as "/__warlock".')
    return f"/{path}"


def _folder(value: Any) -> Path:
    _require(isinstance(value, str | os.PathLike) and str(value).strip(), "Use the path of a folder.")
    return Path(str(value).strip()).expanduser()


def _database(value: Any) -> Mapping[str, Any] | None:
    if value is None:
        return None
    _require(
        isinstance(value, Mapping) and "postg" in str(value.get("ENGINE")),
        'Use a dict like those in DATABASES, with "ENGINE": "django.db.backends.postgresql". '
        "For SQLite, set DATA_DIR instead.",
    )
    return dict(value)


def count(value: Any) -> int:
    _require(type(value) is int and 1 <= value <= MAX_COUNT, f"Use a whole number from 1 to {MAX_COUNT:,}.")
    return int(value)


def days(value: Any) -> float:
    _require(_is_number(value) and value > 0, "Use a number of days above 0.")
    number: float = value
    return number


def _unquoted(parse: Callable[[Any], float], value: Any) -> float:
    _require(not isinstance(value, str), "Use a number, without quotes. From the environment, use int(...).")
    return parse(value)


def _switch(value: Any) -> bool:
    _require(isinstance(value, bool), "Use True or False, without quotes.")
    return bool(value)


def _texts(value: Any, example: str) -> tuple[str, ...]:
    _require(
        isinstance(value, list | tuple | set | frozenset) and all(isinstance(item, str) for item in value),
        f'Use a list of strings, such as ["{example}"].',
    )
    return tuple(item.strip() for item in value)


def _host(value: Any) -> str:
    host = value.strip().lower().removesuffix(".") if isinstance(value, str) else ""
    _require(_HOST.fullmatch(host), f"{value!r} is not a host name. Leave out any scheme, path or wildcard.")
    return host


def _globs(value: Any) -> tuple[str, ...]:
    """A URLconf leaves out the first slash, so people do here. Every request's path has it."""
    return tuple(f"/{text}" if re.match(r"[\w.]", text) else text for text in _texts(value, "/health*"))


def _networks(value: Any) -> tuple[Network, ...]:
    example = "172.16.0.0/12"
    texts = _texts(value, example)
    try:
        return tuple(ipaddress.ip_network(text, strict=False) for text in texts)
    except ValueError as error:
        raise ValueError(f'{error}. Use addresses or networks, such as "{example}".') from None


def _prices(value: Any) -> dict[str, dict[str, float]]:
    example = '{"my-model": {"input": 0.5, "output": 1.5}}'
    _require(isinstance(value, Mapping), f"Use USD per million tokens by model name, such as {example}.")
    for model, rates in value.items():
        _require(
            isinstance(model, str) and isinstance(rates, Mapping) and rates,
            f"Give {model!r} a dict of rates, such as {example}.",
        )
        for name, rate in rates.items():
            _require(name in _RATES, f"{model!r} has an unknown rate {name!r}. Use {', '.join(_RATES)}.")
            is_decimal = type(rate).__name__ == "Decimal"
            _require(
                _is_number(float(rate) if is_decimal else rate),
                f"{name!r} of {model!r} must be a number, 0 or more, without quotes.",
            )
    return {
        model.strip(): {name: float(rate) for name, rate in rates.items()} for model, rates in value.items()
    }


def _providers(value: Any) -> dict[str, str]:
    _require(
        isinstance(value, Mapping) and all(isinstance(name, str) and name.strip() for name in value.values()),
        'Use provider ids by host name, such as {"gateway.example.com": "openai"}.',
    )
    return {_host(host): name.strip().lower() for host, name in value.items()}


PARSERS: dict[str, Callable[[Any], Any]] = {
    "PATH": _path,
    "DATA_DIR": _folder,
    "DATABASE": _database,
    "MAX_REQUESTS": partial(_unquoted, count),
    "OBSERVE_ALL": _switch,
    "RECORD_CONTENT": _switch,
    "TRACE_RETENTION_DAYS": partial(_unquoted, days),
    "MAX_TRACES": partial(_unquoted, count),
    "PRICES": _prices,
    "PROVIDERS": _providers,
    "IGNORE_PATHS": _globs,
    "DASHBOARD_CLIENTS": _networks,
    "DASHBOARD_HOSTS": lambda value: tuple(_host(host) for host in _texts(value, "shop.test")),
    "OTLP_OUTPUT": destination.parse,
    "EDITOR": editors.parse,
    "EDITOR_PATHS": editors.parse_folders,
}
