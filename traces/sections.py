"""`traces.section`: where a piece of a prompt came from."""

from typing import TypeVar

from traces import conf
from traces.safety import guard
from traces.snapshot import text_of

T = TypeVar("T", bound=str)

MAX_NOTES = 256
# The newest notes of this process: (origin, label) by text.
notes: dict[str, tuple[str, str | None]] = {}


def section(text: T, *, origin: str, label: str | None = None) -> T:
    """Return `text` unchanged. A call that sends it shows it under this origin and label."""
    if conf.capturing() and issubclass(type(text), str):
        with guard("traces.section"):
            notes.pop(text, None)
            notes[text] = (text_of(origin) or "", text_of(label))
            if len(notes) > MAX_NOTES:
                notes.pop(next(iter(notes)), None)
    return text
