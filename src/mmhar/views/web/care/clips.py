"""The points around a past alarm, and saying whether it was real."""

import math
from datetime import date, timedelta
from functools import partial

from nicegui import run, ui

from mmhar.errors import InputError
from mmhar.formats import read
from mmhar.live.names import printable
from mmhar.live.store.history import History, StoredEvent
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.room import Room
from mmhar.views.summaries import Episode
from mmhar.views.web.care.header import address
from mmhar.views.web.care.rooms import event_words
from mmhar.views.web.elements import box, build_when_read, heading
from mmhar.views.web.playback.player import Player
from mmhar.views.web.playback.review import Review

_RUN_UP_S = 5.0
_MARKS = {"true": "Real", "false": "False alarm"}


def build_clip(history: History, model: Model, room: Room, day: date, event_id: str) -> None:
    """A player for an alarm's clip, recognised again, with the alarm as it was raised."""

    def build(found: tuple[StoredEvent, Review]) -> None:
        stored, review = found
        event = stored.event
        with box("line title"):
            heading(f"{event.room}: the clip of {event.moment.day} {event.moment:%B, %H:%M:%S}", level=1)
            ui.link("Back to the day", address("/history", sensor=event.sensor, day=day))
        with Player(review, max(0.0, review.episodes[0].raised_s - _RUN_UP_S)).side, box("card"):
            heading("Was this alarm real?")
            build_mark(history, stored)
            ui.label("A marked clip is kept as training data.").classes("quiet small")

    build_when_read("clip", partial(_read_clip, history, model, room, day, event_id), build)


def build_mark(history: History, stored: StoredEvent) -> None:
    """Buttons that mark an alarm as real or false. Pressing one again takes the mark back."""
    saved = None if stored.mark is None else str(stored.mark).lower()

    async def mark() -> None:
        nonlocal saved
        if (wanted := toggle.value) == saved:
            return
        try:
            await run.io_bound(history.mark, stored.event.id, None if wanted is None else wanted == "true")
            saved = wanted
        except (InputError, OSError) as error:
            ui.notify(printable(f"Not marked: {error}"), type="negative")
            toggle.value = saved

    toggle = ui.toggle(_MARKS, value=saved, on_change=mark, clearable=True).classes("mark")
    toggle.props("unelevated no-caps dense")


def _read_clip(
    history: History, model: Model, room: Room, day: date, event_id: str
) -> tuple[StoredEvent, Review]:
    stored = next((each for each in history.events(day) if each.event.id == event_id), None)
    if stored is None or stored.clip is None:
        raise InputError("it is not kept, or not any more")
    event, alarm_s = stored.event, stored.clip_alarm_s or 0.0
    review = Review(
        read(stored.clip), Recognizer(model, room), room, event.moment - timedelta(seconds=alarm_s)
    )
    # Without the minutes before it, the clip may not raise what the service did.
    place = stored.position[:2] if stored.position else None
    near = sorted(review.people_at(alarm_s), key=lambda each: math.dist((each.x, each.y), place or (0, 0)))
    words = f"Recorded alarm: {event_words(event).lower()}."
    review.episodes = [
        Episode(event.type, near[0].id if near else 0, place, alarm_s, alarm_s, math.inf, words)
    ]
    return stored, review
