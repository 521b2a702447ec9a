"""Make the pictures in docs/images from the example: `python -m tools.screenshots`."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.browser import FLAGS, NAMES
from tests.support.example import Example, serve_example

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "docs" / "images"
SCENARIOS = [
    "failure",
    "consent",
    "streamed",
    "hand-over",
    "schema-change",
    "cut-off",
    "cache-miss",
    "retry",
    "tool-loop",
]


def last_call(example: Example, run: dict) -> str:
    spans = example.get(f"/api/ai/runs/{run['traceId']}")["root"]["children"]
    return [span["spanId"] for span in spans if span["type"] == "model"][-1]


def views(example: Example) -> dict[str, tuple[str, str]]:
    """Each picture's address and theme."""
    runs = {name: example.play(name) for name in SCENARIOS}
    return {
        "request": (f"/requests/{runs['tool-loop']['requestId']}", "light"),
        "run": (f"/ai?run={runs['retry']['traceId']}", "light"),
        "conversation": (f"/traces?sessionId={runs['schema-change']['sessionId']}", "light"),
        "call": (f"/calls/{last_call(example, runs['cache-miss'])}", "dark"),
        "usage": ("/usage", "light"),
    }


def photograph(page: Page, address: str, scheme: str, file: Path) -> None:
    page.emulate_media(color_scheme=scheme)
    page.goto(address)
    page.locator("#pause[data-state=live]").wait_for()
    if str(ROOT) in page.inner_text("body"):
        raise SystemExit(f"{address} shows a path of this machine.")
    page.screenshot(path=file)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as data,
        serve_example(data) as example,
        sync_playwright() as playwright,
    ):
        chromium = next(filter(None, map(shutil.which, NAMES)), None)
        browser = playwright.chromium.launch(executable_path=chromium, args=[*FLAGS, "--disable-lcd-text"])
        page = browser.new_page(viewport={"width": 1280, "height": 780}, device_scale_factor=1.5)
        for name, (path, scheme) in views(example).items():
            photograph(page, example.dashboard + path, scheme, FOLDER / f"{name}.png")
    print(f"Wrote {FOLDER}")
