"""The Django app that installs the dashboard."""

from django.apps import AppConfig

import traces.checks  # noqa: F401 - the WARLOCK setting is checked even if "traces" is not installed


class DevtoolsConfig(AppConfig):
    name = "devtools"
    verbose_name = "Warlock dashboard"
