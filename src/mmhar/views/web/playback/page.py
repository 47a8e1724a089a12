"""The page of `mmhar view`."""

from nicegui import ui

from mmhar.live.names import printable
from mmhar.views.drawing.timeline_picture import FEW_PEOPLE
from mmhar.views.web.elements import Watchdog, box, heading, style_page
from mmhar.views.web.playback.label_editor import LabelEditor
from mmhar.views.web.playback.labels import LabelStore
from mmhar.views.web.playback.player import Player
from mmhar.views.web.playback.review import Review
from mmhar.views.wording import counted, duration


def add_recording_page(name: str, review: Review, labels: LabelStore) -> None:
    """Declare the page, for a `PageServer` to serve."""
    nouns = ("person", "people") if len(review.people) <= FEW_PEOPLE else ("visit",)
    facts = [review.scale.date_text(), duration(review.duration_s), counted(len(review.people), *nouns)]

    @ui.page("/")
    def recording_page() -> None:
        style_page()
        with box("top"):
            ui.timer(1, Watchdog(f"{printable(name)} · mmhar", "Nothing can be played or saved.").beat)
        with box("sheet", "main"):
            with box("line title"):
                heading(name, level=1)
                ui.label(" · ".join(filter(None, facts))).classes("quiet")
            LabelEditor(Player(review), labels)
