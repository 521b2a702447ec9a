"""The environment that tests and their subprocesses run in: no real keys, no proxies, no telemetry."""

import os
import re
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

#: The environment as it was, for installers, which need the machine's registry and proxy settings.
ORIGINAL = dict(os.environ)

REMOVED = re.compile(
    r"(OPENAI|ANTHROPIC|AZURE|AWS|GOOGLE|GEMINI|VERTEX(AI)?|GROQ|MISTRAL|OLLAMA|LITELLM|LANGCHAIN|LANGSMITH"
    r"|LOGFIRE|OTEL|DJANGO|HOSTAPP|EXAMPLE)_.*|.*_API_KEY|.*_PROXY",
    re.IGNORECASE,
)
QUIET = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    # Any other mode makes LiteLLM read keys from a .env file.
    "LITELLM_MODE": "PRODUCTION",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "NO_GCE_CHECK": "true",
    "NO_PROXY": "*",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    # With a key in the environment, the Agents SDK's default trace processor would upload to OpenAI.
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def isolate(host_dir):
    for name in filter(REMOVED.fullmatch, list(os.environ)):
        del os.environ[name]
    os.environ.update(QUIET, DJANGO_SETTINGS_MODULE="tests.hostapp.settings", HOSTAPP_DIR=str(host_dir))
    os.environ["DSPY_CACHEDIR"] = os.path.join(host_dir, "dspy")
    # A shell starts a background job with SIGINT ignored, and the servers under test would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def missing(reason):
    """Skip the test for want of a program, except in CI, where nothing is skipped."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
