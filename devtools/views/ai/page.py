"""The AI tab: totals, a row for each run, and the selected run as a waterfall."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.ai import api, figures
from devtools.views.ai.spans import SpanChart, walk
from devtools.views.links import here, href
from devtools.views.responses import render, wants
from devtools.views.routing import storeless
from traces import conf
from traces.store import runs

# Filters that other tabs link to, and that the toolbar has no field for.
CHIPS = {"sessionId": "Session", "model": "Model", "name": "Name", "since": "From", "until": "Before"}
FILTERS = ("requestId", "status", *CHIPS)
# A larger run loads each span's details when its row is opened.
MAX_INLINE_SPANS = 40
SPANS_PER_PAGE = 1200


@storeless
def runs_page(request: HttpRequest) -> HttpResponse:
    where, window = api.run_filter(request), params.window(request, params.PAGE_SIZE)
    given = {name: value for name in FILTERS if (value := params.text(request, name))}
    context: dict[str, Any] = {
        "where": where,
        "filters": given,
        "statuses": runs.STATUSES,
        "chips": [
            (name, label, given[name], _without(request, name))
            for name, label in CHIPS.items()
            if name in given
        ],
        "json_url": href("api/ai", **given),
        "selected": request.GET.get("run"),
        "installed": conf.installed,
        "available": True,
    }
    if wants(request, "list") or wants(request, "totals") or (where.request_id and not context["selected"]):
        context |= api.find_runs(where, window)
    if context.get("runs"):
        context["pager"] = window.pager(request, context["aggregate"]["traces"])
        context["rows"] = [(run, here(request, run=run["traceId"], spans=None)) for run in context["runs"]]
        # One request's page opens on its first run, which stays the same as later ones arrive.
        if where.request_id and "run" not in request.GET and not params.flag(request, "closed"):
            context["selected"] = context["runs"][-1]["traceId"]
    if context["available"] and context["selected"] and wants(request, "detail"):
        context |= _run_context(request, context["selected"])
    context["close_url"] = here(request, run=None, spans=None, closed=where.request_id and 1)
    return render(request, "ai/page.html", context)


def _without(request: HttpRequest, name: str) -> str:
    return here(request, **{name: None}, offset=None)


def _run_context(request: HttpRequest, trace_id: str) -> dict[str, Any]:
    run = api.get_run(trace_id)
    summary = runs.row(trace_id) or {}
    chart = SpanChart(run)
    start = params.integer(request, "spans", 0, maximum=len(chart.spans) - 1)
    inline = len(chart.spans) <= MAX_INLINE_SPANS
    return {
        "run": summary,
        "axis": chart.axis,
        "spans": [
            (row, figures.of_span(span) if inline else None)
            for row, span in chart.rows(start, SPANS_PER_PAGE)
        ],
        "span_pages": _span_pages(request, len(chart.spans), start),
        "split": figures.cost_split(run),
        "compactions": figures.compactions(span for span, _ in chart.spans),
    }


def _span_pages(request: HttpRequest, total: int, current: int) -> list[tuple[int, int, str, bool]]:
    starts = range(0, total, SPANS_PER_PAGE) if total > SPANS_PER_PAGE else ()
    return [
        (start + 1, min(start + SPANS_PER_PAGE, total), here(request, spans=start), start == current)
        for start in starts
    ]


def span_details(request: HttpRequest) -> HttpResponse:
    run = api.get_run(request.GET.get("run", ""))
    for span, _ in walk(run["root"]):
        if span["spanId"] == request.GET.get("span"):
            return render(request, "ai/span.html", {"details": figures.of_span(span)})
    raise Http404("This run has no such span.")
