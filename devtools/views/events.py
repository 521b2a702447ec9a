"""The routes that keep every page live: the event stream, and the dock."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import path

from devtools import stream
from devtools.views import params
from devtools.views.opening import dock_context
from devtools.views.responses import render
from traces.store import retention


def events(request: HttpRequest) -> StreamingHttpResponse:
    return stream.respond(request, everything=params.flag(request, "all"))


def dock(request: HttpRequest) -> HttpResponse:
    # A sweep is what closes the runs of a process that was killed.
    retention.sweep_soon()
    return render(request, "partials/dock.html", dock_context())


urlpatterns = [path("api/stream", events), path("dock", dock)]
