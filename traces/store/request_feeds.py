"""Logs, mail and routes across records. Each function may raise `StoreUnavailable`."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from traces.formats.jsontext import loads
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.models.requests import Log, Mail
from traces.store.request_filters import RecordFilter, given
from traces.store.requests import Json, summaries
from traces.store.schema import is_upgraded

LOGGERS_FROM_NEWEST = 5000
ROUTES_FROM_NEWEST = 10_000

_OWNER_KEYS = ("id", "kind", "name", "method", "path", "status")
# A row for each request would take most of the time, and set off the garbage collector in the app's process.
_BY_ROUTE = """
    SELECT method, route, {joined}(CAST(CAST(duration * 1000 + 0.4 AS BIGINT) AS TEXT), ','),
        COUNT(*) FILTER (WHERE status BETWEEN 400 AND 499), COUNT(*) FILTER (WHERE status >= 500),
        SUM(query_count), MAX(query_count), SUM(run_count), SUM(cost), COUNT(*) FILTER (WHERE cost_partial),
        COUNT(*) FILTER (WHERE run_count > 0 AND {unreported} IS NULL),
        {joined}(finding_kinds || run_finding_kinds, '')
    FROM ({newest}) newest JOIN warlock_record USING (seq)
    GROUP BY method, route ORDER BY COUNT(*) DESC, route, method
"""


class _Sums(NamedTuple):
    method: str
    route: str | None
    times_us: str
    client_errors: int
    server_errors: int
    queries: int
    max_queries: int
    runs: int
    cost: float | None
    partial: int
    with_usage: int
    finding_kinds: str | None


@dataclass(frozen=True)
class LogFilter:
    level: int | None = None  # this level and above
    logger: str | None = None  # this logger and those under it
    text: str | None = None  # part of the message, in any letter case

    def rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = Log.objects.filter(given(level__gte=self.level, message__icontains=self.text))
        if self.logger is None:
            return rows
        name = storable(self.logger)
        return rows.filter(Q(logger__iexact=name) | Q(logger__istartswith=f"{name}."))


def logs(where: LogFilter, limit: int = 200, offset: int = 0) -> Json:
    """`{total, logs}`, newest first, each with its `record`."""
    with session():
        total = where.rows().count()
        end = max(min(offset + limit, total), offset)  # The search can stop at the last match.
        rows = where.rows().order_by("-at").values_list("seq", "data", "message")[offset:end]
        found = [(seq, loads(data) | {"message": message}) for seq, data, message in rows]
        return {"total": total, "logs": _with_owners(found)}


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
    with session() as connection, connection.cursor() as cursor:
        newest = where.newest_first(thousands=True).values("seq")[:ROUTES_FROM_NEWEST]
        inner, values = newest.query.get_compiler(connection=connection, elide_empty=False).as_sql()
        joined = "group_concat" if connection.vendor == "sqlite" else "string_agg"
        unreported = "usage_unreported" if is_upgraded(connection) else "NULL"
        cursor.execute(_BY_ROUTE.format(joined=joined, unreported=unreported, newest=inner), values)
        found = [_route(_Sums(*row)) for row in cursor.fetchall()]
        counted = sum(route["count"] for route in found)
        matching = where.count() if counted == ROUTES_FROM_NEWEST else counted
    return {"total": matching, "counted": counted, "routes": found}


def _route(sums: _Sums) -> Json:
    times_us = sorted(loads(f"[{sums.times_us}]".encode()))
    count = len(times_us)
    figures = {
        "method": sums.method,
        "route": sums.route,
        "count": count,
        "clientErrors": sums.client_errors,
        "serverErrors": sums.server_errors,
        "meanDuration": round(sum(times_us) / count) / 1000,
        "medianDuration": times_us[math.ceil(count * 0.5) - 1] / 1000,
        "p95Duration": times_us[math.ceil(count * 0.95) - 1] / 1000,
        "maxDuration": times_us[-1] / 1000,
        "meanQueries": round(int(sums.queries) / count, 1),
        "maxQueries": sums.max_queries,
        "runCount": sums.runs,
        "cost": sums.cost and round(sums.cost, 12),
        "costPartial": sums.partial > 0,
        "usageUnreported": True if sums.runs and not sums.with_usage else None,
        "findingKinds": sorted(set((sums.finding_kinds or "").split())),
    }
    return {name: value for name, value in figures.items() if value is not None}
