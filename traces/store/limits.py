"""The limits in force: the app's settings, saved in the store, under any set on the Settings page."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from traces import conf
from traces.formats.jsontext import loads
from traces.store.models.shared import Setting

APP = "limits.app"
OVERRIDES = "limits.overrides"


class Limits(NamedTuple):
    max_requests: int
    record_content: bool
    trace_retention_days: float
    max_traces: int


def _configured() -> dict[str, Any]:
    config = conf.current()
    return {name: getattr(config, name) for name in Limits._fields}


def own() -> dict[str, Any] | None:
    """The limits that this process should save. A `warlock` command has none of its own."""
    return _configured() if conf.role == "app" else None


def of_app(settings: Mapping[str, Any]) -> Limits:
    return Limits(**(own() or _configured() | settings.get(APP, {})))


def in_force(settings: Mapping[str, Any]) -> Limits:
    app = of_app(settings)
    limits = app._replace(**settings.get(OVERRIDES, {}))
    return limits._replace(record_content=app.record_content and limits.record_content)


def saved_settings() -> dict[str, Any]:
    """All that the store's settings table holds. Needs a session."""
    return {key: loads(data) for key, data in Setting.objects.values_list("key", "data")}
