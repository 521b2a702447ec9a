"""Small pieces of markup that many rows repeat: icons, statuses and call sites."""

from functools import lru_cache

from markupsafe import Markup, escape

from devtools.source import names
from devtools.views.links import href

STATUS_TONES = {"completed": "ok", "failed": "bad", "incomplete": "warn", "running": "busy"}
HTTP_TONES = {2: "ok", 4: "warn", 5: "bad"}


@lru_cache
def icon(name: str) -> Markup:
    """A decorative icon from `partials/icons.html`."""
    return Markup('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>').format(name)


@lru_cache
def status(value: str, label: bool = False) -> Markup:
    """A status as a mark whose shape, not only its colour, tells it apart; with `label`, the word too."""
    shape = value if value in STATUS_TONES else "cancelled"
    mark = Markup('<span class="status" data-tone="{0}" title="{1}">{2}<span class="{3}">{1}</span></span>')
    return mark.format(
        STATUS_TONES.get(value, "muted"), value, icon(shape), "status-word" if label else "sr-only"
    )


@lru_cache
def http_status(code: int | None) -> Markup:
    tone = HTTP_TONES.get(code // 100, "muted") if code else "muted"
    return Markup('<span class="badge mono" data-tone="{}">{}</span>').format(tone, code or "—")


def call_site(site: object, at: object = None, local: object = True, brief: bool = False) -> Markup:
    """A `file:line` that opens its source. `at` is when it ran; one that was not captured here is plain text."""
    site = str(site)
    shown = escape(site.replace("\\", "/").rpartition("/")[2] if brief else names.short(site))
    if not (local and names.is_captured(site)):
        return Markup(f'<code class="call-site" title="{escape(site)}">{shown}</code>')
    url = escape(href("source", site=site, at=at))
    return Markup(f'<a class="call-site" href="{url}" data-source title="{escape(site)}">{shown}</a>')
