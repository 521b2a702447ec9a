"""The tabs that show requests and background jobs, and their logs, mail and routes."""

from django.urls import path

from devtools.views.records import feeds, mail, page, parts

urlpatterns = [
    path("requests", page.records_page),
    path("requests/<str:record_id>", page.records_page),
    path("background", page.records_page, {"background": True}),
    path("background/<str:record_id>", page.records_page, {"background": True}),
    path("requests/<str:record_id>/rows", parts.later_rows),
    path("requests/<str:record_id>/fold/<str:row_id>", parts.fold),
    path("requests/<str:record_id>/curl", parts.curl),
    path("requests/<str:record_id>/exception", parts.exception),
    path("requests/<str:record_id>/<str:panel>/<int:index>", parts.entry),
    path("requests/<str:record_id>/queries/<int:index>/text", parts.query_text),
    path("requests/<str:record_id>/queries/<int:index>/explain", parts.plan),
    path("logs", feeds.logs_page),
    path("routes", feeds.routes_page),
    path("mail", mail.mail_page),
    path("mail/<str:record_id>/<int:index>", mail.mail_page),
    path("mail/<str:record_id>/<int:index>/preview", mail.preview),
]
