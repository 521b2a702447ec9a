"""Finds credentials in text.

One pass of a multi-pattern search finds the few places worth a look, and a pattern is tried only there. Each
pattern either looks at a bounded stretch or masks all that it read, so any text takes linear time.
"""

from collections.abc import Iterable, Iterator

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from traces.masking import fields, markup, shapes
from traces.masking.fields import ANY, CODE, FIELDS, URLS, Reach

_HINTS = (*shapes.RULES, *fields.HINTS, *markup.HINTS)
_RULES = list(shapes.RULES.values())
_FIRST_OF_MARKUP = len(_HINTS) - len(markup.HINTS)
_search = BytesAhoCorasick(
    [hint.encode() for hint in _HINTS], MatchKind.LeftmostLongest, Implementation.DFA
).find_matches_as_indexes
_LONGEST_HINT = max(map(len, _HINTS))
_WINDOW = 256 * 1024

_Hint = tuple[int, int, int]  # its number, its start and its end


def _hints(text: str | bytes) -> Iterable[_Hint]:
    # A byte for each character keeps the positions. Given `bytes`, the search would give up the GIL.
    view = memoryview(text.encode("latin-1", "replace") if isinstance(text, str) else text)
    return _search(view) if len(view) <= _WINDOW else _hints_by_window(view)


def _hints_by_window(view: memoryview) -> Iterator[_Hint]:
    """A hint takes some forty times the memory of its text, so those of a long one are not all held at once."""
    for start in range(0, len(view), _WINDOW):
        found = _search(view[start : start + _WINDOW + _LONGEST_HINT])
        yield from ((index, start + at, start + end) for index, at, end in found if at < _WINDOW)


def _mask(text: str, reach: Reach, learn: markup.Learn = len) -> str:
    if not (hints := _hints(text)):
        return text
    if reach >= FIELDS and max(hints, default=(0,))[0] >= _FIRST_OF_MARKUP:
        hints = _hints(text := markup.mask_markup(text, learn))
    elif len(text) > _WINDOW:  # A long text's can be read only once.
        hints = _hints(text)
    pieces: list[str] = []
    done = 0
    for index, at, _ in hints:
        if at >= done and index < _FIRST_OF_MARKUP:
            rule = _RULES[index] if index < len(_RULES) else None
            if stretch := rule(text, at) if rule else fields.by_name(text, at, reach):
                pieces += (text[done : stretch[0]], stretch[2])
                done = stretch[1]
    return "".join([*pieces, text[done:]]) if pieces else text


def may_hold_secrets(text: str | bytes) -> bool:
    """False promises that masking changes nothing, in the text or in the JSON that it spells."""
    return any(_hints(text))


def mask_keys(text: str) -> str:
    """Mask known key shapes and the secrets in URLs, and nothing by a field's name: safe for tool schemas."""
    return _mask(text, URLS)


def mask_text(text: str) -> str:
    """Mask also the secret fields of any JSON or HTML form that the text quotes. JSON text stays valid."""
    return _mask(text, FIELDS)


def mask_page(text: str, learn: markup.Learn = len) -> str:
    """Mask also assignments that cannot be prose: for pages and event streams, which mix the two.

    `learn` is given what each secret field of the markup held.
    """
    return _mask(text, CODE, learn)


def mask_message(text: str) -> str:
    """Mask also `password: word` and `<password>`: for logs, errors and bodies. A prompt's may be prose."""
    return _mask(text, ANY)
