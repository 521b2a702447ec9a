"""Addresses that open a line in an editor. A parser's `ValueError` says how to fix the value."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any, NamedTuple
from urllib.parse import quote

MAX_CHARACTERS = 1000
MAX_FOLDERS = 50
_SCHEME = re.compile(r"(?!(?:javascript|vbscript|data|blob):)[a-z][a-z0-9+.-]+:[!-~]+", re.IGNORECASE)


class Preset(NamedTuple):
    label: str
    pattern: str


PRESETS = {
    "vscode": Preset("VS Code", "vscode://file/{path}:{line}"),
    "cursor": Preset("Cursor", "cursor://file/{path}:{line}"),
    "pycharm": Preset("PyCharm", "pycharm://open?file={path}&line={line}"),
}
EXAMPLE = "zed://file/{path}:{line}"


def parse(value: Any) -> str:
    """A key of `PRESETS`, or a URL pattern."""
    text = value.strip() if isinstance(value, str) else ""
    if (name := re.sub(r"[ _-]", "", text.lower())) in PRESETS:
        return name
    if len(text) > MAX_CHARACTERS or not _SCHEME.fullmatch(text) or "{path}" not in text:
        raise ValueError(
            f"Use {', '.join(PRESETS)} or an editor's URL that has {{path}} in it, such as {EXAMPLE}."
        )
    return text


def parse_folders(value: Any) -> dict[str, str]:
    """The editor's folders by the app's own, as when the app runs in a container."""
    fix = f'Give up to {MAX_FOLDERS} pairs of absolute folders, such as "/app" and "/home/me/shop".'
    if not isinstance(value, Mapping) or len(value) > MAX_FOLDERS:
        raise ValueError(fix)
    return {_folder(inside, fix): _folder(outside, fix) for inside, outside in value.items()}


def _folder(value: Any, fix: str) -> str:
    text = _slashed(str(fspath(value)).strip()) if isinstance(value, str | PathLike) else ""
    if len(text) > MAX_CHARACTERS or not re.match(r"([A-Za-z]:)?/", text) or not text.isprintable():
        raise ValueError(fix)
    return text.rstrip("/") + "/"


def _slashed(path: str) -> str:
    return path.replace("\\", "/")


def mapped(path: str, folders: Mapping[str, str]) -> str:
    """The path as the editor knows it. The longest folder that holds it counts."""
    slashed = _slashed(path)
    inside = max(filter(slashed.startswith, folders), key=len, default=None)
    return path if inside is None else folders[inside] + slashed.removeprefix(inside)


def url(editor: str, path: str, line: int) -> str:
    pattern = PRESETS[editor].pattern if editor in PRESETS else editor
    quoted = quote(_slashed(path), safe="/:", errors="replace")
    if "/{path}" in pattern and "//{path}" not in pattern:  # The pattern has the first slash already.
        quoted = quoted.removeprefix("/")
    return pattern.replace("{line}", str(line)).replace("{path}", quoted)
