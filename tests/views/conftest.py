from contextlib import contextmanager

import pytest
from live.rig import DEADLINE_S
from playwright.sync_api import expect
from views import browsing


@pytest.fixture(scope="module")
def browser():
    if not browsing.CHROMIUM:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=DEADLINE_S * 1000)
    with browsing.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def visitors(browser):
    """Gives a desktop's page and a phone's. Neither may meet a script error, or ask another host."""

    @contextmanager
    def open_pages():
        pages, faults = [], []

        def check(asked):
            if not asked.url.startswith(("http://127.0.0.1:", "ws://127.0.0.1:", "data:", "blob:")):
                faults.append(asked.url)

        for screen in (browsing.DESKTOP, browsing.PHONE):
            pages.append(page := browser.new_page(viewport=screen, reduced_motion="reduce"))
            page.set_default_timeout(DEADLINE_S * 1000)
            page.on("request", check)
            page.on("websocket", check)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        yield pages
        for page in pages:
            page.context.close()
        assert faults == []

    return open_pages
