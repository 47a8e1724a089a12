"""Shows one live sensor at a time in the browser."""

import threading
from collections import deque
from collections.abc import Sequence
from html import escape
from typing import Self

import numpy as np

from mmhar.live.names import printable
from mmhar.live.outputs.lines import describe_event
from mmhar.live.service import SensorEvent, SensorState
from mmhar.recording import Array
from mmhar.views.web.viewer_server import PrivateServer
from mmhar.views.web.viewer_stage import (
    GLOW_S,
    TRAIL_S,
    Figure,
    Stage,
    banner,
    block,
    guess_floor,
    set_options,
)

_DRAW_S = 0.1
_NO_SENSOR = "none yet"
_MAX_HISTORY = 256


class LiveViewer:
    """An output that only keeps the newest states, and draws them from a thread of its own."""

    def __init__(self, server: PrivateServer) -> None:
        self._server = server
        self._states: dict[str, SensorState] = {}
        self._history: deque[SensorState] = deque(maxlen=_MAX_HISTORY)  # Only of the sensor on show.
        self._events: deque[SensorEvent] = deque(maxlen=8)
        self._shown: SensorState | None = None
        self._floor_m: float | None = None
        self._choice = server.gui.add_dropdown("Sensor", [_NO_SENSOR])
        self._stage = Stage(server)
        self._stage.show(np.zeros((0, 3)), np.zeros(0, int), None, "Waiting for a sensor")
        self._news = server.gui.add_html("")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._server.stop()

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        self._states[state.name] = state
        self._events.extend(events)
        if self._shown is None or state.channel is self._shown.channel:
            self._history.append(state)

    def _run(self) -> None:
        while not self._stop.wait(_DRAW_S):
            states = {printable(name): state for name, state in self._states.copy().items()}
            set_options(self._choice, tuple(states) or (_NO_SENSOR,))
            state = states.get(self._choice.value)
            if state and state is not self._shown:
                self._draw(state)
            alarms = [
                banner(f"Someone is down at {name}")
                for name, other in states.items()
                if other is not state and any(person.down for person in other.people or ())
            ]
            lines = [f"<div>{escape(describe_event(event))}</div>" for event in self._events.copy()]
            self._news.content = "".join(alarms) + block("".join(reversed(lines)), "font-size:12px")

    def _draw(self, state: SensorState) -> None:
        channel = state.channel
        if self._shown is None or channel is not self._shown.channel:
            self._floor_m = None
            self._stage.set_room(channel.settings.room, channel.mount)
        self._shown = state
        if state.people is None:
            note = f"{state.status.capitalize()}: {state.note or 'no frames yet'}"
            self._stage.show(np.zeros((0, 3)), np.zeros(0, int), None, note)
            return

        recent = [
            each
            for each in (*self._history.copy(), state)
            if each.channel is channel and 0 <= state.time_s - each.time_s <= TRAIL_S
        ]
        xyz, owners = _points_of([each for each in recent if state.time_s - each.time_s < GLOW_S])
        if self._floor_m is None and state.piece and owners.any():
            self._floor_m = 0.0 if state.piece.mount else guess_floor(xyz[owners > 0])
            self._stage.set_room(channel.settings.room, state.piece.mount, self._floor_m)
        figures = [
            Figure(each.id, each.activity, each.down, _trail(each.id, recent)) for each in state.people
        ]
        self._stage.show(xyz, owners, figures, state.note)


def _points_of(states: Sequence[SensorState]) -> tuple[Array, Array]:
    xyz = [each.piece.points[:, :3] for each in states if each.piece]
    owners = [each.owners for each in states if each.owners is not None]
    return np.concatenate([np.zeros((0, 3), np.float32), *xyz]), np.concatenate([np.zeros(0, int), *owners])


def _trail(person_id: int, states: Sequence[SensorState]) -> Array:
    people = (person for state in states for person in state.people or ())
    return np.array([(person.x, person.y, person.z) for person in people if person.id == person_id])
