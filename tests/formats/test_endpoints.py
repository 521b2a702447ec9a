import subprocess
import sys

import pytest

from traces.formats import endpoints
from traces.formats.endpoints import Endpoint, match
from traces.formats.model_urls import model_in

VERTEX = "/v1/projects/p/locations/l/publishers"
ARN = "arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fx"


@pytest.mark.parametrize(
    ("path", "format", "model"),
    [
        ("/gateway/v1/chat/completions/?a=/b#c", "openai-chat", None),
        ("/openai/deployments/my%20gpt/chat/completions?api-version=1", "openai-chat", "my gpt"),
        ("/v1/completions", "openai-completions", None),
        ("/v1/embeddings", "openai-embeddings", None),
        ("/v1/responses/compact", "openai-responses", None),
        ("/v1/messages?beta=true", "anthropic", None),
        (f"{VERTEX}/anthropic/models/claude@2025:streamRawPredict", "anthropic", "claude@2025"),
        (f"{VERTEX}/mistralai/models/mistral:rawPredict", "openai-chat", "mistral"),
        (f"{VERTEX}/google/models/text-embedding-005:predict", "gemini-embeddings", "text-embedding-005"),
        (
            "/model/us.anthropic.claude-v1:0/invoke-with-response-stream",
            "anthropic",
            "us.anthropic.claude-v1:0",
        ),
        (
            f"/model/{ARN}/invoke",
            "bedrock-invoke",
            "arn:aws:bedrock:us-east-1:1:application-inference-profile/x",
        ),
        ("/model/nova-v1%3A0/converse-stream", "bedrock-converse", "nova-v1:0"),
        ("/v1beta/models/gemini%3AstreamGenerateContent?alt=sse", "gemini", "gemini"),
        ("/v1beta/models/e:batchEmbedContents", "gemini-embeddings", "e"),
        ("/api/generate", "ollama-generate", None),
        ("/api/embeddings", "ollama-embeddings", None),
    ],
)
def test_a_call_is_known_by_its_path_on_any_host(path, format, model):
    assert match("POST", f"http://any.example:81{path}") == Endpoint(format)
    assert model_in(f"http://any.example:81{path}") == model


@pytest.mark.parametrize(
    ("kind", "format"), [("responses", "openai-responses"), ("interactions", "gemini-interactions")]
)
def test_reading_or_cancelling_an_earlier_response_is_a_fetch(kind, format):
    assert match("GET", f"http://h/v1/{kind}/id_1?stream=true") == Endpoint(format, fetch=True)
    assert match("POST", f"http://h/v1/{kind}/id_1/cancel") == Endpoint(format, fetch=True)


@pytest.mark.parametrize(
    "line",
    [
        "POST /v1/messages/count_tokens",
        "POST /v1/messages/batches",
        "POST /v1/responses/input_tokens",
        "POST /v1beta/models/m:countTokens",
        "POST /v1beta/models/m:computeTokens",
        f"POST {VERTEX}/anthropic/models/count-tokens:rawPredict",
        "POST /model/m/count-tokens",
        "POST /v1/batches/b/cancel",
        "POST /chain/invoke",
        "POST /search?next=/v1/chat/completions",
        "GET /v1/chat/completions",
        "GET /v1/responses/r/input_items",
        "GET /v1beta/interactions",
        "DELETE /v1/responses/r",
    ],
)
def test_counting_listing_and_other_traffic_is_not_a_call(line):
    method, path = line.split()
    assert match(method, f"https://h{path}") is None


def test_matching_needs_no_third_party_package():
    code = f"import runpy; assert runpy.run_path({endpoints.__file__!r})['match']('POST', '/messages')"
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)
