"""A recorded model call as a cURL command or a Python script that sends it again.

Whatever was recorded stays inside quotes. A masked credential is read from an environment variable.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from devtools.records.curl import LEFT_OUT, quoted
from traces.masking.names import MASK

Json = dict[str, Any]

# Linux refuses an argument over 128 KB, but a shell's own printf takes any.
MAX_ARGUMENT_BYTES = 100_000

# A signature and a cookie hold for one request, so they are of no use in another.
_STALE_HEADERS = {"cookie", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256"}
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_HEADER_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*")
_MASKED_PARAMETER = re.compile(rf"(?<=[?&])([\w-]+)=(?:{re.escape(MASK)}|{quote(MASK)})", re.ASCII)
_KEYS_BY_HOST = {
    "aiplatform.googleapis.com": "GOOGLE_ACCESS_TOKEN",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    ".amazonaws.com": "AWS_BEARER_TOKEN_BEDROCK",
    ".azure.com": "AZURE_OPENAI_API_KEY",
    "api.x.ai": "XAI_API_KEY",
    ".huggingface.co": "HF_TOKEN",
}
_KEYS_BY_FORMAT = {
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "ollama": "OLLAMA_API_KEY",
}


class Variable(NamedTuple):
    name: str


Text = list[str | Variable]


def refusal(call: Json) -> str | None:
    """Why this call cannot be sent again, if it cannot."""
    if call["source"] != "wire":
        return "This call was reported, not seen on the wire, so its request is not known."
    if not re.match(r"https?://", call.get("url", "")):
        return "This call has no HTTP address."
    return None


def as_curl(call: Json, body: bytes, is_imported: bool) -> str:
    """For bash or zsh. It sends the same bytes."""
    data = quoted(_body_text(body))
    is_long = len(body) > MAX_ARGUMENT_BYTES
    options = [
        f"--url {_in_shell(_url(call))}",
        *(f"--header {_in_shell([f'{name}: ', *value])}" for name, value in _headers(call)),
        "--data-binary @-" if is_long else f"--data-raw {data}",
    ]
    command = "curl --globoff --no-buffer " + " \\\n  ".join(options)
    return _notes(body, is_imported) + (f"printf %s {data} | {command}" if is_long else command)


def as_python(call: Json, body: bytes, is_imported: bool) -> str:
    """A script that needs only the standard library, with the body as a literal that is easy to edit."""
    headers = "".join(f"    {name!r}: {_in_python(value)},\n" for name, value in _headers(call))
    value = json.loads(body)
    data = "body.encode()" if isinstance(value, str) else "json.dumps(body).encode()"
    return f"""{_notes(body, is_imported)}import json
import os
import urllib.error
import urllib.request

url = {_in_python(_url(call))}
headers = {{
{headers}}}
body = {_literal(value)}

request = urllib.request.Request(url, {data}, headers)
try:
    response = urllib.request.urlopen(request)
except urllib.error.HTTPError as error:
    response = error
for line in response:
    print(line.decode(errors="replace"), end="", flush=True)
"""


def _body_text(body: bytes) -> str:
    """A body that was not JSON is kept as a JSON string."""
    return str(json.loads(body)) if body.startswith(b'"') else body.decode(errors="replace")


def _notes(body: bytes, is_imported: bool) -> str:
    notes = {
        "# This call was imported. Check the address before you send your key to it.\n": is_imported,
        "# Secrets in the body were masked when it was recorded.\n": MASK.encode() in body,
    }
    return "".join(note for note, applies in notes.items() if applies)


def _key(call: Json) -> Variable:
    """By the host before the format, so that one provider's key is not sent to another."""
    authority = re.split(r"[/?#]", call["url"].partition("://")[2])[0]
    host = authority.rpartition("@")[2].partition(":")[0].lower()
    if name := next((name for end, name in _KEYS_BY_HOST.items() if f".{host}".endswith(end)), None):
        return Variable(name)
    is_local = "." not in host or host.endswith((".localhost", ".internal")) or host[-1].isdigit()
    if not is_local:
        return Variable(_variable_name(host.split(".")[-2], "API_KEY"))
    return Variable(_KEYS_BY_FORMAT.get(call["format"].partition("-")[0], "OPENAI_API_KEY"))


def _variable_name(word: str, ending: str) -> str:
    """The ending keeps recorded text from naming just any variable."""
    return re.sub(r"[^A-Z0-9]|^(?=\d)", "_", f"{word.upper()}_{ending}")


def _url(call: Json) -> Text:
    pieces = _MASKED_PARAMETER.split(call["url"])
    text: Text = [pieces[0]]
    for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        is_key = name.lower().replace("-", "_") in ("key", "api_key")
        text += [f"{name}=", _key(call) if is_key else Variable(_variable_name(name, "PARAMETER")), rest]
    return text


def _headers(call: Json) -> Iterator[tuple[str, Text]]:
    for name, value in ({"content-type": "application/json"} | call.get("headers", {})).items():
        if name in LEFT_OUT | _STALE_HEADERS or not (_HEADER_NAME.fullmatch(name) and value.isprintable()):
            continue
        if value != MASK:
            yield name, [value]
        elif name in _KEY_HEADERS:
            yield name, ["Bearer " if name == "authorization" else "", _key(call)]
        else:
            yield name, [Variable(_variable_name(name, "HEADER"))]


def _merged(text: Text) -> Text:
    merged: Text = []
    for piece in filter(None, text):
        if isinstance(piece, str) and merged and isinstance(last := merged[-1], str):
            merged[-1] = last + piece
        else:
            merged.append(piece)
    return merged or [""]


def _in_shell(text: Text) -> str:
    return "".join(quoted(piece) if isinstance(piece, str) else f'"${piece.name}"' for piece in _merged(text))


def _in_python(text: Text) -> str:
    return " + ".join(
        repr(piece) if isinstance(piece, str) else f"os.environ[{piece.name!r}]" for piece in _merged(text)
    )


def _literal(value: Any, indent: str = "") -> str:
    inner = indent + "    "
    if isinstance(value, dict) and value:
        members = (f"{inner}{name!r}: {_literal(member, inner)},\n" for name, member in value.items())
        return f"{{\n{''.join(members)}{indent}}}"
    if isinstance(value, list) and value:
        entries = (f"{inner}{_literal(entry, inner)},\n" for entry in value)
        return f"[\n{''.join(entries)}{indent}]"
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)
