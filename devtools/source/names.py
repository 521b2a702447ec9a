"""How a call site is named on a page, and whether it is a link there."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from traces import conf
from traces.store import sites
from traces.store.errors import StoreUnavailable

KEPT_PARTS = 3

_known: ContextVar[dict[str, bool]] = ContextVar("warlock_known_sites")


def short(site: str) -> str:
    """A `file:line` from the project's folder. Elsewhere, its last few folders."""
    root = os.path.join(conf.current().base_dir, "")
    if site.startswith(root):
        return site.removeprefix(root)
    parts = re.split(r"[/\\]", site)
    return site if len(parts) <= KEPT_PARTS + 1 else "/".join(["…", *parts[-KEPT_PARTS:]])


def is_captured(site: str) -> bool:
    """Asks the store once for each site in a request, however many rows name it."""
    known = _known.get({})
    if site not in known:
        try:
            known[site] = sites.captured(site) is not None
        except StoreUnavailable:
            return False
    return known[site]


@contextmanager
def remembering() -> Iterator[None]:
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)
