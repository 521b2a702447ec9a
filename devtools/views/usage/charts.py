"""The six charts of the Usage tab: what each plots, and the figure at its head."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from devtools.views import filters
from devtools.views.ai.figures import COST_PARTS
from devtools.views.usage.plot import Plot, Scale, Series, bars, lines
from devtools.views.wording import counted

Figures = Mapping[str, Any]


@dataclass(frozen=True)
class Chart:
    id: str
    title: str
    figure: str
    note: str
    plot: Plot
    blank: str  # shown when there is nothing to plot
    caveat: str = ""
    remarks: Sequence[str] = ()  # a last line for each interval's tooltip

    @property
    def legend(self) -> list[Series]:
        return [one for one in self.plot.series if any(one.values)] if len(self.plot.series) > 1 else []

    @property
    def readings(self) -> dict[str, Any]:
        """What the tooltip shows."""
        series = self.legend or self.plot.series
        rows = [(name, colour, list(map(self.plot.label, values))) for name, colour, values in series]
        return {"rows": rows, "remarks": self.remarks}


def rate(share: float | None) -> str:
    """A percentage, with a decimal where it is small."""
    if share is not None and 0 < share < 0.1:
        return "<0.1%" if share < 0.001 else f"{share:.1%}"
    return filters.percent(share)


def _short(value: float) -> str:
    size, unit = next(
        pair for pair in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if value >= pair[0] or not pair[1]
    )
    return f"{value / size:g}{unit}"


def _dollars(value: float) -> str:
    return f"${_short(value)}" if value >= 5 else filters.money(float(f"{value:.6g}"))


_MONEY = Scale(lambda value: filters.UNREPORTED if value is None else filters.money(value), _dollars)
_TOKENS = Scale(filters.tokens, _short, least_top=4)
_TIME = Scale(filters.duration, lambda ms: f"{_short(ms / 1000)} s" if ms >= 1000 else f"{ms:g} ms")
_SHARE = Scale(rate, lambda share: f"{share * 100:g}%", least_top=1, steps=(1, 2, 2.5, 5, 10))
_SMALL_SHARE = Scale(_SHARE.label, _SHARE.tick, least_top=0.04, steps=_SHARE.steps)


def draw(total: Figures, intervals: Sequence[Figures]) -> list[Chart]:
    return [
        _cost(total, intervals),
        _tokens(total, intervals),
        _cache(total, intervals),
        _errors(total, intervals),
        _times("latency", "Run latency", "run", total, intervals),
        _times("timeToFirstToken", "Time to first token", "streamed call", total, intervals),
    ]


def _each(intervals: Sequence[Figures], describe: Callable[[Figures], str]) -> list[str]:
    return [describe(one) if one["runs"] else "" for one in intervals]


def _cost(total: Figures, intervals: Sequence[Figures]) -> Chart:
    splits = [one["usage"].get("cost", {}) for one in intervals]
    series = [Series(*look, [split.get(key) for split in splits]) for key, look in COST_PARTS.items()]
    partial, priced = total["costPartial"], "cost" in total
    note = "Some calls or fees are unpriced" if partial else ""
    if priced and not partial:
        note = f"{filters.money(total['cost'] / total['runs'])} a run"
    blank = "No price is known. Add one in PRICES." if partial else "No usage was reported."
    remarks = _each(intervals, lambda one: filters.cost(one) + " in all, partial" * is_partial(one))
    caveat = "partial" * is_partial(total)
    return Chart(
        "cost", "Cost", filters.cost(total), note * priced, bars(series, _MONEY), blank, caveat, remarks
    )


def is_partial(figures: Figures) -> bool:
    return figures["costPartial"] and "cost" in figures


def _fresh(figures: Figures) -> int | None:
    usage, prompt = figures["usage"], figures.get("promptTokens")
    return prompt and max(prompt - usage.get("cachedTokens", 0) - usage.get("cacheWriteTokens", 0), 0)


def _tokens(total: Figures, intervals: Sequence[Figures]) -> Chart:
    parts = {"cachedInput": "cachedTokens", "cachedOutput": "cacheWriteTokens", "output": "output"}
    series = [
        Series(*COST_PARTS["input"], list(map(_fresh, intervals))),
        *(
            Series(*COST_PARTS[part], [one["usage"].get(key) for one in intervals])
            for part, key in parts.items()
        ),
    ]
    usage, tokens = total["usage"], filters.tokens
    note = f"{tokens(total.get('promptTokens'))} in, incl. cache · {tokens(usage.get('output'))} out"
    plot = bars(series, _TOKENS)
    return Chart(
        "tokens",
        "Tokens",
        tokens(usage.get("total")),
        note * bool(plot.marks),
        plot,
        "No usage was reported.",
    )


def _hits(figures: Figures) -> str:
    reports = figures["cacheReports"]
    return f"{figures['cacheHits']:,} of {counted(reports, 'call')} with a cache figure" if reports else ""


def _cache(total: Figures, intervals: Sequence[Figures]) -> Chart:
    title = "Cache-hit rate"
    plot = lines([Series(title, 2, [one.get("cacheHitRate") for one in intervals])], _SHARE)
    blank, remarks = "No call reported cached tokens.", _each(intervals, _hits)
    return Chart("cache", title, rate(total.get("cacheHitRate")), _hits(total), plot, blank, remarks=remarks)


def _failures(figures: Figures) -> str:
    others = [f"{figures[status]:,} {status}" for status in ("incomplete", "cancelled") if figures[status]]
    return " · ".join([f"{figures['failed']:,} of {counted(figures['runs'], 'run')} failed", *others])


def _errors(total: Figures, intervals: Sequence[Figures]) -> Chart:
    plot = bars([Series("Error rate", "bad", [one.get("errorRate") for one in intervals])], _SMALL_SHARE)
    remarks = _each(intervals, _failures)
    return Chart(
        "errors", "Error rate", rate(total["errorRate"]), _failures(total), plot, "", remarks=remarks
    )


def _times(key: str, title: str, noun: str, total: Figures, intervals: Sequence[Figures]) -> Chart:
    spreads = [one.get(key, {}) for one in intervals]
    series = [Series(p, colour, [one.get(p) for one in spreads]) for p, colour in (("p50", 1), ("p95", 4))]
    spread, duration = total.get(key, {}), filters.duration
    note = f"p50 · {duration(spread['p95'])} p95 · {counted(spread['count'], noun)}" if spread else ""
    caveat = f"±{spread['relativeError']:.0%}" if spread.get("relativeError") else ""
    return Chart(
        key, title, duration(spread.get("p50")), note, lines(series, _TIME), "No call was streamed.", caveat
    )
