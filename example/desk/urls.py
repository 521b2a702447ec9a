from django.urls import path

from example.desk import views
from example.desk.scenarios import SCENARIOS

urlpatterns = [
    path("", views.desk, name="desk"),
    path("chat/", views.new_chat, name="new-chat"),
    path("chat/<uuid:id>/", views.chat, name="chat"),
    path("chat/<uuid:id>/decide/", views.decide, name="decide"),
    *(path(f"scenarios/{scenario.name}/", scenario.view, name=scenario.name) for scenario in SCENARIOS),
]
