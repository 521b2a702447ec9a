"""A view for each button of the desk's page."""

import asyncio
import base64
import uuid
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import openai
from django.conf import settings
from django.http import StreamingHttpResponse
from django.views.decorators.http import require_POST

import traces
from example.desk import assistant
from example.desk.clients import anthropic_client, openai_client, openai_options
from example.desk.models import Conversation
from example.desk.prompts import opening, system_prompt
from example.desk.replies import show, transcript
from example.desk.triage import triage

PHOTO = Path(__file__).parent / "static" / "desk" / "parcel.png"
jobs = ThreadPoolExecutor(max_workers=1)


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    shows: str
    view: Callable
    scripted_only: bool


SCENARIOS: list[Scenario] = []


def scenario(title: str, shows: str, *, scripted_only: bool = False):
    def register(view):
        name = view.__name__.replace("_", "-")
        SCENARIOS.append(Scenario(name, title, shows, require_POST(view), scripted_only))
        return view

    return register


def converse(request, name: str, question: str):
    conversation = Conversation()
    assistant.ask(conversation, question, name=name)
    return transcript(request, conversation)


@scenario("Tool loop", "Four rounds, with SQL, an N+1 query, the cache, logs and a mail inside the tools.")
def tool_loop(request):
    return converse(request, "Trace a late order", "Where is order 1042? Please email me the details.")


@traces.run("Explain returns")
async def explain_returns() -> AsyncIterator[str]:
    async with openai.AsyncOpenAI(**openai_options()) as client:
        stream = await client.chat.completions.create(
            model=settings.DESK_MODEL,
            messages=opening("How do I return something?"),
            stream=True,
            stream_options={"include_usage": True},
            max_completion_tokens=400,
        )
        async with stream:
            async for chunk in stream:
                if chunk.choices and chunk.choices[0].delta.content:
                    yield chunk.choices[0].delta.content


@scenario("Streamed answer", "A call inside a streaming response, with its time to first token.")
async def streamed(request):
    return StreamingHttpResponse(explain_returns(), content_type="text/plain; charset=utf-8")


@scenario(
    "429, then success", "A retry that the SDK hides, and the second that it costs.", scripted_only=True
)
def retry(request):
    # No traces.run here: Warlock sees plain SDK calls too.
    question = "Do gift cards expire?"
    completion = openai_client().chat.completions.create(
        model=settings.DESK_MODEL, messages=opening(question)
    )
    return show(request, question, completion.choices[0].message.content)


@scenario("Cut-off answer", "The token limit ends the answer early, and the app never notices.")
def cut_off(request):
    question = "How do I return something?"
    with traces.run("Short answer"):
        completion = openai_client().chat.completions.create(
            model=settings.DESK_MODEL, messages=opening(question), max_completion_tokens=24
        )
    return show(request, question, completion.choices[0].message.content)


@scenario("Failure", "The provider refuses a model that no longer exists.")
def failure(request):
    question = "Do you ship abroad?"
    try:
        with traces.run("Shipping question"):
            completion = openai_client().chat.completions.create(
                model=f"{settings.DESK_MODEL}-retired", messages=opening(question)
            )
    except openai.APIError as error:
        return show(request, question, note=f"The call failed with {type(error).__name__}.", status=502)
    return show(request, question, completion.choices[0].message.content)


@scenario("Cancellation", "The app gives up in mid-stream. The text that arrived is kept.")
async def cancellation(request):
    words, note = [], ""
    try:
        async with asyncio.timeout(None) as patience:
            async for word in explain_returns():
                words.append(word)
                if len(words) == 12:
                    patience.reschedule(asyncio.get_running_loop().time())
    except TimeoutError:
        note = "The app stopped waiting."
    return show(request, "How do I return something?", "".join(words), note=note)


@scenario("Background job", "Work that outlives the response, and still leads back to its request.")
def background_job(request):
    jobs.submit(triage, traces.current_request_id())
    return show(request, note="Triage has started. Its run appears when it ends.", status=202)


@scenario("Changed tool schema", "A tool is redefined between rounds 2 and 3.")
def schema_change(request):
    return converse(request, "Arrange an exchange", "Can I exchange the jacket in order 1044 for a size L?")


@scenario("Model hand-over", "A larger model of another provider takes over.", scripted_only=True)
def hand_over(request):
    question, follow_up = "A seam of my tent has opened. Is that covered?", "Please ask a specialist."
    with traces.run("Warranty claim", session_id=uuid.uuid4()):
        messages = opening(question)
        completion = openai_client().chat.completions.create(model=settings.DESK_MODEL, messages=messages)
        first = completion.choices[0].message.content
        second = anthropic_client().messages.create(
            model=settings.DESK_SPECIALIST_MODEL,
            system=[{"type": "text", "text": system_prompt(), "cache_control": {"type": "ephemeral"}}],
            messages=[
                messages[1],
                {"role": "assistant", "content": first},
                {"role": "user", "content": follow_up},
            ],
            thinking={"type": "adaptive"},
            max_tokens=2048,
        )
    return show(request, question, first, follow_up, second.content[-1].text)


@scenario("Cache miss", "The time in the system prompt spoils the prompt cache on every call.")
def cache_miss(request):
    history = []
    with traces.run("Opening hours", session_id=uuid.uuid4()):
        for question in ("When are you open?", "And do you ship abroad?"):
            history.append({"role": "user", "content": question})
            completion = openai_client().chat.completions.create(
                model=settings.DESK_MODEL,
                messages=[{"role": "system", "content": system_prompt(with_time=True)}, *history],
            )
            history.append({"role": "assistant", "content": completion.choices[0].message.content})
    return show(request, *(message["content"] for message in history))


@scenario("Consent", "The model asks for a refund, and you approve or deny it.")
def consent(request):
    return converse(request, "Refund request", "I was charged twice for order 1043. Can I have a refund?")


@scenario("Image", "A photo in the prompt, shown as the model got it.")
def image(request):
    question = "Here is a photo of my parcel. Is it damaged?"
    photo = f"data:image/png;base64,{base64.b64encode(PHOTO.read_bytes()).decode()}"
    parts = [{"type": "text", "text": question}, {"type": "image_url", "image_url": {"url": photo}}]
    with traces.run("Assess damage"):
        completion = openai_client().chat.completions.create(
            model=settings.DESK_MODEL, messages=opening(parts)
        )
    return show(request, question, completion.choices[0].message.content)
