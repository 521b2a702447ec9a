"""The JSON of requests, background jobs, logs, mail and routes. The pages read their filters with these too."""

import logging
import re
import time

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path

from devtools.records.curl import curl_command
from devtools.views import params
from devtools.views.params import BadParameter
from devtools.views.responses import json_response, no_content
from devtools.views.routing import accepts, storeless
from traces.store import request_feeds, requests, retention
from traces.store.request_feeds import LogFilter
from traces.store.request_filters import RecordFilter
from traces.store.requests import Json
from traces.store.runs import STATUSES

LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def record_filter(request: HttpRequest, background: bool = False) -> RecordFilter:
    method, finding, kind = (params.text(request, name) for name in ("method", "finding", "kind"))
    return RecordFilter(
        background=background,
        kind=kind and kind.lower(),
        text=params.text(request, "name" if background else "path"),
        method=method,
        route=params.text(request, "route"),
        statuses=_statuses(request),
        outcome=params.choice(request, "outcome", STATUSES),
        request_id=params.text(request, "requestId"),
        finding=finding and finding.lower(),
        has_runs=params.flag(request, "hasRuns") if params.text(request, "hasRuns") else None,
        min_duration=params.integer(request, "minDuration", 0) or None,
        since=_since(request),
        until=params.moment(request, "until"),
    )


def _since(request: HttpRequest) -> float | None:
    since, last = params.moment(request, "since"), params.text(request, "last")
    if last is None:
        return since
    if not (found := re.fullmatch(r"([0-9]{1,6}) ?([smhd])", last.lower())):
        raise BadParameter("last must be a length of time, such as 30s, 5m, 1h or 7d.")
    return max(since or 0, time.time() - int(found[1]) * UNIT_SECONDS[found[2]])


def _statuses(request: HttpRequest) -> range | None:
    value = params.text(request, "status")
    if value is None:
        return None
    if not re.fullmatch(r"[1-5]([0-9][0-9]|xx)", value := value.lower()):
        raise BadParameter("status must be an HTTP status such as 404, or a class such as 5xx.")
    return range(int(value.replace("x", "0")), int(value.replace("x", "9")) + 1)


def log_filter(request: HttpRequest) -> LogFilter:
    level = params.choice(request, "level", LEVELS)
    return LogFilter(
        level=logging.getLevelNamesMapping()[level] if level else None,
        logger=params.text(request, "logger"),
        text=params.text(request, "q"),
    )


def record_or_404(record_id: str) -> Json:
    record = requests.detail(record_id.strip().lower())
    if record is None:
        raise Http404("No request or job has this id. It may have been pruned or cleared.")
    return record


def _records(request: HttpRequest, background: bool) -> HttpResponse:
    where, window = record_filter(request, background), params.window(request)
    total, found = requests.page(where, window.limit, window.offset)
    return json_response({"total": total, "jobs" if background else "requests": found})


@storeless
@accepts("GET", "DELETE")
def request_list(request: HttpRequest) -> HttpResponse:
    if request.method == "DELETE":
        retention.clear()
        return no_content()
    return _records(request, background=False)


def job_list(request: HttpRequest) -> HttpResponse:
    return _records(request, background=True)


def record_detail(request: HttpRequest, record_id: str) -> HttpResponse:
    record = record_or_404(record_id)
    return json_response(record | {"curl": curl_command(record)} if record["kind"] == "http" else record)


def log_list(request: HttpRequest) -> HttpResponse:
    window = params.window(request)
    return json_response(request_feeds.logs(log_filter(request), window.limit, window.offset))


def mail_list(request: HttpRequest) -> HttpResponse:
    window = params.window(request)
    return json_response(request_feeds.mails(window.limit, window.offset))


def route_list(request: HttpRequest) -> HttpResponse:
    window, found = params.window(request), request_feeds.routes(record_filter(request))
    return json_response(found | {"routes": found["routes"][window.offset :][: window.limit]})


urlpatterns = [
    path("api/requests", request_list),
    path("api/requests/<str:record_id>", record_detail),
    path("api/background", job_list),
    path("api/logs", log_list),
    path("api/mails", mail_list),
    path("api/routes", route_list),
]
