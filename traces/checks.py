"""System checks for the `WARLOCK` setting. Both apps import this module, which registers them once."""

from typing import Any

from django.conf import settings
from django.core import checks

from traces import conf


@checks.register("warlock")
def check_settings(**_: Any) -> list[checks.CheckMessage]:
    # With DEBUG off Warlock does nothing, so its settings must not stop a deployment.
    level, code = (checks.Error, "warlock.E001") if settings.DEBUG else (checks.Warning, "warlock.W001")
    return [level(problem, hint=fix, id=code) for problem, fix in conf.problems()]


@checks.register("warlock")
def check_otlp_output(**_: Any) -> list[checks.CheckMessage]:
    output = conf.current().otlp_output
    if settings.DEBUG and output and output.protobuf:
        from traces.otlp.spans import PROTOBUF, MissingExtra, encoding

        try:
            encoding(PROTOBUF)
        except MissingExtra as error:
            return [checks.Warning("WARLOCK['OTLP_OUTPUT'] cannot send.", hint=str(error), id="warlock.W010")]
    return []
