import pytest

from tests.formats.wire import answer_of, counts_of, messages_of, prompt_of, text_of
from traces.formats import reading


@pytest.mark.parametrize(
    ("format", "request_body", "texts"),
    [
        ("openai-embeddings", {"input": "a"}, ["a"]),
        ("openai-embeddings", {"input": ["a", "b"]}, ["a", "b"]),
        ("openai-embeddings", {"input": [1, 2]}, ["[1,2]"]),
        ("ollama-embeddings", {"prompt": "a"}, ["a"]),
        ("gemini-embeddings", {"content": {"parts": [{"text": "a"}]}}, ["a"]),
        ("gemini-embeddings", {"requests": [{"content": {"parts": [{"text": "a"}]}}]}, ["a"]),
        ("gemini-embeddings", {"instances": [{"content": "a"}]}, ["a"]),
    ],
)
def test_each_text_is_a_message(format, request_body, texts):
    prompt = prompt_of(format, request_body | {"model": "m"})
    assert (prompt.model, [text_of(message) for message in messages_of(format, prompt)]) == ("m", texts)


@pytest.mark.parametrize(
    ("format", "body"),
    [
        ("openai-embeddings", {"data": [], "usage": {"prompt_tokens": 6, "completion_tokens": 0}}),
        ("openai-embeddings", {"data": [], "usage": {"total_tokens": 6}}),
        ("ollama-embeddings", {"embeddings": [[0.1]], "prompt_eval_count": 6}),
        ("gemini-embeddings", {"embedding": {}, "usageMetadata": {"promptTokenCount": 6}}),
        ("gemini-embeddings", {"predictions": [{"embeddings": {"statistics": {"token_count": 3.0}}}] * 2}),
        ("bedrock-invoke", {"embedding": [0.1], "inputTextTokenCount": 6}),
    ],
)
def test_only_input_is_counted(format, body):
    answer = answer_of(format, body)
    assert (answer.status, counts_of(answer), answer.parts) == ("completed", (6, None), [])


def test_a_response_without_a_count_has_no_tokens():
    answer = answer_of("gemini-embeddings", {"embeddings": [{"values": [0.1]}]})
    assert (answer.status, answer.tokens) == ("completed", None)


@pytest.mark.parametrize(
    ("format", "path"), [("openai-embeddings", "embeddings"), ("openai-completions", "completions")]
)
def test_an_azure_address_that_serves_one_model_need_not_name_it(format, path):
    url, body = (
        f"https://host.test/{path}",
        b'{"prompt": "a"}' if path == "completions" else b'{"input": "a"}',
    )
    assert reading.read_prompt(format, f"{url}?api-version=2024-05-01-preview", body).model is None
    assert reading.read_prompt(format, url, body) is None
