import random
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal as D
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.wire import answer_of
from traces.formats.neutral import Tokens
from traces.runs.prices import Cost, price
from traces.runs.providers import provider_for

WHEN = datetime(2026, 12, 1, 12, tzinfo=UTC)
OWN = {"own": {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}}
SONNET = "claude-sonnet-4-5"
MILLION_IN = Tokens(True, 1_000_000, 0)


def cost_of(tokens, provider="openai", *models, custom=OWN, **more):
    return price(
        tokens, provider=provider, models=models or ["own"], at=WHEN.timestamp(), custom=custom, **more
    )


def test_cache_reads_cost_the_same_in_either_convention():
    openai = {
        "choices": [],
        "usage": {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 800}},
    }
    anthropic = {"content": [], "usage": {"input_tokens": 200, "cache_read_input_tokens": 800}}
    for answer in (answer_of("openai-chat", openai), answer_of("anthropic", anthropic)):
        assert cost_of(answer.tokens) == Cost(input=D("0.0004"), cached_input=D("0.00016"))


def test_thinking_is_billed_once_in_either_convention():
    gemini = {
        "usageMetadata": {"promptTokenCount": 0, "candidatesTokenCount": 100, "thoughtsTokenCount": 400}
    }
    usage = {
        "prompt_tokens": 0,
        "completion_tokens": 500,
        "completion_tokens_details": {"reasoning_tokens": 400},
    }
    for answer in (answer_of("gemini", gemini), answer_of("openai-chat", {"choices": [], "usage": usage})):
        assert cost_of(answer.tokens) == Cost(input=D(0), output=D("0.001"), reasoning=D("0.004"))


def test_long_cache_writes_and_searches_have_their_own_rates():
    tokens = Tokens(False, 1000, 100, 0, 3000, billable={"cache_write_1h_tokens": 1000, "web_searches": 2})
    assert cost_of(tokens, "anthropic", SONNET) == Cost(
        D("0.003"), D("0.0015"), D(0), D("0.0135"), None, D("0.02")
    )


def test_the_cache_counts_towards_a_long_prompts_tier():
    short, long = (cost_of(Tokens(False, 1000, 0, n), "anthropic", SONNET) for n in (199_000, 199_001))
    assert (short.input, long.input) == (D("0.003"), D("0.006"))


def test_service_tier_and_region_change_the_price():
    standard = cost_of(MILLION_IN, "openai", "gpt-5").total
    assert cost_of(MILLION_IN, "openai", "gpt-5", service_tier="flex").total == standard / 2
    assert cost_of(Tokens(False, 1_000_000, region="us"), "anthropic", "claude-opus-4-6").total == D("5.5")


@pytest.mark.parametrize(
    ("prefix", "total"), [("global", "5"), ("arn:aws:bedrock:us-east-1:1:inference-profile/us", "5.5")]
)
def test_bedrock_is_priced_by_the_route_that_was_asked_for(prefix, total):
    assert cost_of(MILLION_IN, "aws", "claude-opus-4-6", f"{prefix}.anthropic.claude-opus-4-6-v1").total == D(
        total
    )


def test_an_advisor_is_billed_at_its_own_rates():
    tokens = Tokens(False, 0, 0, advisors=[("claude-opus-4-6", MILLION_IN)])
    assert cost_of(tokens, "anthropic", SONNET).hosted_tools == 5


@pytest.mark.parametrize(
    ("provider", "models"),
    [
        ("azure", ["gpt-4o-2024-08-06", "my-deployment"]),
        (" OpenAI", ["new-name", " GPT-4o\n"]),
        ("azure.ai.openai", ["gpt-4o"]),
    ],
)
def test_the_first_known_name_gives_the_price(provider, models):
    assert cost_of(MILLION_IN, provider, *models).total == D("2.5")


@pytest.mark.parametrize(
    ("tokens", "provider", "model"),
    [
        (MILLION_IN, "azure", "my-deployment"),
        (MILLION_IN, "ollama", "deepseek-r1"),
        (MILLION_IN, "localhost", "gpt-4o"),
        (MILLION_IN, "openai.corp.example", "gpt-4o"),
        (MILLION_IN, "mistral:8000", "mistral-large-latest"),
        (Tokens(True), "openai", "gpt-4o"),
        (Tokens(True, output=5), "openai", "gpt-4o"),
    ],
)
def test_what_is_not_known_is_unpriced(tokens, provider, model):
    assert cost_of(tokens, provider, model) is None


def test_own_prices_win_and_may_be_zero_but_a_missing_one_is_not_zero():
    assert cost_of(MILLION_IN, "openai", "gpt-4o-2024-08-06", custom={" GPT-4o ": {"input": 0.1}}).total == D(
        "0.1"
    )
    assert cost_of(MILLION_IN, "ollama", "m", custom={"m": {"input": 9}, "ollama/m": {"input": 0}}).total == 0
    assert cost_of(Tokens(True, 1, 1), "ollama", "m", custom={"m": {"input": 1}}) is None


def test_a_reported_cost_wins_and_keeps_its_proportions():
    assert cost_of(Tokens(True, 1000, 200), reported=D("0.01")) == Cost(D("0.005"), D("0.005"))


COUNTS = st.none() | st.integers(0, 10**7)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.builds(Tokens, st.booleans(), COUNTS, COUNTS, COUNTS, COUNTS, COUNTS),
    st.decimals(0, 1000, places=14),
    st.sampled_from(["own", "unknown"]),
)
def test_the_split_adds_up_to_a_reported_cost_even_if_the_counts_disagree(tokens, reported, model):
    cost = cost_of(tokens, "localhost", model, reported=reported)
    assert cost.total == reported
    assert all((getattr(cost, name) or 0) >= 0 for name in cost.__struct_fields__)


@pytest.mark.parametrize(
    "seller", ["openai", "anthropic", "google", "aws", "azure", "deepseek", "x-ai", "perplexity"]
)
def test_totals_agree_with_the_price_lists_own_arithmetic(seller):
    chance, compared = random.Random(seller), 0
    for model in next(listed for listed in providers if listed.id == seller).models:
        prompt, tier = chance.choice((9_000, 900_000)), chance.choice(("default", "flex", "priority"))
        billable = {
            "cache_write_1h_tokens": 200,
            "web_searches": 2,
            "input_audio_tokens": 50,
            "output_image_tokens": 7,
        }
        cost = cost_of(
            Tokens(True, prompt, 700, 3000, 500, 300, billable), seller, model.id, service_tier=tier
        )
        if cost is None:
            continue
        counts = {
            "cache_read_tokens": 3000,
            "cache_write_tokens": 500,
            "cache_audio_read_tokens": 0,
            "cache_image_read_tokens": 0,
        }
        usage = genai_prices.Usage(
            input_tokens=prompt, output_tokens=700, output_reasoning_tokens=300, **counts, **billable
        )
        try:
            theirs = genai_prices.calc_price(
                usage,
                model.id,
                provider_id=seller,
                genai_request_timestamp=WHEN,
                price_context={"service_tier": tier},
            )
        except ValueError:  # it refuses overlapping counts that no provider reports
            continue
        assert cost.total == pytest.approx(theirs.total_price, rel=D("1e-20")), model.id
        compared += 1
    assert compared >= 3


@pytest.mark.parametrize(
    ("url", "provider"),
    [
        ("https://API.openai.com:443/v1/responses", "openai"),
        ("https://shop.openai.azure.com/openai/v1/responses", "azure"),
        ("https://us-central1-aiplatform.googleapis.com/v1/x?key=k", "google"),
        ("https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse", "aws"),
        ("https://router.huggingface.co/nebius/v1/chat/completions", "huggingface_nebius"),
        ("https://api.x.ai.example.com/v1/responses", "api.x.ai.example.com"),
        ("http://localhost:11434/v1/chat/completions", "ollama"),
        ("http://10.0.0.5:8000/v1/chat/completions", "10.0.0.5"),
        ("http://mistral:8000/v1/chat/completions", "mistral:8000"),
        ("https://gateway.example/v1/messages", "anthropic"),
        ("https://gateway.example:8443/v1/messages", "groq"),
        ("http://[::1]:9/v1/messages", "openai"),
        ("http://[broken/", "unknown"),
    ],
)
def test_the_host_names_the_provider(url, provider):
    named = {" Gateway.example": "Anthropic ", "gateway.example:8443": "groq", "::1": "openai"}
    assert provider_for(url, "openai-chat", named) == provider


def test_a_local_model_never_loads_the_price_list():
    code = """
import sys
from traces.runs.prices import Tokens, price
from traces.runs.providers import provider_for
provider = provider_for("http://127.0.0.1:8080/v1/chat/completions", "openai-chat", {})
assert price(Tokens(True, 1, 1), provider=provider, models=["m"], at=0, custom={}) is None
assert "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize(
    ("provider", "url", "dollars"),
    [
        ("google", "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent", "0.075"),
        (
            "google",
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/models/m:generateContent",
            "0.125",
        ),
        ("google", "https://gateway.test/v1/publishers/google/models/m:generateContent", "0.125"),
        ("gcp.vertex_ai", "", "0.125"),
    ],
)
def test_vertex_keeps_the_rates_of_a_model_that_the_gemini_api_reroutes(provider, url, dollars):
    options = {"provider": provider, "models": ["Gemini-2.5-Pro"], "at": WHEN.timestamp(), "custom": {}}
    assert price(Tokens(True, 100_000, 0), url=url, **options).total == D(dollars)
