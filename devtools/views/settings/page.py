"""The Settings page. Each of its forms is a plain POST that comes back to it."""

from typing import Any
from urllib.parse import parse_qsl

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from devtools.views.links import href
from devtools.views.responses import failure, render
from devtools.views.routing import accepts, storeless
from devtools.views.settings import changes, state
from devtools.views.settings.api import body_of
from traces import conf, editors
from traces.store import retention
from traces.store.errors import StoreUnavailable

# Each limit's label, what it counts, and its unit.
LIMITS = {
    "maxTraces": (
        "Model traces",
        "Dropped by whole conversations. One-call ones count apart.",
        "kept",
    ),
    "traceRetentionDays": ("Age of a conversation", "Counted from its last event, or its import.", "days"),
    "maxRequests": ("Requests, jobs and runs", "Each of the three is counted separately.", "kept"),
}
DONE = {
    "saved": "Saved. It holds for every process that shares this store.",
    "reset": "Reset. The app's own setting holds again.",
    "deleted": "All traces and HTTP bodies are deleted.",
    "stopped": "Recording is off. All traces and HTTP bodies are deleted.",
    "started": "Recording is on.",
}
CUSTOM = "custom"


@storeless
@accepts("GET", "POST")
def settings_page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _show(request, {"done": DONE.get(request.GET.get("done", ""))})
    form = dict(parse_qsl(body_of(request).decode(errors="replace"), keep_blank_values=True))
    try:
        done = _submit(form)
    except changes.WrongValues as wrong:
        return _show(request, {"typed": form, "fixes": wrong.fixes, "problem": "Nothing was changed."}, 400)
    except StoreUnavailable as error:
        return _show(request, {"problem": str(error)}, 503)
    return HttpResponseRedirect(href("settings", done=done), status=303)


def _submit(form: dict[str, str]) -> str:
    """Do what the form asks, and return its key in `DONE`."""
    action, quoted = form.get("action"), "quoted" in form
    given: dict[str, Any] = {name: value for name, value in form.items() if name in state.NAMES}
    if action == "delete":
        retention.delete_content(quoted=quoted)
        return "deleted"
    if action == "reset":
        changes.apply(dict.fromkeys(given), quoted=False)
        return "reset"
    changes.apply(given | _editor(form), quoted=quoted)
    if given.get("recordContent"):
        return "started" if changes.switch(given["recordContent"]) else "stopped"
    return "saved"


def _editor(form: dict[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if form.get("editor") == CUSTOM:
        found["editor"] = form.get("pattern", "").strip() or CUSTOM
    if "editorPaths" in form:
        pairs = (line.partition("=") for line in form["editorPaths"].splitlines() if line.strip())
        found["editorPaths"] = {inside: outside for inside, _, outside in pairs}
    return found


def _show(request: HttpRequest, outcome: dict[str, Any], status: int = 200) -> HttpResponse:
    try:
        now = state.current()
    except StoreUnavailable as error:
        return failure(request, 503, str(error))
    typed, fixes = outcome.get("typed", {}), outcome.get("fixes", {})
    fields = {
        name: setting
        | {"name": name, "text": typed.get(name, _text(setting["value"])), "fix": fixes.get(name)}
        for name, setting in now["settings"].items()
    }
    chosen = fields["editor"]["text"]
    context = {
        "fields": fields,
        "limits": [(fields[name], *words) for name, words in LIMITS.items()],
        "presets": editors.PRESETS,
        "pattern": typed.get("pattern", "" if chosen in editors.PRESETS else chosen),
        "example_pattern": editors.EXAMPLE,
        "is_app": conf.role == "app",
    }
    return render(request, "settings/page.html", now | outcome | context, status=status)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{inside} = {outside}" for inside, outside in value.items())
    return f"{value:.12f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
