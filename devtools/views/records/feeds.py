"""The Logs and Routes tabs, which look across records."""

from django.http import HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.links import here, href
from devtools.views.records import toolbar
from devtools.views.records.labels import level_tone
from devtools.views.request_api import LEVELS, log_filter, record_filter
from devtools.views.responses import render
from devtools.views.wording import one_line
from traces.store import request_feeds
from traces.store.request_filters import route_name
from traces.store.requests import Json

LEVEL = toolbar.Menu("level", "Level", {level: f"{level.title()} and above" for level in LEVELS})
ROUTE_COLUMNS = {
    "count": "Requests",
    "clientErrors": "4xx",
    "serverErrors": "5xx",
    "medianDuration": "Median",
    "p95Duration": "p95",
    "maxDuration": "Slowest",
    "meanQueries": "Queries",
    "runCount": "AI runs",
    "cost": "AI cost",
}


def logs_page(request: HttpRequest) -> HttpResponse:
    window = params.window(request, params.PAGE_SIZE)
    loggers = toolbar.Menu("logger", "Logger", {name: name for name in request_feeds.loggers()})
    context = toolbar.context(request, "q", [LEVEL, loggers], chips={})
    found = request_feeds.logs(log_filter(request), window.limit, window.offset)
    context |= {
        "logs": [(log, one_line(log["message"]), level_tone(log["levelNumber"])) for log in found["logs"]],
        "total": found["total"],
        "pager": window.pager(request, found["total"]),
        "json_url": href("api/logs", **context["filters"]),
    }
    return render(request, "records/logs.html", context)


def routes_page(request: HttpRequest) -> HttpResponse:
    window = params.window(request, params.PAGE_SIZE)
    order = params.choice(request, "sort", ROUTE_COLUMNS)
    context = toolbar.context(request, "path", [toolbar.METHOD, toolbar.LAST, toolbar.HAS_RUNS])
    found = request_feeds.routes(record_filter(request))
    # By name unless asked, so that live updates do not shuffle the rows.
    routes = sorted(found["routes"], key=lambda route: (route_name(route.get("route")), route["method"]))
    if order:
        routes.sort(key=lambda route: route.get(order, -1), reverse=True)
    context |= {
        "found": found,
        "routes": [
            _with_links(route, context["filters"]) for route in routes[window.offset :][: window.limit]
        ],
        "order": order,
        "columns": [
            (key, label, here(request, sort=key, offset=None)) for key, label in ROUTE_COLUMNS.items()
        ],
        "pager": window.pager(request, len(routes)),
        "json_url": href("api/routes", **context["filters"]),
    }
    return render(request, "records/routes.html", context)


def _with_links(route: Json, filters: Json) -> Json:
    """`url` lists the requests that the route's figures cover."""
    name = route_name(route.get("route"))
    findings = [{"kind": kind} for kind in route["findingKinds"]]
    url = href("requests", **filters | {"method": route["method"], "route": name})
    return route | {"name": name, "url": url, "findings": findings}
