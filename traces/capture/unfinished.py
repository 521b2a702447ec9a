"""The exchanges that are still open, and the way from their end to the writer."""

import threading
from typing import TYPE_CHECKING

from traces.capture import retries
from traces.forks import on_fork
from traces.store.writer import writer

if TYPE_CHECKING:
    from traces.capture.exchange import Exchange


class _Poll(threading.local):
    ended: "list[Exchange] | None" = None  # during the writer's poll, and so belonging in that batch


open_exchanges: dict["Exchange", None] = {}
# Calls that a later one has followed. A tool loop must be stored in order, so these can't wait.
overtaken: set[str] = set()
poll = _Poll()


def hand_over(exchange: "Exchange", size: int) -> None:
    if poll.ended is not None:
        poll.ended.append(exchange)
        return
    if open_exchanges and exchange.after_call_id:
        overtaken.add(exchange.after_call_id)
    writer.submit(exchange, size)


def _finish_all() -> None:
    for exchange in list(open_exchanges):
        exchange.finish("dropped")
    retries.release_all()


writer.before_exit.insert(0, _finish_all)
on_fork(after_in_child=open_exchanges.clear)
