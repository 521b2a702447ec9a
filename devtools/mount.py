"""Where the middleware hands a request over to the dashboard. Light: the views load at first use."""

from asgiref.sync import sync_to_async
from django.http import HttpRequest, JsonResponse
from django.http.response import HttpResponseBase

from devtools import dependencies
from traces import conf


def owns(request: HttpRequest) -> bool:
    """Whether the request is for the mount point or anything under it."""
    mount_point, path = conf.current().path, request.path_info
    return path.startswith(mount_point) and path[len(mount_point) : len(mount_point) + 1] in ("", "/")


def respond(request: HttpRequest) -> HttpResponseBase:
    """Answer a request that `owns` accepted. Never raises, and never reaches the host's views or logs."""
    from devtools import guard

    response: HttpResponseBase | None = guard.refusal(request)
    if response is None:
        response = _dispatch(request)
    # Django would log every 4xx and 5xx to `django.request`, which may mail the host's admins.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def _dispatch(request: HttpRequest) -> HttpResponseBase:
    try:
        from devtools.views import routing
    except ModuleNotFoundError as error:
        # JSON, since pages need the template engine. Browsers show it too.
        return JsonResponse(
            {"error": dependencies.explain(error)}, status=503, headers={"Cache-Control": "no-store"}
        )
    return routing.dispatch(request)


async def arespond(request: HttpRequest) -> HttpResponseBase:
    return await sync_to_async(respond)(request)
