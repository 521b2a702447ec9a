"""The filters above a list. They live in the address, which may hold values that no menu offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

from devtools.views import params
from devtools.views.findings import FINDINGS
from devtools.views.links import here
from traces.store.runs import STATUSES

# Filters that other pages link to, and that have no field.
CHIPS = {"route": "Route", "requestId": "Request", "since": "From", "until": "Before"}


@dataclass(frozen=True)
class Menu:
    name: str
    label: str
    options: Mapping[str, str]


def _same(*values: str) -> dict[str, str]:
    return {value: value for value in values}


METHOD = Menu("method", "Method", _same("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"))
STATUS = Menu("status", "Status", _same("2xx", "3xx", "4xx", "5xx"))
KIND = Menu(
    "kind",
    "Kind",
    {"celery": "Celery task", "task": "Django task", "command": "Command", "message": "Consumer message"},
)
OUTCOME = Menu("outcome", "Outcome", {status: status.title() for status in STATUSES})
LAST = Menu(
    "last", "Time", {"5m": "Last 5 minutes", "1h": "Last hour", "24h": "Last 24 hours", "7d": "Last 7 days"}
)
SLOW = Menu(
    "minDuration",
    "Duration",
    {"100": "100 ms or more", "500": "500 ms or more", "1000": "1 s or more", "5000": "5 s or more"},
)
FINDING = Menu(
    "finding",
    "Findings",
    {"any": "Any finding"} | {kind: label[0].upper() + label[1:] for kind, (label, _) in FINDINGS.items()},
)
HAS_RUNS = Menu("hasRuns", "AI runs", {"true": "Has AI runs", "false": "No AI runs"})


def context(
    request: HttpRequest, search: str, menus: list[Menu], chips: Mapping[str, str] = CHIPS
) -> dict[str, Any]:
    """For `records/filters.html`. `search` names the text field, and `filters` holds all that are set."""
    names = [search, *(menu.name for menu in menus), *chips]
    given = {name: value for name in names if (value := params.text(request, name))}
    return {
        "filters": given,
        "search": {
            "name": search,
            "value": given.get(search, ""),
            "what": "message" if search == "q" else search,
        },
        "menus": [(menu, _options(menu, given.get(menu.name))) for menu in menus],
        "chips": [
            (name, label, given[name], here(request, **{name: None}, offset=None))
            for name, label in chips.items()
            if name in given
        ],
    }


def _options(menu: Menu, chosen: str | None) -> list[tuple[str, str, bool]]:
    options = [(value, text, value.lower() == (chosen or "").lower()) for value, text in menu.options.items()]
    offered = not chosen or any(selected for _, _, selected in options)
    return options if offered else [*options, (chosen or "", chosen or "", True)]
