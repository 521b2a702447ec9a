"""Each tool, set up as its own documentation says, with only its retention raised."""

import sqlite3
from contextlib import closing

KEEP = 10**8


class Tool:
    def __init__(self, folder, endpoint):
        self.folder, self.endpoint = folder, endpoint
        self.store = folder / "store"

    def configure(self, settings):
        """Add the tool to Django's settings."""

    def instrument(self):
        """Switch the tool on, once Django is set up."""

    def urlpatterns(self):
        return []

    def openai(self):
        import openai

        return openai

    def flush(self):
        """Return once all is stored, or exported."""

    def recorded(self):
        """How many of each thing the tool holds. A kind that it does not claim to record is left out."""
        return {}

    def stored_bytes(self):
        """The size of the tool's own files, once SQLite's log is folded in, as it is at exit."""
        for file in self.store.glob("*-wal"):
            with closing(sqlite3.connect(str(file).removesuffix("-wal"), timeout=60)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return sum(file.stat().st_size for file in self.store.rglob("*") if file.is_file())
