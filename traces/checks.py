"""System checks for the `WARLOCK` setting. Both apps import this module, which registers them once."""

import difflib
from importlib.util import find_spec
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
def check_providers(**_: Any) -> list[checks.CheckMessage]:
    """Only a warning, since an id may be a label of the user's own."""
    config = conf.current()
    if not (settings.DEBUG and config.providers):
        return []
    from traces.runs import rates

    priced = {name.partition("/")[0].lower() for name in config.prices if "/" in name}
    found: list[checks.CheckMessage] = []
    for provider in dict.fromkeys(config.providers.values()):
        if provider in priced or rates.is_known(provider):
            continue
        known = rates.known_providers()
        close = difflib.get_close_matches(provider, known, n=1)
        fix = f"Did you mean {close[0]!r}?" if close else f"Use one of {', '.join(known)}."
        found.append(
            checks.Warning(
                f"WARLOCK['PROVIDERS'] names {provider!r}, which the price list does not have.",
                hint=f"{fix} For a provider of your own, give its rates in PRICES as '{provider}/MODEL'.",
                id="warlock.W011",
            )
        )
    return found


@checks.register("warlock")
def check_patterns(**_: Any) -> list[checks.CheckMessage]:
    """Django's own ways to write a pattern, which match nothing here. Only a warning: 0.1.0 accepted them."""
    config = conf.current()
    mistakes = (
        ("IGNORE_PATHS", config.ignore_paths, "^", 'Use a glob pattern, such as "/health*".'),
        ("DASHBOARD_HOSTS", config.dashboard_hosts, ".", 'Give each name in full, such as "shop.test".'),
    )
    return [
        checks.Warning(f"WARLOCK[{key!r}] has {entry!r}, which matches nothing.", hint=fix, id="warlock.W012")
        for key, entries, sign, fix in mistakes
        for entry in entries
        if settings.DEBUG and entry.startswith(sign) and entry != ".localhost"
    ]


@checks.register("warlock")
def check_database(**_: Any) -> list[checks.CheckMessage]:
    database = conf.current().database
    if not (settings.DEBUG and database):
        return []
    if database["ENGINE"] in ("postgres", "postgresql"):
        fix = 'Write "ENGINE": "django.db.backends.postgresql".'
    elif not any(map(find_spec, ("psycopg", "psycopg2"))):
        fix = 'It needs the `postgresql` extra: pip install "path/to/django-warlock[postgresql]"'
    else:
        return []
    return [checks.Warning("WARLOCK['DATABASE'] cannot be used.", hint=fix, id="warlock.W013")]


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
