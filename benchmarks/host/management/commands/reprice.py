from django.core.management import BaseCommand
from django.db import connection

from benchmarks.host import site


class Command(BaseCommand):
    help = "Runs many queries."

    def add_arguments(self, parser):
        parser.add_argument("queries", type=int)

    def handle(self, queries, **options):
        with connection.cursor() as cursor:
            for n in range(queries):
                cursor.execute("SELECT name, price FROM host_product WHERE id = %s", [n % site.PRODUCTS + 1])
                cursor.fetchone()
