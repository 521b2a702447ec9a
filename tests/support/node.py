"""Node programs, with the packages that they need."""

import shutil
import subprocess

import pytest

from tests.support.environment import ORIGINAL, QUIET, ROOT, missing


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    """A copy of tests/cli/node, with its packages installed."""
    if not (shutil.which("node") and shutil.which("npm")):
        missing("This test needs Node.js 20 or later, and npm: `apt install nodejs npm`.")
    folder = shutil.copytree(ROOT / "tests/cli/node", tmp_path_factory.mktemp("node") / "project")
    options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    environment = ORIGINAL | {"NPM_CONFIG_UPDATE_NOTIFIER": QUIET["NPM_CONFIG_UPDATE_NOTIFIER"]}
    subprocess.run(["npm", "install", *options], cwd=folder, env=environment, check=True)
    return folder
