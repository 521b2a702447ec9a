"""Serves the dashboard's CSS and scripts, and htmx from django-htmx's own files."""

from functools import cache

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import re_path
from whitenoise import WhiteNoise  # type: ignore[import-untyped]

from devtools.views.routing import storeless
from devtools.views.shipped import ASSETS, HTMX, version


@cache
def _files() -> WhiteNoise:
    server = WhiteNoise(None, root=ASSETS / "static", max_age=None, allow_all_origins=False)
    server.add_file_to_dictionary("/htmx.js", HTMX)
    return server


@storeless
def asset(request: HttpRequest, name: str, versioned: str | None = None) -> HttpResponse:
    found = _files().files.get(f"/{name}")
    if found is None:
        raise Http404("Warlock has no such file.")
    answer = found.get_response(request.method, request.META)
    # Read whole: the files are small, and Django warns about a file response under ASGI.
    response = HttpResponse(answer.file or b"", status=answer.status, headers=dict(answer.headers))
    response["Cache-Control"] = (
        "private, max-age=31536000, immutable" if versioned == version() else "no-cache"
    )
    return response


urlpatterns = [re_path(r"^static/(?:v(?P<versioned>[0-9a-f]+)/)?(?P<name>.+)$", asset)]
