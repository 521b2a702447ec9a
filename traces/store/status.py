"""What the dashboard must admit: records that were lost, and hooks that are off."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from traces import awaited, conf
from traces.safety import broken_hooks
from traces.store import folder, limits
from traces.store.batch import Batch
from traces.store.connection import session
from traces.store.writer import writer
from traces.times import iso

LOSSES = "losses"
MAX_REASONS = 20


class Status(NamedTuple):
    losses: dict[str, int]  # by reason, in all processes, since the last Clear
    hooks_off: dict[str, str]
    write_problem: str | None  # why this process cannot store at the moment
    set_aside: list[Path]  # damaged stores
    removed_at: str | None  # when the store was found deleted, since the last Clear


def current() -> Status:
    with session():
        losses = Counter(limits.saved_settings().get(LOSSES, {})) + writer.losses.copy()
    data_dir = conf.current().data_dir
    removed_at = folder.removed_at(data_dir)
    return Status(
        dict(losses),
        awaited.missing() | broken_hooks,
        writer.problem,
        folder.set_aside_files(data_dir),
        iso(removed_at) if removed_at else None,
    )


def add_losses(batch: Batch, losses: Counter[str]) -> None:
    if losses:
        total = Counter(batch.settings.get(LOSSES, {})) + losses
        kept = dict(total.most_common(MAX_REASONS))
        if rest := total.total() - sum(kept.values()):
            kept["other causes"] = kept.get("other causes", 0) + rest
        batch.set(LOSSES, kept)
        batch.notice("status", {})
