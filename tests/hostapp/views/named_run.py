from django.http import HttpResponse
from django.urls import path

import traces


def named_run(request, name):
    with traces.run(name) as span:
        return HttpResponse(span.trace_id)


urlpatterns = [path("named-run/<name>/", named_run)]
