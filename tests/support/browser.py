"""A real browser: Playwright on the Chromium found on PATH."""

import asyncio
import shutil

import pytest

from tests.support.environment import missing

NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1",
]
TIMEOUT_MS = 30_000


@pytest.fixture(scope="session")
def chromium():
    """The browser and Playwright's event loop.

    Playwright marks its loop as running in this thread, which would break `asyncio.run` in every later
    test. So the mark is only there while a test holds the `browser` fixture.
    """
    executable = next(filter(None, map(shutil.which, NAMES)), None)
    if not executable:
        missing("Browser tests need Chromium on PATH: `apt install chromium`, or your system's equivalent.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def browser(chromium, monkeypatch):
    browser, loop = chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    asyncio._set_running_loop(loop)
    yield browser
    for context in browser.contexts:
        context.close()
    asyncio._set_running_loop(None)


@pytest.fixture
def console_errors():
    """The errors of `page` and its sibling tabs. Any that a test leaves here fail it."""
    return []


@pytest.fixture
def page(browser, console_errors):
    def note(message):
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            console_errors.append(f"{message.text} ({message.location['url']})")

    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(TIMEOUT_MS)
    context.on("console", note)
    context.on("weberror", lambda error: console_errors.append(str(error.error)))
    yield context.new_page()
    assert not console_errors
