"""The foot of every page, for its live updates."""

from django.http import HttpRequest, HttpResponse
from django.urls import path

from devtools.views.health import dock_context
from devtools.views.responses import render
from traces.store import retention


def dock(request: HttpRequest) -> HttpResponse:
    context = {"dock": dock_context()}
    # Only a sweep closes the runs of a killed process. It comes second, so it sees all that has left the strip.
    retention.sweep_soon()
    return render(request, "partials/dock.html", context)


urlpatterns = [path("dock", dock)]
