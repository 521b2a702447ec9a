"""A record as a row of the list."""

from collections import Counter

from devtools.views.filters import duration, number, when
from devtools.views.findings import badge
from devtools.views.marks import http_status, status
from devtools.views.records.labels import Badge
from traces.store.requests import Json


def row(record: Json, url: str) -> Json:
    is_request = record["kind"] == "http"
    return {
        "record": record,
        "id": record["id"],
        "url": url,
        "mark": http_status(record.get("status")) if is_request else status(record["outcome"]),
        "method": record.get("method", ""),
        "title": record["path" if is_request else "name"],
        "badges": _badges(record),
        "queries": number(record["queryCount"]),
        "runs": record["runCount"] and number(record["runCount"]),
        "duration": duration(record["duration"]),
        "started": when(record["startedAt"]),
    }


def _badges(record: Json) -> list[Badge]:
    badges: Counter[Badge] = Counter()
    if record["kind"] != "http":
        badges[record["kind"], "muted"] = 1
    if "exception" in record:
        badges[record["exception"]["type"], "bad"] = 1
    elif "open" in record:
        badges["open when last seen", "muted"] = 1
    elif record["kind"] == "http" and record["outcome"] != "completed":
        badges[record["outcome"], "muted"] = 1
    badges["run failed", "bad"] = record.get("failedRuns", 0)
    badges.update(badge(finding["kind"]) for finding in record["findings"])
    badges["stream", "muted"] = int("streaming" in record)
    return [
        (f"{label} ×{count}" if count > 1 else label, tone)
        for (label, tone), count in badges.items()
        if count
    ]
