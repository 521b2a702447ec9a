"""`/api/ai`, and the queries that the AI tab shares with it."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.responses import json_response
from devtools.views.routing import storeless
from traces import conf
from traces.runs import summary
from traces.runs.tree import Node
from traces.store import runs
from traces.store.errors import StoreUnavailable

NOT_INSTALLED = 'AI capture is off. To turn it on, add "traces" to INSTALLED_APPS in your settings.'


def run_filter(request: HttpRequest) -> runs.RunFilter:
    return runs.RunFilter(
        request_id=params.text(request, "requestId"),
        session_id=params.text(request, "sessionId"),
        status=params.choice(request, "status", runs.STATUSES),
        model=params.text(request, "model"),
        name=params.text(request, "name"),
        since=params.moment(request, "since"),
        until=params.moment(request, "until"),
        route=params.text(request, "route"),
        model_id=params.text(request, "modelId"),
        call_site=params.text(request, "callSite"),
        failed_call=params.flag(request, "failedCall"),
    )


def find_runs(where: runs.RunFilter, window: params.Window) -> dict[str, Any]:
    """The answer of `/api/ai`, available or not."""
    if not conf.installed:
        return unavailable(NOT_INSTALLED)
    try:
        found, aggregate = runs.page(where, window.limit, window.offset)
        return {"available": True, "runs": found, "aggregate": aggregate}
    except StoreUnavailable as error:
        return unavailable(str(error))


def unavailable(message: str) -> dict[str, Any]:
    return {"available": False, "message": message, "runs": []}


def get_run(trace_id: str) -> Node:
    run = runs.tree(trace_id)
    if run is None:
        raise Http404(
            "No finished run has this id. It may have been cleared, or dropped to keep MAX_REQUESTS."
        )
    return run


@storeless
def run_list(request: HttpRequest) -> HttpResponse:
    return json_response(find_runs(run_filter(request), params.window(request)))


def run_detail(request: HttpRequest, trace_id: str) -> HttpResponse:
    return json_response(summary.run_detail(get_run(trace_id)))
