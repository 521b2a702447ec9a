"""Recorded HTTP bodies and query strings, laid out for reading."""

from contextlib import suppress
from urllib.parse import parse_qsl

import msgspec

from traces.formats.jsontext import loads
from traces.store.requests import Json

MAX_INDENTED_CHARACTERS = 1_000_000
FORM = "application/x-www-form-urlencoded"
OMITTED = {
    "binary": "It is binary, so only its size is kept.",
    "file": "It is a file, which Warlock does not read.",
    "unread": "The app never read it, so neither did Warlock.",
    "debug page": "It is Django's debug page, which can show secrets, so it is not kept.",
}


def readable(body: Json | None) -> Json | None:
    """A body with `pairs` for a form, indented `text` for JSON, or a `reason` why there is neither."""
    if body is None:
        return None
    if "omitted" in body:
        return body | {"reason": OMITTED.get(body["omitted"], "It is not kept.")}
    if "fields" in body:
        return body | {"pairs": [(field["name"], field["value"]) for field in body["fields"]]}
    text = body.get("text", "")
    if text.lstrip().startswith(("{", "[")):
        return body | {"text": _indented(text)}
    return body | {"pairs": query_pairs(text), "text": ""} if body.get("contentType") == FORM else body


def query_pairs(query: str) -> list[tuple[str, str]]:
    return parse_qsl(query, keep_blank_values=True)


def _indented(text: str) -> str:
    """Only white space changes: numbers and repeated keys stay as they were sent."""
    with suppress(ValueError, RecursionError):
        loads(text.encode())  # It refuses nesting so deep that the indents would dwarf the text.
        indented = msgspec.json.format(text, indent=2)
        return indented if len(indented) <= MAX_INDENTED_CHARACTERS else text
    return text
