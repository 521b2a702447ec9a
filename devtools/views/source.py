"""The source of a call site: a page, the dialog that shows that page's region, and its JSON."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path

from devtools.source import snippets
from devtools.views import params
from devtools.views.responses import json_response, render

# A record's time is cut to the millisecond, and a file's may be rounded up.
CLOCK_SLACK_S = 0.01


def _find(request: HttpRequest) -> dict[str, Any]:
    if (site := params.text(request, "site")) is None:
        raise params.BadParameter("site must be a record's callSite, such as /app/views.py:12.")
    at = params.moment(request, "at")
    if found := snippets.describe(site, at and at + CLOCK_SLACK_S):
        return found
    raise Http404("Warlock shows source only for lines that it saw running in this app.")


def source_page(request: HttpRequest) -> HttpResponse:
    found = _find(request)
    numbered = list(enumerate(found.get("lines", ()), found.get("firstLine", 1)))
    return render(request, "source/page.html", {"source": found, "numbered": numbered})


def source_json(request: HttpRequest) -> HttpResponse:
    return json_response(_find(request))


urlpatterns = [path("source", source_page), path("api/source", source_json)]
