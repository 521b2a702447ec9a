"""`WARLOCK["OTLP_OUTPUT"]`: where finished runs are sent. A `ValueError` says how to fix the value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

_PATH = "/v1/traces"
_KEYS = ("URL", "HEADERS", "CONTENT", "ENCODING", "SERVICE")
_EXAMPLE = "http://localhost:4318"


@dataclass(frozen=True)
class Destination:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    content: bool
    protobuf: bool
    service: str


def parse(value: Any) -> Destination | None:
    """No message quotes a URL or a header, since either may hold a credential."""
    if value is None or value is False or (isinstance(value, str) and not value.strip()):
        return None
    given = {"URL": value} if isinstance(value, str) else value
    if not isinstance(given, Mapping):
        raise ValueError(f'Use a URL such as "{_EXAMPLE}", or a dict with the keys {", ".join(_KEYS)}.')
    keys = {str(key).strip().upper(): item for key, item in given.items()}
    if unknown := keys.keys() - set(_KEYS):
        raise ValueError(f"Remove {min(unknown)[:40]!r}. The keys are {', '.join(_KEYS)}.")
    encoding = str(keys.get("ENCODING", "protobuf")).strip().lower().removeprefix("http/")
    if encoding not in ("protobuf", "json"):
        raise ValueError('"ENCODING" must be "protobuf" or "json".')
    if not isinstance(content := keys.get("CONTENT", False), bool):
        raise ValueError('"CONTENT" must be True or False, without quotes.')
    if not isinstance(service := keys.get("SERVICE", "warlock"), str) or not service.strip():
        raise ValueError('"SERVICE" must be a name, such as "shop".')
    headers = _headers(keys.get("HEADERS", {}))
    return Destination(_url(keys.get("URL")), headers, content, encoding == "protobuf", service.strip())


def _url(value: Any) -> str:
    fix = f'"URL" must be an http or https address, such as "{_EXAMPLE}".'
    text = value.strip() if isinstance(value, str) else ""
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        raise ValueError(fix) from None
    if not usable or not re.fullmatch(r"[!-~]+", text):
        raise ValueError(fix)
    if "@" in url.netloc:
        raise ValueError('Move the credentials from "URL" to an Authorization header in "HEADERS".')
    return url._replace(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH, fragment="").geturl()


def _headers(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping) and all(isinstance(text, str) for pair in value.items() for text in pair):
        headers = {name.strip().lower(): text.strip() for name, text in value.items()}
        if all(
            re.fullmatch(r"[\w.-]+\n[ -~]*", f"{name}\n{text}", re.ASCII) for name, text in headers.items()
        ):
            return headers
    raise ValueError(
        '"HEADERS" must be a dict of one-line ASCII strings, such as {"Authorization": "Bearer …"}.'
    )
