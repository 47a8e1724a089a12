"""Headless Chromium on mmhar's own pages, for tests and benchmarks."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 780}
MARKUP = "<img src=x onerror=alert(1)>"
_QUIET = (
    "--disable-quic --disable-background-networking --disable-component-update --disable-sync --disable-gpu"
)


@contextmanager
def chromium():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=_QUIET.split())
        yield browser
        browser.close()


def address_of(command):
    command.await_log("the viewer is at")
    return re.search(r"http://127\.0\.0\.1:\d+", command.stderr)[0]


def fits_the_screen(page):
    """Whether the page needs no sideways scrolling, and each picture of a room would fit on the screen."""
    return page.evaluate(
        """() => document.documentElement.scrollWidth <= innerWidth
        && [...document.querySelectorAll(".room svg")].map((room) => room.getBoundingClientRect())
            .every((box) => box.left >= 0 && box.right <= innerWidth && box.height < innerHeight)"""
    )


def drag(page, plot, start, end):
    """Drag between two places, given as shares of an element's width and height."""
    plot.evaluate("(plot) => plot.scrollIntoView({ block: 'center' })")
    box = plot.evaluate("(plot) => plot.getBoundingClientRect().toJSON()")
    first, last = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last, steps=2)
    page.mouse.up()


def choose(page, field, option):
    page.locator(".q-select", has_text=field).click()
    page.get_by_role("option", name=option, exact=True).click()
