"""Logs, mail and routes across records. Each function may raise `StoreUnavailable`."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from traces.formats.jsontext import loads
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.models.requests import Log, Mail
from traces.store.requests import Json, RecordFilter, count, given, summaries, total

LOGGERS_FROM_NEWEST = 5000
ROUTES_FROM_NEWEST = 10_000

_OWNER_KEYS = ("id", "kind", "name", "method", "path", "status")


@dataclass(frozen=True)
class LogFilter:
    level: int | None = None  # this level and above
    logger: str | None = None  # this logger and those under it
    text: str | None = None  # part of the message, in any letter case

    def rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = Log.objects.filter(
            **given({"level__gte": self.level, "message__icontains": self.text})
        )
        if self.logger is None:
            return rows
        name = storable(self.logger)
        return rows.filter(Q(logger__iexact=name) | Q(logger__istartswith=f"{name}."))


def logs(where: LogFilter, limit: int = 200, offset: int = 0) -> Json:
    """`{total, logs}`, newest first, each with its `record`."""
    with session():
        rows = where.rows().order_by("-at").values_list("seq", "data", "message")[offset : offset + limit]
        found = [(seq, loads(data) | {"message": message}) for seq, data, message in rows]
        return {"total": total(len(found), limit, offset, where.rows().count), "logs": _with_owners(found)}


def loggers() -> list[str]:
    """The names of the loggers that wrote lately."""
    with session():
        return sorted(set(Log.objects.order_by("-at").values_list("logger", flat=True)[:LOGGERS_FROM_NEWEST]))


def mails(limit: int = 200, offset: int = 0) -> Json:
    """`{total, mails}`, newest first, each with its `record` and without its text and HTML."""
    with session():
        rows = Mail.objects.order_by("-at").values_list("seq", "data")[offset : offset + limit]
        return {
            "total": Mail.objects.count(),
            "mails": _with_owners([(seq, loads(data)) for seq, data in rows]),
        }


def _with_owners(entries: list[tuple[int, Json]]) -> list[Json]:
    owners = summaries(seq for seq, _ in entries)
    return [
        entry | {"record": {key: owners[seq][key] for key in _OWNER_KEYS if key in owners[seq]}}
        for seq, entry in entries
        if seq in owners
    ]


def routes(where: RecordFilter) -> Json:
    """`{total, counted, routes}`: figures by method and route over the newest requests, busiest first."""
    columns = ("method", "route", "duration", "status", "query_count", "run_count", "cost")
    groups: dict[tuple[str, str | None], list[Any]] = defaultdict(list)
    with session() as connection, connection.cursor() as cursor:
        newest = where.newest_first()[:ROUTES_FROM_NEWEST]
        # The ORM's row converters would take longer than the query.
        values = newest.values_list(*columns, "cost_partial", "finding_kinds", "run_finding_kinds")
        cursor.execute(*values.query.get_compiler(connection=connection, elide_empty=False).as_sql())
        rows = cursor.fetchall()
        matching = count(where) if len(rows) == ROUTES_FROM_NEWEST else len(rows)
    for row in rows:
        groups[row[:2]].append(row)
    found = [_route(group) for group in sorted(groups.values(), key=len, reverse=True)]
    return {"total": matching, "counted": len(rows), "routes": found}


def _route(rows: list[Any]) -> Json:
    methods, patterns, times, statuses, queries, runs, costs, partial, own, of_runs = zip(*rows, strict=True)
    durations, priced = sorted(times), [cost for cost in costs if cost is not None]
    figures = {
        "method": methods[0],
        "route": patterns[0],
        "count": len(rows),
        "clientErrors": sum(400 <= status < 500 for status in statuses if status),
        "serverErrors": sum(status >= 500 for status in statuses if status),
        "meanDuration": round(sum(durations) / len(rows), 3),
        "medianDuration": durations[math.ceil(len(rows) * 0.5) - 1],
        "p95Duration": durations[math.ceil(len(rows) * 0.95) - 1],
        "maxDuration": durations[-1],
        "meanQueries": round(sum(queries) / len(rows), 1),
        "maxQueries": max(queries),
        "runCount": sum(runs),
        "cost": round(sum(priced), 12) if priced else None,
        "costPartial": any(partial),
        "findingKinds": sorted({kind for kinds in {*own, *of_runs} for kind in kinds.split()}),
    }
    return {name: value for name, value in figures.items() if value is not None}
