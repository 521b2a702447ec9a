"""`traces.section`: where a piece of a prompt, or a tool, came from."""

import time
from collections import OrderedDict
from contextlib import suppress
from typing import TypeVar

from traces import conf
from traces.context import current_scope, current_span
from traces.safety import guard
from traces.snapshot import text_of
from traces.transcript.notes import MAX_DECLARATIONS, Note

T = TypeVar("T", bound=str)

TEMPLATE = "template"
MAX_TEMPLATE_CHARACTERS = 200_000
MAX_TOOL_ORIGINS = 5000


class Pool:
    """Notes by text. Those used least lately make room. No step needs a lock."""

    def __init__(self, max_texts: int, max_characters: int) -> None:
        self.notes: OrderedDict[str, tuple[Note, ...]] = OrderedDict()
        self._max_texts, self._max_characters = max_texts, max_characters
        self._characters = 0

    def add(self, text: str, note: Note) -> None:
        earlier = self.notes.get(text, ())
        if not earlier:
            self._characters += len(text)
        elif earlier[-1][:3] == note[:3]:
            return self.renew(text)
        # The first declaration stays, since a call that is still queued may have followed it.
        self.notes[text] = (*earlier[:1], *earlier[1:][2 - MAX_DECLARATIONS :], note)
        self.renew(text)
        while len(self.notes) > (self._max_texts if self._characters <= self._max_characters else 1):
            self._characters -= len(self.notes.popitem(last=False)[0])
        return None

    def renew(self, text: str) -> None:
        with suppress(KeyError):
            self.notes.move_to_end(text)


# Apart, so that pages cannot push out prompts, nor each request's texts the constants declared at start-up.
_constants, _declared, _automatic = pools = Pool(1024, 4_000_000), Pool(1024, 4_000_000), Pool(512, 2_000_000)
tool_origins: dict[str, str] = {}


def section(text: T, *, origin: str, label: str | None = None) -> T:
    """Return `text` unchanged. A call that sends it shows it under this origin and label."""
    if conf.capturing() and issubclass(type(text), str):
        with guard("traces.section"):
            origin = text_of(origin) or ""
            _note(text, origin, text_of(label), rank=int(origin == TEMPLATE))
    return text


def suggest(text: str, *, origin: str, label: str | None = None) -> None:
    """A framework's label for a piece of its prompt. The app's own labels inside it win."""
    _note(text, origin, label, rank=2)


def _note(text: str, origin: str, label: str | None, rank: int) -> None:
    if origin == TEMPLATE and _is_page(text):
        return
    scope, span = current_scope.get(), current_span.get()
    owner = scope.record_id if scope else span.trace_id if span else None
    pool = _automatic if rank else _declared if owner else _constants
    if (plain := str.__str__(text)) and not plain.isspace():
        pool.add(plain, Note(origin, label, owner, time.time(), rank))


def _is_page(text: str) -> bool:
    start = str.__getitem__(text, slice(200)).lstrip().lower()
    return str.__len__(text) > MAX_TEMPLATE_CHARACTERS or start.startswith(("<!doctype html", "<html"))


def note_tool_origin(name: str, origin: str) -> None:
    """Say where a tool comes from, for the calls that advertise it from now on."""
    if len(tool_origins) >= MAX_TOOL_ORIGINS:
        tool_origins.clear()
    tool_origins[name] = origin
