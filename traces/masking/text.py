"""Finds credentials in text.

One pass of a multi-pattern search finds the few places worth a look, and a pattern is tried only there. Each
pattern either looks at a bounded stretch or masks all that it read, so any text takes linear time.
"""

import enum
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote_plus

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from traces.masking import markup
from traces.masking.names import MASK, is_secret, is_secret_parameter

Found = tuple[int, int, str] | None  # a stretch of the text, and what takes its place
Rule = Callable[[str, int], Found]


class _Reach(enum.IntEnum):
    """How much a name may mask. Each level takes in those before it."""

    URLS = 0
    FIELDS = 1  # `"password": "x"`, and a form's fields
    CODE = 2  # `password=x`, `password: "x"` and `password: hunter2`
    ANY = 3  # `password: x` and `<password>x</password>`


_URLS, _FIELDS, _CODE, _ANY = _Reach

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

_NAME_HINTS = (
    *("pass", "Pass", "ecret", "token", "Token", "ookie", "redential", "uthorization"),
    *("PASS", "ECRET", "TOKEN", "OOKIE", "REDENTIAL", "UTHORIZATION"),
    *("key", "Key", "KEY", "pw", "Pw", "PW", "psw", "Psw", "PSW", "srf", "SRF"),
    *("jwt", "Jwt", "JWT", "otp", "Otp", "OTP"),
    *("sig=", "ignature=", "auth=", "sessionid="),
    # Common words, so only where they end a field's name.
    *(name + end for name in ("auth", "Auth", "AUTH", "earer", "EARER") for end in "\"'\\"),
)
_NAME_END = re.compile(r"""[\w.%\[\]-]{0,80}+(?=(\\{0,7}["']) {0,8}+[:v,]|[ >=:\n])""", re.ASCII)
_NAME_START = re.compile(r"[\w.%\[\]-]{0,80}+", re.ASCII)
_FIELD = re.compile(
    r"""(?:\s{0,40}+:\s{0,40}+| {1,8}+value=)(?:\[?+b?+(\\{0,7}+)(["'])|(-?\d++(?:\.\d++)?+))"""
)
# As in `{"name": "Authorization", "value": "..."}`, and in a list of header pairs.
_NAMED_VALUE = re.compile(r""",\s{0,40}+\\{0,7}["'][Vv]alue\\{0,7}["']""")
_PAIRED = re.compile(r""", ?b?(["'])""")
_ELEMENT = re.compile(
    r"(?:\s[^<>]{0,500}+)?(?<!/)>\s{0,200}+(?:<!\[CDATA\[((?:[^\]]|\](?!\]>))++)|([^<]++)(?=</|\Z))"
)
_TAG_START = re.compile(r"<(?:[\w.-]{1,40}:)?\Z")
_OPTION = re.compile(r""" (?:(["'])|([^\s"'-][^\s"']*+))""")
_COOKIES = re.compile(r""": ?((?:[\w.-]{1,100}+=[^\s;"']*+(?:; ?)?)++)""")
_PARAMETER = re.compile(r"""=([^\s&#"'<>\\]++)""")
_ASSIGNMENT = re.compile(
    r""" ?[=:] {0,8}+(?:b?(\\{0,7}+["'])|(?![\w.]{1,100}+[(\[])([^\s,;&"'()<>\[\]{}=]++))"""
)
_UNLIKE_A_WORD = re.compile(r"(?=.{6})(?=.{0,100}[A-Za-z]).{0,100}?(?:\d|[^\W_][-_+/@#$%!*]\w|[a-z][A-Z])")


@functools.cache
def _inside(slashes: int, quote: str) -> re.Pattern[str]:
    """What a string holds, given how many backslashes escape its quotes: 0, 1, 3... as JSON is nested in JSON."""
    escapes = rf"\\{{{2 * slashes + 2}}}|\\{{{2 * slashes + 1}}}{quote}|\\++[^{quote}\\]"
    # Single quotes may lie inside a JSON string, and must not run past its end.
    other = "'" if quote == '"' else r'"(?![\s,:\]}]|$)'
    return re.compile(rf"""(?:[^"'\\\n]++|{escapes}|{other})*+""")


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


def _by_name(text: str, at: int, reach: _Reach) -> Found:
    """The value after a name that has a hint at this place."""
    tail = _NAME_END.match(text, at)
    if tail is None or not (reach >= _CODE or tail[1] or text[tail.end()] == "="):
        return None
    end, before = tail.end(), text[max(at - 80, 0) : at][::-1]
    start = at - _NAME_START.match(before).end()  # type: ignore[union-attr]
    name, opener = text[start:end], text[start - 1 : start]
    if tail[1]:
        if not (reach >= _FIELDS and opener == tail[1][-1] and is_secret(name)):
            return None
        is_paired = reach >= _CODE and text.endswith(("(", "(b"), 0, start - 1)
        match = _PAIRED.match(text, tail.end(1)) if is_paired else None
        found = _string(text, match.end(), 0, match[1]) if match else _field(text, name, tail.end(1))
    elif opener in ("?", "&") or text.endswith("&amp;", 0, start) or _starts_fragment(text, start):
        name = unquote_plus(name)
        match = _PARAMETER.match(text, end) if is_secret_parameter(name) else None
        found = match and (*match.span(1), MASK)
    else:
        found = _assigned(text, name, start, end, reach) if reach >= _CODE and is_secret(name) else None
    return found if found and is_secret_parameter(name, text[found[0] : found[1]]) else None


def _starts_fragment(text: str, start: int) -> bool:
    """As in `/callback#access_token=`, and unlike a comment in code."""
    return start > 1 and text[start - 1] == "#" and (text[start - 2] == "/" or text[start - 2].isalnum())


def _assigned(text: str, name: str, start: int, end: int, reach: _Reach) -> Found:
    """The value that XML, a cookie header, a command line or an assignment gives to a secret name."""
    if _TAG_START.search(text, max(start - 42, 0), start):
        match = _ELEMENT.match(text, end) if reach is _ANY else None
        return match and (*match.span(1 if match[1] else 2), MASK)
    if name.lower().endswith("cookie") and (match := _COOKIES.match(text, end)):
        return (*match.span(1), MASK)
    match = _ASSIGNMENT.match(text, end) or (_OPTION.match(text, end) if name.startswith("--") else None)
    ends_a_phrase = text[max(start - 2, 0) : start].removesuffix(" ").isalpha()
    if match and match[1]:
        ends_a_string = match[0][:-1] == ":" and (ends_a_phrase or text.endswith(match[1], 0, start))
        if reach is _CODE and ends_a_string:  # as in `title="New password:"`
            return None
        return _string(text, match.end(), len(match[1]) - 1, match[1][-1])
    if match is None or match[2] in ("None", "True", "False", "null"):
        return None
    # As in "first pass: done".
    may_be_prose = text[end] != "=" and (reach is _CODE or (ends_a_phrase and name.lower() == "pass"))
    return None if may_be_prose and not _UNLIKE_A_WORD.match(match[2]) else (*match.span(2), MASK)


def _field(text: str, name: str, at: int) -> Found:
    named = _NAMED_VALUE.match(text, at)
    match = _FIELD.match(text, named.end() if named else at)
    if match is None:
        return None
    if match[2]:
        return _string(text, match.end(), len(match[1]), match[2])
    quote = text[text.rindex(name, 0, at) + len(name) : at]
    return (*match.span(3), f"{quote}{MASK}{quote}") if is_secret(name, 0) else None


def _string(text: str, start: int, slashes: int, quote: str) -> Found:
    match = _inside(slashes, quote).match(text, start)
    return (start, match.end(), MASK) if match and match[0] else None


_RULES: dict[str, Rule | None] = {
    **{start: _by_shape(start, rest) for start, rest in _KEY_SHAPES.items()},
    "eyJ": _by_pattern(_JWT),
    "-----BEGIN ": _by_pattern(_PRIVATE_KEY),
    "earer ": _by_pattern(_BEARER),
    "uthorization: ": _by_pattern(_AUTHORIZATION),
    "://": _by_pattern(_URL_PASSWORD),
    **dict.fromkeys(_NAME_HINTS),
}
_RULE_LIST = list(_RULES.values())
_search = BytesAhoCorasick(
    [hint.encode() for hint in (*_RULES, *markup.HINTS)], MatchKind.LeftmostLongest, Implementation.DFA
).find_matches_as_indexes
_LONGEST_HINT = max(map(len, (*_RULES, *markup.HINTS)))
_WINDOW = 256 * 1024

_Hint = tuple[int, int, int]  # its number, its start and its end


def _hints(text: str | bytes) -> Iterable[_Hint]:
    # A byte for each character keeps the positions. Given `bytes`, the search would give up the GIL.
    view = memoryview(text.encode("latin-1", "replace") if isinstance(text, str) else text)
    return _search(view) if len(view) <= _WINDOW else _hints_by_window(view)


def _hints_by_window(view: memoryview) -> Iterator[_Hint]:
    """A hint takes some forty times the memory of its text, so those of a long one are not all held at once."""
    for start in range(0, len(view), _WINDOW):
        found = _search(view[start : start + _WINDOW + _LONGEST_HINT])
        yield from ((index, start + at, start + end) for index, at, end in found if at < _WINDOW)


def _mask(text: str, reach: _Reach, learn: markup.Learn = len) -> str:
    if not (hints := _hints(text)):
        return text
    if reach >= _FIELDS and max(hints, default=(0,))[0] >= len(_RULE_LIST):
        hints = _hints(text := markup.mask_markup(text, learn))
    elif len(text) > _WINDOW:  # A long text's can be read only once.
        hints = _hints(text)
    pieces: list[str] = []
    done = 0
    for index, at, _ in hints:
        if at >= done and index < len(_RULE_LIST):
            rule = _RULE_LIST[index]
            if stretch := rule(text, at) if rule else _by_name(text, at, reach):
                pieces += (text[done : stretch[0]], stretch[2])
                done = stretch[1]
    return "".join([*pieces, text[done:]]) if pieces else text


def may_hold_secrets(text: str | bytes) -> bool:
    """False promises that masking changes nothing, in the text or in the JSON that it spells."""
    return any(_hints(text))


def mask_keys(text: str) -> str:
    """Mask known key shapes and the secrets in URLs, and nothing by a field's name: safe for tool schemas."""
    return _mask(text, _URLS)


def mask_text(text: str) -> str:
    """Mask also the secret fields of any JSON or HTML form that the text quotes. JSON text stays valid."""
    return _mask(text, _FIELDS)


def mask_page(text: str, learn: markup.Learn = len) -> str:
    """Mask also assignments that cannot be prose: for pages and event streams, which mix the two.

    `learn` is given what each secret field of the markup held.
    """
    return _mask(text, _CODE, learn)


def mask_message(text: str) -> str:
    """Mask also `password: word` and `<password>`: for logs, errors and bodies. A prompt's may be prose."""
    return _mask(text, _ANY)
