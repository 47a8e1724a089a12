"""Plays a recognised recording in the browser."""

import threading
import time
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.live.names import printable
from mmhar.results import Person, Segment
from mmhar.room import Room
from mmhar.views.web.viewer_review import Review, segment_at
from mmhar.views.web.viewer_server import PrivateServer
from mmhar.views.web.viewer_stage import Stage, banner, block, guess_floor, set_options

DRAW_S = 1 / 15
_STEP_S = 0.05
_SPEEDS = {"0.25x": 0.25, "1x": 1.0, "4x": 4.0, "16x": 16.0}
_NOBODY = "nobody"


class Player:
    """Callbacks only change controls; `play` draws whatever they then say."""

    def __init__(self, server: PrivateServer, review: Review, room: Room, corrections: Path) -> None:
        self._review, self._corrections = review, corrections
        self._lock = threading.Lock()
        self._playing = False
        self._drawn: tuple[float, str] | None = None
        self._chosen: tuple[Person, Segment] | None = None
        gui: Any = server.gui  # To mypy, the values of its controls look read-only.

        self._end_s = max(_STEP_S, round(float(review.times[-1]), 2))
        self._time = gui.add_slider("Time (s)", 0.0, self._end_s, _STEP_S, 0.0)
        self._timeline = gui.add_html("")
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1x")
        self._play = gui.add_button("Play")
        self._play.on_click(lambda _: self._set_playing(not self._playing))
        next_fall = gui.add_button(f"Next fall ({len(review.falls)})", color="red", disabled=not review.falls)
        next_fall.on_click(lambda _: self._go_to_next_fall())
        self._stage = Stage(server)

        with gui.add_folder("Correct a label"):
            self._person = gui.add_dropdown("Person", [_NOBODY])
            self._segment = gui.add_html("")
            self._label = gui.add_text("Label", "")
            self._save = gui.add_button("Save to manifest")
            self._save.on_click(lambda _: self._save_correction())
            self._outcome = gui.add_html("")

        self._set_stage(room)
        self._draw()

    def play(self, stop: threading.Event) -> None:
        ticked_s = time.monotonic()
        while not stop.wait(DRAW_S):
            elapsed_s, ticked_s = time.monotonic() - ticked_s, time.monotonic()
            with self._lock:
                if self._playing:
                    time_s = self._time.value + elapsed_s * _SPEEDS.get(self._speed.value, 1.0)
                    self._time.value = min(self._end_s, round(time_s, 2))
                    if time_s >= self._end_s:
                        self._set_playing(False)
                self._draw()

    def _set_stage(self, room: Room) -> None:
        recording, owned = self._review.recording, self._review.owners > 0
        xyz = recording.points[owned if owned.any() else slice(None), :3]
        floor_m = 0.0 if recording.mount else guess_floor(xyz)
        self._stage.set_room(room, recording.mount, floor_m)
        low, high = np.percentile(xyz, [2, 98], axis=0)
        middle = np.array([*(low + high)[:2] / 2, floor_m])
        self._stage.aim(middle, max(3.0, 0.72 * float((high - low).max())))

    def _set_playing(self, playing: bool) -> None:
        if playing and self._time.value >= self._end_s:
            self._time.value = 0.0
        self._playing = playing
        self._play.label = "Pause" if playing else "Play"

    def _go_to_next_fall(self) -> None:
        with self._lock:
            falls = self._review.falls
            fall = next((each for each in falls if each.time_s > self._time.value + 0.01), falls[0])
            self._set_playing(False)
            self._time.value = float(np.ceil(fall.time_s * 100) / 100)
            self._draw(choose=str(fall.person))

    def _draw(self, choose: str | None = None) -> None:
        time_s, choose = self._time.value, choose or self._person.value
        if (time_s, choose) == self._drawn:
            return
        review = self._review
        self._stage.show(*review.points_at(time_s), review.figures_at(time_s))
        self._timeline.content = review.timeline_html(time_s)

        people = {str(person.id): person for person in review.people_at(time_s)}
        set_options(self._person, tuple(people) or (_NOBODY,))
        if choose in people:
            self._person.value = choose
        person = people.get(self._person.value)
        self._offer((person, segment_at(person, time_s)) if person else None)
        self._drawn = time_s, self._person.value

    def _offer(self, chosen: tuple[Person, Segment] | None) -> None:
        self._save.disabled = chosen is None
        if chosen != self._chosen:
            self._chosen = chosen
            self._label.value = self._review.label_of(*chosen) if chosen else ""
            span = f"Segment from {chosen[1].start_s:.1f} to {chosen[1].end_s:.1f} s" if chosen else ""
            self._segment.content = block(span)

    def _save_correction(self) -> None:
        with self._lock:
            if self._chosen is None:
                return
            try:
                path = self._review.correct(*self._chosen, self._label.value, self._corrections)
            except (InputError, OSError) as error:
                self._outcome.content = banner(f"Not saved: {error}")
                return
            self._outcome.content = block(escape(printable(f"Saved {path.name} in {self._corrections}")))
            self._drawn = None
