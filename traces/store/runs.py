"""Reads runs, in the JSON API's shapes. Each function raises `StoreUnavailable` if it must."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

from django.db.models import QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from traces.formats.jsontext import loads
from traces.runs import facets, tally, traits
from traces.runs.facets import Facet, Groups, Row
from traces.runs.records import decode_span
from traces.runs.summary import run_detail
from traces.runs.tree import Node, build_tree
from traces.runs.usage import usage_json
from traces.shapes import AiRun, Status
from traces.store import run_blocks
from traces.store.backend import holds_bytes
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.log.rows import select
from traces.store.models.runs import Run, Span
from traces.store.request_filters import given
from traces.store.run_rows import traits_hash

STATUSES: tuple[str, ...] = get_args(Status)
MAX_HASHES = 900  # A filter that matches more kinds of run than this is not rare.


@dataclass(frozen=True)
class RunFilter:
    request_id: str | None = None  # Warlock's id or the client's
    session_id: str | None = None
    status: str | None = None
    model: str | None = None  # "provider/model" or "model", in any letter case
    name: str | None = None
    record_id: str | None = None  # a request or background job
    since: float | None = None
    until: float | None = None
    # For these three, `traits.NONE` finds the runs or calls that have none.
    route: str | None = None
    model_id: str | None = None  # exactly as a run lists it
    call_site: str | None = None
    failed_call: bool = False  # With a model or call site, it is such a call that failed.

    @property
    def names_owner(self) -> bool:
        return (self.request_id, self.session_id, self.record_id) != (None, None, None)

    def lines(self) -> list[str]:
        """What a matching run's traits contain."""
        failed = "failed " if self.failed_call else ""
        wanted = {
            "status": self.status,
            "name": self.name and traits.key(self.name),
            "route": self.route and traits.route_key(self.route),
            f"{failed}model": self.model and traits.key(self.model).lower(),
            f"{failed}modelId": self.model_id,
            f"{failed}site": self.call_site and traits.key(self.call_site),
            "failed call": "" if failed else None,
        }
        return [storable(traits.line(trait, value)) for trait, value in wanted.items() if value is not None]

    def rows(self) -> QuerySet[Any]:
        # SQLite's LIKE, and so `contains`, ignores letter case.
        found = [GreaterThan(StrIndex("traits", Value(line)), 0) for line in self.lines()]
        rows: QuerySet[Any] = Run.objects.filter(
            *found,
            given(session_id=self.session_id, record_id=self.record_id),
            given(started_at__gte=self.since, started_at__lt=self.until),
            given(request_id=self.request_id) | given(client_request_id=self.request_id),
        )
        return rows


def page(where: RunFilter, limit: int = 200, offset: int = 0) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Some of the matching runs, newest first, and the aggregate of them all."""
    with session():
        kinds = _matching(where)
        totals = _aggregate(kinds)
        rows = where.rows().order_by("-started_at", "-seq")
        if where.lines() and len(kinds) <= MAX_HASHES:
            rows = rows.filter(traits_hash__in=[traits_hash(text) for text in kinds])
        end = max(min(offset + limit, totals["traces"]), offset)  # The search can stop at the last match.
        return [loads(data) for data in rows.values_list("data", flat=True)[offset:end]], totals


def aggregate(where: RunFilter) -> dict[str, Any]:
    return page(where, 0)[1]


def _matching(where: RunFilter) -> Groups:
    """The tallies of the matching runs, by their traits if the filter names any."""
    lines = where.lines()
    facet: Facet = "traits" if lines else "total"
    if where.names_owner:
        return facets.group(list(map(Row._make, where.rows().values_list(*Row._fields))), [facet])[facet]
    edges = [
        -math.inf if where.since is None else where.since,
        math.inf if where.until is None else where.until,
    ]
    kinds = run_blocks.read([facet], edges)[facet]
    return {text: tallies for text, tallies in kinds.items() if all(line in text for line in lines)}


def _aggregate(kinds: Groups) -> dict[str, Any]:
    amounts = tally.add([counted for tallies in kinds.values() for counted in tallies], timed=False).amounts
    return {
        "traces": amounts.runs,
        "completed": amounts.runs - sum(amounts.setbacks.values()),
        **amounts.setbacks,
        **usage_json(amounts.usage),
        "costPartial": amounts.unpriced > 0,
        "totalDuration": amounts.duration_us / 1000,
    }


def by_request(request_ids: Iterable[str], key: str = "request_id") -> dict[str, list[dict[str, Any]]]:
    """The runs of each request, oldest first. With the key "record_id", those of each request or job."""
    found: dict[str, list[dict[str, Any]]] = {}
    with session():
        rows = Run.objects.filter(**{f"{key}__in": list(request_ids)}).order_by("started_at", "seq")
        for owner, data in rows.values_list(key, "data"):
            found.setdefault(owner, []).append(loads(data))
    return found


def row(trace_id: str) -> dict[str, Any] | None:
    with session():
        found = Run.objects.filter(trace_id=storable(trace_id)).values_list("data", flat=True)[:1]
        return loads(found[0]) if found else None


def detail(trace_id: str) -> AiRun | None:
    """A finished run with all its spans."""
    root = tree(trace_id)
    return run_detail(root) if root else None


def tree(trace_id: str) -> Node | None:
    """A finished run's root."""
    finished = "trace_id = %s AND EXISTS (SELECT 1 FROM warlock_run WHERE trace_id = %s)"
    found = select(f"SELECT data FROM warlock_span WHERE {finished} ORDER BY seq", [trace_id] * 2)
    return build_tree([decode_span(data) for (data,) in found]) if found else None


def may_have_inferred_spans(trace_id: str) -> bool:
    """Without decoding any."""
    with session() as connection:
        holds = holds_bytes(connection, "data")
        statement = f"SELECT 1 FROM warlock_span WHERE trace_id = %s AND {holds} LIMIT 1"
        return bool(select(statement, [trace_id, b'"inferred"']))


def run_of_span(span_id: str) -> str | None:
    """The id of the run that holds this span, while it is kept."""
    with session():
        found = Span.objects.filter(span_id=storable(span_id)).values_list("trace_id", flat=True)[:1]
        return str(found[0]) if found else None
