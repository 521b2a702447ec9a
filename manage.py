#!/usr/bin/env python
"""Runs the example project: `python manage.py runserver`."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "example.settings"
    # RUN_MAIN marks the child that the autoreloader starts again at every save.
    if sys.argv[1:2] == ["runserver"] and "RUN_MAIN" not in os.environ:
        from example.first_run import prepare

        prepare()
    execute_from_command_line(sys.argv)
