"""Which requests or jobs a list asks for, and the quickest way to count and find them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count as RowCount
from django.db.models import Q, QuerySet, Sum, TextField, Value
from django.db.models.expressions import RawSQL

from traces.store.batch import storable
from traces.store.connection import session
from traces.store.models.requests import Count, KindCount, NameCount, Record
from traces.store.schema import is_upgraded

ANY_FINDING = "any"
NO_ROUTE = "(no route)"
RARE_SHARE = 0.1
MAX_MERGED_KEYS = (
    2000  # With more kinds or names than this, matches are not rare, and a walk by time finds them.
)


class _Tally(NamedTuple):
    counts: QuerySet[Any]  # the kinds or the names that match
    keys: int
    records: int


@dataclass(frozen=True)
class RecordFilter:
    background: bool = False
    kind: str | None = None
    text: str | None = None  # part of a request's path or a job's name, in any letter case
    method: str | None = None
    route: str | None = None  # a pattern, or its `route_name`
    statuses: range | None = None
    outcome: str | None = None
    request_id: str | None = None  # a request's own id, the client's, or that of the one that queued a job
    queued_by: str | None = None  # Warlock's id of the request that queued a job
    finding: str | None = None  # a kind, or ANY_FINDING
    has_runs: bool | None = None
    min_duration: float | None = None
    since: float | None = None
    until: float | None = None

    def count(self) -> int:
        with session():
            if not (self._by_id() or self._by_time() or (self.text and self._by_kind())) and _are_counted():
                return self._tally(NameCount if self.text else KindCount).records
            return self._rows().count()

    def newest_first(self, *, thousands: bool = False) -> QuerySet[Any]:
        """Needs a session. `thousands` of common rows are found sooner by time than by merging their kinds."""
        rare = RecordFilter(self.background).count() * RARE_SHARE if thousands else math.inf
        return self._rows(rare).order_by("-started_at", "-seq")

    def _rows(self, rare: float = math.inf) -> QuerySet[Any]:
        """Only one index is left open to SQLite, which has no statistics. None serves an `exclude`."""
        conditions = {KindCount: self._by_kind(), NameCount: self._by_name()}
        rows: QuerySet[Any] = Record.objects.filter(self._by_id(), self._by_time())
        if self._by_id():
            return rows.filter(*conditions.values()).exclude(background=not self.background)
        tallies = [
            self._tally(table) for table, condition in conditions.items() if condition and _are_counted()
        ]
        if few := [tally for tally in tallies if tally.keys <= MAX_MERGED_KEYS and tally.records <= rare]:
            counts = min(few, key=lambda tally: tally.records).counts
            del conditions[counts.model]
            rows = rows.alias(key=RawSQL(counts.model.KEY, [], TextField()))
            return rows.filter(*conditions.values(), key__in=counts.values("key"))
        return rows.filter(*conditions.values(), background=Value(self.background))

    def _tally(self, table: type[Count]) -> _Tally:
        condition = self._by_name() if table is NameCount else self._by_kind()
        counts = table.objects.filter(condition, background=self.background)
        return _Tally(counts, **counts.aggregate(keys=RowCount("*"), records=Sum("total", default=0)))

    def _by_id(self) -> Q:
        wanted = self.request_id
        return given(request_id=self.queued_by) & (
            given(id=wanted) | given(request_id=wanted) | given(client_request_id=wanted)
        )

    def _by_time(self) -> Q:
        return given(duration__gte=self.min_duration, started_at__gte=self.since, started_at__lt=self.until)

    def _by_name(self) -> Q:
        return given(name__icontains=self.text)

    def _by_kind(self) -> Q:
        runs = Q() if self.has_runs is None else Q(run_count__gt=0) if self.has_runs else Q(run_count=0)
        plain = given(
            kind=self.kind,
            method=self.method and self.method.upper(),
            status__range=self.statuses and (self.statuses[0], self.statuses[-1]),
            outcome=self.outcome,
        )
        return plain & runs & self._by_finding() & self._by_route()

    def _by_finding(self) -> Q:
        if self.finding == ANY_FINDING:
            return Q(finding_kinds__gt="") | Q(run_finding_kinds__gt="")
        kind = self.finding and f" {self.finding} "
        return given(finding_kinds__contains=kind) | given(run_finding_kinds__contains=kind)

    def _by_route(self) -> Q:
        if self.route is None:
            return Q()
        wanted = storable(self.route)
        return Q(route=None) if wanted == NO_ROUTE else Q(route__in=[wanted, wanted.removeprefix("/")])


def _are_counted() -> bool:
    """Only SQLite keeps the counts, and a store that is opened read-only may be from before it did."""
    with session() as connection:
        return connection.vendor == "sqlite" and is_upgraded(connection)


def route_name(route: str | None) -> str:
    """A name that is never empty, as the pattern of a home page is."""
    if route is None:
        return NO_ROUTE
    return route if route.startswith("^") else f"/{route}"


def given(**conditions: Any) -> Q:
    """The conditions that are set, with text that every engine accepts."""
    return Q(
        **{name: storable(v) if isinstance(v, str) else v for name, v in conditions.items() if v is not None}
    )
