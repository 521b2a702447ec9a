"""Masks the text of a body or a query string, by what its syntax says is a field. Each function teaches `secrets`."""

import functools
import html
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from devtools.records.secrets import Secrets
from traces.formats.jsontext import dumps, loads
from traces.masking import (
    MASK,
    is_secret,
    is_secret_parameter,
    looks_issued,
    mask_keys,
    mask_message,
    mask_page,
    mask_text,
    mask_value,
    may_hold_secrets,
)

MIN_KEY_LENGTH = 24  # A shorter `?key=` often names a thing, such as a cache entry.
MIN_STREAMED_LENGTH = 16  # A shorter `token` in a stream may be a model's, which other text has too.

_PAIR = re.compile(r"(?<![^&])([^&=]*+)=([^&]++)")
_OAUTH = re.compile(r"(?<![^&])(state|grant_type)=")  # beside which a `code` can be traded for a token
_GRAPHQL_ARGUMENT = re.compile(r'\b(\w++)(\s*+:\s*+)"(?:[^"\\]++|\\.)*+"?')
_GRAPHQL_VARIABLE = re.compile(r"\b(\w++)\s*+:\s*+\$(\w++)")
_TOTP_SECRET = re.compile(r"[A-Z2-7]{16,}=*")
_INLINE_IMAGE = re.compile(r"""(data:image/[\w+.-]{1,30};base64,)[^\s"')<>]++""")
_JSON_LINE = re.compile(r"^(data: ?|\x1e|)([{\[][^\r\n]*+)", re.MULTILINE)
# How apps pass on a model's answer, piece by piece.
_WORD_PIECE = re.compile(
    r'"token": ?"(?:[^\w"\\]|\\.){0,8}(?:[^\W\d_]{0,15}|\d{1,4}|(?:\\u\w{4}){1,8})[^\w"\\]{0,4}"'
)


def mask_query(query: str, secrets: Secrets) -> str:
    """A query string or a form, with all but its credentials as it was sent."""
    if not ("code=" in query or secrets.fields or "%" in query or may_hold_secrets(query.lower() + query)):
        return query
    is_oauth = _OAUTH.search(query) is not None

    def mask(pair: re.Match[str]) -> str:
        name, value = unquote_plus(pair[1]), unquote_plus(pair[2])
        is_grant = name == "code" and (is_oauth or looks_issued(value))
        if is_secret_parameter(name, value) or name in secrets.fields or is_grant:
            if is_secret(name) or name in secrets.fields or len(value) >= MIN_KEY_LENGTH:
                secrets.learn(value)
            return f"{pair[1]}={MASK}"
        masked = mask_field(value, secrets)
        return pair[0] if masked == value else f"{pair[1]}={quote_plus(masked, safe='[]')}"

    return mask_field(query, secrets) if query.startswith(("{", "[")) else mask_keys(_PAIR.sub(mask, query))


def mask_field(text: str, secrets: Secrets) -> str:
    """What someone typed: JSON, or prose."""
    if not may_hold_secrets(text):
        return text
    return _mask_json(text, secrets) or mask_text(text)


def mask_html(text: str, secrets: Secrets) -> str:
    """A page that shows an authenticator's secret shows it as a QR code too."""
    found: list[str] = []
    text = mask_page(text, lambda value: found.append(html.unescape(value)))
    secrets.learn(found)
    return _INLINE_IMAGE.sub(rf"\1{MASK}", text) if any(map(_TOTP_SECRET.fullmatch, found)) else text


def mask_lines(text: str, secrets: Secrets) -> str:
    """An event stream, or JSON line by line."""
    return _mask_lines(text, secrets, mask_page)


def _mask_lines(text: str, secrets: Secrets, mask_rest: Callable[[str], str]) -> str:
    pieces: list[str] = []
    done = 0
    for line in _JSON_LINE.finditer(text):
        is_plain = line[2][0] == "{" and not may_hold_secrets(_WORD_PIECE.sub("", line[2]))
        if masked := line[2] if is_plain else _mask_json(line[2], secrets, MIN_STREAMED_LENGTH):
            pieces += (mask_rest(text[done : line.start(2)]), masked)
            done = line.end()
    return "".join([*pieces, mask_rest(text[done:])])


def mask_document(text: str, secrets: Secrets) -> str:
    """JSON, or XML, YAML or plain text, in which `password: x` is a field."""
    is_json = text.lstrip()[:2].rstrip() in ("{", "[", '{"', "[{", '["', "[[")
    return _mask_json(text, secrets) or _mask_lines(text, secrets, mask_page if is_json else mask_message)


def _mask_json(text: str, secrets: Secrets, shortest: int = 0) -> str | None:
    """None unless the text is a JSON object or array."""
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            value = loads(text.encode(errors="replace"))
            if not shortest:  # Many a login answers with this, but in a stream it is an event's id.
                secrets.learn_vague(value, "key")
            masked = _mask_graphql(mask_value(value, functools.partial(secrets.learn, shortest=shortest)))
            # A repeated key hides its earlier values from the parser, so the text is masked either way.
            return mask_text(text if masked == value else dumps(masked).decode())
    return None


def _mask_graphql(body: Any) -> Any:
    """A GraphQL query may have its arguments written into it, or take them from variables of any name."""

    def mask(argument: re.Match[str]) -> str:
        return f'{argument[1]}{argument[2]}"{MASK}"' if is_secret(argument[1]) else argument[0]

    if not (isinstance(body, dict) and isinstance(query := body.get("query"), str)):
        return body
    body = body | {"query": _GRAPHQL_ARGUMENT.sub(mask, query)}
    if isinstance(variables := body.get("variables"), dict):
        uses = _GRAPHQL_VARIABLE.findall(query)
        body["variables"] = variables | {
            name: MASK for argument, name in uses if is_secret(argument, variables.get(name))
        }
    return body
