"""The Requests and Background tabs: a filtered list, and the selected record beside it."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.links import href
from devtools.views.records import detail, toolbar
from devtools.views.records.rows import row
from devtools.views.request_api import record_filter, record_or_404
from devtools.views.responses import render, wants
from traces.store import requests

SHARED_MENUS = [toolbar.LAST, toolbar.SLOW, toolbar.FINDING, toolbar.HAS_RUNS]
REQUEST_MENUS = [toolbar.METHOD, toolbar.STATUS, *SHARED_MENUS]
JOB_MENUS = [toolbar.KIND, toolbar.OUTCOME, *SHARED_MENUS]


def records_page(
    request: HttpRequest, record_id: str | None = None, background: bool = False
) -> HttpResponse:
    section = "background" if background else "requests"
    context = toolbar.context(request, *(("name", JOB_MENUS) if background else ("path", REQUEST_MENUS)))
    place = context["filters"] | {name: params.text(request, name) for name in ("offset", "limit")}
    context |= {
        "background": background,
        "selected": record_id and record_id.strip().lower(),
        "json_url": href(f"api/{section}", **context["filters"]),
        "close_url": href(section, **place),
    }
    if record_id and wants(request, "detail"):
        context |= detail.context(request, record_or_404(record_id))
    if wants(request, "list"):
        context |= _listing(request, background, section, place)
    return render(request, "records/page.html", context)


def _listing(request: HttpRequest, background: bool, section: str, place: dict[str, Any]) -> dict[str, Any]:
    where, window = record_filter(request, background), params.window(request, params.PAGE_SIZE)
    total, found = requests.page(where, window.limit, window.offset)
    return {
        "rows": [row(record, href(section, record["id"], **place)) for record in found],
        "total": total,
        "pager": window.pager(request, total),
    }
