import json
import os
import re
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.environment import ROOT
from tests.support.packages import check_call, install
from tests.support.processes import run

PROJECT = """
import json, re

import django
from django.conf import settings
from django.test import Client

import devtools, traces

settings.configure(
    DEBUG=True,
    ROOT_URLCONF=None,
    INSTALLED_APPS=["traces", "devtools"],
    MIDDLEWARE=["devtools.middleware.WarlockMiddleware"],
)
django.setup()
with traces.run("Installed run"):
    pass
traces.flush()
client = Client(headers={"Host": "localhost"})
page = client.get("/__warlock/ai").text
assets = {url: client.get(url).status_code for url in re.findall(r'"(/__warlock/static/[^"]+)"', page)}
print(json.dumps({"package": devtools.__file__, "page": page, "assets": assets}))
"""


def assert_serves_the_dashboard(bin_folder, project_folder):
    outside = {"cwd": project_folder, "env": {"PYTHONPATH": ""}}
    seen = json.loads(run(bin_folder / "python", "-c", PROJECT, **outside).stdout)
    assert seen["package"].startswith(str(bin_folder.parent))
    assert "Installed run" in seen["page"]
    assert set(seen["assets"].values()) == {200}
    assert "serve" in run(bin_folder / "warlock", "--help", **outside).stdout


def test_the_wheel_holds_every_asset_and_only_the_two_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = [path for folder in ("static", "templates") for path in (ROOT / folder).rglob("*.*")]
    assets = {name for name in names if name.startswith("devtools/_assets/")}
    assert assets == {f"devtools/_assets/{path.relative_to(ROOT)}" for path in sources}
    assert {name.partition("/")[0] for name in names} == {"devtools", "traces"}


def test_an_installed_wheel_serves_the_dashboard(installed, tmp_path):
    assert_serves_the_dashboard(installed, tmp_path)


def test_a_git_url_installs_and_serves_the_dashboard(tmp_path):
    repository = tmp_path / "repository"
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={ROOT}"]
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    check_call("git", "init", repository)
    check_call(*git, "add", "--all")
    check_call(*git, *author, "commit", "--no-verify", "--message", "The working tree")
    # In CI the dependencies are really installed, which shows that the declared ones are enough.
    url = f"django-warlock @ git+{repository.as_uri()}"
    bin_folder = install(url, tmp_path / "venv", with_dependencies=bool(os.environ.get("CI")))
    assert_serves_the_dashboard(bin_folder, tmp_path)


@pytest.mark.parametrize(
    ("file", "groups"), [("requirements.txt", ["example"]), ("requirements-dev.txt", ["lint", "test"])]
)
def test_every_declared_dependency_is_pinned(file, groups):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    grouped = [line for group in groups for line in project["dependency-groups"][group]]
    declared = [
        Requirement(line) for line in project["project"]["dependencies"] + grouped if isinstance(line, str)
    ]
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / file).read_text(), re.MULTILINE))
    for requirement in declared:
        version = pins.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement}: run `make pins`"
