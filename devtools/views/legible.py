"""Pages that show recorded text, in which no character may hide."""

import re
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse

from devtools.views.responses import render

# A browser drops these, or lets them reorder the text around them.
_INVISIBLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")
_CONTROL_PICTURES = 0x2400


def render_legibly(
    request: HttpRequest, template: str, context: Mapping[str, Any], status: int = 200
) -> HttpResponse:
    """A page on which every control character, in whatever field, is a visible symbol."""
    response = render(request, template, context, status=status)
    response.content = legible(response.content.decode())
    return response


def legible(text: str) -> str:
    return _INVISIBLE.sub(_symbol, text)


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < ord(" ") else f"⟨U+{code:04X}⟩"
