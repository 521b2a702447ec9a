"""Headers as masked JSON. Most come again with every request, so each is worked out once."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from devtools.records.secrets import MAX_KNOWN, MIN_COOKIE_LENGTH, Secrets, spellings
from traces.masking import MASK, mask_headers
from traces.snapshot import clip

T = TypeVar("T")
Header = tuple[str, str]  # Its name is as it was sent, or a key of `request.META`.

MAX_HEADER = 8000
MAX_REMEMBERED = 2000
MAX_REMEMBERED_LENGTH = 2000

# `runserver` shows these to the app as if they were headers.
_VARIABLES = {(name, value) for name, value in os.environ.items() if name.startswith("HTTP_")}


class _Memo(dict[Header, T]):
    def __init__(self, work: Callable[[str, str], T]) -> None:
        self._work = work

    def __missing__(self, header: Header) -> T:
        result = self._work(*header)
        if len(self) >= MAX_REMEMBERED:
            self.clear()
        if len(header[0]) + len(header[1]) <= MAX_REMEMBERED_LENGTH:
            self[header] = result
        return result


def _shown(name: str, value: str) -> Header:
    [(name, value)] = mask_headers([(name, value)]).items()
    return name, clip(value, MAX_HEADER)


def _shown_from_meta(key: str, value: str) -> Header:
    if not value or (key, value) in _VARIABLES:
        return "", ""
    return _shown(key.removeprefix("HTTP_").replace("_", "-"), value)


def _credentials(name: str, value: str) -> frozenset[str]:
    name, shown = _shown_from_meta(name, value)
    if shown != MASK:
        return frozenset()
    if name != "cookie":
        return spellings(value.rpartition(" ")[2])  # without a scheme such as "Bearer"
    cookies = (pair.partition("=")[2].strip(' "') for pair in value.split(";")[:MAX_KNOWN])
    return frozenset().union(*(spellings(cookie) for cookie in cookies if len(cookie) >= MIN_COOKIE_LENGTH))


_sent = _Memo(_shown_from_meta).__getitem__
_answered = _Memo(_shown).__getitem__
_learnt = _Memo(_credentials).__getitem__


def sent_headers(keys: Iterable[str], values: Iterable[str], secrets: Secrets) -> dict[str, str]:
    """A request's headers by lower-case name. `secrets` learns their credentials."""
    shown = _masked(list(zip(keys, values, strict=True)), _sent, secrets)
    shown.pop("", None)
    return shown


def answered_headers(headers: Sequence[Header], secrets: Secrets) -> dict[str, str]:
    return _masked(headers, _answered, secrets)


def _masked(headers: Sequence[Header], show: Callable[[Header], Header], secrets: Secrets) -> dict[str, str]:
    shown = dict(map(show, headers))
    if MASK in shown.values() and (found := list(filter(None, map(_learnt, headers)))):
        secrets.add(*found)
    return shown
