"""Pages, fragments and JSON, rendered with nothing taken from the host's settings."""

from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse

from devtools.views.legible import legible
from devtools.views.links import here, subpath
from devtools.views.templating import engine

# The key in `request.META` of the newest notice that the page is sure to reflect.
CURSOR = "warlock.cursor"

TABS = {
    "ai": "AI",
    "requests": "Requests",
    "traces": "Traces",
    "background": "Background",
    "logs": "Logs",
    "mail": "Mail",
    "routes": "Routes",
    "usage": "Usage",
    "settings": "Settings",
}

_encoder = msgspec.json.Encoder(decimal_format="number")


def render(
    request: HttpRequest, template: str, context: Mapping[str, Any] | None = None, *, status: int = 200
) -> HttpResponse:
    """Render a page or a fragment, with control characters as symbols.

    `tab` in the context names the current tab, if the path does not.
    """
    shell = {
        "request": request,
        "here": partial(here, request),
        "tabs": TABS,
        "cursor": request.META.get(CURSOR, ""),
        "tab": subpath(request).partition("/")[0] or "ai",
        "embed": request.META.get("QUERY_STRING", "").split("&").count("embed=1") > 0,
    }
    html = engine().get_template(template).render({**shell, **(context or {})})
    return HttpResponse(
        legible(html).encode(errors="replace"),
        content_type="text/html; charset=utf-8",
        status=status,
        headers={"Vary": "HX-Request, HX-Target"},
    )


def wants(request: HttpRequest, region: str) -> bool:
    """False when the browser will use only other regions, so this one needs no queries."""
    regions = request.headers.get("HX-Target")
    return regions is None or region in regions.split()


def json_response(data: object, *, status: int = 200) -> HttpResponse:
    """Strict JSON: NaN becomes null and a Decimal a number."""
    return HttpResponse(_encoder.encode(data), content_type="application/json", status=status)


def no_content() -> HttpResponse:
    return HttpResponse(status=204)


def is_page(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD") and not subpath(request).startswith(("api/", "v1/", "static/"))


def failure(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """An error as `{"error": ...}` for the API and for actions, and as a page for the rest."""
    if not is_page(request):
        return json_response({"error": message}, status=status)
    is_store_down = status == HTTPStatus.SERVICE_UNAVAILABLE
    title = "The store cannot be used" if is_store_down else HTTPStatus(status).phrase
    context = {"title": title, "message": message, "is_store_down": is_store_down}
    return render(request, "error.html", context, status=status)
