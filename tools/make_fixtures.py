"""Write the version 1 store and export that every later release must open: `python -m tools.make_fixtures`.

Once version 1 is released they must never be written again.
"""

import gzip
import tempfile
from pathlib import Path
from unittest.mock import patch

import django
import openai
from django.conf import settings

import traces
from example.provider import ScriptedProvider
from tests.transcript.sample import hold_sample
from traces.callsite import CallSite

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "tests" / "transcript" / "version_1"


def write(data_dir: Path) -> None:
    from traces.store.backend import FILE_NAME
    from traces.store.connection import compact
    from traces.store.log import conversations, transfer

    # The fixtures must not name the machine that made them.
    relative = patch.object(CallSite, "__str__", lambda site: f"{Path(site.file).name}:{site.line}")
    with relative, ScriptedProvider() as provider:
        hold_sample(provider, openai.OpenAI(base_url=f"{provider.url}/v1", api_key="scripted"))
    traces.flush()
    compact()
    [conversation] = conversations.listing()["conversations"]
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "export.json").write_bytes(transfer.export(conversation["id"]) or b"")
    (FOLDER / f"{FILE_NAME}.gz").write_bytes(gzip.compress((data_dir / FILE_NAME).read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keys = {
            "DATA_DIR": folder,
            "PROVIDERS": {"127.0.0.1": "openai"},
            "PRICES": {"gpt-a": {"input": 1, "output": 2}},
        }
        settings.configure(DEBUG=True, BASE_DIR=ROOT, INSTALLED_APPS=["traces"], WARLOCK=keys)
        django.setup()
        write(Path(folder))
    print(f"Wrote {FOLDER}")
