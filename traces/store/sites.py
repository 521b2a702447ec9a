"""The call sites that were captured in a running app. Only these may show their source."""

import hashlib
import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

from traces import callsite
from traces.store.batch import Batch, storable
from traces.store.connection import session
from traces.store.models.sites import Site
from traces.store.overflow import newest_surplus

KEPT = 50_000
MAX_FILE_BYTES = 2_000_000


class Captured(NamedTuple):
    path: str
    digest: str
    edited_while_running: bool


class SourceFile(NamedTuple):
    path: str
    data: bytes
    modified_at: float

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def read_source(path: str) -> SourceFile | None:
    """None unless the path leads, through any links, to a plain Python file of a sane size."""
    try:
        real = os.path.realpath(path)
        facts = os.stat(real)
        if not (real.endswith(".py") and stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_FILE_BYTES):
            return None
        with open(real, "rb") as file:
            return SourceFile(real, file.read(MAX_FILE_BYTES), facts.st_mtime)
    except (OSError, ValueError):
        return None


def note(batch: Batch, places: Iterable[tuple[str, int]]) -> None:
    """Vouch for these files and lines, which must come from frames and never from recorded data."""
    noted = batch.memory("sites noted", set[tuple[str, int]])
    for file, line in places:
        if (file, line) not in noted:
            noted.add((file, line))
            if source := read_source(file):
                _store(batch, f"{file}:{line}", source)


def _store(batch: Batch, site: str, source: SourceFile) -> None:
    batch.delete(Site, "site", [site])
    edited = source.modified_at > callsite.LOADED_AT
    batch.insert(Site, site=site, path=source.path, digest=source.digest, edited_while_running=edited)
    if newest_surplus(batch, Site, KEPT) is not None:
        batch.sql("DELETE FROM warlock_site WHERE seq <= %s", [newest_surplus(batch, Site, KEPT // 2)])
        batch.forget()


def captured(site: str) -> Captured | None:
    with session() as connection, connection.cursor() as cursor:
        statement = "SELECT path, digest, edited_while_running FROM warlock_site WHERE site = %s"
        cursor.execute(statement, [storable(site)])
        return next(map(Captured._make, cursor.fetchall()), None)
