"""Template renders. A top-level render's text is also noted as a section, in case it is sent to a model."""

import functools
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from wrapt import register_post_import_hook

from devtools.copies.origin import rendering
from devtools.timeline import active_timeline
from traces.safety import guard, guarded
from traces.sections import TEMPLATE, section
from traces.snapshot import text_of


def _watch(owner: Any, name_of: Callable[[Any], object]) -> None:
    render = owner.render

    @functools.wraps(render)
    def watched(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not settings.DEBUG:
            return render(self, *args, **kwargs)
        output, depth = None, rendering.get()
        token, started_at = rendering.set(depth + 1), time.time()
        try:
            output = render(self, *args, **kwargs)
        finally:
            rendering.reset(token)
            with guard("watching a template"):
                _note(text_of(name_of(self)), depth, output, started_at)
        return output

    owner.render = watched


def _note(name: str | None, depth: int, output: object, started_at: float) -> None:
    seconds = time.time() - started_at
    if (timeline := active_timeline()) and timeline.admits("templates", notable=depth == 0):
        timeline.add("templates", started_at, seconds, (name, depth))
    if depth == 0 and isinstance(output, str):
        section(output, origin=TEMPLATE, label=name)


@guarded
def _watch_django(module: Any) -> None:
    _watch(module.Template, lambda template: template.name)


@guarded
def _watch_jinja(module: Any) -> None:
    _watch(module.Template, lambda template: template.template.name)


def attach() -> None:
    register_post_import_hook(_watch_django, "django.template.base")
    register_post_import_hook(_watch_jinja, "django.template.backends.jinja2")
