"""Credentials that give themselves away: keys with a known prefix, JWTs, private keys and passwords in URLs."""

import re
from collections.abc import Callable

from traces.masking.names import MASK, Found

Rule = Callable[[str, int], Found]

# A key never starts inside a word, but it may follow an escape such as `\n` or `%20`.
_START = r"(?:(?<![A-Za-z0-9+])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_KEY_SHAPES = {
    "sk-": r"(?=(?:proj|ant|or|test|live|svcacct|admin|lf)-|[\w-]{0,60}[A-Z0-9]|[a-z]{16})[\w-]{16,}",
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"\w{16,}"),
    **dict.fromkeys(("gsk_", "xai-", "pplx-"), r"[A-Za-z0-9]{20,}"),
    **dict.fromkeys(("hf_", "r8_", "npm_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9+])"),
    **dict.fromkeys(("glpat-", "nvapi-", "tvly-", "lsv2_", "github_pat_"), r"[\w-]{20,}"),
    "ABSK": r"QmVkcm9ja0FQSUtleS[\w+/]{20,}=*",
    "AIza": r"[\w-]{30,60}(?![\w+-])",
    "ya29.": r"[\w.-]{20,}",
    "xox": r"[abeprs]-[\w-]{10,}",
}
_BASE64 = re.compile(r"[\w+/-]{300}", re.ASCII)
_JWT = re.compile(_START + r"(?<![_-])(eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*+)", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z ]{0,50}-----|(?:(?:\s|\\+[nr])*+[A-Za-z0-9+/=]{16,}+)++))"
)
_BEARER = re.compile(
    r"(?<=[Bb])earer +(?=[\w.~+/-]{0,60}\d|\S{0,60}[a-z][A-Z]|\w{24})([\w.~+/-]{12,}+=*)", re.ASCII
)
_AUTHORIZATION = re.compile(r"uthorization: *+(?i:basic|bearer|token) ++([\w.~+/-]{8,}+=*)", re.ASCII)
_URL_PASSWORD = re.compile(r"://[^\s/:@\"'\\]{0,200}+:([^\s/\"'\\]{1,500})@")


def _by_pattern(pattern: re.Pattern[str]) -> Rule:
    def rule(text: str, at: int) -> Found:
        match = pattern.match(text, at)
        return match and (*match.span(1), MASK)

    return rule


def _by_shape(start: str, rest: str) -> Rule:
    source = f"{_START}{re.escape(start)}{rest}"

    def rule(text: str, at: int) -> Found:
        # URL-safe base64 has every prefix in it somewhere.
        if text[at - 1 : at] in ("-", "_", "/") and (
            _BASE64.match(text, at) or _BASE64.match(text, max(at - 300, 0))
        ):
            return None
        match = re.compile(source, re.ASCII).match(text, at)
        return match and (*match.span(), MASK)

    return rule


# By the text that each must start at.
RULES: dict[str, Rule] = {
    **{start: _by_shape(start, rest) for start, rest in _KEY_SHAPES.items()},
    "eyJ": _by_pattern(_JWT),
    "-----BEGIN ": _by_pattern(_PRIVATE_KEY),
    "earer ": _by_pattern(_BEARER),
    "uthorization: ": _by_pattern(_AUTHORIZATION),
    "://": _by_pattern(_URL_PASSWORD),
}
