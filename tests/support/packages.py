"""Warlock as users get it: installed into a virtualenv outside the checkout."""

import os
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.environment import ORIGINAL, ROOT


def check_call(*argv, cwd=ROOT):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=ORIGINAL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def install(requirement, folder, *, with_dependencies=False):
    """Install into a new virtualenv, and return its bin folder.

    Unless `with_dependencies` is set, no registry is used: the virtualenv borrows this one's packages.
    """
    venv.create(folder, symlinks=os.name != "nt")
    options = ["--constraints", ROOT / "requirements-dev.txt"]
    if not with_dependencies:
        [packages] = folder.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache"]
    check_call(sys.executable, "-m", "uv", "pip", "install", "--python", folder, *options, requirement)
    return Path(folder, "bin")


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    check_call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    [wheel] = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """The bin folder of a virtualenv with the wheel, every extra and every SDK.

    Run its programs with `cwd=tmp_path, env={"PYTHONPATH": ""}`, or they import the checkout.
    """
    return install(wheel, tmp_path_factory.mktemp("installed"))
