"""Chromium, for the tests of pages."""

import os
from shutil import which

import pytest


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop running, so it lasts for one test file only."""
    path = next(filter(None, map(which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no Chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as found:
        yield found


@pytest.fixture
def page(chromium):
    """A page on which an uncaught error fails the test."""
    errors = []
    with chromium.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
