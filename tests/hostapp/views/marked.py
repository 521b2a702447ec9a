import logging
from contextlib import suppress

from django.core.cache import cache
from django.core.mail import send_mail
from django.db import connection
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

import traces
from tests.hostapp.models import Author
from tests.hostapp.sdks import openai_client


def mark(place):
    """Put together here, because a traceback keeps the source lines around it."""
    return f"zq-{place}"


def converse():
    tool = {"name": "look", "description": mark("schema"), "parameters": {"type": "object"}}
    options = {"model": "gpt-4o-mini", "tools": [{"type": "function", "function": tool}]}
    messages = [{"role": "system", "content": mark("system")}, {"role": "user", "content": mark("prompt")}]
    asked = openai_client().chat.completions.create(messages=messages, **options).choices[0].message
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": mark("result")}
    openai_client().chat.completions.create(messages=[*messages, asked, result], **options)


@csrf_exempt
def marked(request):
    """Puts a text of its own in each place where a prompt could end up."""
    assert request.body
    Author.objects.filter(name=mark("parameter")).exists()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT '{mark('literal')}'")
    cache.get(mark("cache"))
    send_mail("Hello", mark("mail"), "shop@example.com", ["reader@example.com"])
    logging.getLogger("shop").warning(mark("log"), exc_info=KeyError(mark("traceback")))
    with suppress(ValueError), traces.run("support"):
        with suppress(Exception):
            converse()
        raise ValueError(mark("raised"))
    return HttpResponse(mark("reply"))


urlpatterns = [path("marked/", marked)]
