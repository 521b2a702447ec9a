"""The fragment of HTML that shows what was said."""

from django.shortcuts import render

from example.desk.models import Conversation


def show(request, *said: str | None, note: str = "", status: int = 200):
    """Render an exchange, in which the customer and the assistant take turns."""
    messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(said)]
    return render(request, "desk/messages.html", {"messages": messages, "note": note}, status=status)


def transcript(request, conversation: Conversation):
    context = {"conversation": conversation, "messages": conversation.messages}
    return render(request, "desk/messages.html", context)
