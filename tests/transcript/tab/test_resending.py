import sys

import httpx
import pytest

from devtools.records import resending
from example.provider import raw
from tests.support.processes import run
from tests.transcript.tab.reading import span_ids

RISKY = "it's \"quoted\" $(touch made) `touch made` $HOME !! \\ %s ''' \n\x1b[2J\u202e é"
RUNNERS = {"curl": "bash", "python": sys.executable}


@pytest.fixture(params=RUNNERS)
def resend(request, warlock, provider, tmp_path):
    """Runs the copied code, and returns the first request and the one that the code sent."""

    def run_copy(**env):
        code = warlock.fetch(f"/api/calls/{span_ids(warlock)[-1]}/{request.param}").content.decode()
        assert code.replace("\n", "").isprintable()
        (tmp_path / "copied").write_text(code)
        provider.queue(raw({"said": "again"}))
        assert "again" in run(RUNNERS[request.param], "copied", cwd=tmp_path, env=env).stdout
        assert not (tmp_path / "made").exists()
        first, again = provider.received
        assert again.json == first.json
        assert request.param != "curl" or again.body == first.body
        return first, again

    return run_copy


@pytest.mark.parametrize("repeats", [1, 5000])
def test_the_copy_sends_the_same_request_with_the_key_from_the_environment(chat, resend, repeats):
    chat(RISKY, extra_headers={"x-note": "'; $(touch made)"}, temperature=0.1).say(RISKY * repeats)
    first, again = resend(OPENAI_API_KEY="from env")
    assert again.headers["authorization"] == "Bearer from env"
    assert (again.path, again.headers["x-note"]) == (first.path, first.headers["x-note"])


def test_an_anthropic_call_uses_its_own_key(anthropic_client, resend):
    anthropic_client.messages.create(
        model="claude",
        max_tokens=9,
        extra_headers={"x-api-key": "first"},
        messages=[{"role": "user", "content": "Hi"}],
    )
    first, again = resend(ANTHROPIC_API_KEY="from-env")
    assert (again.headers["authorization"], again.headers["x-api-key"]) == ("Bearer from-env", "from-env")
    assert again.headers["anthropic-version"] == first.headers["anthropic-version"]


def test_a_key_in_the_address_is_read_from_the_environment(warlock, provider, resend):
    provider.queue(raw({"candidates": []}))
    url = f"{provider.url}/v1beta/models/gemini:generateContent?key=first-key&alt=json"
    httpx.post(url, json={"contents": [{"parts": [{"text": "Hi"}]}]})
    first, again = resend(GEMINI_API_KEY="second-key")
    assert again.path == first.path.replace("first-key", "second-key") != first.path


@pytest.mark.parametrize(
    ("host", "variable"),
    [
        ("api.groq.com", "GROQ_API_KEY"),
        ("api.openai.com.other.invalid", "OTHER_API_KEY"),
        ("bedrock-runtime.eu-west-1.amazonaws.com", "AWS_BEARER_TOKEN_BEDROCK"),
        ("localhost:4000", "OPENAI_API_KEY"),
    ],
)
def test_one_providers_key_is_not_written_into_a_call_to_another(host, variable):
    call = {"url": f"https://{host}/v1", "format": "openai-chat", "headers": {"authorization": "[redacted]"}}
    command = resending.as_curl(call, b"{}", is_imported=True)
    assert f'"${variable}"' in command and command.startswith("# This call was imported.")


def test_a_reported_call_and_one_without_an_http_address_are_refused():
    assert "reported" in resending.refusal({"source": "reported", "url": "https://a.invalid"})
    assert "no HTTP address" in resending.refusal({"source": "wire", "url": "file:///etc/passwd"})
