"""Runs that are stored at awkward moments of their request."""

from django.http import JsonResponse
from django.urls import path

import traces
from traces.store import runs


def stores_a_run_first(get_response):
    def middleware(request):
        with traces.run("before the URL is resolved"):
            pass
        traces.flush()
        return get_response(request)

    return middleware


def reads_its_own_run(request, number):
    with traces.run("in the view"):
        pass
    traces.flush()
    return JsonResponse(runs.page(runs.RunFilter(name="in the view"))[0][0])


urlpatterns = [path("routed/<int:number>/", reads_its_own_run)]
