"""Ends the exchanges that no host thread will: streams left unclosed, and failures that are not retried."""

import gc
import os
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from traces.capture import retries
from traces.safety import guard
from traces.store.writer import Job, Poller, writer

if TYPE_CHECKING:
    from traces.capture.exchange import Exchange

QUIET_S = 1.0
BACKOFF = 4


@dataclass
class _Watch:
    chunks_read: int = 0
    patience_s: float = QUIET_S


class _Poll(threading.local):
    due: list[Job] | None = None  # what ended during the writer's poll, which belongs in that batch


open_exchanges: dict["Exchange", None] = {}
_watches: dict["Exchange", _Watch] = {}
# Calls that a later one has followed. A tool loop must be stored in order, so these can't wait.
_overtaken: set[str] = set()
_poll = _Poll()


def hand_over(exchange: "Exchange", job: Job) -> None:
    if _poll.due is not None:
        if exchange.ending == "closed":  # by the collection below, long after the app let go
            exchange.ending = "dropped"
        _poll.due.append(job._replace(size=0))
        return
    if open_exchanges and exchange.after_call_id:
        _overtaken.add(exchange.after_call_id)
    writer.submit(job.prepare, job.size)


def _take_due(flushing: bool) -> list[Job]:
    due = _poll.due = []
    with guard("ending open calls"):
        retries.release_given_up()
        _end_streams(flushing)
    _poll.due = None
    return due


def _end_streams(flushing: bool) -> None:
    overtaken = {_overtaken.pop() for _ in range(len(_overtaken))}
    now, neglected = time.time(), []
    watches = {exchange: _watches.get(exchange) or _Watch() for exchange in list(open_exchanges)}
    for exchange, watch in watches.items():
        quiet_s = now - exchange.last_seen_at()
        urgent = flushing or exchange.span_id in overtaken
        if (urgent or quiet_s > QUIET_S) and _has_last_event(exchange, watch):
            exchange.finish("dropped")
        elif exchange.unread and (urgent or quiet_s > watch.patience_s):
            watch.patience_s = max(watch.patience_s, quiet_s * BACKOFF)
            neglected.append(exchange)
    _collect_dropped(neglected)
    _watches.clear()
    _watches.update(item for item in watches.items() if item[0].ending is None)


def _collect_dropped(neglected: list["Exchange"]) -> None:
    """SDKs' streams are reference cycles. In a quiet process, a dropped one would look alive for ever."""
    for generation in (1, 2):
        if gc.isenabled() and any(exchange.ending is None for exchange in neglected):
            gc.collect(generation)


def _has_last_event(exchange: "Exchange", watch: _Watch) -> bool:
    """An app that stops reading at a stream's last event, and never closes it, gives no other signal."""
    from traces.ingest.wire import read_response

    if len(exchange.chunks) == watch.chunks_read or (exchange.http_status or 0) >= 300:
        return False
    watch.chunks_read = len(exchange.chunks)
    return read_response(exchange)[0].status is not None


def _is_waiting() -> bool:
    return bool(open_exchanges or retries.held or _watches or _overtaken)


def _finish_all() -> None:
    for exchange in list(open_exchanges):
        exchange.finish("dropped")
    retries.release_all()


writer.pollers.append(Poller(_is_waiting, _take_due))
writer.before_exit.insert(0, _finish_all)
os.register_at_fork(after_in_child=open_exchanges.clear)
