"""The Django app that installs the dashboard."""

from django.apps import AppConfig


class DevtoolsConfig(AppConfig):
    name = "devtools"
    verbose_name = "Warlock dashboard"
