"""Copies the totals of a record's runs onto it, so that filters and statistics need no join."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from traces.formats.jsontext import loads
from traces.store.batch import Batch
from traces.store.models.requests import Record
from traces.store.models.runs import Run

_UPDATE = (
    "UPDATE warlock_record SET run_count = %s, run_finding_kinds = %s, cost = %s, cost_partial = %s, "
    "usage_unreported = %s WHERE seq = %s"
)


def kinds_column(findings: Iterable[dict[str, Any]]) -> str:
    return "".join(f" {kind} " for kind in {finding.get("kind") for finding in findings})


def totals(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """What these runs add to their record's JSON."""
    found: dict[str, Any] = {"runCount": len(runs)}
    if costs := [run["cost"] for run in runs if "cost" in run]:
        found["cost"] = round(sum(costs), 12)
    if runs:
        found["costPartial"] = any(run["costPartial"] for run in runs)
        if not any(run["usage"].keys() - {"inputIncludesCache"} for run in runs):
            found["usageUnreported"] = True
    return found


class RunOwners:
    """The records whose runs a batch changes. A request owns the runs of the jobs that it queued, too."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._changed: set[str] = set()
        self._new: list[str] = []

    def touch(self, *record_ids: str | None) -> None:
        self._changed.update(filter(None, record_ids))

    def adopt(self, record_id: str) -> None:
        """A record was just written, and its runs may have come before it."""
        self._new.append(record_id)

    def settle(self) -> None:
        ids = self._changed.union(self._new)
        runs: dict[str, dict[str, Any]] = defaultdict(dict)
        for key in ("request_id", "record_id"):
            for owner, trace_id, data in self._batch.select(Run, f"{key}, trace_id, data", key, ids):
                runs[owner][trace_id] = data
        for seq, owner in self._batch.select(Record, "seq, id", "id", self._changed.union(runs)):
            self._update(seq, [loads(data) for data in runs[owner].values()])

    def _update(self, seq: int, runs: list[dict[str, Any]]) -> None:
        kinds = kinds_column(finding for run in runs for finding in run["findings"])
        found = totals(runs)
        costs = [found.get("cost"), found.get("costPartial", False), found.get("usageUnreported")]
        self._batch.sql(_UPDATE, [len(runs), kinds, *costs, seq])
