from django.core.management import BaseCommand

from tests.hostapp.work import work


class Command(BaseCommand):
    def add_arguments(self, parser):
        parser.add_argument("--password")
        parser.add_argument("--fail", action="store_true")

    def handle(self, *args, fail, **options):
        return work("digest", fail)
