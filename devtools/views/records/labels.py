"""What a row says about an entry of each panel, or about a fold of alike ones."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from devtools.copies.sql import SLOW_S
from devtools.views.filters import duration
from devtools.views.marks import HTTP_TONES
from devtools.views.records import sql
from devtools.views.wording import counted, one_line
from traces.store.requests import Json

Badge = tuple[str, str]

PLAIN = "plain"  # the tone of a badge that is only a quiet remark

# Each panel's title, the kind of its rows, and its entries' name in the singular and the plural.
PANELS = {
    "queries": ("SQL", "sql", "query", "queries"),
    "logs": ("Logs", "log", "log line", "log lines"),
    "cache": ("Cache", "cache", "cache operation", "cache operations"),
    "mails": ("Mail", "mail", "mail", "mails"),
    "templates": ("Templates", "template", "template render", "template renders"),
    "http": ("HTTP", "http", "outgoing request", "outgoing requests"),
}
_LEVEL_TONES = ((logging.ERROR, "bad"), (logging.WARNING, "warn"), (logging.INFO, "info"))


@dataclass
class Label:
    name: str
    badges: list[Badge] = field(default_factory=list)


def label(panel: str, entries: list[Json]) -> Label:
    found = _LABELS[panel](entries)
    if len(entries) > 1:
        found.badges.insert(0, (f"{len(entries):,} similar", "muted"))
    found.badges += _failure(entries[0])
    return found


def member(panel: str, entry: Json, first: Json) -> Label:
    """An entry inside its fold. Queries of one statement are told apart by their values."""
    if panel == "queries" and entry["sql"] == first["sql"] and entry.get("params"):
        values = one_line(", ".join(value for _, value in sql.parameters(entry)))
        return Label(values, [*_query_badges([entry]), *_failure(entry)])
    return label(panel, [entry])


def _failure(entry: Json) -> list[Badge]:
    error = entry.get("error") or entry.get("exception")
    return [(error["type"], "bad")] if error else []


def whereabouts(entry: Json, name_span: bool) -> str:
    """An entry's template line, and what its place in the tree does not say of its span."""
    span = entry.get("span", {})
    parts = [f"at {entry['template']}" if "template" in entry else ""]
    if span and name_span:
        parts.append(f"in {span['name']}{' (inferred)' if span.get('inferred') else ''}")
    if others := span.get("alternatives"):
        parts.append(f"may instead belong to {', '.join(dict.fromkeys(others))}")
    return " · ".join(map(one_line, filter(None, parts)))


def raised_at(raised: Json) -> str | None:
    """The innermost line of the app's own code in a traceback."""
    frames = [frame for frame in raised.get("frames", ()) if frame["app"]]
    return f"{frames[-1]['file']}:{frames[-1]['line']}" if frames else None


def level_tone(level: int) -> str:
    return next((tone for lowest, tone in _LEVEL_TONES if level >= lowest), "muted")


def _query(queries: list[Json]) -> Label:
    return Label(sql.summary(queries[0], values=len(queries) == 1), list(_query_badges(queries)))


def _query_badges(queries: list[Json]) -> Iterator[Badge]:
    first, alone = queries[0], len(queries) == 1
    if copies := sum("duplicateOf" in query for query in queries):
        yield "duplicate" if alone else counted(copies, "duplicate"), "warn"
    slowest_ms = max(query["duration"] for query in queries)
    if slowest_ms >= SLOW_S * 1000:
        yield "slow" if alone else f"slowest {duration(slowest_ms)}", "warn"
    if alone and "rows" in first:
        yield counted(first["rows"], "row"), PLAIN
    if alone and "paramSets" in first:
        yield counted(first["paramSets"], "set of values", "sets of values"), PLAIN
    if first.get("errorPage"):
        yield "error page", PLAIN
    if first["alias"] != "default":
        yield f"on {first['alias']}", PLAIN


def _log(logs: list[Json]) -> Label:
    log = logs[0]
    badge = (log["level"].lower(), level_tone(log["levelNumber"]))
    return Label(one_line(log["message"]) or "(empty message)", [badge])


def _cache(operations: list[Json]) -> Label:
    first = operations[0]
    badges = [(first["result"], "ok" if first["result"] == "hit" else "muted")] if "result" in first else []
    return Label(one_line(f"{first['operation']} {first.get('key', '')}"), badges)


def _mail(mails: list[Json]) -> Label:
    mail = mails[0]
    badges = [("not sent", "bad")] if mail.get("sent") is False else []
    recipients = one_line(", ".join(map(str, [*mail["to"], *mail["cc"], *mail["bcc"]])))
    return Label(
        one_line(mail.get("subject") or "(no subject)"), [*badges, (f"to {recipients or 'nobody'}", PLAIN)]
    )


def _template(renders: list[Json]) -> Label:
    return Label(one_line(renders[0].get("name") or "(a template from a string)"))


def _http(requests: list[Json]) -> Label:
    sent = requests[0]
    found = Label(one_line(f"{sent['method']} {sent['url']}"))
    if "status" in sent:
        found.badges.append((str(sent["status"]), HTTP_TONES.get(sent["status"] // 100, "muted")))
    if sent.get("pending"):
        found.badges.append(("pending", "info"))
    return found


_LABELS: dict[str, Callable[[list[Json]], Label]] = {
    "queries": _query,
    "logs": _log,
    "cache": _cache,
    "mails": _mail,
    "templates": _template,
    "http": _http,
}
