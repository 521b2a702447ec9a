import ipaddress
import sys
from pathlib import Path

import pytest
from django.core import checks
from django.urls import clear_script_prefix, set_script_prefix

from traces import conf
from traces.conf_values import PARSERS


def findings():
    return [
        found for found in checks.run_checks(tags=["warlock"]) if found.id in ("warlock.E001", "warlock.W001")
    ]


@pytest.mark.parametrize(
    ("key", "value", "fix"),
    [
        ("MAX_REQUEST", 5, "MAX_REQUESTS"),
        ("max_traces", 5, "MAX_TRACES"),
        ("MAX_REQUESTS", "200", "without quotes"),
        ("MAX_REQUESTS", True, "whole number"),
        ("MAX_TRACES", 0, "whole number"),
        ("TRACE_RETENTION_DAYS", float("nan"), "days"),
        ("OBSERVE_ALL", "False", "True or False"),
        ("PATH", "/", "URL path"),
        ("DATABASE", "default", "ENGINE"),
        ("PRICES", {"mine": {"prompt": 1}}, "cache_read"),
        ("PRICES", {"mine": {"input": -1}}, "0 or more"),
        ("PROVIDERS", {"https://gateway.test/v1": "openai"}, "host name"),
        ("IGNORE_PATHS", "/health", "list of strings"),
        ("DASHBOARD_CLIENTS", ["docker"], "172.16.0.0/12"),
        ("DASHBOARD_HOSTS", ["*"], "host name"),
    ],
)
def test_a_mistake_is_a_system_check_with_its_fix(override, key, value, fix):
    override(WARLOCK={key: value})
    [found] = findings()
    assert (key in found.msg, fix in found.hint, found.is_serious()) == (True, True, True)


def test_a_mistake_does_not_stop_a_deployment(override):
    override(WARLOCK={"PATH": 5}, DEBUG=False)
    assert [found.is_serious() for found in findings()] == [False]


def test_values_are_read_as_people_type_them(override, tmp_path):
    given = {
        "PATH": " debug/warlock/ ",
        "DATA_DIR": "var/warlock",
        "PROVIDERS": {" Gateway.Test ": "OpenAI"},
        "DASHBOARD_CLIENTS": [" 172.17.0.1/16"],
        "DASHBOARD_HOSTS": ["Shop.Test. "],
        "IGNORE_PATHS": ["health/*", "/ping", "*.png"],
    }
    override(WARLOCK=given, BASE_DIR=str(tmp_path))
    config = conf.current()
    assert findings() == []
    assert (config.path, config.data_dir) == ("/debug/warlock", tmp_path / "var/warlock")
    assert (config.providers, config.dashboard_hosts) == ({"gateway.test": "openai"}, ("shop.test",))
    assert config.dashboard_clients == (ipaddress.ip_network("172.17.0.0/16"),)
    assert config.ignore_paths == ("/health/*", "/ping", "*.png")


def test_a_pattern_that_can_match_nothing_is_a_warning(override):
    override(WARLOCK={"IGNORE_PATHS": ["^/health", "/ping"], "DASHBOARD_HOSTS": [".test", ".localhost"]})
    path, host = [found for found in checks.run_checks(tags=["warlock"]) if found.id == "warlock.W012"]
    assert ("'^/health'" in path.msg, "'.test'" in host.msg, host.is_serious()) == (True, True, False)


@pytest.mark.parametrize(
    ("engine", "fix"),
    [("postgresql", "django.db.backends"), ("django.db.backends.postgresql", "pip install")],
)
def test_a_database_that_cannot_be_loaded_is_a_warning(override, monkeypatch, engine, fix):
    for driver in ("psycopg", "psycopg2"):
        monkeypatch.setitem(sys.modules, driver, None)
    override(WARLOCK={"DATABASE": {"ENGINE": engine}})
    [found] = [found for found in checks.run_checks(tags=["warlock"]) if found.id == "warlock.W013"]
    assert (fix in found.hint, found.is_serious()) == (True, False)


def test_a_mistyped_content_switch_stores_no_content(override):
    override(WARLOCK={"RECORD_CONTENT": "False"})
    assert conf.current().record_content is False


def test_every_setting_is_documented():
    page = (Path(__file__).parents[1] / "docs/settings.md").read_text()
    assert [key for key in PARSERS if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    ("provider", "fix"),
    [("antropic", "'anthropic'?"), ("zzz", "groq"), (" Groq", None), ("Bedrock", None), ("inhouse", None)],
)
def test_a_provider_with_no_prices_is_a_warning(override, provider, fix):
    override(WARLOCK={"PROVIDERS": {"gateway.test": provider}, "PRICES": {"InHouse/chat": {"input": 1}}})
    found = [found for found in checks.run_checks(tags=["warlock"]) if "PROVIDERS" in found.msg]
    assert [(fix in each.hint, each.is_serious()) for each in found] == [(True, False)] * bool(fix)


def test_an_unset_media_url_ignores_nothing_under_a_script_name(override):
    set_script_prefix("/shop/")
    try:
        override(STATIC_URL="static/", MEDIA_URL="")
        assert conf.current().ignore_paths == ("/shop/static/*", "/favicon.ico")
    finally:
        clear_script_prefix()
