"""A call's message list, written as its difference from an earlier call's, so that a log grows linearly."""

from collections.abc import Mapping, Sequence

from traces.transcript.events import Request, Step

# Ranges that overlap could double a list at every call. No other list is ever cut.
MAX_REPEATING = 200_000
CUT = "00"  # Ends a list that was cut. No body has this hash.


def shared_start(first: Sequence[object], second: Sequence[object], skip: int = 0, start: int = 0) -> int:
    """How many entries agree, from `skip` in the first and `start` in the second."""
    limit, length, step = min(len(first) - skip, len(second) - start), 0, 1
    while step:  # Comparing slices keeps the loop in C.
        step = min(step, limit - length)
        if first[skip + length : skip + length + step] == second[start + length : start + length + step]:
            length, step = length + step, step * 4
        else:
            step //= 2
    return length


def steps(base: list[str], hashes: list[str]) -> list[Step]:
    """Ranges of `base` wherever they fit, and hashes for the rest."""
    found: list[Step] = []
    position = shared_start(base, hashes)
    if position:
        found.append((0, position))
    if position == len(base):
        return found + list(hashes[position:])
    places = dict(zip(reversed(base), range(len(base) - 1, -1, -1), strict=True))
    while position < len(hashes):
        start = places.get(hashes[position])
        if start is not None and base[position : position + 1] == [hashes[position]]:
            start = position
        length = 1 if start is None else shared_start(base, hashes, start, position)
        found.append(hashes[position] if start is None else (start, start + length))
        position += length
    return found


class Chain:
    """Reads the lists back. Asking for calls in order takes one pass over them all."""

    def __init__(self, requests: Mapping[str, Request]) -> None:
        self._requests = requests
        self._last: tuple[str | None, list[str]] = (None, [])

    def start_from(self, call: str, hashes: list[str]) -> None:
        """Give the list of a call that is not among the requests."""
        self._last = call, hashes

    def lineage(self, call: str | None, until: str | None = None) -> list[Request]:
        """That call and those that it goes on from, newest first."""
        found: dict[str, Request] = {}
        while call and call in self._requests and call != until and call not in found:
            found[call] = self._requests[call]
            call = found[call].base
        return list(found.values())

    def hashes(self, call: str) -> list[str]:
        known, hashes = self._last
        lineage = self.lineage(call, until=known)
        hashes = hashes.copy() if call == known or (lineage and lineage[-1].base == known) else []
        for request in reversed(lineage):
            hashes = _follow(hashes, request.messages)
        self._last = call, hashes
        return hashes


def _follow(base: list[str], path: list[Step]) -> list[str]:
    is_cut = base[-1:] == [CUT]
    if path and path[0] == (0, len(base)) and not is_cut:
        added = [step for step in path if type(step) is str]
        if len(added) == len(path) - 1:  # The usual case, in which nothing need be copied.
            base += added
            return base
    hashes: list[str] = []
    room = max(MAX_REPEATING, len(base) + len(path))
    for step in path:
        if is_cut and not isinstance(step, str) and step[1] >= len(base):
            return [*hashes, *base[step[0] : -1], CUT]
        hashes += [step] if isinstance(step, str) else base[step[0] : step[1]]
        if len(hashes) > room:
            return [*hashes[:room], CUT]
    return hashes
