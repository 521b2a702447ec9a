"""Addresses inside the dashboard, wherever it is mounted."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from urllib.parse import quote, quote_plus

from django.http import HttpRequest

from traces import conf

_root: ContextVar[str] = ContextVar("warlock_root")


@contextmanager
def rooted_at(request: HttpRequest) -> Iterator[None]:
    """Make `href` point into the mount as this request sees it, behind any script prefix."""
    token = _root.set(quote(request.META.get("SCRIPT_NAME", "").rstrip("/") + conf.current().path))
    try:
        yield
    finally:
        _root.reset(token)


def href(section: str = "", /, *ids: object, **query: object) -> str:
    """`href("requests", id, tab="sql")` is PATH/requests/<id>?tab=sql. Empty parameters are left out."""
    path = "/".join([_root.get(), section, *(quote(str(id_), safe="") for id_ in ids)])
    return path + _query_string(query)


def here(request: HttpRequest, /, **changes: object) -> str:
    """The current address with some parameters changed. None or "" removes one."""
    return href(quote(subpath(request))) + _query_string({**request.GET.dict(), **changes})


def varying(request: HttpRequest, name: str) -> Callable[[str], str]:
    """`here` for many values of one parameter."""
    rest = here(request, **{name: None})
    return lambda value: f"{rest}{'&' if '?' in rest else '?'}{name}={_quoted(value)}"


def subpath(request: HttpRequest) -> str:
    """The part of the path after the mount point and its slash."""
    return request.path_info[len(conf.current().path) + 1 :]


def _query_string(query: Mapping[str, object]) -> str:
    texts = {name: str(value) for name, value in query.items() if value is not None}
    given = [f"{_quoted(name)}={_quoted(text)}" for name, text in texts.items() if text]
    return f"?{'&'.join(given)}" if given else ""


@lru_cache(maxsize=256)
def _quoted(text: str) -> str:
    """The rows of a page repeat most names and values."""
    return quote_plus(text, errors="replace")
