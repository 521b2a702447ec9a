"""Who serves a URL: the name that users see, and the one that prices are looked up by."""

import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

_OLLAMA_PORT = 11434
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".test", ".lan")
# Hosts that genai-prices doesn't list.
_MORE_HOSTS = {
    r"(\w+\.)?api\.openai\.com": "openai",
    r"api\.together\.ai": "together",
    r"codestral\.mistral\.ai": "mistral",
    r"(.+\.)?bedrock-(runtime|mantle)(-fips)?\..+\.(amazonaws\.com|api\.aws)": "aws",
    r"(\w+\.)?ollama\.com": "ollama",
}


def provider_for(url: str, format: str, providers: Mapping[str, str]) -> str:
    """A provider's id, or the host's name when nothing says who is behind it.

    The wire format proves nothing: a local server or a gateway speaks OpenAI's without OpenAI's prices.
    `providers` maps a host, or a host and port, to an id.
    """
    address = url.partition("?")[0]
    host, port = _host_and_port(address)
    named = {_host_and_port(key): value.strip().lower() for key, value in providers.items()}
    port_in_use = port or _DEFAULT_PORTS.get(address.partition(":")[0].lower())
    if chosen := named.get((host, port_in_use)) or named.get((host, None)):
        return chosen
    if port == _OLLAMA_PORT or format.startswith("ollama"):
        return "ollama"
    if host and host != "localhost" and not {".", ":"} & set(host):
        # A container called "mistral" must not pass for that company.
        return f"{host}:{port_in_use}"
    return _listed_provider(address, host) or host or "unknown"


def host_of(url: str) -> str:
    return _host_and_port(url.partition("?")[0])[0]


@lru_cache(maxsize=512)
def _host_and_port(address: str) -> tuple[str, int | None]:
    address = address.strip()
    if "/" not in address and "[" not in address and address.count(":") > 1:
        address = f"[{address}]"
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        return (parts.hostname or "").rstrip("."), parts.port
    except ValueError:
        return "", None


@lru_cache(maxsize=512)
def _listed_provider(address: str, host: str) -> str | None:
    if _is_unlisted(host):
        return None
    for pattern, provider in _MORE_HOSTS.items():
        if re.fullmatch(pattern, host):
            return provider
    from genai_prices.data import providers

    path = address.partition("//")[2].partition("/")[2]
    for listed in providers:
        found = re.match(listed.api_pattern, f"https://{host}/{path}")
        # Many patterns are open-ended, and would match `api.x.ai.example.com`.
        if found and (found.end() >= len(f"https://{host}") or found[0].endswith(".")):
            return listed.id
    return None


def _is_unlisted(host: str) -> bool:
    """Whether the price list can't have this host, which saves loading it."""
    try:
        ip_address(host)
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_SUFFIXES)
    return True
