"""Masks a request or an answer without spoiling its schemas and files."""

import re
from typing import Any

from traces.formats.jsontext import dumps, loads
from traces.masking import MASK, is_secret, mask_keys, mask_text, may_hold_secrets

# Megabytes of base64 hold, by chance, something shaped like a key.
_MIN_FILE_CHARACTERS = 4096
_FILE = re.compile(r"(?:data:[\w.+/-]*+;base64,)?[\w+/-]++=*+", re.ASCII)
_SCHEMA_FIELDS = frozenset(
    {"parameters", "input_schema", "inputSchema", "output_schema", "schema", "input_examples", "description"}
    | {"parametersJsonSchema", "parameters_json_schema", "responseSchema", "responseJsonSchema"}
)


def mask_json(raw: bytes, *, has_schemas: bool = False, by_name: bool = True) -> bytes:
    """The same bytes if they hold no secret. The result is always UTF-8.

    Without `by_name`, only what is shaped like a key is masked.
    """
    if may_hold_secrets(raw):
        try:
            value = loads(raw)
        except ValueError:
            return mask_text(raw.decode(errors="replace")).encode()
        if (masked := _mask(value, by_name, has_schemas)) != value:
            return dumps(masked)
    try:
        raw.decode()
    except UnicodeDecodeError:
        return raw.decode(errors="replace").encode()
    return raw


def _mask(value: Any, by_name: bool, has_schemas: bool) -> Any:
    kind = type(value)
    if kind is str:
        if len(value) >= _MIN_FILE_CHARACTERS and _FILE.fullmatch(value):
            return value
        return mask_text(value) if by_name else mask_keys(value)
    if kind is list:
        return [_mask(item, by_name, has_schemas) for item in value]
    if kind is not dict:
        return value
    by_name = by_name and not ("properties" in value and value.get("type") in ("object", "OBJECT"))
    return {
        (key if len(key) < 16 else mask_keys(key)): MASK
        if by_name and is_secret(key, item)
        else _mask(item, by_name and not (has_schemas and key in _SCHEMA_FIELDS), has_schemas)
        for key, item in value.items()
    }
