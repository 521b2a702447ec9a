"""Removes credentials from what is about to be stored. It runs on the writer's thread."""

import functools
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

MASK = "[redacted]"

# A key never starts inside a word or inside base64 data, but it may follow an escape such as `\n`.
_START = r"(?:(?<![A-Za-z0-9+])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_KEY_SHAPES = {
    "sk-": r"(?=[\w-]*[A-Z0-9])[\w-]{16,}",
    "k_live_": r"\w{16,}",
    "k_test_": r"\w{16,}",
    "whsec_": r"\w{16,}",
    "gsk_": r"\w{20,}",
    "xai-": r"[A-Za-z0-9]{20,}",
    "pplx-": r"[A-Za-z0-9]{20,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "AIza": r"[\w-]{30,60}(?![\w+/-])",
    "ya29.": r"[\w.-]{20,}",
    "AKIA": r"[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "ASIA": r"[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "gh": r"[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{30,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[abprs]-[\w-]{10,}",
    "eyJ": r"[\w-]{8,2000}+\.eyJ[\w-]{8,}\.[\w-]*",
}
_KEYS = re.compile(
    _START + "[sr]?(?:" + "|".join(re.escape(start) + rest for start, rest in _KEY_SHAPES.items()) + ")",
    re.ASCII,
)
_KEY_HINT = re.compile(
    r"sk-|k_live_|k_test_|whsec_|gsk_|xai-|pplx-|hf_|AIza|ya29\.|A[KS]IA|gh[pousr]_|github_pat_|glpat-|xox|eyJ"
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?")
_BEARER = re.compile(r"(earer )(?=[\w.~+/-]*\d)[\w.~+/-]{12,}=*")
_URL_PASSWORD = re.compile(r"(://[^\s/:@\"']{0,200}:)[^\s/@\"']{1,500}(?=@)")
_URL_PARAMETER = re.compile(r"([?&]([\w.%\[\]-]{1,80})=)([^\s&#\"'<>\\]+)")
_QUOTED_FIELD = re.compile(r"""((["'])([\w.-]{1,80})\2\s*:\s*)("(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?)""")

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_NAME = re.compile(
    r"\b(password|passwd|passphrase|secret)\b"
    r"|\b(pwd|authorization|cookies?|credentials?|csrftoken|csrfmiddlewaretoken|apikey|jwt)$"
    r"|\b(api|access|private|auth|signing|subscription|license|encryption) key$"
)
_SECRET_IN_URLS = frozenset({"key", "sig", "signature", "x-amz-signature", "x-goog-signature", "auth"})


@functools.lru_cache(maxsize=4096)
def _secrecy(name: str) -> str:
    words = " ".join(_WORDS.findall(name)).lower()
    if _SECRET_NAME.search(words):
        return "always"
    return "if text" if words.endswith("token") else "never"


def is_secret(name: str, value: Any = "?") -> bool:
    """Whether a field's name marks its value as a credential. `timeToFirstToken: 80` is a figure."""
    if value is None or value == "" or isinstance(value, bool):
        return False
    secrecy = _secrecy(name[:200])
    return secrecy == "always" or (secrecy == "if text" and not isinstance(value, int | float))


def mask_keys(text: str) -> str:
    """Mask known key shapes and passwords in URLs, and nothing by a field's name: safe for tool schemas."""
    if _KEY_HINT.search(text):
        text = _KEYS.sub(MASK, text)
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(MASK, text)
    if "earer " in text:
        text = _BEARER.sub(rf"\1{MASK}", text)
    if "://" in text:
        text = _URL_PASSWORD.sub(rf"\1{MASK}", text)
    return _URL_PARAMETER.sub(_mask_parameter, text) if "=" in text else text


def mask_text(text: str) -> str:
    """Mask key shapes, URLs' secrets, and the secret fields of any JSON that the text quotes."""
    text = mask_keys(text)
    return _QUOTED_FIELD.sub(_mask_field, text) if '":' in text or "':" in text or '" :' in text else text


def mask_value(value: Any) -> Any:
    """A masked copy of JSON data."""
    if isinstance(value, str):
        return mask_text(value)
    if isinstance(value, dict):
        return {key: MASK if is_secret(str(key), item) else mask_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_value(item) for item in value]
    return value


def mask_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Masked headers by lower-case name."""
    masked: dict[str, str] = {}
    for name, value in headers:
        name = name.lower()
        secret = is_secret(name, value) or name.endswith(("-auth", "-signature", "-session"))
        value = MASK if secret or (name.endswith("-key") and "idempotency" not in name) else mask_text(value)
        masked[name] = f"{masked[name]}, {value}" if name in masked and not secret else value
    return masked


def _mask_parameter(match: re.Match[str]) -> str:
    name = unquote_plus(match[2])
    return match[1] + MASK if name.lower() in _SECRET_IN_URLS or is_secret(name) else match[0]


def _mask_field(match: re.Match[str]) -> str:
    quote = match[4][0]
    return f"{match[1]}{quote}{MASK}{quote}" if is_secret(match[3], match[4][1:-1]) else match[0]
