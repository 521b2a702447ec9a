from django.apps import AppConfig

from traces import capture, checks, conf  # noqa: F401


class TracesConfig(AppConfig):
    name = "traces"
    label = "warlock_traces"
    verbose_name = "Warlock AI capture"

    def ready(self) -> None:
        conf.installed = True
        capture.install()
