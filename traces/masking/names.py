"""Which names of fields, parameters and headers mark a credential."""

import functools
import re
from typing import Any

MASK = "[redacted]"

Found = tuple[int, int, str] | None  # a stretch of a text, and what takes its place

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_AGAIN = r"( ?(confirm|confirmation|again|repeat|hash|new|old))?"
_SECRET = re.compile(
    r"(pass(word|wd|phrase|code)|\bpass (word|phrase)|secret)s?\b"
    rf"|(pwd|\bpswd?){_AGAIN}$"
    r"|\b(authorization|cookies?|credentials?|jwt|t?otp|[cx]srf)$"
    r"|\b(api|access|private|auth|secret|signing|subscription|license|encryption|master) ?keys?$"
    r"|\b(api|access|auth|refresh) tokens$"
    r"|\b(recovery|backup|t?otp) codes?$|\b(unused codes|code verifier)$"
)
# `pass` is also a verdict and a ticket, so it counts only alone or beside a word that says whose it is.
_SHORT = re.compile(
    r"(^|\b(user|admin|root|login|account|auth|db|database|mysql|pg|postgres|redis|smtp|imap|e?mail|s?ftp|ssh"
    rf"|proxy|wifi|key|store|new|old|current|confirm|repeat) ?)(pass|pw){_AGAIN}$"
)
_VERDICT = re.compile(
    r"true|false|yes|no|ok|n/a|none|null|pass(ed)?|fail(ed)?|skip(ped)?|\d{1,3}([./]\d+)?%?", re.IGNORECASE
)
# Facts about a credential, as in `password_changed_at`.
_ABOUT = re.compile(r"^(has|is|min|max|num)\b|\b(at|count|length|policy|required|type|label)$")
# The tokens of a language model.
_OF_A_MODEL = re.compile(r"\b(eos|bos|eot|pad|unk|sep|cls|mask|stop|first|per|max) token$")
_SECRET_HEADER = re.compile(r"(-auth|-signature(-\w*\d+)?|-session|-key|authentication)$")
_ISSUED = re.compile(r"(?![\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$)[\w:-]{20,500}", re.ASCII)
_JUMBLE = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[A-Z](?=[A-Z][a-z])|[a-z](?=[A-Z]{2}|[A-Z][a-z][A-Z])")
_IN_URLS = frozenset({"key", "sig", "signature", "x-amz-signature", "x-goog-signature", "auth", "sessionid"})


@functools.lru_cache(maxsize=4096)
def _secrecy(name: str) -> str:
    words = " ".join(_WORDS.findall(name)).lower()
    if _SECRET.search(words) and not _ABOUT.search(words):
        return "always"
    if _SHORT.search(words):
        return "unless a verdict"
    is_token = words.endswith("token") and not _OF_A_MODEL.search(words)
    return "if text" if is_token or words in ("auth", "bearer") else "never"


def is_secret(name: str, value: Any = "?") -> bool:
    """Whether a field's name marks its value as a credential. `"token": 80` and `"pass": "yes"` are not."""
    secrecy = _secrecy(name[-200:])
    if secrecy == "never" or value is None or value == "" or isinstance(value, bool):
        return False
    if secrecy == "unless a verdict":
        return isinstance(value, str) and not _VERDICT.fullmatch(value)
    return secrecy == "always" or not isinstance(value, int | float)


def is_secret_parameter(name: str, value: str = "?") -> bool:
    """The same for a URL or a form, where a bare `key` is one too."""
    return name.lower() in _IN_URLS or is_secret(name, value)


def looks_issued(value: object) -> bool:
    """Whether a value is random text, unlike a slug or a UUID. That decides for a vague name such as `key`."""
    return isinstance(value, str) and _ISSUED.fullmatch(value) is not None and len(_JUMBLE.findall(value)) > 2


@functools.lru_cache(maxsize=512)
def is_secret_header(name: str) -> bool:
    """Takes a name in lower case."""
    name = name.replace("_", "-")
    if name.startswith(("access-control-", "x-ratelimit-", "anthropic-ratelimit-")) or "idempotency" in name:
        return False
    return is_secret(name) or _SECRET_HEADER.search(name) is not None
