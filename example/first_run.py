"""Gets the example ready to serve: its tables, and a few records for the dashboard."""

import logging

import django
from django.conf import settings
from django.core.management import call_command
from django.urls import reverse

import traces

TOUR = ["cut-off", "retry", "cache-miss", "schema-change", "tool-loop"]


def prepare() -> None:
    is_first_run = not (settings.BASE_DIR / ".warlock").exists()
    settings.BASE_DIR.mkdir(parents=True, exist_ok=True)
    django.setup()
    call_command("migrate", verbosity=0)
    if is_first_run and not settings.DESK_OPENAI_URL:
        print("First run: playing a few scenarios, so that the dashboard has something to show.")
        take_tour()
    print("The support desk is at /, and Warlock at /__warlock.")


def take_tour() -> None:
    from django.test import Client

    logging.getLogger("example.desk").handlers = [logging.NullHandler()]
    call_command("triage_tickets", verbosity=0)
    client = Client(headers={"Host": "localhost"})
    for name in TOUR:
        client.post(reverse(name))
    traces.flush()
