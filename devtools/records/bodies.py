"""HTTP bodies as readable, masked text."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from django.utils.http import parse_header_parameters

from devtools.records.entries import Json, known
from devtools.records.secrets import Secrets
from devtools.watchers.http import MAX_BODY_BYTES, Body
from traces.formats.compression import decode_chunks
from traces.formats.jsontext import dumps, loads
from traces.masking import (
    MASK,
    is_secret,
    is_secret_parameter,
    mask_keys,
    mask_message,
    mask_text,
    mask_value,
    may_hold_secrets,
)
from traces.snapshot import clip

MAX_FIELDS = 1000
MAX_NULS = 2  # in the first kilobyte of a text
MIN_KEY_LENGTH = 24  # A shorter `?key=` often names a thing, such as a cache entry.

_BINARY = re.compile(
    r"(image/(?!svg)|audio/|video/|font/|application/(octet-stream|pdf|zip|gzip|x-protobuf))"
)
_PAIR = re.compile(r"(?<![^&])([^&=]*+)=([^&]++)")
_OAUTH = re.compile(r"(?<![^&])(state|grant_type)=")  # beside which a `code` can be traded for a token
_GRAPHQL_ARGUMENT = re.compile(r'\b(\w++)(\s*+:\s*+)"(?:[^"\\]++|\\.)*+"?')
_PART_HEADER = re.compile(r"^content-(disposition|type):(.*)", re.IGNORECASE | re.MULTILINE)

Form = tuple[list[tuple[Any, Any]], list[tuple[Any, ...]]]


def body_json(
    body: Body, content_type: str, encoding: str, secrets: Secrets, form: Form | None = None
) -> Json:
    """Masks by name and shape, and teaches `secrets`. Scrub the result once all secrets are known."""
    kind = content_type.partition(";")[0].strip().lower()
    fields: Json = {"contentType": kind, "size": body.size} if kind else {"size": body.size}
    data = b"".join(
        decode_chunks(list(body.chunks), encoding, 2 * MAX_BODY_BYTES) if encoding else body.chunks
    )
    cut = body.size > MAX_BODY_BYTES or len(data) > MAX_BODY_BYTES
    data = data[:MAX_BODY_BYTES]
    if kind == "multipart/form-data" and form:
        return fields | _form_json(form, secrets)
    if kind.startswith("multipart/"):
        fields |= _form_json(_split_form(data, _parameter(content_type, "boundary")), secrets)
    elif _BINARY.match(kind) or data[:1024].count(0) > MAX_NULS:
        return fields | {"omitted": "binary"}
    elif kind == "application/x-www-form-urlencoded":
        # A script may send JSON or XML under this type, since it is cURL's default.
        text = data.decode(errors="replace")
        is_form = not text.startswith(("{", "[", "<"))
        fields["text"] = mask_query(text, secrets) if is_form else _masked_body(text, "", secrets)
    else:
        fields["text"] = _masked_body(data.decode(_charset(content_type), "replace"), kind, secrets)
    return fields | {"truncated": True} if cut else fields


def mask_query(query: str, secrets: Secrets) -> str:
    """A query string or a form, with all but its credentials as it was sent."""
    is_oauth = _OAUTH.search(query) is not None

    def mask(pair: re.Match[str]) -> str:
        name, value = unquote_plus(pair[1]), unquote_plus(pair[2])
        if is_secret_parameter(name) or name in secrets.fields or (is_oauth and name == "code"):
            if is_secret(name) or name in secrets.fields or len(value) >= MIN_KEY_LENGTH:
                secrets.learn(value)
            return f"{pair[1]}={MASK}"
        masked = _masked(value, secrets)
        return pair[0] if masked == value else f"{pair[1]}={quote_plus(masked, safe='[]')}"

    return _masked(query, secrets) if query.startswith(("{", "[")) else mask_keys(_PAIR.sub(mask, query))


def _masked_body(text: str, kind: str, secrets: Secrets) -> str:
    """In XML, YAML and plain text, `password: x` is a field. In a page or a stream of events, it is prose."""
    is_json = "json" in kind or text.lstrip()[:2].rstrip() in ("{", "[", '{"', "[{", '["', "[[")
    is_prose = kind in ("text/html", "text/event-stream")
    return _masked(text, secrets) if is_json or is_prose else mask_message(text)


def _masked(text: str, secrets: Secrets) -> str:
    if not may_hold_secrets(text):
        return text
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            value = loads(text.encode(errors="replace"))
            masked = _mask_graphql(mask_value(value, secrets.learn))
            # A repeated key hides its earlier values from the parser, so the text is masked either way.
            text = text if masked == value else dumps(masked).decode()
    return mask_text(text)


def _mask_graphql(body: Any) -> Any:
    """A GraphQL query may have its arguments written into it."""

    def mask(argument: re.Match[str]) -> str:
        return f'{argument[1]}{argument[2]}"{MASK}"' if is_secret(argument[1]) else argument[0]

    if isinstance(body, dict) and isinstance(query := body.get("query"), str):
        return body | {"query": _GRAPHQL_ARGUMENT.sub(mask, query)}
    return body


def _parameter(content_type: str, name: str) -> str:
    with suppress(ValueError, LookupError):
        return str(parse_header_parameters(content_type[:2000])[1].get(name, ""))
    return ""


def _charset(content_type: str) -> str:
    if "charset" in content_type and not content_type.endswith("=utf-8"):
        with suppress(LookupError, ValueError):
            codec = codecs.lookup(_parameter(content_type, "charset"))
            b"?".decode(codec.name, "replace")  # Some codecs are not for text, or take no error handler.
            return codec.name
    return "utf-8"


def _form_json(form: Form, secrets: Secrets) -> Json:
    fields, uploads = form
    shown = []
    for name, value in fields[:MAX_FIELDS]:
        if hidden := is_secret(name, value) or name in secrets.fields:
            secrets.learn(value)
        shown.append({"name": name, "value": MASK if hidden else clip(_masked(value or "", secrets))})
    files = [
        known(dict(zip(("field", "name", "size", "contentType"), file, strict=True))) for file in uploads
    ]
    cut = {"truncated": True} if max(len(fields), len(files)) > MAX_FIELDS else {}
    return {"fields": shown, "files": files[:MAX_FIELDS], **cut}


def _split_form(data: bytes, boundary: str) -> Form:
    """The parts of a form that the app never parsed. A file that was cut off has no known size."""
    form: Form = ([], [])
    for headers, content, whole in _parts(data, boundary):
        disposition = headers.get("disposition", "")
        name = _parameter(disposition, "name")
        if "filename" in disposition:
            size = len(content) if whole else None
            form[1].append((name, _parameter(disposition, "filename"), size, headers.get("type")))
        else:
            form[0].append((name, content.decode(errors="replace")))
    return form


def _parts(data: bytes, boundary: str) -> Iterator[tuple[dict[str, str], bytes, bool]]:
    parts = (b"\r\n" + data).split(b"\r\n--" + boundary.encode(errors="replace"))[1:] if boundary else []
    for number, part in enumerate(parts, 1):
        head, found, content = part.partition(b"\r\n\r\n")
        if found:
            headers = _PART_HEADER.findall(head.decode(errors="replace"))
            yield {name.lower(): value.strip() for name, value in headers}, content, number < len(parts)
