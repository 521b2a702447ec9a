"""The parts of a record's page that load on demand, and its actions."""

from django.http import Http404, HttpRequest, HttpResponse

from devtools.records.curl import curl_command
from devtools.records.explain import NotExplained, explain, refusal
from devtools.views import params
from devtools.views.links import href
from devtools.views.records import labels, sql
from devtools.views.records.chart import RecordChart
from devtools.views.request_api import record_or_404
from devtools.views.responses import render
from devtools.views.routing import accepts
from traces.store.requests import Json

# More parameters than this start folded.
OPEN_PARAMETERS = 12


def entry_or_404(record: Json, panel: str, index: int) -> Json:
    if panel not in labels.PANELS or index >= len(record[panel]):
        raise Http404("This record has no such entry. Its details may have been deleted.")
    found: Json = record[panel][index]
    return found


def _chart(request: HttpRequest, record_id: str) -> RecordChart:
    return RecordChart(record_or_404(record_id), params.choice(request, "show", labels.PANELS))


def later_rows(request: HttpRequest, record_id: str) -> HttpResponse:
    lines = _chart(request, record_id).lines(params.integer(request, "start", 0))
    return render(request, "records/lines.html", {"lines": lines})


def fold(request: HttpRequest, record_id: str, row_id: str) -> HttpResponse:
    chart = _chart(request, record_id)
    node = next((node for node, _ in chart.nodes if node.id == row_id and node.entries), None)
    if node is None:
        raise Http404("This record has no such row.")
    context: Json = {"url": href("requests", chart.record["id"], node.panel), "panel": node.panel}
    context["members"] = [
        (entry, labels.member(node.panel, entry, node.entries[0])) for entry in node.entries
    ]
    if node.panel == "queries":
        context["statement"] = sql.formatted({"sql": node.entries[0]["sql"]})
    return render(request, "records/fold.html", context)


def entry(request: HttpRequest, record_id: str, panel: str, index: int) -> HttpResponse:
    record = record_or_404(record_id)
    found = entry_or_404(record, panel, index)
    context = {"record": record, "entry": found, "index": index}
    if panel == "queries":
        parameters = sql.parameters(found)
        context |= {"statement": sql.formatted(found), "parameters": parameters, "refusal": refusal(found)}
        context["few_parameters"] = len(parameters) <= OPEN_PARAMETERS
    return render(request, f"records/entries/{panel}.html", context)


def exception(request: HttpRequest, record_id: str) -> HttpResponse:
    record = record_or_404(record_id)
    return render(request, "records/exception.html", {"record": record, "raised": record.get("exception")})


@accepts("POST")
def plan(request: HttpRequest, record_id: str, index: int) -> HttpResponse:
    query = entry_or_404(record_or_404(record_id), "queries", index)
    try:
        context = {"plan": explain(query)}
    except NotExplained as error:
        return render(request, "records/plan.html", {"refusal": str(error)})
    return render(request, "records/plan.html", context)


def query_text(request: HttpRequest, record_id: str, index: int) -> HttpResponse:
    return _plain(sql.for_pasting(entry_or_404(record_or_404(record_id), "queries", index)))


def curl(request: HttpRequest, record_id: str) -> HttpResponse:
    record = record_or_404(record_id)
    if record["kind"] != "http":
        raise Http404("Only an HTTP request can be copied as cURL.")
    return _plain(curl_command(record))


def _plain(text: str) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain; charset=utf-8")
