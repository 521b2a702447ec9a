"""The Mail tab, and the preview of a mail's HTML, which runs nothing and loads nothing."""

import re

import nh3
from django.http import Http404, HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.links import href
from devtools.views.records.parts import entry_or_404
from devtools.views.request_api import record_or_404
from devtools.views.responses import render, wants
from traces.store import request_feeds

PREVIEW_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
# No policy stops a `<link rel=preconnect>`, or a link's lookup of its host, so the markup is cleaned as well.
_TAGS = nh3.ALLOWED_TAGS | {"style", "font", "main", "section", "tfoot", "big", "address", "button", "label"}
_ATTRIBUTES = {
    *("style", "class", "id", "dir", "lang", "title", "alt", "src", "href", "width", "height"),
    *("align", "valign", "bgcolor", "border", "cellpadding", "cellspacing", "colspan", "rowspan"),
    *("color", "face", "size", "role"),
}
# Mail's own styles come later, and win.
_PAGE = (
    '<!doctype html><html lang=""><meta charset="utf-8"><title>Mail preview</title>'
    "<style>html{background:#fff;color:#000;font-family:sans-serif}"
    "a{color:#00e;text-decoration:underline}</style>"
)
# The policy would refuse these too, but with an error in the console for each.
_REMOTE_STYLE = re.compile(r"""@import[^;<]*+;?|\burl\(\s*+(?!["']?data:)[^()<]*+\)""", re.IGNORECASE)
_STYLE_SHEET = re.compile(r"<style\b[^<]*+")


def mail_page(request: HttpRequest, record_id: str | None = None, index: int = 0) -> HttpResponse:
    window = params.window(request, params.PAGE_SIZE)
    place = {name: params.text(request, name) for name in ("offset", "limit")}
    context: dict[str, object] = {"close_url": href("mail", **place), "selected": record_id, "index": index}
    if record_id and wants(request, "detail"):
        record = record_or_404(record_id)
        context |= {"record": record, "entry": entry_or_404(record, "mails", index)}
    if wants(request, "list"):
        found = request_feeds.mails(window.limit, window.offset)
        rows = [(mail, href("mail", mail["record"]["id"], mail["index"], **place)) for mail in found["mails"]]
        context |= {"rows": rows, "total": found["total"], "pager": window.pager(request, found["total"])}
    return render(request, "records/mail.html", context)


def preview(request: HttpRequest, record_id: str, index: int) -> HttpResponse:
    html = entry_or_404(record_or_404(record_id), "mails", index).get("html")
    if html is None:
        raise Http404("This mail has no HTML version.")
    return HttpResponse(
        _PAGE + _inert(html),
        content_type="text/html; charset=utf-8",
        headers={"Content-Security-Policy": PREVIEW_POLICY, "X-DNS-Prefetch-Control": "off"},
    )


def _inert(html: str) -> str:
    cleaned = nh3.clean(
        html,
        tags=_TAGS,
        clean_content_tags={"script", "title"},
        attributes={"*": _ATTRIBUTES},
        attribute_filter=_local_only,
        url_schemes={"data"},
        link_rel=None,
    )
    return _STYLE_SHEET.sub(lambda sheet: _REMOTE_STYLE.sub("", sheet[0]), cleaned)


def _local_only(tag: str, name: str, value: str) -> str | None:
    if name == "href" or (name == "src" and not value.lstrip().lower().startswith("data:image/")):
        return None
    return _REMOTE_STYLE.sub("none", value) if name == "style" else value
