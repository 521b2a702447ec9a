"""Makes a run's row of its spans, and tells those who wait for it."""

import functools
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from traces import subscribers
from traces.formats.jsontext import dumps
from traces.runs import tally, traits
from traces.runs.records import SpanRecord
from traces.runs.summary import run_detail, run_row
from traces.runs.tree import Node, build_tree
from traces.store import run_sealing
from traces.store.batch import Batch, storable
from traces.store.models.runs import Run
from traces.store.request_runs import RunOwners
from traces.store.writer import writer

# Called on the writing thread with each run that a commit has finished or changed. They must not alter it.
listeners: list[Callable[[Node], None]] = []


class Summary(NamedTuple):
    root: Node
    row: dict[str, Any]
    columns: dict[str, Any]


def summarise(spans: list[SpanRecord]) -> Summary:
    row = run_row(root := build_tree(spans))
    return Summary(root, row, _columns(root, row) | {"data": dumps(row)})


def write(batch: Batch, replaced: dict[str, int], summaries: list[Summary]) -> None:
    """`replaced` has the `seq` of each row that goes, by trace id."""
    batch.delete(Run, "trace_id", replaced)
    run_sealing.note_deleted(batch, replaced.values())
    for _, row, columns in summaries:
        batch.insert(Run, **columns)
        batch.collector(RunOwners).touch(row.get("requestId"), row.get("recordId"))
    run_sealing.note_written(batch, len(summaries))


def announce(batch: Batch, summary: Summary, *, is_own: bool = True) -> None:
    """To every dashboard and, if this process recorded the run, to its subscribers."""
    if is_own:
        batch.committed.append(functools.partial(_publish, summary.root))
    batch.notice("ai", {name: summary.row[name] for name in ("traceId", "requestId") if name in summary.row})


def traits_hash(text: str) -> int:
    return zlib.crc32(text.encode()) >> 1


def _columns(root: Node, row: dict[str, Any]) -> dict[str, Any]:
    calls = root.calls()
    keyed = [(call, *traits.call_keys(call)) for call in calls]
    name, route = traits.key(row["name"]), traits.route_key(row.get("route"))
    kinds = frozenset([(call.status, model, site) for call, model, site in keyed])
    whole, each = tally.of_run(root, calls)
    text = storable(traits.of_run(row["status"], name, route, kinds))
    return {
        "trace_id": row["traceId"],
        "request_id": row.get("requestId"),
        "client_request_id": row.get("clientRequestId"),
        "record_id": row.get("recordId"),
        "session_id": row.get("sessionId"),
        "started_at": root.span.started_at,
        "traits": text,
        "traits_hash": traits_hash(text),
        "name": name,
        "route": route,
        "tally": dumps(whole),
        "call_tallies": dumps(
            [(model, site, own) for (_, model, site), own in zip(keyed, each, strict=True)]
        ),
    }


def _publish(root: Node) -> None:
    if behind := subscribers.publish(lambda: msgspec.to_builtins(run_detail(root))):
        writer.losses["a subscriber was too slow to be given a run"] += behind
    for listener in listeners:
        listener(root)
