"""A Django site that is the dashboard and nothing else."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseNotFound, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils.decorators import async_only_middleware

from devtools import guard, mount
from devtools.cli import stores
from traces import conf

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "loggers": {"django.request": {"level": "ERROR"}},
}


def application(data_dir: Path | None, database: str | None, keys: dict[str, Any]) -> ASGIHandler:
    """Set Django up on this store, which is created if need be."""
    stores.configure(
        "tool",
        data_dir,
        database,
        keys,
        INSTALLED_APPS=["traces", "devtools"],
        MIDDLEWARE=[f"{__name__}.dashboard_only"],
        ROOT_URLCONF=None,
        ALLOWED_HOSTS=["*"],  # The guard checks the host.
        LOGGING=_LOGGING,
    )
    _check_store()
    return ASGIHandler()


def _check_store() -> None:
    from traces.safety import hint
    from traces.store.connection import session
    from traces.store.errors import StoreUnavailable

    try:
        with session():
            pass
    except StoreUnavailable as error:
        # A database that starts beside this command may need a moment.
        if not conf.current().database:
            raise
        hint(f"{error} Warlock keeps trying.")


@async_only_middleware
def dashboard_only(get_response: object) -> Callable[[HttpRequest], Awaitable[HttpResponseBase]]:
    async def respond(request: HttpRequest) -> HttpResponseBase:
        if mount.owns(request):
            return await mount.arespond(request)
        if request.path == "/":
            return guard.refusal(request) or HttpResponseRedirect(conf.current().path)
        return HttpResponseNotFound()

    return respond
