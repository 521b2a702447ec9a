"""What the detail pane shows of one request or job."""

from typing import Any

from django.http import HttpRequest

from devtools.views import params
from devtools.views.links import here, href
from devtools.views.records import bodies, sql
from devtools.views.records.chart import MAX_RUNS, RecordChart
from devtools.views.records.labels import PANELS, raised_at
from devtools.views.records.toolbar import KIND
from devtools.views.wording import counted
from traces.store import requests
from traces.store.request_filters import RecordFilter, route_name
from traces.store.requests import Json

SIDES = ("request", "response")
LISTED = 20  # runs, and jobs
OPEN_FINDINGS = 5


def title(record: Json) -> str:
    return f"{record['method']} {record['path']}" if record["kind"] == "http" else str(record["name"])


def context(request: HttpRequest, record: Json) -> dict[str, Any]:
    is_request = record["kind"] == "http"
    show = params.choice(request, "show", (*PANELS, *SIDES) if is_request else PANELS)
    chart = None if show in SIDES else RecordChart(record, show)
    findings = _findings(request, record, chart)
    return {
        "record": record,
        "title": title(record),
        "is_request": is_request,
        "show": show,
        "views": _views(request, record, show),
        "findings": findings[:OPEN_FINDINGS],
        "more_findings": findings[OPEN_FINDINGS:],
        "raised_at": raised_at(record.get("exception", {})),
        "route": route_name(record.get("route")),
        "kind": KIND.options.get(record["kind"], record["kind"]),
        "call_count": sum(run["calls"] for run in record["runs"]),
        "runs": record["runs"][:LISTED],
        **(_jobs(record) if is_request else _queued_by(record)),
        **(_timeline(chart) if chart else _side(record, str(show))),
    }


def _views(request: HttpRequest, record: Json, show: str | None) -> list[tuple[str, int | None, str, bool]]:
    """The title, count, address and whether it is the one shown."""
    counts = record["counts"]
    views: list[tuple[str | None, str, int | None]] = [(None, "Timeline", None)]
    views += [
        (name, PANELS[name][0], counts.get(name, 0)) for name in PANELS if name in counts or name == show
    ]
    views += [(side, side.title(), None) for side in SIDES if record["kind"] == "http"]
    return [(label, count, here(request, show=name), name == show) for name, label, count in views]


def _findings(request: HttpRequest, record: Json, chart: RecordChart | None) -> list[Json]:
    """Each with the address of its spot. One that names a span is linked by `finding_list`."""
    page = ""
    if chart is None or chart.panel not in (None, "queries"):
        chart, page = RecordChart(record, "queries"), here(request, show="queries")
    found: list[Json] = record["findings"]
    for finding in found:
        if "traceId" in finding:
            finding["href"] = None if "spanId" in finding else href("ai", run=finding["traceId"])
        elif finding["queries"]:
            first = finding["queries"][0]
            finding["evidence"] = sql.summary(record["queries"][first], values=False)
            finding["href"] = f"{page}#{chart.rows_of_queries[first]}"
    # Those past the first few are folded away, so the runs' come first and mere duplicates last.
    return sorted(found, key=lambda finding: ("traceId" not in finding, finding["kind"] == "duplicate-query"))


def _jobs(record: Json) -> dict[str, Any]:
    where = RecordFilter(background=True, queued_by=record["id"])
    total, jobs = requests.page(where, LISTED)
    return {"jobs": jobs[::-1], "job_count": total}


def _queued_by(record: Json) -> dict[str, Any]:
    return {"request_kept": bool(requests.kept(filter(None, [record.get("requestId")])))}


def _timeline(chart: RecordChart) -> dict[str, Any]:
    record = chart.record
    dropped = [
        f"{count:,} of {counted(record['counts'][panel], *PANELS[panel][2:])}"
        for panel, count in record.get("dropped", {}).items()
        if chart.panel in (None, panel)
    ]
    if len(chart.own_runs) > MAX_RUNS:
        dropped.append(f"{len(chart.own_runs) - MAX_RUNS:,} of {len(chart.own_runs):,} AI runs")
    return {
        "axis": chart.axis,
        "own_row": chart.own_row(title(record)),
        "lines": chart.lines(0),
        "later": chart.later(),
        "dropped": dropped,
    }


def _side(record: Json, side: str) -> dict[str, Any]:
    return {
        "headers": record[f"{side}Headers"],
        "body": bodies.readable(record.get(f"{side}Body")),
        "query": bodies.query_pairs(record.get("query", "")) if side == "request" else [],
        "had_no_body": _had_no_body(record, side),
    }


def _had_no_body(record: Json, side: str) -> bool:
    headers = record[f"{side}Headers"]
    if side == "request":
        return headers.get("content-length", "0") == "0" and "transfer-encoding" not in headers
    return headers.get("content-length") == "0" or record.get("status") in (204, 304)
