"""What every page is built from."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar

from nicegui import run, ui

from mmhar.errors import InputError
from mmhar.live.names import printable
from mmhar.views.markup import render

Read = TypeVar("Read")

_BEAT_S = 0.5


@dataclass(frozen=True)
class Gesture:
    """What a pointer did. `at` and `start` are shares of the plot's width and height, from its top left."""

    kind: Literal["tap", "drag", "drop", "in", "out"]
    at: tuple[float, float]
    start: tuple[float, float]
    moved_px: tuple[float, float]
    id: float  # The same throughout one drag.


class Picture(ui.element, component="assets/picture.js"):
    """Markup from one of our templates. If it `zooms`, the wheel does not scroll the page over it."""

    def __init__(self, on_gesture: Callable[[Gesture], None], zooms: bool = False) -> None:
        super().__init__()
        self.props.update(markup="", zooms=zooms)
        self.classes("picture")
        self.on("gesture", lambda event: on_gesture(Gesture(**event.args)))

    def show(self, markup: str) -> None:
        """Replace the picture, if it differs."""
        if markup != self.props["markup"]:
            self.props["markup"] = str(markup)


class Watchdog(ui.element, component="assets/watchdog.js"):
    """Marks the page as stale when its beats stop, with this `advice`, and keeps the tab's title."""

    def __init__(self, title: str, advice: str) -> None:
        super().__init__()
        self.props.update(beat=0, title=title, advice=advice)

    def set_title(self, title: str) -> None:
        """Change the tab's title."""
        if title != self.props["title"]:
            self.props["title"] = title

    def beat(self) -> None:
        """Tell the page that it is up to date. Call it at least once a second."""
        if (now := int(time.monotonic() / _BEAT_S)) != self.props["beat"]:
            self.props["beat"] = now


def style_page() -> None:
    """Give the page that is being built mmhar's look."""
    ui.add_head_html(_style())
    ui.colors(primary="#1f5f99", negative="#b71c1c", positive="#1b6e4a")


def box(classes: str, tag: str = "div") -> ui.element:
    """A container; see pages.css for the classes."""
    return ui.element(tag).classes(classes)


def trusted_html(markup: str = "") -> ui.html:
    """Shows what one of our templates has rendered, in which the user's text is escaped already."""
    return ui.html(str(markup), sanitize=False)


def heading(text: str, level: int = 2) -> ui.element:
    """A heading that may hold the user's text."""
    with ui.element(f"h{level}") as element:
        ui.label(printable(text))
    return element


def button(
    text: str, on_click: Callable[[], object], look: str = "outline", icon: str | None = None
) -> ui.button:
    """A button, whose `look` is "outline", "flat" or "unelevated" (filled)."""
    return ui.button(text, on_click=on_click, icon=icon).props(f"{look} no-caps")


def icon_button(icon: str, name: str, on_click: Callable[[], object]) -> ui.button:
    """A button that shows only an icon, and gives its `name` to tooltips and screen readers."""
    element = ui.button(icon=icon, on_click=on_click).props("flat round")
    element.props.update({"aria-label": name, "title": name})
    return element


async def attempt(work: Callable[[], object], report: ui.label, failure: str) -> bool:
    """Do work on files in another thread, so that no page waits for the disk. `report` says why it failed."""
    try:
        await run.io_bound(work)
    except (InputError, OSError) as error:
        report.classes(replace="bad").set_text(printable(f"{failure}: {error}"))
        return False
    return True


def build_when_read(what: str, read: Callable[[], Read], build: Callable[[Read], None]) -> None:
    """Let the page open at once, with its alarms, and build this part of it when `read` has returned."""

    async def load() -> None:
        results: list[Read] = []
        if await attempt(lambda: results.append(read()), report, f"The {what} cannot be shown"):
            with content.clear():
                build(results[0])

    with box("stack") as content:
        report = ui.label(f"Reading the {what}…").classes("quiet")
    ui.timer(0, load, once=True)


@cache
def _style() -> str:
    return f"<style>{render('pages.css')}</style>"
