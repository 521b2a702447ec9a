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


def suggest(text: str, *, origin: str, label: str | None = None) -> None:
    """A framework's label for a piece of its prompt. The app's own label for the same text wins."""
    if text not in notes:
        section(text, origin=origin, label=label)


# Where the newest tools of this process came from, by name.
tool_origins: dict[str, str] = {}


def note_tool_origin(name: str, origin: str) -> None:
    """Note where a tool that a framework is about to advertise came from."""
    tool_origins.pop(name, None)
    tool_origins[name] = origin
    if len(tool_origins) > MAX_NOTES:
        tool_origins.pop(next(iter(tool_origins)), None)
