"""The lines around a call site.

An address only names a site. What is read is the path that the store vouches for, and since the store may be
someone else's, its text is shown only if it is the very file that ran, or is part of this project.
"""

import os
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from devtools.source import editor
from traces import conf
from traces.masking import MASK, mask_message
from traces.snapshot import clip
from traces.store import sites
from traces.store.sites import Captured, SourceFile

BEFORE, AFTER = 8, 12
MASKING_REACH = 200  # lines, for a credential such as a private key that begins or ends out of sight
MAX_LINE_CHARACTERS = 400


def describe(site: str, ran_at: float | None) -> dict[str, Any] | None:
    """`{site, path, line, state, editor, editorUrl, firstLine?, lines?}`, or None if it was not captured here."""
    file, _, number = site.rpartition(":")
    captured = sites.captured(site)
    if captured is None or not (number.isdecimal() and len(number) < 10):
        return None
    opener, line = editor.in_force(), int(number)
    path = file if os.path.isabs(file) else captured.path
    found = {"site": site, "path": opener.local_path(path), "line": line}
    found |= {"editor": opener.label, "editorUrl": opener.url(path, line)}
    source = sites.read_source(captured.path) or sites.read_source(opener.local_path(path))
    if source is None:
        return found | {"state": "gone"}
    shown = _lines(source, line) if _may_show(source, captured) else {}
    return found | {"state": _state(source, captured, ran_at)} | shown


def _may_show(source: SourceFile, captured: Captured) -> bool:
    if source.digest == captured.digest:
        return True
    project = os.path.realpath(conf.current().base_dir)
    return conf.role == "app" and source.path == captured.path and Path(source.path).is_relative_to(project)


def _state(source: SourceFile, captured: Captured, ran_at: float | None) -> str:
    if source.digest != captured.digest or (ran_at is not None and source.modified_at > ran_at):
        return "changed"
    return "uncertain" if captured.edited_while_running else "unchanged"


def _lines(source: SourceFile, line: int) -> dict[str, Any]:
    try:
        lines = decode_source(source.data).removesuffix("\n").split("\n")
    except (SyntaxError, ValueError, LookupError):
        return {}
    if line > len(lines):
        return {}
    first = max(line - BEFORE, 1)
    around = mask_message("\n".join(lines[max(first - MASKING_REACH, 0) : line + MASKING_REACH]))
    masked = map(mask_message, lines[first - 1 : line + AFTER])
    return {"firstLine": first, "lines": [_unless_hidden(text, around) for text in masked]}


def _unless_hidden(text: str, around: str) -> str:
    """A line that looks harmless alone may be part of a credential that spans several."""
    return clip(text.rstrip(), MAX_LINE_CHARACTERS) if text.strip() in around else MASK
