"""An input of any size, and what is expected of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.virtualenvs import ROOT

WHOLE, CUT, REFUSED = "whole", "cut", "refused"

UNITS = {"": 1, " KB": 2**10, " MB": 2**20}
# Ten times the input may cost this many times more. The rest is for caches, the collector and noise.
MAX_GROWTH = 25
NEGLIGIBLE_S = 2.0
NEGLIGIBLE_MB = 100


def stated_limit(row):
    """The first figure in that row of docs/limits.md."""
    page = (ROOT / "docs/limits.md").read_text()
    [(digits, unit)] = re.findall(rf"^\| {re.escape(row)} \| ([\d,]*\d)( [KM]B)?", page, re.MULTILINE)
    return int(digits.replace(",", "")) * UNITS[unit]


def marked(text, mark):
    return CUT if mark in text else WHOLE


@dataclass
class Probe:
    send: Callable  # takes an `App` and a size, and returns the outcome
    size: int  # the limit or, without one, a large size
    past: float | None  # how many times the limit is tried. None if there is no limit.
    is_quick: bool  # enough so for the test suite

    @property
    def name(self):
        return f"{self.send.__module__.rpartition('.')[2]}.{self.send.__name__}"

    def sizes(self):
        under = self.size * 9 // 10
        return [max(under // 10, 1), under, *([round(self.size * self.past)] if self.past else [])]

    def wrong_outcomes(self, trials):
        for trial in trials:
            if trial.outcome not in ((CUT, REFUSED) if trial.size > self.size else (WHOLE,)):
                yield f"{trial.outcome} at {trial.size:,}"

    def wrong_costs(self, trials):
        small, under, *past = trials
        if under.cpu_s > max(small.cpu_s * MAX_GROWTH, NEGLIGIBLE_S):
            yield "time grows faster than the input"
        if under.memory_mb > max(small.memory_mb * MAX_GROWTH, NEGLIGIBLE_MB):
            yield "memory grows faster than the input"
        if any(trial.cpu_s > 2 * under.cpu_s + NEGLIGIBLE_S for trial in past):
            yield "slow past the limit"


class Probes(list):
    def limited(self, row, *, past, quick=False):
        """Registers a probe of the limit in that row of docs/limits.md."""
        return lambda send: self.append(Probe(send, stated_limit(row), past, quick))

    def unlimited(self, size):
        return lambda send: self.append(Probe(send, size, None, False))
