"""Serves the dashboard's CSS and scripts, and htmx from django-htmx's own files."""

from functools import cache
from importlib.resources import files

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from whitenoise import WhiteNoise

from devtools.views.responses import ASSETS
from devtools.views.routing import storeless


@cache
def _files() -> WhiteNoise:
    server = WhiteNoise(None, root=ASSETS / "static", max_age=None, allow_all_origins=False)
    server.add_file_to_dictionary("/htmx.js", str(files("django_htmx") / "static/django_htmx/htmx-2.min.js"))
    return server


@storeless
def asset(request: HttpRequest, name: str) -> HttpResponse:
    found = _files().files.get(f"/{name}")
    if found is None:
        raise Http404("Warlock has no such file.")
    answer = found.get_response(request.method, request.META)
    # Read whole: the files are small, and Django warns about a file response under ASGI.
    response = HttpResponse(answer.file or b"", status=answer.status, headers=dict(answer.headers))
    response["Cache-Control"] = "no-cache"
    return response


urlpatterns = [path("static/<path:name>", asset)]
