"""Warlock, whose records are counted through its JSON API."""

import json
from collections import Counter
from itertools import chain

from benchmarks import marks
from benchmarks.host import site
from benchmarks.host.tools import KEEP, Tool

PAGE = 1000


class Warlock(Tool):
    def configure(self, settings):
        settings["INSTALLED_APPS"] += ["traces", "devtools"]
        settings["MIDDLEWARE"].insert(0, "devtools.middleware.WarlockMiddleware")
        settings["WARLOCK"] = {
            "DATA_DIR": self.store,
            "MAX_REQUESTS": KEEP,
            "MAX_TRACES": KEEP,
            "PROVIDERS": {"127.0.0.1": "openai"},
        }

    def flush(self):
        import traces

        if not traces.flush():
            raise RuntimeError("Warlock could not store its records.")

    def recorded(self):
        found = Counter(requests=0, queries=0, logs=0)
        for row in chain(every("requests", "requests"), every("background", "jobs")):
            found.update(requests=int(row["kind"] == "http"), queries=row["queryCount"])
            found.update(logs=row["counts"].get("logs", 0))
        conversations = list(every("conversations", "conversations"))
        transcripts = (read(f"conversations/{row['id']}?full=1") for row in conversations)
        calls = sum(row["callCount"] for row in conversations)
        return {**found, "calls": calls, "messages": marks.count(transcripts)}


def read(route):
    status, body = site.fetch(f"/__warlock/api/{route}")
    if status != 200:
        raise RuntimeError(f"{route} answered {status}: {body[:500]}")
    return body


def api(route):
    return json.loads(read(route))


def every(route, key):
    offset = 0
    while rows := api(f"{route}?limit={PAGE}&offset={offset}")[key]:
        yield from rows
        offset += len(rows)
