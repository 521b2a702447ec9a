"""The Traces tab: conversations, their calls, and what each call showed the model."""

from django.urls import path

from devtools.views.conversations import call, comparing, page

urlpatterns = [
    path("traces", page.conversation_list),
    path("traces/<str:id>", page.conversation),
    path("traces/-/call", call.call_body),
    path("traces/-/tokens", call.token_bars),
    path("traces/-/messages", call.earlier_messages),
    path("traces/-/text", call.whole_text),
    path("traces/-/compare", comparing.compare),
    path("calls/<path:span_id>", page.call_in_conversation),
]
