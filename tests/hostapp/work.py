"""What the background tests' jobs do: one query, one log line and one run."""

import logging

from django.db import connection

import traces


def work(name, fail=False):
    with traces.run(name), connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        logging.getLogger("hostapp.work").warning("working on %s", name)
    if fail:
        raise ValueError("the job broke")
    return name
