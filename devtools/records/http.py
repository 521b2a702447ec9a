"""The HTTP side of a request's record, as JSON."""

from devtools.copies.http import HttpCopy, declared_length
from devtools.records.bodies import body_json
from devtools.records.body_text import mask_query
from devtools.records.entries import Json, known
from devtools.records.headers import answered_headers, sent_headers
from devtools.records.multipart import parameter
from devtools.records.secrets import MIN_COOKIE_LENGTH, Secrets
from devtools.timeline import Timeline
from traces.masking import MASK, is_secret, is_secret_parameter, looks_issued
from traces.snapshot import clip
from traces.times import elapsed_ms

MAX_QUERY = 8000


def http_json(timeline: Timeline, copy: HttpCopy, secrets: Secrets) -> tuple[Json, Json]:
    """The panels and the bodies: masked by name and shape, but not yet scrubbed of the record's secrets."""
    secrets.fields = copy.sensitive
    if copy.arguments:
        secrets.learn(
            [value for name, value in copy.arguments if is_secret_parameter(name) and looks_issued(value)]
        )
    sent = sent_headers(copy.header_keys, copy.header_values, secrets)
    if copy.request_body is None and sent.get("content-type") == "text/plain":  # as `runserver` makes up
        del sent["content-type"]
    answered = answered_headers(copy.response_headers, secrets)
    _mask_grant(sent, "referer", secrets)
    _mask_grant(answered, "location", secrets)
    if copy.is_stamped:
        answered["x-request-id"] = timeline.record_id
    if copy.cookies:
        secrets.learn([value.strip(' "') for value in copy.cookies], MIN_COOKIE_LENGTH)
        answered["set-cookie"] = MASK
    host = sent.get("host") or "{}:{}".format(*copy.server)
    panels: Json = {"scheme": copy.scheme, "host": host, "requestHeaders": sent, "responseHeaders": answered}
    if copy.client:
        panels["client"] = str(copy.client)
    if copy.query:
        panels["query"] = clip(mask_query(copy.query, secrets), MAX_QUERY)
    if copy.responded_at:
        panels["timeToHeaders"] = elapsed_ms(timeline.started_at, copy.responded_at)
    bodies = {}
    if body := _request_body(copy, sent, secrets):
        bodies["requestBody"] = body
    if body := _response_body(timeline, copy, answered, secrets):
        bodies["responseBody"] = body
    return panels, bodies


def _mask_grant(headers: dict[str, str], name: str, secrets: Secrets) -> None:
    """OAuth's `code`, in a header that holds a URL."""
    if "code=" in headers.get(name, ""):
        address, mark, query = headers[name].partition("?")
        headers[name] = address + mark + mask_query(query, secrets)


def _request_body(copy: HttpCopy, headers: dict[str, str], secrets: Secrets) -> Json | None:
    if (body := copy.request_body) is None:
        return None
    fields = body_json(body, headers, secrets, copy.form)
    declared = declared_length(headers.get("content-length"))
    if not body.size and not copy.form:
        return known({"contentType": fields.get("contentType"), "size": declared, "omitted": "unread"})
    if declared and declared > body.size:
        fields |= {"size": declared} | ({} if copy.form else {"truncated": True})
    return fields


def _response_body(
    timeline: Timeline, copy: HttpCopy, headers: dict[str, str], secrets: Secrets
) -> Json | None:
    body, content_type = copy.response_body, headers.get("content-type", "")
    if not (body.size if body else copy.streaming):
        return None
    if body is None or not body.limit or _is_secret_download(headers):
        omitted = "file"
    elif _is_debug_page(timeline, copy, content_type):
        omitted = "debug page"
    else:
        return body_json(body, headers, secrets)
    size = body.size if body else declared_length(headers.get("content-length"))
    return known({"contentType": content_type.partition(";")[0] or None, "size": size, "omitted": omitted})


def _is_secret_download(headers: dict[str, str]) -> bool:
    """As `recovery-codes.txt` is, in which nothing else marks the credentials."""
    disposition = headers.get("content-disposition")
    return disposition is not None and is_secret(parameter(disposition, "filename").partition(".")[0])


def _is_debug_page(timeline: Timeline, copy: HttpCopy, content_type: str) -> bool:
    """Django's error page lists local variables, cookies and the environment, which no masking can vouch for."""
    return copy.is_debug_page or (
        timeline.exception is not None and not copy.streaming and content_type.startswith("text/")
    )
