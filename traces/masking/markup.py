"""Finds credentials in HTML: in the fields of a form, and in JSON that a page shows escaped."""

import re
from collections.abc import Callable

from traces.masking.names import MASK, is_secret

Learn = Callable[[str], object]

# What a text must hold for `mask_markup` to change it.
HINTS = (
    *(
        f"<{spell(tag)}"
        for tag in ("input", "meta", "textarea")
        for spell in (str.lower, str.upper, str.title)
    ),
    *(f"{quote}:" for quote in ("&quot;", "&#34;", "&#x27;", "&#39;")),
)

# A tag always matches, even cut off, so no text is read twice. Quotes have backslashes inside JSON.
_TAG = re.compile(
    r"""<(input|meta|textarea)(\s(?:[^<>"']++|"[^"]*+"|'[^']*+'|["'])*+)(?:>([^<]*+))?""", re.IGNORECASE
)
# A value stops at a double quote, which may end a JSON string that holds the markup.
_CHARACTER = r'(?:[^"\\]|\\++[^"\\])'
_ATTRIBUTE = re.compile(
    r"""(?<![\w:.@-])(?P<name>[\w:.@-]++)\s*+=\s*+"""
    rf"""(?:(?P<quote>\\{{0,7}}+["'])(?P<quoted>(?:(?!(?P=quote)){_CHARACTER})*+)|(?P<bare>[^\s"'\\]++))"""
)
_CONTENT = re.compile(rf"[^<]++(?=</)|{_CHARACTER}*+")
_ESCAPED_FIELD = re.compile(
    rf"(&quot;|&#34;|&#x27;|&#39;)([\w.-]{{1,80}}+)\1:\s{{0,40}}+\1((?:(?!\1|[<\n]){_CHARACTER})++)"
)
# A template's placeholder, or what lies between two strings of JSON.
_NO_VALUE = re.compile(r"\s*+(?:\$?\{.*\}\s*+|[,:\]}](?:[-+\s\d.,:\[\]{}eE]|true|false|null)*+)?", re.DOTALL)
_LABELS = ("name", "autocomplete", "property")
_NOT_TYPED = frozenset({"submit", "button", "reset", "image", "checkbox", "radio"})


def mask_markup(text: str, learn: Learn) -> str:
    """`learn` is given each value that is masked, as it was written."""

    def mask(match: re.Match[str]) -> str:
        span = _secret_of_tag(match) if match.re is _TAG else _secret_of_field(match)
        if span is None or _NO_VALUE.fullmatch(value := match.string[span[0] : span[1]]):
            return match[0]
        learn(value)
        return match.string[match.start() : span[0]] + MASK + match.string[span[1] : match.end()]

    return _ESCAPED_FIELD.sub(mask, _TAG.sub(mask, text))


def _secret_of_field(field: re.Match[str]) -> tuple[int, int] | None:
    return field.span(3) if is_secret(field[2], field[3]) else None


def _secret_of_tag(tag: re.Match[str]) -> tuple[int, int] | None:
    text, element = tag.string, tag[1].lower()
    spans = {
        attribute["name"].lower(): attribute.span("quoted" if attribute["quote"] else "bare")
        for attribute in _ATTRIBUTE.finditer(text, *tag.span(2))
    }
    values = {name: text[start:end].strip() for name, (start, end) in spans.items()}
    kind = values.get("type", "").lower()
    labels = [values[name] for name in _LABELS if name in values] or [values.get("id", "")]
    if kind != "password" and (kind in _NOT_TYPED or not any(map(is_secret, labels))):
        return None
    if element != "textarea":
        return spans.get("content" if element == "meta" else "value")
    content = (
        _CONTENT.match(text, tag.start(3), tag.end(3) + 2 * text.startswith("</", tag.end(3)))
        if tag[3]
        else None
    )
    return content and content.span()
