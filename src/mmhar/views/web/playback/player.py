"""Plays a recognised recording for one visitor."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui
from nicegui.events import KeyEventArguments

from mmhar.live.names import printable
from mmhar.results import Person
from mmhar.views.drawing.timeline_picture import FEW_PEOPLE, Span
from mmhar.views.palette import person_colour
from mmhar.views.web.elements import box, button, heading, icon_button
from mmhar.views.web.playback.review import Review, segment_at
from mmhar.views.web.playback.timeline_view import TimelineView
from mmhar.views.web.room_view import RoomView

Stop = tuple[float, Span | None]  # A moment to jump to, and the stretch to fit the timeline round.

_DRAW_S = 1 / 12
_SPEEDS = {0.25: "¼\N{MULTIPLICATION SIGN}"} | {each: f"{each}\N{MULTIPLICATION SIGN}" for each in (1, 4, 16)}
_KEY_STEP_S = 0.1
_NUDGE_S = 0.001  # Keeps a jump inside what it jumps to.
_AROUND_A_FALL_S = 10.0
_LONGEST_UNZOOMED_S = 120.0


class Player:
    """Builds its part of the page. More cards can be added to `side`."""

    def __init__(self, review: Review, time_s: float = 0.0) -> None:
        self.review, self.time_s = review, time_s
        self._ticked_s = 0.0
        self._offer: tuple[str, Callable[[Person], None]] | None = None
        self._rows: dict[int, ui.label] | None = None
        with box("columns player"):
            with box("stack"):
                with box("card"):
                    self._room = RoomView()
                with box("card"):
                    self._build_transport()
                    self.timeline = TimelineView(review, self._seek)
            with box("stack") as self.side, box("card now"):
                heading("At this moment")
                self._down = ui.label().classes("notice alarm")
                self._people = box("rows")
        self._timer = ui.timer(_DRAW_S, self._advance, active=False)
        ui.keyboard(self._on_key)
        self._seek(time_s)

    def offer_for_each_person(self, text: str, action: Callable[[Person], None]) -> None:
        """Put a button beside everyone who is there."""
        self._offer, self._rows = (text, action), None
        self._list_people()

    def go_to(self, time_s: float, stretch: Span | None = None) -> None:
        """Pause at a moment. In a long recording, zoom in on `stretch`."""
        self.pause()
        if stretch and self.review.duration_s > _LONGEST_UNZOOMED_S:
            self.timeline.focus(*stretch)
        self._seek(time_s + _NUDGE_S)

    def pause(self) -> None:
        """Stop playing."""
        self._timer.active = False
        self._play.set_text("Play").set_icon("play_arrow")

    def _build_transport(self) -> None:
        review = self.review
        visits: list[Stop] = sorted((each.start_s, (each.start_s, each.end_s)) for each in review.people)
        starts = {segment.start_s for person in review.people for segment in person.segments}
        segments: list[Stop] = [(start_s, None) for start_s in sorted(starts)]
        falls: list[Stop] = [
            (each.start_s, (each.start_s - _AROUND_A_FALL_S, each.start_s + _AROUND_A_FALL_S))
            for each in review.episodes
        ]
        fall_noun = "fall" if all(each.type == "fall" for each in review.episodes) else "alarm"
        with box("line spread"):
            with box("line"):
                self._play = button("Play", self._toggle, "unelevated", "play_arrow").classes("play")
                self._speed = ui.select(_SPEEDS, value=1).props(
                    "dense borderless behavior=menu aria-label=Speed"
                )
                self._time = ui.label().classes("time")
            with box("line jumps"):
                self._build_jumps("visit", visits, len(review.people) > FEW_PEOPLE)
                self._build_jumps("segment", segments, False)
                self._build_jumps(fall_noun, falls, True)

    def _build_jumps(self, noun: str, stops: Sequence[Stop], counts: bool) -> None:
        with box(f"jump {noun}"):
            back = icon_button("chevron_left", f"Previous {noun}", partial(self._jump, stops, False))
            ui.label(f"{noun} ({len(stops)})" if counts else noun)
            on = icon_button("chevron_right", f"Next {noun}", partial(self._jump, stops, True))
        for each in (back, on):
            each.props("dense").set_enabled(bool(stops))

    def _jump(self, stops: Sequence[Stop], forward: bool) -> None:
        if forward:
            ahead = (stop for stop in stops if stop[0] + _NUDGE_S / 2 > self.time_s)
            self.go_to(*next(ahead, stops[0]))
        else:
            behind = (stop for stop in reversed(stops) if stop[0] + 2 * _NUDGE_S < self.time_s)
            self.go_to(*next(behind, stops[-1]))

    def _toggle(self) -> None:
        if self._timer.active:
            self.pause()
            return
        if self.time_s >= self.review.duration_s:
            self._seek(0.0)
        self._ticked_s, self._timer.active = time.monotonic(), True
        self._play.set_text("Pause").set_icon("pause")

    def _advance(self) -> None:
        before_s, self._ticked_s = self._ticked_s, time.monotonic()
        self._seek(self.time_s + (self._ticked_s - before_s) * self._speed.value)
        if self.time_s >= self.review.duration_s:
            self.pause()

    def _on_key(self, event: KeyEventArguments) -> None:
        if event.action.keydown and (event.key.arrow_left or event.key.arrow_right):
            step_s = _KEY_STEP_S * (10 if event.modifiers.shift else 1)
            self.pause()
            self._seek(self.time_s + (step_s if event.key.arrow_right else -step_s))

    def _seek(self, time_s: float) -> None:
        review = self.review
        self.time_s = min(max(time_s, 0.0), review.duration_s)
        self._time.text = review.scale.text(self.time_s)
        self._room.show(review.scene_at(self.time_s))
        self.timeline.move_playhead(self.time_s)
        self._down.text = " ".join(each.words for each in review.episodes_at(self.time_s))
        self._list_people()

    def _list_people(self) -> None:
        people = self.review.people_at(self.time_s)
        if self._rows is None or list(self._rows) != [person.id for person in people]:
            with self._people.clear():
                self._rows = {person.id: self._build_row(person) for person in people}
                if not people:
                    ui.label("Nobody is there.").classes("quiet")
        for person in people:
            activity = printable(segment_at(person, self.time_s).activity)
            self._rows[person.id].text = f"Person {person.id}: {activity}"

    def _build_row(self, person: Person) -> ui.label:
        with box("line person"):
            box("swatch").style(f"background: {person_colour(person.id)}")
            label = ui.label().classes("grow")
            if self._offer:
                text, action = self._offer
                button(text, partial(action, person), "flat").props(
                    f'dense aria-label="{text} person {person.id}"'
                )
        return label
