"""Real provider traffic, from the folder that WARLOCK_RECORDINGS names."""

import base64
import json
import os
from pathlib import Path

import pytest

FOLDER = os.environ.get("WARLOCK_RECORDINGS", "").strip()
needs_recordings = pytest.mark.skipif(
    not FOLDER, reason="set WARLOCK_RECORDINGS to a folder of recorded provider traffic"
)


def recordings():
    """Each file's name and its exchanges, with both bodies as bytes."""
    paths = sorted(Path(FOLDER).glob("*/*.json"))
    assert paths, f"WARLOCK_RECORDINGS names {FOLDER}, which holds no recordings"
    for path in paths:
        exchanges = json.loads(path.read_bytes())["exchanges"]
        for exchange in exchanges:
            binary = exchange.get("response_base64")
            exchange["received"] = base64.b64decode(binary) if binary else exchange["response"].encode()
            exchange["sent"] = (
                b"" if exchange["request"] is None else json.dumps(exchange["request"]).encode()
            )
        yield f"{path.parent.name}/{path.stem}", exchanges
