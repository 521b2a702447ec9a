"""Where a piece of a prompt was declared to come from."""

from typing import NamedTuple

MAX_DECLARATIONS = 16  # that are kept of one text


class Note(NamedTuple):
    origin: str
    label: str | None
    owner: str | None  # the request, job or run that declared it
    at: float
    rank: int = 0  # 0 for the app's own, 1 for a template's output, 2 for a framework's suggestion
