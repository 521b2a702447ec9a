"""Finds the view for a request under the mount point, runs it, and turns failures into answers."""

import logging
import pkgutil
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from importlib import import_module
from typing import TypeVar

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import Resolver404, ResolverMatch, URLResolver
from django.urls.resolvers import RegexPattern

from devtools import views
from devtools.source import names
from devtools.views import links
from devtools.views.collector import fewer_collections
from devtools.views.params import BadParameter
from devtools.views.responses import CURSOR, failure, is_page, json_response
from traces.arithmetic import own_arithmetic
from traces.store import notices, retention, run_backlog
from traces.store.connection import session
from traces.store.errors import StoreUnavailable

logger = logging.getLogger("warlock.dashboard")

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
)
DEFAULT_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
}


def accepts(*methods: str) -> Callable[[View], View]:
    """Name the methods that a view answers. Without this, it answers GET and HEAD."""

    def mark(view: View) -> View:
        view.__dict__["methods"] = (*methods, "HEAD") if "GET" in methods else methods
        return view

    return mark


def storeless(view: View) -> View:
    """Run a view outside a store session, so that it still answers when the store is unusable."""
    view.__dict__["storeless"] = True
    return view


def dispatch(request: HttpRequest) -> HttpResponseBase:
    """Answer a request that passed the guard. A view's own headers win over the defaults."""
    if settings.DEFAULT_CHARSET != "utf-8":
        request.encoding = "utf-8"  # as the dashboard's pages send their fields
    try:
        with links.rooted_at(request), names.remembering(), fewer_collections(), own_arithmetic():
            response = _answer(request)
    except Exception as error:
        # Not a page, since it may be the layout that failed.
        logger.exception("Warlock could not answer %r", request.path)
        message = f"Warlock hit a {type(error).__name__}. The server's log has the details."
        response = json_response({"error": message}, status=500)
    if response.status_code == 404 and "Warlock-Refresh" in request.headers:
        # A browser logs every 404 as an error, and a record that goes while it is open is none.
        response.status_code, response["Warlock-Status"] = 200, "404"
    for name, value in DEFAULT_HEADERS.items():
        response.headers.setdefault(name, value)
    if isinstance(response, HttpResponse) and response.status_code not in (204, 304):
        # Without a length, `runserver` closes the connection after every answer.
        response.headers.setdefault("Content-Length", str(len(response.content)))
    return response


def _answer(request: HttpRequest) -> HttpResponseBase:
    try:
        return _run_view(request)
    except Resolver404:
        return failure(request, 404, "Warlock has nothing at this address.")
    except Http404 as error:
        return failure(request, 404, str(error) or "This record is no longer kept.")
    except RequestDataTooBig as error:
        return failure(request, 413, str(error))
    except (BadParameter, SuspiciousOperation) as error:
        return failure(request, 400, str(error))
    except StoreUnavailable as error:
        return failure(request, 503, str(error))


def _run_view(request: HttpRequest) -> HttpResponseBase:
    match = _resolve(links.subpath(request))
    methods = getattr(match.func, "methods", ("GET", "HEAD"))
    if request.method not in methods:
        refusal = failure(request, 405, f"This address accepts {', '.join(methods)}.")
        refusal["Allow"] = ", ".join(methods)
        return refusal
    if is_page(request) and "HX-Request" not in request.headers:
        _open_page(request)
    if request.method == "GET" and not links.subpath(request).startswith("static/"):
        with suppress(StoreUnavailable):
            run_backlog.before_reading()
    with nullcontext() if hasattr(match.func, "storeless") else session():
        response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
    return response


def _open_page(request: HttpRequest) -> None:
    """The cursor is read before the page's own queries, so that any later change reaches the page."""
    retention.sweep_soon()
    with suppress(StoreUnavailable):
        request.META[CURSOR] = notices.bounds()[1]


def _resolve(subpath: str) -> ResolverMatch:
    """A stray last slash is forgiven, but only second: an id may end with one."""
    try:
        return _resolver().resolve(f"/{subpath}")
    except Resolver404:
        return _resolver().resolve(f"/{subpath.rstrip('/')}")


@cache
def _resolver() -> URLResolver:
    modules = [
        import_module(f"{views.__name__}.{found.name}") for found in pkgutil.iter_modules(views.__path__)
    ]
    patterns = [pattern for module in modules for pattern in getattr(module, "urlpatterns", ())]
    return URLResolver(RegexPattern(r"^/"), patterns)
