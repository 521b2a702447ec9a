import json
from collections import Counter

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
        from traces.store import requests

        found = Counter(requests=0, queries=0, logs=0)
        for background in (False, True):
            where = requests.RecordFilter(background)
            for offset in range(0, requests.count(where), PAGE):
                for row in requests.listing(where, PAGE, offset):
                    found.update(requests=not background, queries=row["queryCount"])
                    found.update(logs=row["counts"].get("logs", 0))
        total = api("conversations?limit=1")["total"]
        pages = (api(f"conversations?limit=200&offset={offset}") for offset in range(0, total, 200))
        conversations = [row for page in pages for row in page["conversations"]]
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
