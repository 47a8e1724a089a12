"""The newest state of every sensor: what the service leaves for the pages, and what they make of it."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmhar.errors import InputError
from mmhar.live.service import Service
from mmhar.live.states import SensorAlarm, SensorEvent, SensorState
from mmhar.recording import Array
from mmhar.views.drawing.room_picture import GLOW_S, TRAIL_S, Figure, Floor, Scene, guess_floor

HUNG_AFTER_S = 3.0
SILENT_AFTER_S = 4.0  # The page says so even where `unavailable_after_s` is longer.
_MOST_RECENT_STATES, _MOST_EVENTS = 128, 8
_ON_THE_CEILING_DEG = 60.0
_FLOOR_SMOOTHING = 0.02


@dataclass(frozen=True)
class Reading:
    """A sensor as a page shows it. While there is `trouble`, nothing is known of who is in its room."""

    state: SensorState
    trouble: str

    @property
    def title(self) -> str:
        """The room's name, and the sensor's if it has another."""
        state = self.state
        return state.name if state.room == state.name else f"{state.room} ({state.name})"

    @property
    def is_watched(self) -> bool:
        """Whether a fall would be seen now."""
        return not self.trouble and self.state.sees_falls

    @property
    def tone(self) -> str:
        """How it stands, as a class of pages.css."""
        return "alarmed" if self.state.alarms else "watched" if self.is_watched else "unwatched"

    @property
    def warning(self) -> str:
        """What else the visitor must know."""
        is_blind = not self.trouble and not self.state.sees_falls
        return ("Falls cannot be seen here. " * is_blind + self.state.note).strip()


class Board:
    """`update` only files the state away. All work on it happens in the pages' thread, and takes no lock."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._newest: dict[str, tuple[SensorState, float]] = {}  # With the time of its last frame.
        self._recent: dict[str, deque[SensorState]] = {}
        self._events: dict[str, deque[SensorEvent]] = {}
        self._floors: dict[str, Floor] = {}

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        """Take a sensor's next state."""
        name = state.name
        if name not in self._newest:
            self._recent[name], self._events[name] = (
                deque(maxlen=_MOST_RECENT_STATES),
                deque(maxlen=_MOST_EVENTS),
            )
        is_fresh = state.piece is not None or name not in self._newest
        self._newest[name] = state, time.monotonic() if is_fresh else self._newest[name][1]
        self._events[name].extend(events)
        if state.piece is not None:
            recent = self._recent[name]
            recent.append(state)
            while not 0 <= state.time_s - recent[0].time_s <= TRAIL_S:
                recent.popleft()

    @property
    def has_ended(self) -> bool:
        """Whether the sources have ended, as a replay does."""
        return self._service.has_ended

    @property
    def is_hung(self) -> bool:
        """Whether the service has stopped recognising, although the pages still answer."""
        return not self.has_ended and time.monotonic() - self._service.turned_s > HUNG_AFTER_S

    def readings(self) -> list[Reading]:
        """Every sensor, in order of their rooms' names."""
        readings = (
            Reading(state, self._trouble(state, heard_s)) for state, heard_s in self._newest.copy().values()
        )
        return sorted(readings, key=lambda reading: reading.title.casefold())

    def reading(self, name: str) -> Reading | None:
        """One sensor, if it is known."""
        newest = self._newest.get(name)
        return Reading(newest[0], self._trouble(*newest)) if newest else None

    def events(self, name: str) -> list[SensorEvent]:
        """A sensor's last few events in this run, newest first."""
        return list(reversed(self._events[name].copy()))

    def sensor_to_clear(self, alarm_id: str, seen: Collection[str]) -> str | None:
        """A sensor that still holds this alarm, if any. Clearing it must end no alarm but those `seen`."""
        if self.is_hung:  # The request would wait, and then clear whatever stands by then.
            raise InputError("mmhar has stopped recognising")
        for reading in self.readings():
            held = {alarm.id for alarm in reading.state.alarms}
            if alarm_id in held:
                if held.difference(seen):
                    raise InputError("a new alarm has come from that room")
                return reading.state.name
        return None

    def scene(self, reading: Reading, in_detail: bool = True) -> Scene:
        """A sensor's room now. Only a scene `in_detail` has points, trails and captions."""
        state = reading.state
        people = () if reading.trouble else state.people or ()
        alarms = [alarm.position[:2] for alarm in state.alarms if alarm.position]
        recent = list(self._recent[state.name].copy())
        mount = state.channel.mount or (recent[-1].piece.mount if recent and recent[-1].piece else None)
        is_overhead = mount is not None and mount.tilt_deg > _ON_THE_CEILING_DEG
        floor = self._floors.get(state.name) or Floor(y=(-2.0, 2.0) if is_overhead else Floor.y, z=np.nan)
        floor = floor.including_zones(state.channel.room)
        floor = floor.including(np.array([*alarms, *((each.x, each.y) for each in people)]))

        xyz, owners = _glowing_points(recent if in_detail and not reading.trouble else [])
        if mount:
            floor = replace(floor, z=0.0)
        elif owners.any():
            guess = guess_floor(xyz[owners > 0])
            floor = replace(
                floor, z=guess if np.isnan(floor.z) else floor.z + _FLOOR_SMOOTHING * (guess - floor.z)
            )
        self._floors[state.name] = floor
        figures = [
            Figure(
                each.id,
                each.activity * in_detail,
                _trail(each.id, recent if in_detail else []),
                (each.x, each.y),
            )
            for each in people
        ]
        floor = replace(floor, z=float(np.nan_to_num(floor.z)))
        return Scene(
            floor, state.channel.room, mount.height_m if mount else 0.0, xyz, owners, figures, alarms
        )

    def _trouble(self, state: SensorState, heard_s: float) -> str:
        if self.has_ended:
            return "The recording has ended."
        if self.is_hung:
            return "mmhar has stopped recognising."
        if state.status == "unavailable":
            return "The sensor is lost."
        if state.people is None:
            return "Waiting for the sensor."
        return "The sensor has gone silent." if time.monotonic() - heard_s > SILENT_AFTER_S else ""


def alarms_of(readings: Sequence[Reading]) -> list[tuple[SensorAlarm, Reading]]:
    """Each alarm once, newest first, with one of the sensors that hold it: one that works, if any does."""
    ranked = sorted(readings, key=lambda reading: not reading.trouble)
    alarms = {alarm.id: (alarm, reading) for reading in ranked for alarm in reading.state.alarms}
    return sorted(alarms.values(), key=lambda pair: pair[0].at, reverse=True)


def _glowing_points(recent: Sequence[SensorState]) -> tuple[Array, Array]:
    xyz, owners = [np.zeros((0, 3), np.float32)], [np.zeros(0, int)]
    for state in recent:
        if state.piece and state.owners is not None and recent[-1].time_s - state.time_s < GLOW_S:
            first = state.piece.offsets[state.piece.times.searchsorted(state.piece.times[-1] - GLOW_S)]
            xyz.append(state.piece.points[first:, :3])
            owners.append(state.owners[first:])
    return np.concatenate(xyz), np.concatenate(owners)


def _trail(person_id: int, recent: Sequence[SensorState]) -> Array:
    people = (person for state in recent for person in state.people or ())
    return np.array([(each.x, each.y, each.z) for each in people if each.id == person_id]).reshape(-1, 3)
