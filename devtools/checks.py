"""System checks for how Warlock is installed: the place of its middleware, and its dependencies."""

from typing import Any

from django.conf import settings
from django.core import checks

from devtools import dependencies

MIDDLEWARE = "devtools.middleware.WarlockMiddleware"
FIX = f'Write MIDDLEWARE = ["{MIDDLEWARE}", *MIDDLEWARE], once.'

# These are often asked to come first too, and do no harm there.
_HARMLESS_BEFORE = ("django.middleware.security.", "whitenoise.", "debug_toolbar.", "silk.", "opentelemetry.")


@checks.register("warlock")
def check_middleware(**_: Any) -> list[checks.CheckMessage]:
    if not settings.DEBUG:
        return []
    listed = list(settings.MIDDLEWARE or ())
    if MIDDLEWARE not in listed:
        problem = (
            "Warlock's middleware is not installed, so there is no dashboard and no request is recorded."
        )
        return [checks.Warning(problem, hint=FIX, id="warlock.W002")]
    if listed.count(MIDDLEWARE) > 1:
        return [checks.Warning("Warlock's middleware is listed more than once.", hint=FIX, id="warlock.W003")]
    if before := [
        name for name in listed[: listed.index(MIDDLEWARE)] if not name.startswith(_HARMLESS_BEFORE)
    ]:
        problem = (
            f"Warlock's middleware comes after {', '.join(before)}. What those do is not recorded, "
            "and they may block or change the dashboard."
        )
        return [checks.Warning(problem, hint=FIX, id="warlock.W004")]
    return []


@checks.register("warlock")
def check_dependencies(**_: Any) -> list[checks.CheckMessage]:
    """Only a warning: the app runs, and is recorded, without its dashboard."""
    if settings.DEBUG and (problem := dependencies.problem()):
        return [checks.Warning(problem, hint=dependencies.FIX, id="warlock.W005")]
    return []
