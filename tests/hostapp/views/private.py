import logging

from django.core.cache import cache
from django.core.mail import send_mail
from django.db import connection
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

import traces
from tests.hostapp.models import Author
from tests.hostapp.sdks import openai_client


@csrf_exempt
def private(request):
    """Puts the request's body in every place that Warlock records, and then fails."""
    text = request.body.decode()
    for number in range(6):
        Author.objects.filter(name=f"{text} {number}").exists()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT '{text}'")
    logging.getLogger("shop").warning("Asked %s", text)
    cache.get(text)
    send_mail(text, text, "shop@example.com", ["reader@example.com"])
    with traces.run("support", attributes={"question": text}):
        openai_client().chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": text}]
        )
        raise ValueError(text)


urlpatterns = [path("private/", private)]
