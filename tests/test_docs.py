import re
from pathlib import Path

import pytest

from devtools.cli import COMMANDS, main
from devtools.views import routing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_api_examples_run(warlock):
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL):
        exec(example, {})
    assert {row["name"] for row in warlock.runs()} == {"support agent", "nightly digest"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [(path, to) for path, to in targets if not path.exists() or (to and to not in anchors(path))] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_a_command_is_documented(name):
    options = {option for parameter in main.get_command(None, name).params for option in parameter.opts}
    named = re.findall(r"(?<![\w-])--?[a-z][\w-]*", (ROOT / "docs/command-line.md").read_text())
    assert {option for option in options if option.startswith("-")} - set(named) == set()


def test_every_json_route_is_documented():
    page = (ROOT / "docs/json-api.md").read_text()
    routes = [str(route.pattern).lstrip("^") for route in routing._resolver().url_patterns]
    fixed_parts = {
        part
        for route in routes
        if route.startswith(("api/", "v1/"))
        for part in re.findall(r"(?:^|/)[a-z][a-z0-9/]*[a-z]", route)
    }
    assert "api/requests" in fixed_parts
    assert {part for part in fixed_parts if part not in page} == set()
