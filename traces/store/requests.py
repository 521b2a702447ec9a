"""Reads requests and background jobs, in the JSON API's shapes. Each function may raise `StoreUnavailable`."""

from collections.abc import Iterable
from typing import Any

from traces.formats.jsontext import loads
from traces.runs.findings import first_of_each_kind
from traces.store import runs
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.models.requests import Bodies, Detail, Log, Mail, Record
from traces.store.request_filters import RecordFilter
from traces.store.request_runs import totals
from traces.store.request_spans import name_inferred_tools
from traces.times import from_iso, iso

Json = dict[str, Any]

PANELS = ("queries", "logs", "cache", "mails", "templates", "http")
MAX_RUN_FINDINGS = 100  # of a kind


def listing(where: RecordFilter, limit: int = 200, offset: int = 0) -> list[Json]:
    """Newest first."""
    with session():
        seqs = list(where.newest_first().values_list("seq", flat=True)[offset : offset + limit])
        if not seqs:
            return []
        found = summaries(seqs)
        records = [found[seq] for seq in seqs if seq in found]
        owned = _runs_of([record["id"] for record in records], where.background)
    return [_with_run_totals(record, owned.get(record["id"], [])) for record in records]


def page(where: RecordFilter, limit: int = 200, offset: int = 0) -> tuple[int, list[Json]]:
    """How many match, and the `listing`. A page that is not full gives the count for nothing."""
    with session():
        found = listing(where, limit, offset)
        is_last_page = len(found) < limit and (found or not offset)
        return offset + len(found) if is_last_page else where.count(), found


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
    return (
        record
        | totals(owned)
        | {"findings": record["findings"] + first_of_each_kind(findings, MAX_RUN_FINDINGS)}
    )
