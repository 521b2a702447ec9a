"""Hooks that give work outside requests a record of its own, or keep it linked to its request."""

# The module to wait for, and the module here whose `attach(module)` hooks it.
HOOKS = {
    "celery.signals": "celery",
    "channels.consumer": "consumers",
    "concurrent.futures.thread": "pools",
    "django.core.management.base": "commands",
    "django.tasks.signals": "tasks",
    "django_tasks.signals": "tasks",
    "multiprocessing.pool": "pools",
    "rq.worker": "rq",
}
