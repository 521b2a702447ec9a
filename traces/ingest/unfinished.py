"""Ends the exchanges that no host thread will: streams left unclosed, and failures that are not retried."""

import gc
import time
from dataclasses import dataclass

from traces.capture import retries
from traces.capture.exchange import Exchange
from traces.capture.unfinished import open_exchanges, overtaken, poll
from traces.ingest.wire import read_response
from traces.safety import guard
from traces.store.writer import Job, Poller

QUIET_S = 1.0
BACKOFF = 4


@dataclass
class _Watch:
    chunks_read: int = 0
    patience_s: float = QUIET_S


_watches: dict[Exchange, _Watch] = {}


def _take_due(flushing: bool) -> list[Job]:
    ended: list[Exchange] = []
    poll.ended = ended
    with guard("ending open calls"):
        retries.release_given_up()
        _end_streams(flushing)
    poll.ended = None
    for exchange in ended:
        if exchange.ending == "closed":  # by the collection below, long after the app let go
            exchange.ending = "dropped"
    return [Job(exchange.last_seen_at(), 0, exchange) for exchange in ended]


def _end_streams(flushing: bool) -> None:
    followed = {overtaken.pop() for _ in range(len(overtaken))}
    now, neglected = time.time(), []
    watches = {exchange: _watches.get(exchange) or _Watch() for exchange in list(open_exchanges)}
    for exchange, watch in watches.items():
        quiet_s = now - exchange.last_seen_at()
        urgent = flushing or exchange.span_id in followed
        if (urgent or quiet_s > QUIET_S) and _has_last_event(exchange, watch):
            exchange.finish("dropped")
        elif exchange.unread and (urgent or quiet_s > watch.patience_s):
            watch.patience_s = max(watch.patience_s, quiet_s * BACKOFF)
            neglected.append(exchange)
    _collect_dropped(neglected)
    _watches.clear()
    _watches.update(item for item in watches.items() if item[0].ending is None)


def _collect_dropped(neglected: list[Exchange]) -> None:
    """SDKs' streams are reference cycles. In a quiet process, a dropped one would look alive for ever."""
    for generation in (1, 2):
        if gc.isenabled() and any(exchange.ending is None for exchange in neglected):
            gc.collect(generation)


def _has_last_event(exchange: Exchange, watch: _Watch) -> bool:
    """An app that stops reading at a stream's last event, and never closes it, gives no other signal."""
    if len(exchange.chunks) == watch.chunks_read or (exchange.http_status or 0) >= 300:
        return False
    watch.chunks_read = len(exchange.chunks)
    return read_response(exchange)[0].status is not None


def _is_waiting() -> bool:
    return bool(open_exchanges or retries.held or _watches or overtaken)


POLLER = Poller(_is_waiting, _take_due)
