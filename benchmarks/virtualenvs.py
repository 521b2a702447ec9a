"""One virtualenv for each tool, made with uv at first use, all with the pinned Django and SDK."""

import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from shutil import which

ROOT = Path(__file__).resolve().parents[1]
SHARED = ("django", "openai", "httpx2", "pydantic")

PEERS = {
    "orbit": ["django-orbit==0.14.*"],
    "silk": ["django-silk==5.6.*"],
    "toolbar": ["django-debug-toolbar==9.0.*"],
    "openinference": [
        "openinference-instrumentation-openai==0.1.81",
        "opentelemetry-sdk",
        "opentelemetry-exporter-otlp-proto-http",
    ],
    "langfuse": ["langfuse==5.4.*"],
    "logfire": ["logfire==6.3.*"],
    "mlflow": ["mlflow==3.19.*"],
    # It does not start with OpenTelemetry 1.46.
    "phoenix": [
        "arize-phoenix==20.26.*",
        "opentelemetry-sdk==1.45.0",
        "opentelemetry-exporter-otlp==1.45.0",
        "opentelemetry-instrumentation==0.66b0",
    ],
}

_installing = threading.Lock()


def python_of(tool, folder):
    """The tool's interpreter. Its packages are installed again only if their list has changed."""
    home = folder / tool
    python, stamp, wanted = home / "bin" / "python", home / "installed.txt", _requirements(tool)
    with _installing:
        if not stamp.exists() or stamp.read_text().splitlines() != wanted:
            print(f"Installing {tool} into {home}", file=sys.stderr)
            if not python.exists():
                _uv("venv", "--python", sys.executable, home)
            _uv("pip", "install", "--compile-bytecode", "--python", python, *wanted)
            stamp.write_text("\n".join(wanted))
    return python


def _requirements(tool):
    if tool == "phoenix":  # Only its server runs there.
        return PEERS[tool]
    lines = (ROOT / "requirements-dev.txt").read_text().splitlines()
    shared = [line for line in lines if line.partition("==")[0] in SHARED]
    if tool != "warlock":
        return [*shared, *PEERS.get(tool, ())]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    return [*shared, *project["dependencies"], *extras["otlp"], *extras["mcp"]]


def _uv(*arguments):
    uv = [which("uv")] if which("uv") else [sys.executable, "-m", "uv"]
    subprocess.run(["nice", *uv, "--quiet", *arguments], check=True)
