"""Query parameters, read as people type them. A bad one becomes a 400 that names it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from django.http import HttpRequest

from devtools.views.links import here
from traces.times import from_iso

MAX_TEXT_CHARACTERS = 2000
MAX_INTEGER = 2**31 - 1
API_PAGE_SIZE = 200
PAGE_SIZE = 50
BOOLEANS = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False}


class BadParameter(ValueError):
    """The message is shown to the client, so it names the parameter and what it takes."""


def text(request: HttpRequest, name: str) -> str | None:
    """A parameter without its surrounding spaces, or None if it is missing or blank."""
    value = request.GET.get(name, "").strip()
    if len(value) > MAX_TEXT_CHARACTERS:
        raise BadParameter(f"{name} must be at most {MAX_TEXT_CHARACTERS} characters long.")
    if "\0" in value:
        raise BadParameter(f"{name} must not contain a NUL character.")
    return value or None


def choice(request: HttpRequest, name: str, choices: Collection[str]) -> str | None:
    """One of `choices`, typed in any letter case."""
    value = text(request, name)
    if value is None:
        return None
    for known in choices:
        if known.lower() == value.lower():
            return known
    raise BadParameter(f"{name} must be one of: {', '.join(choices)}.")


def moment(request: HttpRequest, name: str) -> float | None:
    """An ISO 8601 date or time, UTC unless it says otherwise, in epoch seconds."""
    value = text(request, name)
    if value is None:
        return None
    try:
        # The plus of an offset arrives as a space unless it was escaped.
        return from_iso(re.sub(r"(:[\d.]+) (?=\d)", r"\1+", value))
    except ValueError:
        raise BadParameter(f"{name} must be an ISO 8601 time, such as 2026-01-31T09:30:00Z.") from None


def flag(request: HttpRequest, name: str) -> bool:
    return BOOLEANS[choice(request, name, BOOLEANS) or "0"]


def integer(
    request: HttpRequest, name: str, default: int, *, minimum: int = 0, maximum: int = MAX_INTEGER
) -> int:
    value = text(request, name)
    if value is None:
        return default
    if not (value.isdecimal() and minimum <= int(value) <= maximum):
        raise BadParameter(f"{name} must be a whole number from {minimum} to {maximum}.")
    return int(value)


@dataclass(frozen=True)
class Window:
    """The slice of a list that was asked for."""

    limit: int
    offset: int

    def pager(self, request: HttpRequest, total: int) -> dict[str, object]:
        """What `partials/pager.html` shows for a list of `total` rows."""
        end = self.offset + self.limit
        return {
            "first": min(self.offset + 1, total),
            "last": min(end, total),
            "total": total,
            "newer": self.offset and here(request, offset=max(self.offset - self.limit, 0) or None),
            "older": self.limit and end < total and here(request, offset=end),
        }


def window(request: HttpRequest, default_limit: int = API_PAGE_SIZE) -> Window:
    """`limit` and `offset`. Pages pass `PAGE_SIZE`."""
    return Window(integer(request, "limit", default_limit), integer(request, "offset", 0))
