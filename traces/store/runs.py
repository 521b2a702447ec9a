"""Reads runs, in the JSON API's shapes. Each function raises `StoreUnavailable` if it must."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, get_args

from django.db.models import Count, Q, QuerySet, Sum

from traces.formats.jsontext import loads
from traces.runs.prices import Cost
from traces.runs.summary import run_detail
from traces.runs.tree import build_tree
from traces.runs.usage import COUNTS, Usage, add_up, usage_json
from traces.shapes import AiRun, Status
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.models.runs import Run, Span
from traces.store.run_writes import decode_span

STATUSES: tuple[str, ...] = get_args(Status)
_COSTS = [f"cost_{name}" for name in Cost.__struct_fields__]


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

    def rows(self) -> QuerySet[Any]:
        conditions = {
            "session_id": self.session_id,
            "status": self.status,
            "model_names__contains": self.model and f"\n{self.model.strip().lower()}\n",
            "name": self.name,
            "record_id": self.record_id,
            "started_at__gte": self.since,
            "started_at__lt": self.until,
        }
        given = {
            name: storable(v) if isinstance(v, str) else v for name, v in conditions.items() if v is not None
        }
        rows: QuerySet[Any] = Run.objects.filter(**given)
        if self.request_id is None:
            return rows
        return rows.filter(
            Q(request_id=storable(self.request_id)) | Q(client_request_id=storable(self.request_id))
        )


def listing(where: RunFilter, limit: int = 200, offset: int = 0) -> list[dict[str, Any]]:
    """Newest first."""
    with session():
        rows = where.rows().order_by("-started_at", "-seq").values_list("data", flat=True)
        return [loads(data) for data in rows[offset : offset + limit]]


def by_request(request_ids: Iterable[str], key: str = "request_id") -> dict[str, list[dict[str, Any]]]:
    """The runs of each request, oldest first. With the key "record_id", those of each request or job."""
    found: dict[str, list[dict[str, Any]]] = {}
    with session():
        rows = Run.objects.filter(**{f"{key}__in": list(request_ids)}).order_by("started_at", "seq")
        for owner, data in rows.values_list(key, "data"):
            found.setdefault(owner, []).append(loads(data))
    return found


def aggregate(where: RunFilter) -> dict[str, Any]:
    sums = {f"sum_{name}": Sum(name) for name in ("duration", *COUNTS, *_COSTS)}
    with session():
        grouped = where.rows().values("status", "input_includes_cache", "cost_partial")
        groups = list(grouped.annotate(count=Count("*"), **sums))
    counts: Counter[str] = Counter()
    for group in groups:
        counts[group["status"]] += group["count"]
    return {
        "traces": counts.total(),
        **{status: counts[status] for status in STATUSES},
        **usage_json(
            add_up([_usage(group) for group in groups if group["input_includes_cache"] is not None])
        ),
        "costPartial": any(group["cost_partial"] for group in groups),
        "totalDuration": round(sum(group["sum_duration"] for group in groups), 3),
    }


def _usage(group: dict[str, Any]) -> Usage:
    shares = [
        None if (dollars := group[f"sum_{name}"]) is None else Decimal(f"{dollars:.12g}") for name in _COSTS
    ]
    counts = {name: None if (count := group[f"sum_{name}"]) is None else int(count) for name in COUNTS}
    priced = any(share is not None for share in shares)
    return Usage(group["input_includes_cache"], **counts, cost=Cost(*shares) if priced else None)


def row(trace_id: str) -> dict[str, Any] | None:
    with session():
        found = Run.objects.filter(trace_id=storable(trace_id)).values_list("data", flat=True)[:1]
        return loads(found[0]) if found else None


def detail(trace_id: str) -> AiRun | None:
    """A finished run with all its spans."""
    with session():
        finished = Run.objects.filter(trace_id=storable(trace_id)).values("trace_id")
        rows = Span.objects.filter(trace_id__in=finished).order_by("seq").values_list("data", flat=True)
        spans = [decode_span(data) for data in rows]
    return run_detail(build_tree(spans)) if spans else None


def run_of_span(span_id: str) -> str | None:
    """The id of the run that holds this span, while it is kept."""
    with session():
        found = Span.objects.filter(span_id=storable(span_id)).values_list("trace_id", flat=True)[:1]
        return str(found[0]) if found else None
