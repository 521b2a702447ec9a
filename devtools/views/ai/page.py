"""The AI tab: totals, a row for each run, and the selected run as a waterfall."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.ai import api, figures
from devtools.views.ai.spans import SpanChart, row_id
from devtools.views.links import here, href, varying
from devtools.views.responses import render, wants
from devtools.views.routing import storeless
from devtools.views.waterfall import Row
from traces import conf
from traces.runs.summary import span_json
from traces.store import requests, runs
from traces.store.connection import session
from traces.store.errors import StoreUnavailable

# Filters that other tabs link to, and that the toolbar has no field for.
CHIPS = {
    "sessionId": "Session",
    "model": "Model",
    "modelId": "Model",
    "name": "Name",
    "route": "Route",
    "callSite": "Call site",
    "failedCall": "With a failed call",
    "since": "From",
    "until": "Before",
}
FILTERS = ("requestId", "status", *CHIPS)
# A larger run loads each span's details when its row is opened.
MAX_INLINE_SPANS = 40
# Rows past the first chunk load as they are scrolled to.
CHUNK = 100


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
        "close_url": here(request, run=None, closed=where.request_id and 1),
    }
    try:
        with session():
            return render(request, "ai/page.html", context | _found(request, where, window))
    except StoreUnavailable as error:
        return render(request, "ai/page.html", context | api.unavailable(str(error)))


def _found(request: HttpRequest, where: runs.RunFilter, window: params.Window) -> dict[str, Any]:
    context: dict[str, Any] = {"available": True, "selected": request.GET.get("run")}
    if wants(request, "list") or wants(request, "totals") or (where.request_id and not context["selected"]):
        context |= api.find_runs(where, window)
    if context.get("runs"):
        context["pager"] = window.pager(request, context["aggregate"]["traces"])
        address = varying(request, "run")
        context["rows"] = [(run, address(run["traceId"])) for run in context["runs"]]
        # One request's page opens on its first run, which stays the same as later ones arrive.
        if where.request_id and "run" not in request.GET and not params.flag(request, "closed"):
            context["selected"] = context["runs"][-1]["traceId"]
    if context["available"] and context["selected"] and wants(request, "detail"):
        context |= _run_context(context["selected"])
    return context


def _without(request: HttpRequest, name: str) -> str:
    return here(request, **{name: None}, offset=None)


def _run_context(trace_id: str) -> dict[str, Any]:
    chart = SpanChart(api.get_run(trace_id))
    summary = runs.row(trace_id) or {}
    kept = requests.kept(filter(None, [summary.get("requestId"), summary.get("recordId")]))
    return {
        "run": summary,
        "request_kept": kept.get(summary.get("requestId", "")) == "http",
        "job_kept": kept.get(summary.get("recordId", ""), "http") != "http",
        "axis": chart.axis,
        "spans": _span_rows(chart, 0),
        "later": [_placeholder(chart, start) for start in range(CHUNK, len(chart.nodes), CHUNK)],
        "split": figures.cost_split(summary),
        "compactions": figures.compactions(node.span.attributes for node, _ in chart.nodes),
    }


def _span_rows(chart: SpanChart, start: int) -> list[tuple[Row, dict[str, Any] | None]]:
    inline = len(chart.nodes) <= MAX_INLINE_SPANS
    return [
        (row, figures.of_span(span, chart.is_collected) if inline else None)
        for row, span in chart.rows(start, CHUNK)
    ]


def _placeholder(chart: SpanChart, start: int) -> tuple[str, str]:
    """The address of some later rows, and their ids. The address changes as the run grows, which reloads them."""
    revision = f"{len(chart.nodes)}-{chart.axis.duration_ms:.0f}"
    ids = " ".join(row_id(node.span.span_id) for node, _ in chart.nodes[start : start + CHUNK])
    return href("ai/spans", run=chart.trace_id, start=start, revision=revision), ids


def later_spans(request: HttpRequest) -> HttpResponse:
    chart = SpanChart(api.get_run(request.GET.get("run", "")))
    return render(request, "ai/spans.html", {"spans": _span_rows(chart, params.integer(request, "start", 0))})


def span_details(request: HttpRequest) -> HttpResponse:
    root = api.get_run(request.GET.get("run", ""))
    for node in root.walk():
        if node.span.span_id == request.GET.get("span"):
            return render(
                request, "ai/span.html", {"details": figures.of_span(span_json(node), root.span.collected)}
            )
    raise Http404("This run has no such span.")
