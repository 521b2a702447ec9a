"""Which names of fields, parameters and headers mark a credential."""

import functools
import re
from typing import Any

MASK = "[redacted]"

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"(password|passwd|passphrase|secret)s?\b"
    r"|\b(pwd|authorization|cookies?|credentials?|jwt|t?otp)$"
    r"|\b(api|access|private|auth|secret|signing|subscription|license|encryption|master) ?keys?$"
    r"|\b(api|access|auth|refresh) tokens$"
)
# Facts about a credential, as in `password_changed_at`.
_ABOUT = re.compile(r"^(has|is|min|max|num)\b|\b(at|count|length|policy|required|type|label)$")
# The tokens of a language model.
_OF_A_MODEL = re.compile(r"\b(eos|bos|eot|pad|unk|sep|cls|mask|stop|first|per|max) token$")
_SECRET_HEADER = re.compile(r"(-auth|-signature(-\w*\d+)?|-session|-key|authentication)$")
_IN_URLS = frozenset({"key", "sig", "signature", "x-amz-signature", "x-goog-signature", "auth", "sessionid"})


@functools.lru_cache(maxsize=4096)
def _secrecy(name: str) -> str:
    words = " ".join(_WORDS.findall(name)).lower()
    if _SECRET.search(words) and not _ABOUT.search(words):
        return "always"
    is_token = words.endswith("token") and not _OF_A_MODEL.search(words)
    return "if text" if is_token or words in ("auth", "bearer") else "never"


def is_secret(name: str, value: Any = "?") -> bool:
    """Whether a field's name marks its value as a credential. `"token": 80` is a figure."""
    secrecy = _secrecy(name[-200:])
    if secrecy == "never" or value is None or value == "" or isinstance(value, bool):
        return False
    return secrecy == "always" or not isinstance(value, int | float)


def is_secret_parameter(name: str) -> bool:
    """The same for a URL or a form, where a bare `key` is one too."""
    return name.lower() in _IN_URLS or is_secret(name)


@functools.lru_cache(maxsize=512)
def is_secret_header(name: str) -> bool:
    """Takes a name in lower case."""
    name = name.replace("_", "-")
    if name.startswith(("access-control-", "x-ratelimit-", "anthropic-ratelimit-")) or "idempotency" in name:
        return False
    return is_secret(name) or _SECRET_HEADER.search(name) is not None
