"""Reads a multipart form that the app never parsed, as far as it was copied."""

import re
from collections.abc import Iterator
from contextlib import suppress

from django.utils.http import parse_header_parameters

from devtools.copies.http import Form

_PART_HEADER = re.compile(r"^content-(disposition|type):(.*)", re.IGNORECASE | re.MULTILINE)


def parameter(header: str, name: str) -> str:
    with suppress(ValueError, LookupError):
        return str(parse_header_parameters(header[:2000])[1].get(name, ""))
    return ""


def split_form(data: bytes, boundary: str) -> Form:
    """A file that was cut off has no known size."""
    form: Form = ([], [])
    for headers, content, whole in _parts(data, boundary):
        disposition = headers.get("disposition", "")
        name = parameter(disposition, "name")
        if "filename" in disposition:
            size = len(content) if whole else None
            form[1].append((name, parameter(disposition, "filename"), size, headers.get("type")))
        else:
            form[0].append((name, content.decode(errors="replace")))
    return form


def _parts(data: bytes, boundary: str) -> Iterator[tuple[dict[str, str], bytes, bool]]:
    parts = (b"\r\n" + data).split(b"\r\n--" + boundary.encode(errors="replace"))[1:] if boundary else []
    for number, part in enumerate(parts, 1):
        head, found, content = part.partition(b"\r\n\r\n")
        if found:
            headers = _PART_HEADER.findall(head.decode(errors="replace"))
            yield {name.lower(): value.strip() for name, value in headers}, content, number < len(parts)
