"""Tells the store which runs and calls this process has in flight."""

import time

from traces.capture.exchange import Exchange
from traces.capture.unfinished import open_exchanges
from traces.formats.jsontext import dumps
from traces.ingest.wire import read_request
from traces.masking import mask_text
from traces.spans import Span, open_spans
from traces.store.batch import Batch
from traces.store.models.shared import Running
from traces.times import iso

SHOWN_AFTER_S = 0.2
RENEW_S = 2.0  # well within `running.DEAD_AFTER_S`


class Heartbeat:
    """Keeps this process's rows in step with its open work."""

    def __init__(self) -> None:
        self._stored: dict[str, bytes] = {}
        self._renewed_at = 0.0

    def is_waiting(self) -> bool:
        return bool(self._stored or open_spans or open_exchanges)

    def is_due(self) -> bool:
        if not self.is_waiting():
            return False
        shown = _open_work(run_age_s=SHOWN_AFTER_S).keys()
        return self._is_stale() or bool(
            shown - self._stored.keys() or self._stored.keys() - _open_work().keys()
        )

    def beat(self, batch: Batch) -> None:
        """Any open run gets a row, however young: it is how its spans are found if the process is killed."""
        work, now = _open_work(), time.time()
        if work.keys() == self._stored.keys() and not self._is_stale():
            return
        rows = {span_id: self._stored.get(span_id) or _describe(item) for span_id, item in work.items()}
        batch.delete(Running, "span_id", self._stored)
        for span_id, data in rows.items():
            trace_id = item.trace_id if isinstance(item := work[span_id], Span) else ""
            if data:
                batch.insert(Running, span_id=span_id, trace_id=trace_id, seen_at=now, data=data)
        if rows.keys() != self._stored.keys():
            batch.notice("running", {})
        batch.committed.append(lambda: self._remember(rows, now))

    def _is_stale(self) -> bool:
        return bool(self._stored) and time.time() - self._renewed_at > RENEW_S

    def _remember(self, rows: dict[str, bytes], now: float) -> None:
        self._stored, self._renewed_at = rows, now


def _open_work(run_age_s: float = 0) -> dict[str, Span | Exchange]:
    now = time.time()
    runs = (
        span for span in list(open_spans.values()) if not span.parent and now - span.started_at >= run_age_s
    )
    calls = (call for call in list(open_exchanges) if now - call.started_at >= SHOWN_AFTER_S)
    work: list[Span | Exchange] = [*runs, *calls]
    return {item.span_id: item for item in work}


def _describe(item: Span | Exchange) -> bytes:
    """The row's JSON, or nothing for an HTTP request that only looked like a model call."""
    if isinstance(item, Span):
        entry = {"kind": "run", "name": mask_text(item.name), "traceId": item.trace_id}
    elif item.endpoint and not item.endpoint.fetch and (prompt := read_request(item)[1]):
        entry = {"kind": "call", "name": prompt.model or "Model call", "model": prompt.model or ""}
        entry["traceId"] = item.parent.trace_id if item.parent else ""
    else:
        return b""
    entry |= {"spanId": item.span_id, "startedAt": iso(item.started_at)}
    entry |= {"requestId": item.request_id or "", "callSite": str(item.call_site or "")}
    return dumps({name: value for name, value in entry.items() if value})
