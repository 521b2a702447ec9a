"""`/api/settings`."""

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.bodies import read_body
from devtools.views.responses import json_response
from devtools.views.routing import accepts, storeless
from devtools.views.settings import changes, state
from traces.formats.jsontext import loads

MAX_BODY_BYTES = 200_000


def body_of(request: HttpRequest) -> bytes:
    try:
        body = read_body(request, MAX_BODY_BYTES + 1)
    except (OSError, ValueError):
        raise params.BadParameter("The upload broke off.") from None
    if len(body) > MAX_BODY_BYTES:
        raise RequestDataTooBig(f"Settings take at most {MAX_BODY_BYTES:,} bytes.")
    return body


@storeless
@accepts("GET", "POST", "PATCH")
def settings_json(request: HttpRequest) -> HttpResponse:
    if request.method in ("POST", "PATCH"):
        try:
            changes.apply(_object(body_of(request)), quoted=params.flag(request, "quoted"))
        except changes.WrongValues as wrong:
            raise params.BadParameter(str(wrong)) from None
    return json_response(state.current())


def _object(body: bytes) -> dict[str, object]:
    try:
        given = loads(body)
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise params.BadParameter('Send a JSON object, such as {"maxTraces": 100}.')
    return given
