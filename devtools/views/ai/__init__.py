"""The AI tab and its JSON. Neither ever carries content."""

from django.urls import path, re_path

from devtools.views.ai import api, page

urlpatterns = [
    path("", page.runs_page),
    path("ai", page.runs_page),
    path("ai/span", page.span_details),
    path("ai/spans", page.later_spans),
    path("api/ai", api.run_list),
    re_path(r"^api/ai/runs/(?P<trace_id>[\s\S]+)\Z", api.run_detail),
]
