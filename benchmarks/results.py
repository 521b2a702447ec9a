"""Figures, and how they are held against their targets."""

import statistics
from dataclasses import dataclass, field


@dataclass
class Figure:
    """The median of some samples, with their quartiles."""

    tool: str
    measure: str
    unit: str
    value: float
    low: float
    high: float
    samples: int

    @property
    def error(self):
        """Half of the median's 95% confidence interval, as in a notched box plot."""
        return 1.57 * (self.high - self.low) / self.samples**0.5

    def __str__(self):
        return f"{number(self.value)} {self.unit}"


@dataclass
class Target:
    measure: str
    warlock: str
    goal: str
    met: bool | None  # None if there was no peer to compare with
    peer: str = ""
    ratio: str = ""


@dataclass
class Check:
    tool: str
    what: str
    sent: int
    recorded: int

    @property
    def passed(self):
        return self.sent == self.recorded


@dataclass
class Result:
    title: str
    figures: list[Figure] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    @property
    def is_sound(self):
        """Whether the row ran, and Warlock recorded all that it was sent."""
        return not self.error and all(check.passed for check in self.checks if check.tool == "warlock")

    def add(self, tool, measure, unit, samples):
        low, value, high = statistics.quantiles(samples, method="inclusive") if samples[1:] else samples * 3
        self.figures.append(figure := Figure(tool, measure, unit, value, low, high, len(samples)))
        return figure

    def add_differences(self, samples):
        """Add what each tool added to the bare project's turn in the same round. A sample is ms by measure."""
        for tool, turns in samples.items():
            for measure in turns[0]:
                pairs = zip(turns, samples["bare"], strict=False)
                values = [own[measure] - (bare[measure] if tool != "bare" else 0) for own, bare in pairs]
                self.add(tool, measure, "ms", values)
        self.notes.append("bare is the whole time; the others are what they add to it.")

    def of(self, measure):
        return {figure.tool: figure for figure in self.figures if figure.measure == measure}

    def check(self, tool, sent, recorded):
        self.checks += [
            Check(tool, what, count, recorded[what]) for what, count in sent.items() if what in recorded
        ]

    def limit(self, figure, *, under):
        self.targets.append(
            Target(figure.measure, str(figure), f"under {under} {figure.unit}", figure.value < under)
        )

    def beat(self, measure, times, *, more=False, against=None):
        """Warlock must have `times` less than the best peer, or more. It is never taken as less than the noise."""
        figures = self.of(measure)
        own, control = figures.pop("warlock"), figures.pop("control", None)
        peers = [figure for tool, figure in figures.items() if tool != "bare"]
        best = against or (max if more else min)(peers, key=lambda figure: figure.value, default=None)
        goal = "no more" if times == 1 else f"{times}× {'more' if more else 'less'}"
        if best is None:
            self.targets.append(Target(measure, str(own), goal, None))
            return
        noise = max(abs(control.value), control.error) if control else 0
        ratio = own.value / best.value if more else best.value / max(own.value, noise, 1e-9)
        shown = f"{'≥ ' if own.value < noise else ''}{number(ratio)}×"
        self.targets.append(Target(measure, str(own), goal, ratio >= times, f"{best.tool} {best}", shown))


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 0.1 else f"{value:.3f}"


def p95(samples):
    return statistics.quantiles(samples, n=20, method="inclusive")[-1] if samples[1:] else samples[0]
