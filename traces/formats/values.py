"""Typed views of decoded JSON. A value of the wrong type reads as absent, so one odd field loses no more."""

from typing import Any

from traces.formats.jsontext import dumps, loads, whole_characters

Object = dict[str, Any]

MAX_COUNT = 10**12


def as_object(value: Any) -> Object:
    return value if type(value) is dict else {}


def as_list(value: Any) -> list[Any]:
    """A list's entries; a lone value counts as a list of one."""
    return value if type(value) is list else [] if value is None else [value]


def objects(value: Any) -> list[Object]:
    return [entry for entry in as_list(value) if type(entry) is dict]


def as_text(value: Any) -> str:
    return value if type(value) is str else ""


def as_word(value: Any) -> str | None:
    """An id, a name or an enum's value. Hosts send `""` for one that they don't have yet."""
    return value or None if type(value) is str else None


def as_count(value: Any) -> int | None:
    """A token count. Protobuf's JSON may write it as a string, and some gateways write it as a float."""
    if type(value) is str and value.isdecimal() and len(value) < 16:
        value = int(value)
    return int(value) if type(value) in (int, float) and 0 <= value <= MAX_COUNT else None


def first_count(*values: Any) -> int | None:
    for value in values:
        if value is not None and (count := as_count(value)) is not None:
            return count
    return None


def sum_counts(*values: Any) -> int | None:
    """The sum of those that were reported, or None if none was."""
    counts = [count for count in map(as_count, values) if count is not None]
    return sum(counts) if counts else None


def positive_counts(**values: Any) -> dict[str, int]:
    return {name: count for name, value in values.items() if value and (count := as_count(value))}


def reported(value: Any) -> Object:
    """An object's members that are not null: what a later event may overwrite an earlier one's with."""
    return {name: member for name, member in as_object(value).items() if member is not None}


def shown(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if type(value) is str else "" if value is None else dumps(value).decode()


def parsed(text: str) -> Any:
    """The value that streamed JSON fragments spell, or their text if they were cut off."""
    try:
        return loads(whole_characters(text).encode())
    except ValueError:
        return text
