"""Recorded text as a person can read it."""

import re
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse

from devtools.views import responses

MAX_LINE_CHARACTERS = 200

# Control characters, and the marks that would reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(request: HttpRequest, template: str, context: Mapping[str, Any]) -> HttpResponse:
    """A page or fragment in which invisible characters are spelt out, whichever field holds them."""
    response = responses.render(request, template, context)
    response.content = _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], response.content.decode())
    return response


def one_line(text: str) -> str:
    """The start of a text, for a row."""
    line = " ".join(text[: MAX_LINE_CHARACTERS * 4].split())
    whole = len(line) <= MAX_LINE_CHARACTERS and len(text) <= MAX_LINE_CHARACTERS * 4
    return line if whole else f"{line[:MAX_LINE_CHARACTERS]}…"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
