"""HTTP bodies as readable, masked text."""

import codecs
import functools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from devtools.copies.http import MAX_BODY_BYTES, Body, Form
from devtools.records.body_text import mask_document, mask_field, mask_html, mask_lines, mask_query
from devtools.records.entries import Json, known
from devtools.records.multipart import parameter, split_form
from devtools.records.secrets import Secrets
from traces.formats.compression import decode_chunks
from traces.masking import MASK, is_secret, may_hold_secrets
from traces.snapshot import clip

MAX_FIELDS = 1000
MAX_NULS = 2  # in the first kilobyte of a text

_BINARY = re.compile(
    r"(image/(?!svg)|audio/|video/|font/|application/(octet-stream|pdf|zip|gzip|x-protobuf))"
)
_LINES = re.compile(r"event-stream|ndjson|json-?l|json-seq|stream\+json")


class _Media(NamedTuple):
    kind: str
    charset: str
    mask: Callable[[str, Secrets], str] | None  # None unless it is text


def body_json(body: Body, headers: dict[str, str], secrets: Secrets, form: Form | None = None) -> Json:
    """Masks by name and shape, and teaches `secrets`. Scrub the result once all secrets are known."""
    content_type, encoding = headers.get("content-type", ""), headers.get("content-encoding")
    kind, charset, mask = _media(content_type)
    fields: Json = {"contentType": kind, "size": body.size} if kind else {"size": body.size}
    if form and kind == "multipart/form-data":
        return fields | _form_json(form, secrets)
    chunks = decode_chunks(list(body.chunks), encoding, 2 * MAX_BODY_BYTES) if encoding else body.chunks
    data = b"".join(chunks)
    cut = body.size > MAX_BODY_BYTES or len(data) > MAX_BODY_BYTES
    data = data[:MAX_BODY_BYTES]
    if mask and data.count(0, 0, 1024) <= MAX_NULS:
        is_plain = mask is not _mask_form and charset == "utf-8" and not may_hold_secrets(data)
        text = data.decode(charset, "replace")
        fields["text"] = text if is_plain else mask(text, secrets)
    elif kind.startswith("multipart/"):
        fields |= _form_json(split_form(data, parameter(content_type, "boundary")), secrets)
    else:
        return fields | {"omitted": "binary"}
    return fields | {"truncated": True} if cut else fields


@functools.lru_cache(maxsize=128)
def _media(content_type: str) -> _Media:
    kind = content_type.partition(";")[0].strip().lower()
    if kind.startswith("multipart/") or _BINARY.match(kind):
        return _Media(kind, "", None)
    if kind == "application/x-www-form-urlencoded":
        return _Media(kind, "utf-8", _mask_form)
    mask = mask_html if "html" in kind else mask_lines if _LINES.search(kind) else mask_document
    return _Media(kind, _charset(content_type), mask)


def _mask_form(text: str, secrets: Secrets) -> str:
    """A script may send JSON or XML as a form, since that is cURL's default type."""
    return mask_document(text, secrets) if text.startswith(("{", "[", "<")) else mask_query(text, secrets)


def _charset(content_type: str) -> str:
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(parameter(content_type, "charset"))
        b"?".decode(codec.name, "replace")  # Some codecs are not for text, or take no error handler.
        return codec.name
    return "utf-8"


def _form_json(form: Form, secrets: Secrets) -> Json:
    fields, uploads = form
    shown = []
    for name, value in fields[:MAX_FIELDS]:
        if hidden := is_secret(name, value) or name in secrets.fields:
            secrets.learn(value)
        shown.append({"name": name, "value": MASK if hidden else clip(mask_field(value or "", secrets))})
    files = [
        known(dict(zip(("field", "name", "size", "contentType"), file, strict=True))) for file in uploads
    ]
    cut = {"truncated": True} if max(len(fields), len(files)) > MAX_FIELDS else {}
    return {"fields": shown, "files": files[:MAX_FIELDS], **cut}
