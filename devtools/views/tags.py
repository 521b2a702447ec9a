"""Template tags for links and the shared components."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.template import Context, Library
from django.utils.html import format_html

from devtools.source import names
from devtools.views import assets, links
from devtools.views.dock import dock_context
from devtools.views.waterfall import Row

register = Library()

register.simple_tag(links.href, name="href")

STATUS_TONES = {"completed": "ok", "failed": "bad", "incomplete": "warn", "running": "busy"}
HTTP_TONES = {2: "ok", 4: "warn", 5: "bad"}
FINDINGS = {
    "truncated": ("cut off", "warn"),
    "retried": ("retried", "warn"),
    "cache-miss": ("cache miss", "warn"),
    "tool-loop": ("tool loop", "warn"),
    "tool-error": ("tool error", "bad"),
    "schema-changed": ("schema changed", "info"),
    "n-plus-one": ("N+1", "warn"),
    "duplicate-query": ("duplicate query", "warn"),
    "slow-query": ("slow query", "warn"),
}


@register.simple_tag(takes_context=True)
def here(context: Context, /, **changes: object) -> str:
    return links.here(context["request"], **changes)


@register.simple_tag
def asset(name: str) -> str:
    """A file under static/, at an address that the browser may cache for good."""
    return links.href(f"static/v{assets.version()}/{name}")


@register.simple_tag
@lru_cache
def icon(name: str) -> str:
    """A decorative icon from `partials/icons.html`."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag
def status(value: str, label: bool = False) -> str:
    """A status as a mark whose shape, not only its colour, tells it apart; with `label`, the word too."""
    shape = value if value in STATUS_TONES else "cancelled"
    return format_html(
        '<span class="status" data-tone="{0}" title="{1}">{2}<span class="{3}">{1}</span></span>',
        STATUS_TONES.get(value, "muted"),
        value,
        icon(shape),
        "status-word" if label else "sr-only",
    )


@register.simple_tag
def http_status(code: object) -> str:
    tone = HTTP_TONES.get(code // 100, "muted") if isinstance(code, int) else "muted"
    return format_html('<span class="badge mono" data-tone="{}">{}</span>', tone, code or "—")


@register.filter
def short_site(site: object) -> str:
    return names.short(str(site)) if site else ""


@register.simple_tag
def call_site(site: object, at: object = None, local: object = True, brief: bool = False) -> str:
    """A `file:line` that opens its source. `at` is when it ran; one that was not captured here is plain text."""
    if not site:
        return ""
    shown = str(site).replace("\\", "/").rpartition("/")[2] if brief else short_site(site)
    if not (local and names.is_captured(str(site))):
        return format_html('<code class="call-site" title="{}">{}</code>', site, shown)
    link = '<a class="call-site" href="{}" data-source title="{}">{}</a>'
    return format_html(link, links.href("source", site=site, at=at), site, shown)


@register.inclusion_tag("partials/copy.html")
def copy(text: object = "", label: str = "", url: str = "", what: str = "") -> dict[str, object]:
    """A button that copies `text`, or the body of `url`. Without a `label` it is an icon, named by `what`."""
    return {"text": text, "label": label, "url": url, "what": what}


@register.inclusion_tag("partials/pairs.html")
def key_values(mapping: Mapping[str, object] | None) -> dict[str, object]:
    """Recorded keys and values as a table. Values that are not text are shown as JSON."""
    return {"pairs": [(key, _as_text(value)) for key, value in (mapping or {}).items()]}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


@register.inclusion_tag("partials/finding_badges.html")
def finding_badges(found: list[dict[str, Any]] | None) -> dict[str, object]:
    """One badge for each kind of finding, with a count where it repeats."""
    kinds: dict[str, dict[str, Any]] = {}
    for finding in found or ():
        badge = kinds.setdefault(finding["kind"], {**_labelled(finding), "count": 0})
        badge["count"] += finding.get("times", 1)
    return {"findings": kinds.values()}


@register.inclusion_tag("partials/findings.html")
def findings(found: list[dict[str, Any]] | None, local: object = True) -> dict[str, object]:
    """Each finding as a sentence, linked to its `href` or else to the call that its `spanId` names."""
    return {"findings": [_labelled(f) | {"local": local and not f.get("reported")} for f in found or ()]}


def _labelled(finding: Mapping[str, Any]) -> dict[str, Any]:
    label, tone = FINDINGS.get(finding["kind"], (finding["kind"], "info"))
    return {**finding, "label": label, "tone": tone}


@register.inclusion_tag("partials/dock.html")
def dock() -> dict[str, object]:
    return dock_context()


@register.simple_block_tag(takes_context=True)
def waterfall_row(context: Context, content: str, row: Row) -> str:
    """One row of a waterfall. The block's content, or else `row.details_url`, is what it opens to."""
    assert context.template is not None
    template = context.template.engine.get_template("partials/waterfall_row.html")
    return template.render(context.new({"row": row, "content": content if content.strip() else ""}))
