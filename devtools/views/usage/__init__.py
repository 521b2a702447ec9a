"""The Usage tab and its JSON."""

from django.urls import path

from devtools.views.usage import api, page

urlpatterns = [path("usage", page.usage_page), path("api/usage", api.usage_report)]
