"""The settings in force, each with where it comes from, and the facts of the store."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from devtools.source import editor
from traces import conf
from traces.store import erasure, folder, limits, runs
from traces.store.backend import FILE_NAME
from traces.store.connection import session
from traces.store.log import conversations, rows
from traces.store.request_filters import RecordFilter

Json = dict[str, Any]

# Each setting's name in JSON and in forms, and in `conf.Config`. In capitals, the latter is its WARLOCK key.
NAMES = {
    "recordContent": "record_content",
    "maxRequests": "max_requests",
    "maxTraces": "max_traces",
    "traceRetentionDays": "trace_retention_days",
    "editor": "editor",
    "editorPaths": "editor_paths",
}
_TABLE_BYTES = (
    "SELECT SUM(pg_total_relation_size(oid)) FROM pg_class "
    "WHERE relkind = 'r' AND starts_with(relname, 'warlock_') AND pg_table_is_visible(oid)"
)


def current() -> Json:
    with session():
        saved = limits.saved_settings()
        store = _postgresql() if conf.current().database else _sqlite()
        store |= {"wipePending": bool(saved.get(erasure.UNWIPED))}
        return {"store": store, "kept": _kept(), "settings": _settings(saved), "otlpOutput": _otlp_output()}


def _settings(saved: Mapping[str, Any]) -> Json:
    configured = limits.of_app(saved)._asdict() | editor.configured()._asdict()
    from_page = saved.get(limits.OVERRIDES, {}) | editor.chosen(saved)
    if not configured["record_content"]:
        from_page.pop("record_content", None)
    return {
        public: {
            "value": from_page.get(name, configured[name]),
            "source": "page" if name in from_page else _source(name, configured[name]),
            "configured": configured[name],
            "key": name.upper(),
        }
        for public, name in NAMES.items()
    }


def _source(name: str, value: object) -> str:
    """A `warlock` command has only the values that the app saved, and not the keys that it gave."""
    given = getattr(settings, "WARLOCK", {})
    is_given = isinstance(given, Mapping) and name.upper() in given
    return "settings" if is_given or value != getattr(conf.Config, name, {}) else "default"


def _sqlite() -> Json:
    data_dir = conf.current().data_dir
    return {
        "engine": "sqlite",
        "location": str(data_dir / FILE_NAME),
        "bytes": folder.size_on_disk(data_dir),
        "damagedCopies": len(folder.set_aside_files(data_dir)),
    }


def _postgresql() -> Json:
    """The place is asked of the server, so that it is right whatever options or variables led there."""
    with session() as connection:
        [(name, size)] = rows.select(f"SELECT current_database(), ({_TABLE_BYTES})")
        server = connection.connection.info
        return {
            "engine": "postgresql",
            "location": f"{name} on {server.host}:{server.port}",
            "bytes": int(size),
        }


def _kept() -> Json:
    requests, jobs = (RecordFilter(background).count() for background in (False, True))
    kept_runs = runs.aggregate(runs.RunFilter())["traces"]
    return conversations.counts() | {"requests": requests, "jobs": jobs, "runs": kept_runs}


def _otlp_output() -> Json:
    """Of this process. Only the host is named: the rest of the address may hold a credential."""
    if (destination := conf.current().otlp_output) is None:
        return {"on": False}
    return {"on": True, "host": urlsplit(destination.url).netloc, "content": destination.content}
