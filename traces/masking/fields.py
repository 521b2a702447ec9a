"""Finds the value that follows a secret name, in JSON, URLs, XML, command lines and assignments."""

import enum
import functools
import re
from urllib.parse import unquote_plus

from traces.masking.names import MASK, Found, is_secret, is_secret_parameter


class Reach(enum.IntEnum):
    """How much a name may mask. Each level takes in those before it."""

    URLS = 0
    FIELDS = 1  # `"password": "x"`, and a form's fields
    CODE = 2  # `password=x`, `password: "x"` and `password: hunter2`
    ANY = 3  # `password: x` and `<password>x</password>`


URLS, FIELDS, CODE, ANY = Reach

# Every secret name holds one of these.
HINTS = (
    *("pass", "Pass", "ecret", "token", "Token", "ookie", "redential", "uthorization"),
    *("PASS", "ECRET", "TOKEN", "OOKIE", "REDENTIAL", "UTHORIZATION"),
    *("key", "Key", "KEY", "pw", "Pw", "PW", "psw", "Psw", "PSW", "srf", "SRF"),
    *("jwt", "Jwt", "JWT", "otp", "Otp", "OTP"),
    *("ecovery", "ackup", "nused", "erifier", "ECOVERY", "ACKUP", "NUSED", "ERIFIER"),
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


def by_name(text: str, at: int, reach: Reach) -> Found:
    """The value after a name that has a hint at this place."""
    tail = _NAME_END.match(text, at)
    if tail is None or not (reach >= CODE or tail[1] or text[tail.end()] == "="):
        return None
    end, before = tail.end(), text[max(at - 80, 0) : at][::-1]
    start = at - _NAME_START.match(before).end()  # type: ignore[union-attr]
    name, opener = text[start:end], text[start - 1 : start]
    if tail[1]:
        if not (reach >= FIELDS and opener == tail[1][-1] and is_secret(name)):
            return None
        is_paired = reach >= CODE and text.endswith(("(", "(b"), 0, start - 1)
        match = _PAIRED.match(text, tail.end(1)) if is_paired else None
        found = _string(text, match.end(), 0, match[1]) if match else _field(text, name, tail.end(1))
    elif opener in ("?", "&") or text.endswith("&amp;", 0, start) or _starts_fragment(text, start):
        name = unquote_plus(name)
        match = _PARAMETER.match(text, end) if is_secret_parameter(name) else None
        found = match and (*match.span(1), MASK)
    else:
        found = _assigned(text, name, start, end, reach) if reach >= CODE and is_secret(name) else None
    return found if found and is_secret_parameter(name, text[found[0] : found[1]]) else None


def _starts_fragment(text: str, start: int) -> bool:
    """As in `/callback#access_token=`, and unlike a comment in code."""
    return start > 1 and text[start - 1] == "#" and (text[start - 2] == "/" or text[start - 2].isalnum())


def _assigned(text: str, name: str, start: int, end: int, reach: Reach) -> Found:
    """The value that XML, a cookie header, a command line or an assignment gives to a secret name."""
    if _TAG_START.search(text, max(start - 42, 0), start):
        match = _ELEMENT.match(text, end) if reach is ANY else None
        return match and (*match.span(1 if match[1] else 2), MASK)
    if name.lower().endswith("cookie") and (match := _COOKIES.match(text, end)):
        return (*match.span(1), MASK)
    match = _ASSIGNMENT.match(text, end) or (_OPTION.match(text, end) if name.startswith("--") else None)
    ends_a_phrase = text[max(start - 2, 0) : start].removesuffix(" ").isalpha()
    if match and match[1]:
        ends_a_string = match[0][:-1] == ":" and (ends_a_phrase or text.endswith(match[1], 0, start))
        if reach is CODE and ends_a_string:  # as in `title="New password:"`
            return None
        return _string(text, match.end(), len(match[1]) - 1, match[1][-1])
    if match is None or match[2] in ("None", "True", "False", "null"):
        return None
    # As in "first pass: done".
    may_be_prose = text[end] != "=" and (reach is CODE or (ends_a_phrase and name.lower() == "pass"))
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
