"""The Django app that installs the dashboard."""

from django.apps import AppConfig
from django.conf import settings

import traces.checks  # noqa: F401 - the WARLOCK setting is checked even if "traces" is not installed
from devtools import checks, watchers  # noqa: F401


class DevtoolsConfig(AppConfig):
    name = "devtools"
    verbose_name = "Warlock dashboard"

    def ready(self) -> None:
        if settings.DEBUG:
            watchers.install()
