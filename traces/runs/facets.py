"""The ways in which the tallies of many runs are grouped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from traces.runs import tally
from traces.runs.tally import Amounts, Tally

# "total" has one group. "slots" groups by start time. "models" and "sites" group calls rather than runs.
Facet = Literal["total", "traits", "slots", "names", "routes", "models", "sites"]
FACETS: tuple[Facet, ...] = get_args(Facet)
PER_CALL: tuple[Facet, ...] = ("models", "sites")

# Tallies by the key of their group, not yet added up.
Groups = dict[Any, list[Tally]]

decode_groups = msgspec.json.Decoder(list[tuple[str | int, Tally]]).decode
_decode_tally = msgspec.json.Decoder(Tally).decode
_decode_calls = msgspec.json.Decoder(list[tuple[str, str, Tally]]).decode


class Row(NamedTuple):
    """The columns of a run that totals are made from."""

    started_at: float
    traits: str
    name: str
    route: str
    tally: bytes
    call_tallies: bytes  # each with its model and call site


def group(rows: Sequence[Row], facets: Sequence[Facet]) -> dict[Facet, Groups]:
    """The keys of "slots" are the start times themselves."""
    tallies = [_decode_tally(row.tally) for row in rows]
    calls = [_decode_calls(row.call_tallies) for row in rows] if set(facets) & set(PER_CALL) else []
    columns = {"traits": "traits", "slots": "started_at", "names": "name", "routes": "route"}
    grouped: dict[Facet, Groups] = {}
    for facet in facets:
        if facet in PER_CALL:
            grouped[facet] = _group_calls(calls, PER_CALL.index(facet))
        else:
            keys = [getattr(row, columns[facet]) if facet in columns else "" for row in rows]
            grouped[facet] = extend(defaultdict(list), zip(keys, tallies, strict=True))
    return grouped


def _group_calls(runs: list[list[Any]], position: int) -> Groups:
    groups = extend(defaultdict(list), ((call[position], call[2]) for calls in runs for call in calls))
    run_counts = Counter(key for calls in runs for key in {call[position] for call in calls})
    return extend(groups, ((key, Tally(tuple(Amounts(runs=count)))) for key, count in run_counts.items()))


def extend(groups: Groups, tallies: Iterable[tuple[Any, Tally]]) -> Groups:
    for key, counted in tallies:
        groups[key].append(counted)
    return groups


def encode_groups(facet: Facet, groups: Groups) -> bytes:
    timed = facet != "traits"
    added = [(key, tally.add(tallies, timed=timed)) for key, tallies in groups.items()]
    return msgspec.json.encode([(key, tally.compact(total)) for key, total in added] if timed else added)
