"""The model that a URL names, for the APIs that leave it out of the body."""

import re
from urllib.parse import unquote

from traces.formats.endpoints import path_of

_MODEL = re.compile(
    r"/model/(.+)/(?:converse|invoke)[a-z-]*$"  # Bedrock
    r"|/(?:deployments|engines)/([^/]+)/"  # Azure
    r"|/(?:models|tunedModels|endpoints)/([^/]+)(?::|%3A)[A-Za-z]+$"  # Google
)
_MAX_URL_CHARS = 4096


def model_in(url: str) -> str | None:
    found = _MODEL.search(path_of(url)[-_MAX_URL_CHARS:])
    return unquote(found[found.lastindex or 0]) if found else None


def is_versioned(url: str) -> bool:
    """Whether it is spelt as a provider's is. An address that serves one model, as on Azure, names none."""
    return "/v1/" in url or "api-version=" in url
