"""Which URLs may be model calls, on any host and under any prefix.

This runs on the host's thread for every outgoing request, so it imports nothing of weight and looks only at
the path. Whether the body is shaped like a call is decided later, by `reading.read_prompt`.
"""

from typing import NamedTuple


class Endpoint(NamedTuple):
    format: str
    fetch: bool = False  # reads or cancels an earlier response instead of making a new one


_ANTHROPIC = Endpoint("anthropic")
_GEMINI = Endpoint("gemini")
_GEMINI_EMBEDDINGS = Endpoint("gemini-embeddings")
_CHAT = Endpoint("openai-chat")
_RESPONSES = Endpoint("openai-responses")
_CONVERSE = Endpoint("bedrock-converse")
_INVOKE = Endpoint("bedrock-invoke")

_BY_LAST_TWO = {
    ("chat", "completions"): _CHAT,
    ("agents", "completions"): _CHAT,
    ("responses", "compact"): _RESPONSES,
    ("api", "chat"): Endpoint("ollama"),
    ("api", "generate"): Endpoint("ollama-generate"),
    ("api", "embed"): Endpoint("ollama-embeddings"),
    ("api", "embeddings"): Endpoint("ollama-embeddings"),
}
_BY_LAST = {
    "completions": Endpoint("openai-completions"),
    "embeddings": Endpoint("openai-embeddings"),
    "responses": _RESPONSES,
    "messages": _ANTHROPIC,
    "interactions": Endpoint("gemini-interactions"),
}
_BY_VERB = {
    "generateContent": _GEMINI,
    "streamGenerateContent": _GEMINI,
    "embedContent": _GEMINI_EMBEDDINGS,
    "batchEmbedContents": _GEMINI_EMBEDDINGS,
}
_BEDROCK = {
    "converse": _CONVERSE,
    "converse-stream": _CONVERSE,
    "invoke": _INVOKE,
    "invoke-with-response-stream": _INVOKE,
}
_FETCHES = {
    "responses": Endpoint("openai-responses", fetch=True),
    "interactions": Endpoint("gemini-interactions", fetch=True),
}


def path_of(url: str) -> str:
    """A URL up to its query, without a closing slash."""
    return url.partition("?")[0].partition("#")[0].rstrip("/")


def match(method: str, url: str) -> Endpoint | None:
    """The endpoint that a request goes to. Token counting, lists and everything else give None."""
    path = path_of(url)
    rest, _, last = path.rpartition("/")
    rest, _, before = rest.rpartition("/")
    method = method.upper()
    if method != "POST":
        return _FETCHES.get(before) if method == "GET" else None
    if endpoint := _BY_LAST_TWO.get((before, last)) or _BY_LAST.get(last):
        return endpoint
    if last == "cancel":
        return _FETCHES.get(rest.rpartition("/")[2])
    if last in _BEDROCK and "/model/" in path:
        return _ANTHROPIC if _BEDROCK[last] is _INVOKE and "anthropic." in before else _BEDROCK[last]
    return _google_method(path, last.replace("%3A", ":"))


def _google_method(path: str, last: str) -> Endpoint | None:
    model, _, verb = last.rpartition(":")
    if verb in ("rawPredict", "streamRawPredict") and model != "count-tokens":
        if "/publishers/anthropic/" in path:
            return _ANTHROPIC
        return _CHAT if "/publishers/mistralai/" in path else None
    if verb == "predict" and "embedding" in model:
        return _GEMINI_EMBEDDINGS
    return _BY_VERB.get(verb) if model else None
