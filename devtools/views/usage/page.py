"""The Usage tab: a chart for each figure, and a table for each breakdown. Everything links to its runs."""

import json
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from markupsafe import Markup

from devtools.source.names import short
from devtools.views import filters, params
from devtools.views.links import here, href
from devtools.views.responses import render
from devtools.views.usage import api, charts
from devtools.views.usage.charts import Figures
from devtools.views.usage.intervals import Intervals
from traces import conf
from traces.runs.sketch import RELATIVE_ERROR
from traces.runs.traits import NONE

TOP_ROWS = 8
PERIOD_LABELS = {
    "15m": "15 min",
    "1h": "1 hour",
    "24h": "24 hours",
    "7d": "7 days",
    "30d": "30 days",
    "all": "All",
}
_FAILED_RUNS, _FAILED_CALLS = "status=failed", "failedCall=1"


class Breakdown(NamedTuple):
    title: str
    parameter: str  # of the AI tab
    per_call: bool = False
    missing: str = "Unknown"


BREAKDOWNS = {
    "models": Breakdown("Model", "modelId", per_call=True),
    "routes": Breakdown("Route", "route", missing="Background / no route"),
    "names": Breakdown("Run name", "name"),
    "callSites": Breakdown("Call site", "callSite", per_call=True),
}
_BY_INTERVAL = Breakdown("Interval", "")


def usage_page(request: HttpRequest) -> HttpResponse:
    by = params.choice(request, "by", [*BREAKDOWNS, "intervals"])
    window = params.window(request, params.PAGE_SIZE) if by else params.Window(TOP_ROWS, 0)
    period, found = api.find_usage(request, window)
    given = {name: value for name in ("period", "since", "until") if (value := params.text(request, name))}
    chosen = given.get("period", "" if given else "all").lower()
    bounds = {name: found[name] for name in ("since", "until")}
    context = {
        "found": found,
        "installed": conf.installed,
        "by": by,
        "periods": [
            (label, here(request, period=name, since=None, until=None, offset=None), name == chosen)
            for name, label in PERIOD_LABELS.items()
        ],
        "custom": not chosen,
        "follows_browser": "tz" not in request.GET,
        "json_url": href("api/usage", **given, tz=found["timeZone"]),
        "runs_url": href("ai", **bounds),
        "width": period.width,
        "relative_error": RELATIVE_ERROR,
    }
    if found["total"]["runs"]:
        context |= _one_table(request, by, period, found, window) if by else _overview(request, period, found)
    return render(request, "usage/page.html", context)


def _overview(request: HttpRequest, period: Intervals, found: Figures) -> dict[str, Any]:
    count, filled = len(found["intervals"]), _filled_intervals(period, found)
    links = {failed: _interval_links(filled, failed) for failed in (False, True)}
    whole = _runs_url(found)
    return {
        "charts": [
            {
                "chart": chart,
                "url": f"{whole}&{_FAILED_RUNS}" if chart.id == "errors" else whole,
                "links": links[chart.id == "errors"],
                "readings": json.dumps(chart.readings, ensure_ascii=False),
            }
            for chart in charts.draw(found["total"], found["intervals"])
        ],
        "count": count,
        "ticks": [(f"{100 * index / count:.2f}%", label) for index, label in period.ticks()],
        "tables": [_table(name, found) | {"all_url": here(request, by=name)} for name in BREAKDOWNS],
    }


def _one_table(
    request: HttpRequest, by: str, period: Intervals, found: Figures, window: params.Window
) -> dict[str, Any]:
    if by in BREAKDOWNS:
        return {"tables": [_table(by, found)], "pager": window.pager(request, found["groupCounts"][by])}
    filled = _filled_intervals(period, found)
    rows = [_row(figures, label, url, _BY_INTERVAL, found) for _, label, url, figures in reversed(filled)]
    return {"tables": [{"id": by, "of": _BY_INTERVAL, "rows": rows}]}


def _runs_url(period: Figures, **more: str) -> str:
    return href("ai", **more, since=period["since"], until=period["until"])


def _filled_intervals(period: Intervals, found: Figures) -> list[tuple[int, str, str, Figures]]:
    numbered = enumerate(found["intervals"])
    return [(index, period.label(index), _runs_url(one), one) for index, one in numbered if one["runs"]]


def _interval_links(filled: list[tuple[int, str, str, Figures]], failed: bool) -> str:
    """Made once for all the charts. The keyboard has the same links in the table of intervals."""
    link = Markup('<a href="{}" tabindex="-1" data-when="{}"><rect x="{}" width="1" height="100"/></a>')
    suffix = f"&{_FAILED_RUNS}" if failed else ""
    return Markup().join(link.format(url + suffix, label, index) for index, label, url, _ in filled)


def _table(name: str, found: Figures) -> dict[str, Any]:
    of, rows = BREAKDOWNS[name], []
    for group in found[name]:
        key = group["key"]
        label = of.missing if key == NONE else short(key) if name == "callSites" else key
        rows.append(_row(group, label, _runs_url(found, **{of.parameter: key}), of, found))
    return {"id": name, "of": of, "rows": rows, "count": found["groupCounts"][name]}


def _row(figures: Figures, label: str, url: str, of: Breakdown, found: Figures) -> dict[str, Any]:
    spreads = [figures.get(key, {}) for key in ("latency", "timeToFirstToken")]
    total_cost = found["total"].get("cost")
    return {
        "label": label,
        "key": figures.get("key", label),
        "missing": figures.get("key") == NONE,
        "url": url,
        "failed_url": figures["failed"] and f"{url}&{_FAILED_CALLS if of.per_call else _FAILED_RUNS}",
        "count": filters.number(figures["calls" if of.per_call else "runs"]),
        "cost": filters.cost(figures),
        "priced": "cost" in figures,
        "partial": charts.is_partial(figures),
        "share": f"{100 * figures.get('cost', 0) / total_cost:.1f}%" if total_cost else "",
        "errors": charts.rate(figures.get("errorRate")),
        "input": filters.tokens(figures.get("promptTokens")),
        "output": filters.tokens(figures["usage"].get("output")),
        "cache_hits": charts.rate(figures.get("cacheHitRate")),
        "times": [_time(spread, percentile) for spread in spreads for percentile in ("p50", "p95")],
    }


def _time(spread: Figures, percentile: str) -> str:
    return ("~" if spread.get("relativeError") else "") + filters.duration(spread.get(percentile))
