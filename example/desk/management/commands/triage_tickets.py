from django.core.management.base import BaseCommand

from example.desk.triage import triage


class Command(BaseCommand):
    help = "Give the oldest tickets a topic."

    def handle(self, *args, verbosity, **options):
        for ticket in triage():
            if verbosity:
                self.stdout.write(f"{ticket.topic:10}{ticket.subject}")
