"""Embeddings from OpenAI and its imitators, Gemini, Vertex and Ollama. The vectors are never decoded."""

from typing import Any

from traces.formats import gemini_content, parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.errors import fail
from traces.formats.model_urls import is_versioned, model_in
from traces.formats.neutral import Answer, Message, Prompt, Tokens
from traces.formats.openai_usage import read_usage
from traces.formats.values import as_object, as_text, as_word, first_count, sum_counts


def _read_texts(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    model = as_word(body.take("model")) or model_in(url)
    if not body.has("input", "prompt") or not (model or is_versioned(url)):
        return None
    return Prompt(model, body.take_texts("input", "prompt"), [], parameters=body.rest())


def _read_google(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    texts = body.take_list("content", "requests", "instances")
    named = as_text(body.take("model")).removeprefix("models/")
    return Prompt(model_in(url) or named or None, texts, [], parameters=body.rest()) if texts else None


def _read_google_text(entry: Any) -> Message:
    return gemini_content.read_message(as_object(entry).get("content", entry))


def read_answer(data: bytes, content_type: str) -> Answer:
    body = Body(data)
    answer = Answer(id=as_word(body.take("id")), model=as_word(body.take("model")))
    if body.has("data", "embedding", "embeddings", "predictions"):
        answer.status = "completed"
    if error := body.take("error"):
        fail(answer, error)
    if answer.status is None:
        answer.unreadable = "The response has no embeddings."
    usage = as_object(body.take("usage", "usageMetadata"))
    read_usage(answer, usage)
    count = first_count(
        *(usage.get(name) for name in ("prompt_tokens", "input_tokens", "promptTokenCount", "total_tokens")),
        body.take("prompt_eval_count"),
        _vertex_count(body),
    )
    answer.tokens = None if count is None else Tokens(True, count)
    return answer


def _vertex_count(body: Body) -> int | None:
    embeddings = (
        Body(Body(entry).take_raw("embeddings") or b"{}") for entry in body.take_list("predictions")
    )
    return sum_counts(*[as_object(entry.take("statistics")).get("token_count") for entry in embeddings])


OPENAI = Format(
    "openai-embeddings", (("input",),), _read_texts, parts.bare_message, lambda _: [], read_answer
)
OLLAMA = Format(
    "ollama-embeddings", (("input",),), _read_texts, parts.bare_message, lambda _: [], read_answer
)
GEMINI = Format(
    "gemini-embeddings",
    (("requests",), ("instances",)),
    _read_google,
    _read_google_text,
    lambda _: [],
    read_answer,
)
