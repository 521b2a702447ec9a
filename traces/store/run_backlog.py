"""The large runs whose rows are behind their spans. Making a row again at each new span would be quadratic.

The wait grows with the run. The store lists these runs, so that any process can bring them up to date.
"""

import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from traces import conf
from traces.forks import on_fork
from traces.formats.jsontext import loads
from traces.safety import guard
from traces.store import run_rows
from traces.store.backend import is_read_only
from traces.store.batch import Batch, transaction
from traces.store.log.rows import select
from traces.store.models.runs import Run
from traces.store.spans import read_spans
from traces.store.writer import writer

LARGE = 100  # spans
WAIT_PER_SPAN_S = 0.0005

_BEHIND = "runs.behind"

# When each run that this process put off is due. It must tell its own subscribers, whoever makes the row.
owed: dict[str, float] = {}
on_fork(after_in_child=owed.clear)


def behind(settings: Mapping[str, Any]) -> dict[str, float]:
    """When each is due, by trace id."""
    return dict(settings.get(_BEHIND, {}))


def put_off(batch: Batch, trace_id: str, spans: int) -> None:
    listed = behind(batch.settings)
    if trace_id not in listed:
        listed[trace_id] = time.time() + spans * WAIT_PER_SPAN_S
        batch.set(_BEHIND, listed)
    owed.setdefault(trace_id, listed[trace_id])


def strike_off(batch: Batch, trace_ids: Collection[str], *, announced: bool) -> None:
    listed = behind(batch.settings)
    if not listed.keys().isdisjoint(trace_ids):
        batch.set(_BEHIND, {id: due for id, due in listed.items() if id not in trace_ids})
    if announced and owed:
        batch.committed.append(lambda: _forget(set(trace_ids).difference(behind(batch.settings))))


def _forget(trace_ids: set[str]) -> None:
    for trace_id in trace_ids:
        owed.pop(trace_id, None)


def catch_up(batch: Batch, *, at_once: bool) -> None:
    """On the writer's thread: make the rows that have waited long enough, and announce them."""
    waiting = behind(batch.settings) | owed
    if due := [trace_id for trace_id, at in waiting.items() if at_once or at <= time.time()]:
        for summary in _remake(batch, due):
            run_rows.announce(batch, summary, is_own=summary.root.span.trace_id in owed)
        strike_off(batch, due, announced=True)


def catch_up_quietly(batch: Batch, trace_ids: Iterable[str]) -> None:
    """For a reader. A notice would have it read again at once, and so undo the wait."""
    _remake(batch, due := list(trace_ids))
    strike_off(batch, due, announced=False)


def before_reading() -> None:
    """Bring every run's row up to date. Raises `StoreUnavailable`."""
    found = select("SELECT data FROM warlock_setting WHERE key = %s", [_BEHIND])
    if found and loads(bytes(found[0][0])) and not is_read_only(conf.current()):
        with transaction() as batch:
            catch_up_quietly(batch, behind(batch.settings))


def _remake(batch: Batch, trace_ids: list[str]) -> list[run_rows.Summary]:
    """The rows of those runs that are still kept. One that cannot be made stays as it was."""
    kept = dict(batch.select(Run, "trace_id, seq", "trace_id", trace_ids))
    made = {}
    for trace_id in kept:
        spans = read_spans(batch, "trace_id", [trace_id])
        with guard("summarising a run"):
            made[trace_id] = run_rows.summarise(spans)
    if failed := len(kept) - len(made):
        writer.losses["a run's latest spans could not be counted"] += failed
    run_rows.write(batch, {trace_id: kept[trace_id] for trace_id in made}, list(made.values()))
    return list(made.values())
