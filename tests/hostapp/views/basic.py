from django.http import JsonResponse
from django.urls import path

from tests.hostapp.sdks import openai_client


def ping(request):
    return JsonResponse({"ok": True})


def ask(request):
    messages = [{"role": "user", "content": request.GET.get("q", "Hello")}]
    reply = openai_client().chat.completions.create(model="gpt-4o-mini", messages=messages)
    return JsonResponse({"answer": reply.choices[0].message.content})


urlpatterns = [path("ping/", ping), path("ask/", ask)]
