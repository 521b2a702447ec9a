"""The Settings page and its JSON: what is stored and where, the limits, the editor, and deleting."""

from django.urls import path

from devtools.views.settings import api, page

urlpatterns = [path("settings", page.settings_page), path("api/settings", api.settings_json)]
