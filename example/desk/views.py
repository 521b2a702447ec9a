import uuid

from django.conf import settings
from django.http import HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from example.desk import assistant
from example.desk.models import Conversation, Order, Ticket
from example.desk.replies import transcript
from example.desk.scenarios import SCENARIOS


def page(request, template, **context):
    return render(request, template, {"is_scripted": not settings.DESK_OPENAI_URL, **context})


def desk(request):
    orders = Order.objects.order_by("number")
    tickets = Ticket.objects.select_related("order").order_by("pk")
    return page(request, "desk/desk.html", scenarios=SCENARIOS, orders=orders, tickets=tickets)


def new_chat(request):
    return redirect("chat", uuid.uuid4())


def chat(request, id):
    conversation = Conversation.objects.filter(id=id).first() or Conversation(id=id)
    if request.method != "POST":
        return page(request, "desk/chat.html", conversation=conversation, messages=conversation.messages)
    if not (question := request.POST.get("question", "").strip()):
        return HttpResponseBadRequest("Type a question first.")
    assistant.ask(conversation, question)
    return transcript(request, conversation)


@require_POST
def decide(request, id):
    conversation = get_object_or_404(Conversation, id=id)
    if conversation.waiting_calls:
        assistant.decide(conversation, approved=request.POST.get("decision") == "approve")
    return transcript(request, conversation)
