"""Recorded text in which no character may hide."""

import re

# A browser drops these, or lets them reorder the text around them.
_INVISIBLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069](?<!\r(?=\n))")
_CONTROL_PICTURES = 0x2400


def legible(text: str) -> str:
    """Each control character as a visible symbol."""
    return _INVISIBLE.sub(_symbol, text)


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < ord(" ") else f"⟨U+{code:04X}⟩"
