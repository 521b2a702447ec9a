import django

from tests.hostapp.work import work

if django.VERSION >= (6, 0):
    from django.tasks import task
else:
    from django_tasks import task


@task
def tidy(fail=False):
    return work("tidy", fail)
