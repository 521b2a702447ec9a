"""Removes credentials from what is about to be stored. It runs on the writer's thread."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from traces.masking.names import MASK, is_secret, is_secret_header, is_secret_parameter, looks_issued
from traces.masking.text import mask_keys, mask_message, mask_page, mask_text, may_hold_secrets

__all__ = [
    "MASK",
    "is_secret",
    "is_secret_parameter",
    "looks_issued",
    "mask_headers",
    "mask_keys",
    "mask_message",
    "mask_page",
    "mask_text",
    "mask_value",
    "may_hold_secrets",
]

_SCHEMA_MAPS = ("properties", "$defs", "definitions")
_SCHEMA_WORDS = frozenset({"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "description"})
_CACHED_HEADER = 500


def mask_value(value: Any, found: Callable[[Any], object] | None = None, _in_schema: bool = False) -> Any:
    """A masked copy of JSON data. `found` is given each value that is masked for its key's name."""
    if isinstance(value, str):
        return mask_text(value)
    if isinstance(value, list | tuple):
        return [mask_value(item, found) for item in value]
    if not isinstance(value, dict):
        return value
    masked = {}
    for key, item in value.items():
        name = mask_keys(key) if isinstance(key, str) else key
        if is_secret(_label(key, value), item) and not _only_looks_secret(key, item, value, _in_schema):
            masked[name] = MASK
            if found:
                found(item)
        else:
            masked[name] = mask_value(item, found, key in _SCHEMA_MAPS)
    return masked


def _label(key: object, parent: dict[Any, Any]) -> str:
    """What names a value: its key, or the name beside it in `{"name": "Authorization", "value": ...}`."""
    if key in ("value", "Value"):
        key = next((parent[name] for name in ("name", "Name", "key", "Key") if name in parent), key)
    return key if isinstance(key, str) else ""


def _only_looks_secret(key: object, item: object, parent: dict[Any, Any], in_schema: bool) -> bool:
    """A schema that describes a password field, or a piece of a model's answer with its probability."""
    if in_schema and isinstance(item, dict):
        return not item or not _SCHEMA_WORDS.isdisjoint(item)
    return key == "token" and "logprob" in parent


def mask_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Masked headers by lower-case name."""
    masked: dict[str, str] = {}
    for header in headers:
        name, value = (_mask_usual_header if len(header[1]) < _CACHED_HEADER else _mask_header)(*header)
        masked[name] = f"{masked[name]}, {value}" if name in masked and value != MASK else value
    return masked


def _mask_header(name: str, value: str) -> tuple[str, str]:
    name = name.strip().lower()
    return name, MASK if value and is_secret_header(name) else mask_text(value)


_mask_usual_header = functools.lru_cache(maxsize=1024)(_mask_header)
