"""Serves the `urlpatterns` of every module in views/, with no prefix."""

import pkgutil

from django.contrib import admin
from django.urls import include, path

from tests.hostapp import views

urlpatterns = [
    path("admin/", admin.site.urls),
    *(path("", include(f"{views.__name__}.{found.name}")) for found in pkgutil.iter_modules(views.__path__)),
]
