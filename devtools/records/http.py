"""The HTTP side of a request's record, as JSON."""

import functools
import os
from typing import NamedTuple

from devtools.recording import Recording
from devtools.records.bodies import body_json, mask_query
from devtools.records.entries import Json, known
from devtools.records.secrets import Secrets
from devtools.watchers.http import HttpCopy, declared_length
from traces.masking import MASK, mask_headers
from traces.snapshot import clip
from traces.times import elapsed_ms

MAX_HEADER = 8000
MAX_QUERY = 8000

_VARIABLES = {name: value for name, value in os.environ.items() if name.startswith("HTTP_")}


class Http(NamedTuple):
    """Masked by name and shape, but not yet scrubbed of the record's known secrets."""

    panels: Json
    bodies: Json


def http_json(recording: Recording, copy: HttpCopy, secrets: Secrets) -> Http:
    secrets.fields = copy.sensitive
    sent = _sent_headers(copy)
    answered = {name.lower(): value for name, value in copy.response_headers}
    panels: Json = {
        "scheme": copy.scheme,
        "host": sent.get("host") or "{}:{}".format(*copy.server),
        "requestHeaders": _headers(sent, secrets),
        "responseHeaders": _headers(answered, secrets),
    }
    if copy.client:
        panels["client"] = str(copy.client)
    if copy.query:
        panels["query"] = clip(mask_query(copy.query, secrets), MAX_QUERY)
    if copy.responded_at:
        panels["timeToHeaders"] = elapsed_ms(recording.started_at, copy.responded_at)
    if copy.cookies:
        secrets.learn_cookies(value for _, value in copy.cookies)
        panels["responseHeaders"]["set-cookie"] = MASK
    bodies = {
        "requestBody": _request_body(copy, sent, secrets),
        "responseBody": _response_body(recording, copy, answered, secrets),
    }
    return Http(panels, known(bodies))


def _sent_headers(copy: HttpCopy) -> dict[str, str]:
    """Without what `runserver` adds: variables such as HTTP_PROXY, and a content type for no content."""
    sent = {
        _header_name(name): value
        for name, value in copy.request_headers
        if isinstance(value, str) and value and _VARIABLES.get(name) != value
    }
    if copy.request_body is None and sent.get("content-type") == "text/plain":
        del sent["content-type"]
    return sent


@functools.lru_cache(maxsize=512)
def _header_name(key: str) -> str:
    return key.removeprefix("HTTP_").replace("_", "-").lower()


def _headers(headers: dict[str, str], secrets: Secrets) -> dict[str, str]:
    masked = mask_headers(headers.items())
    for name, value in masked.items():
        if value == MASK and name == "cookie":
            secrets.learn_cookies(pair.partition("=")[2] for pair in headers[name].split(";"))
        elif value == MASK:
            secrets.learn(headers[name].rpartition(" ")[2])  # without a scheme such as "Bearer"
        elif len(value) > MAX_HEADER:
            masked[name] = clip(value, MAX_HEADER)
    return masked


def _request_body(copy: HttpCopy, headers: dict[str, str], secrets: Secrets) -> Json | None:
    body, declared = copy.request_body, declared_length(headers.get("content-length"))
    if body is None:
        return None
    fields = body_json(
        body, headers.get("content-type", ""), headers.get("content-encoding", ""), secrets, copy.form
    )
    if not body.size and not copy.form:
        return known({"contentType": fields.get("contentType"), "size": declared, "omitted": "unread"})
    if declared and declared > body.size:
        fields |= {"size": declared} | ({} if copy.form else {"truncated": True})
    return fields


def _response_body(
    recording: Recording, copy: HttpCopy, headers: dict[str, str], secrets: Secrets
) -> Json | None:
    body, content_type = copy.response_body, headers.get("content-type", "")
    if body is not None and body.size and not _is_debug_page(recording, copy, content_type):
        return body_json(body, content_type, headers.get("content-encoding", ""), secrets)
    if (body is None and not copy.streaming) or (body is not None and not body.size):
        return None
    size = body.size if body else declared_length(headers.get("content-length"))
    omitted = "debug page" if body else "file"
    return known({"contentType": content_type.partition(";")[0] or None, "size": size, "omitted": omitted})


def _is_debug_page(recording: Recording, copy: HttpCopy, content_type: str) -> bool:
    """Django's error page lists local variables, cookies and the environment, which no masking can vouch for."""
    return copy.is_debug_page or (
        recording.exception is not None and not copy.streaming and content_type.startswith("text/")
    )
