"""Reads requests and background jobs, in the JSON API's shapes. Each function may raise `StoreUnavailable`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet, Value

from traces.formats.jsontext import loads
from traces.store import runs
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.models.requests import Bodies, Detail, Log, Mail, Record
from traces.store.request_runs import totals
from traces.store.request_spans import name_inferred_tools
from traces.times import from_iso, iso

Json = dict[str, Any]

ANY_FINDING = "any"
NO_ROUTE = "(no route)"
PANELS = ("queries", "logs", "cache", "mails", "templates", "http")
MAX_RUN_FINDINGS = 100
FEW_MATCHES = 200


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

    def rows(self, indexed: bool = True) -> QuerySet[Any]:
        conditions = {
            # A bare boolean gives SQL that no index serves.
            "background": Value(self.background) if indexed else self.background,
            "kind": self.kind,
            "name__icontains": self.text,
            "method": self.method and self.method.upper(),
            "status__range": self.statuses and (self.statuses[0], self.statuses[-1]),
            "outcome": self.outcome,
            "request_id": self.queued_by,
            "run_count__gt" if self.has_runs else "run_count": None if self.has_runs is None else 0,
            "duration__gte": self.min_duration,
            "started_at__gte": self.since,
            "started_at__lt": self.until,
        }
        rows: QuerySet[Any] = Record.objects.filter(
            self._finding(), self._request(), self._route(), **given(conditions)
        )
        return rows

    def newest_first(self) -> QuerySet[Any]:
        """Needs a session."""
        rows = self.rows()
        if not self.background and (self.text or self.finding or self.request_id):
            # Few may match, and finding those in time order takes twice as long as reading straight through.
            seqs = self.rows(indexed=False).order_by("-seq").values_list("seq", flat=True)[:FEW_MATCHES]
            if len(seqs) < FEW_MATCHES:
                rows = Record.objects.filter(seq__in=list(seqs))
        return rows.order_by("-started_at", "-seq")

    def _finding(self) -> Q:
        if self.finding is None:
            return Q()
        if self.finding == ANY_FINDING:
            return Q(finding_kinds__gt="") | Q(run_finding_kinds__gt="")
        kind = storable(f" {self.finding} ")
        return Q(finding_kinds__contains=kind) | Q(run_finding_kinds__contains=kind)

    def _route(self) -> Q:
        if self.route is None:
            return Q()
        wanted = storable(self.route)
        return Q(route=None) if wanted == NO_ROUTE else Q(route__in=[wanted, wanted.removeprefix("/")])

    def _request(self) -> Q:
        if self.request_id is None:
            return Q()
        wanted = storable(self.request_id)
        return Q(id=wanted) | Q(request_id=wanted) | Q(client_request_id=wanted)


def route_name(route: str | None) -> str:
    """A name that is never empty, as the pattern of a home page is."""
    if route is None:
        return NO_ROUTE
    return route if route.startswith("^") else f"/{route}"


def given(conditions: Json) -> Json:
    """The conditions that are set, with text that every engine accepts."""
    return {name: storable(v) if isinstance(v, str) else v for name, v in conditions.items() if v is not None}


def count(where: RecordFilter) -> int:
    with session():
        # When every row must be looked at, reading the table straight through is twice as quick.
        return where.rows(indexed=where == RecordFilter(where.background)).count()


def total(found: int, limit: int, offset: int, count_all: Callable[[], int]) -> int:
    """How many rows match in all. A page that is not full says so without a second scan."""
    return offset + found if found < limit and (found or not offset) else count_all()


def listing(where: RecordFilter, limit: int = 200, offset: int = 0) -> list[Json]:
    """Newest first."""
    with session():
        seqs = list(where.newest_first().values_list("seq", flat=True)[offset : offset + limit])
        found = summaries(seqs)
        records = [found[seq] for seq in seqs if seq in found]
        owned = _runs_of([record["id"] for record in records], where.background)
    return [_with_run_totals(record, owned.get(record["id"], [])) for record in records]


def page(where: RecordFilter, limit: int = 200, offset: int = 0) -> tuple[int, list[Json]]:
    """The `count` and the `listing` together, which is quicker."""
    found = listing(where, limit, offset)
    return total(len(found), limit, offset, lambda: count(where)), found


def summaries(seqs: Iterable[int]) -> dict[int, Json]:
    """List rows without their runs' totals, by `seq`. Needs a session."""
    rows = Detail.objects.filter(seq__in=set(seqs)).values_list("seq", "summary")
    return {seq: loads(summary) for seq, summary in rows}


def kept(record_ids: Iterable[str]) -> dict[str, str]:
    """The kind of each of these records that is still in the store."""
    with session():
        return dict(Record.objects.filter(id__in=[*map(storable, record_ids)]).values_list("id", "kind"))


def detail(record_id: str) -> Json | None:
    """A request or job with all its panels and runs."""
    with session():
        seq = Record.objects.filter(id=storable(record_id)).values("seq")
        stored = Detail.objects.filter(seq__in=seq).values_list("seq", "summary", "panels", "quotable")
        if not (found := list(stored)):
            return None
        record = _assemble(*found[0])
        record["runs"] = _runs_of([record["id"]], record["kind"] != "http").get(record["id"], [])
        entries = [entry for panel in PANELS for entry in record[panel]]
        started_at = from_iso(record["startedAt"])
        for entry in entries:
            entry.setdefault("startedAt", iso(started_at + entry["offset"] / 1000))
        name_inferred_tools(entries, record["runs"], record["id"])
    return _with_run_totals(record, record["runs"])


def _assemble(seq: int, summary: bytes, panels: bytes, quotable: bytes | None) -> Json:
    record: Json = {panel: [] for panel in PANELS} | loads(summary) | loads(panels)
    if quotable is None:
        record["erased"] = True
    else:
        _overlay(record, loads(quotable))
    for data in Bodies.objects.filter(seq=seq).values_list("data", flat=True):
        record |= loads(data)
    logs = Log.objects.filter(seq=seq).order_by("at", "number").values_list("data", "message")
    record["logs"] = [loads(data) | {"message": message} for data, message in logs]
    mails = Mail.objects.filter(seq=seq).order_by("at", "number").values_list("data", "content")
    record["mails"] = [loads(data) | loads(content) for data, content in mails]
    return record


def _overlay(record: Json, quotable: Json) -> None:
    for query, quoted in zip(record["queries"], quotable.pop("queries", ()), strict=True):
        query |= quoted
    record |= quotable


def _runs_of(record_ids: list[str], background: bool) -> dict[str, list[Json]]:
    return runs.by_request(record_ids, "record_id" if background else "request_id")


def _with_run_totals(record: Json, owned: list[Json]) -> Json:
    findings = [finding | {"traceId": run["traceId"]} for run in owned for finding in run["findings"]]
    if failed := sum(run["status"] == "failed" for run in owned):
        record["failedRuns"] = failed
    if owned and not any(run["usage"].keys() - {"inputIncludesCache"} for run in owned):
        record["usageUnreported"] = True
    return record | totals(owned) | {"findings": record["findings"] + findings[:MAX_RUN_FINDINGS]}
