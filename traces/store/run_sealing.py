"""Makes the blocks of `run_blocks` as their ranges fill, and deletes those whose runs change."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from django.db import OperationalError

from traces.runs import facets
from traces.runs.facets import FACETS, Groups
from traces.store import run_blocks
from traces.store.batch import Batch, transaction
from traces.store.models.runs import Block
from traces.store.run_blocks import Range

# A process looks for blocks to make after this many new runs. Readers scan what it has not got to.
RUNS_PER_LOOK = 64
RUNS_PER_DELETION = 8  # A deleted run may leave a whole block to scan, so it counts for more.
BLOCKS_PER_TRANSACTION = 16  # Other writers may be waiting.
# Each divides the next, and the edges of the charts' intervals.
SLOT_WIDTHS_S = (1, 5, 15, 60, 300, 900, 3600)
MAX_SLOTS = 24


def note_deleted(batch: Batch, seqs: Iterable[int]) -> None:
    sizes = list(enumerate(run_blocks.SIZES))
    places = {Range(seq // size * size, level) for seq in seqs for level, size in sizes}
    if places:
        batch.delete(Block, "id", [place.id for place in places])
        _countdown(batch)[0] -= RUNS_PER_DELETION


def note_pruned(batch: Batch, last_seq: int) -> None:
    """Every run up to this one is gone."""
    batch.sql("DELETE FROM warlock_run_block WHERE id < %s", [Range(last_seq + 1, 0).id])


def note_written(batch: Batch, runs: int) -> None:
    countdown = _countdown(batch)
    countdown[0] -= runs
    if countdown[0] <= 0:
        countdown[0] = RUNS_PER_LOOK
        batch.committed.append(_seal)


def _countdown(batch: Batch) -> list[int]:
    # It starts at nothing, so that processes which each write a few runs still make blocks.
    return batch.memory("runs until sealing", lambda: [0])


def _seal() -> None:
    """Make the missing blocks. It has transactions of its own, so that no record depends on it."""
    with suppress(OperationalError):  # The store is locked or away. The next look finds the same work.
        while _missing():
            with transaction() as batch:
                for place in _missing()[:BLOCKS_PER_TRANSACTION]:
                    _make(batch, place)


def _missing() -> list[Range]:
    """Smallest first. The range that is being pruned is left out, and so is the one that is filling."""
    seqs = run_blocks.kept_seqs()
    if len(seqs) < 2 * run_blocks.SIZES[0]:
        return []
    _, bare = run_blocks.cover(seqs, lambda times: True)
    oldest = seqs.start if seqs.start > 1 else 0  # The numbers begin at 1.
    return [place for place in reversed(bare) if oldest <= place.first and place.end <= seqs.stop]


def _make(batch: Batch, place: Range) -> None:
    rows = [] if place.level else run_blocks.rows_in(place)
    grouped, starts = facets.group(rows, FACETS), [row.started_at for row in rows]
    if place.level:
        run_blocks.add_blocks(grouped, place.parts())
        parts = run_blocks.select("slot_s, earliest, latest", place.parts())
        starts = [start for slot_s, *times in parts if slot_s for start in times]
    earliest, latest = min(starts, default=0), max(starts, default=0)
    slot_s = next((s for s in SLOT_WIDTHS_S if latest - earliest < s * MAX_SLOTS), SLOT_WIDTHS_S[-1])
    grouped["slots"] = _in_slots(grouped["slots"], slot_s)
    blobs = {f"by_{facet}": facets.encode_groups(facet, groups) for facet, groups in grouped.items()}
    batch.insert(
        Block, id=place.id, earliest=earliest, latest=latest, slot_s=slot_s if starts else 0, **blobs
    )
    batch.write_waiting(Block)


def _in_slots(groups: Groups, slot_s: int) -> Groups:
    slots: Groups = defaultdict(list)
    for start, tallies in groups.items():
        slots[int(start // slot_s) * slot_s] += tallies
    return slots
