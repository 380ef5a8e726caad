import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import descent_lease
from tests.browser.game import PATIENCE_SECONDS, Game


# Not session-wide: Playwright keeps an event loop running, which asyncio tests cannot share.
@pytest.fixture(scope="package")
def browser():
    pages = Path(descent_lease.__file__).with_name("static")
    assert (pages / "index.html").exists(), "build the pages: `npm ci && npm run build` in web/"
    # The full browser would build a window for each person, at over twice the processor time.
    chromium = shutil.which("chromium-headless-shell")
    assert chromium, "these tests need `chromium-headless-shell` on PATH"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def game(browser, shared_server):
    with Game(browser, shared_server) as started:
        yield started
