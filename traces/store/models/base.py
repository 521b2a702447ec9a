"""Models in a registry of their own, so that the host's migrations, admin and test runs never meet them."""

from typing import Any, ClassVar

from django.apps.registry import Apps
from django.db import models

from traces.store.backend import ALIAS
from traces.store.schema import APP_LABEL

registry = Apps(installed_apps=())


class _Manager(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().using(ALIAS)


class Table(models.Model):
    """Read rows with `values` or `values_list`, and write them through a `Batch`.

    An instance would send `post_init` and `post_save` to the host's receivers, so none is ever made.
    """

    objects: ClassVar[models.Manager[Any]] = _Manager()

    class Meta:
        abstract = True
        apps = registry
        app_label = APP_LABEL


def sparse_index(name: str, field: str) -> models.Index:
    """An index that costs nothing for the rows that leave the field empty."""
    return models.Index(fields=[field], name=name, condition=models.Q(**{f"{field}__isnull": False}))
