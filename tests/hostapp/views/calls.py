"""Model calls in the places where a record is easily lost or mislinked."""

import threading

from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from tests.hostapp.models import Author
from tests.hostapp.sdks import openai_client

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def streamed(request):
    def chunks():
        yield "Thinking. "
        Author.objects.count()
        yield openai_client().chat.completions.create(**ASK).choices[0].message.content

    return StreamingHttpResponse(chunks())


async def streamed_async(request):
    import openai

    async def chunks():
        yield "Thinking. "
        await Author.objects.acount()
        async with openai.AsyncOpenAI() as client:
            yield (await client.chat.completions.create(**ASK)).choices[0].message.content

    return StreamingHttpResponse(chunks())


def first_word(request):
    for chunk in openai_client().chat.completions.create(**ASK, stream=True):
        if word := chunk.choices[0].delta.content:
            return HttpResponse(word)
    return HttpResponse()


def in_thread(request):
    thread = threading.Thread(target=lambda: openai_client().chat.completions.create(**ASK))
    thread.start()
    thread.join()
    return HttpResponse()


urlpatterns = [
    path(f"calls/{view.__name__}/", view) for view in (streamed, streamed_async, first_word, in_thread)
]
