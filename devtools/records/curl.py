"""A recorded request as a cURL command, for bash or zsh. Whatever the request held stays inside quotes."""

import shlex
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

# cURL sets these itself, and the body that is shown is decoded.
LEFT_OUT = {
    "host",
    "content-length",
    "connection",
    "transfer-encoding",
    "content-encoding",
    "accept-encoding",
}


def curl_command(record: Json) -> str:
    """Masked values stay masked. A comment on the first line says if the body is not the whole of it."""
    body = record.get("requestBody", {})
    url = f"{record['scheme']}://{record['host']}" + quote(record["path"], safe="/:@!$&()*+,;=[]'")
    url += f"?{record['query']}" if "query" in record else ""
    form = list(_form(body))
    headers = [
        ("--header", f"{name}: {value}")
        for name, value in record["requestHeaders"].items()
        if name not in LEFT_OUT and not (form and name == "content-type") and not name.startswith("@")
    ]
    data = [("--data-raw", body["text"])] if "text" in body else form
    options = [*_method(record["method"], bool(data)), ("--url", url), *headers, *data]
    lines = [" ".join(map(quoted, option)) for option in options]
    return _warning(record, body) + "curl --globoff " + " \\\n  ".join(lines)


def _method(method: str, has_data: bool) -> list[tuple[str, ...]]:
    if method == "HEAD" and not has_data:
        return [("--head",)]
    return [] if method == ("POST" if has_data else "GET") else [("--request", method)]


def _form(body: Json) -> Iterator[tuple[str, str]]:
    for field in body.get("fields", ()):
        yield "--form-string", f"{quote(field['name'], safe='[] ')}={field['value']}"
    for file in body.get("files", ()):
        # Only a name in the current folder: the client chose it, and it must not reach for other files.
        name = "".join("_" if character in '/\\"' else character for character in file.get("name", ""))
        yield "--form", f'{quote(file["field"], safe="[] ")}=@"./{name}"'


def _warning(record: Json, body: Json) -> str:
    if body.get("truncated"):
        return "# The body was cut short when it was recorded.\n"
    had_body = record["requestHeaders"].get("content-length", "0") != "0"
    return "# The body was not recorded.\n" if "omitted" in body or (had_body and not body) else ""


def quoted(text: str) -> str:
    """One word for bash or zsh."""
    if text.isprintable():
        return shlex.quote(text)
    # A control character that is pasted into a terminal may act, so it is spelt out.
    escaped = (
        character
        if character.isprintable() and character not in "\\'!"
        else "".join(f"\\x{byte:02x}" for byte in character.encode(errors="replace"))
        for character in text
    )
    return f"$'{''.join(escaped)}'"
