"""What the recognizer reports. Times are seconds from the first frame; positions are metres."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any, Literal

from mmhar.recording import Array

ACTIONS = ("sit_down", "stand_up", "walk", "fall", "pick_up")
POSTURES = ("standing", "sitting", "lying")
OTHER = "other"
UNKNOWN = "unknown"  # Said of a person until there is evidence of what they are doing.
# The posture that an action starts from, and the one it ends in.
POSTURES_AROUND = {
    "sit_down": ("standing", "sitting"),
    "stand_up": ("sitting", "standing"),
    "walk": ("standing", "standing"),
    "fall": ("standing", "lying"),
    "pick_up": ("standing", "standing"),
} | {posture: (posture, posture) for posture in POSTURES}

AlarmType = Literal["fall", "on_floor"]
EventType = Literal["entered", "left", "fall", "fall_confirmed", "on_floor", "recovered", "cleared"]
Place = tuple[float, float, float]  # x, y, z


def canonical_label(label: str) -> str:
    """One of mmhar's own labels however it is spelt ("Sit-Down" is "sit_down"); any other label as it is."""
    plain = re.sub(r"[\s_-]+", "", label).casefold()
    return next((own for own in (*ACTIONS, *POSTURES, OTHER) if own.replace("_", "") == plain), label)


@dataclass(frozen=True)
class Segment:
    """A stretch of time in which a person did one thing."""

    activity: str
    start_s: float
    end_s: float
    confidence: float

    @property
    def span(self) -> tuple[float, float]:
        return self.start_s, self.end_s


@dataclass(frozen=True)
class Event:
    """Something that happened to a person. `time_s` is when it was raised, so it includes the delay."""

    type: EventType
    person: int
    time_s: float
    alarm: int | None = None  # The id of the alarm that this raises, confirms or ends.

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it; only an alarm's events have the key `alarm`."""
        return _rounded({key: value for key, value in asdict(self).items() if value is not None})


@dataclass(frozen=True)
class Alarm:
    """Someone is down at this place, until they are seen to get up from it or a person clears the alarm."""

    id: int
    type: AlarmType
    person: int
    x: float
    y: float
    z: float
    since_s: float  # When it was raised; below 0 if it was restored from before the first frame.
    confirmed: bool  # Whether they have stayed down. An `on_floor` alarm is confirmed from the start.

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it."""
        return _rounded(asdict(self))


@dataclass(frozen=True)
class Person:
    """One person's whole stay. `x` and `y` are the median position; `activity` is the main thing done."""

    id: int
    x: float
    y: float
    start_s: float
    end_s: float
    activity: str
    confidence: float
    segments: tuple[Segment, ...]
    movement: float  # How much the person moved; only its order among people means anything.
    path: Array = field(compare=False, repr=False)  # (steps, 4) float32: time_s, x, y, z of the body's centre

    def to_dict(self) -> dict[str, Any]:
        names = ("id", "x", "y", "start_s", "end_s", "activity", "confidence")
        segments = [_rounded(asdict(segment)) for segment in self.segments]
        return _rounded({name: getattr(self, name) for name in names}) | {"segments": segments}


@dataclass(frozen=True)
class Result:
    """A whole recording. `people` run left to right; `events` are in order of time."""

    duration_s: float
    people: tuple[Person, ...]
    events: tuple[Event, ...]

    @property
    def most_active(self) -> Person | None:
        return max(self.people, key=lambda person: person.movement, default=None)

    @property
    def activity(self) -> str | None:
        """What the most active person did, or None when nobody is there."""
        person = self.most_active
        return person.activity if person else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "duration_s": round(self.duration_s, 3),
            "activity": self.activity,
            "people": [person.to_dict() for person in self.people],
            "events": [event.to_dict() for event in self.events],
        }

    def _repr_html_(self) -> str:
        """How a notebook shows it: a row for each person, then the events."""
        people = [
            (
                one.id,
                f"{one.start_s:.1f} to {one.end_s:.1f}",
                one.activity,
                f"{one.confidence:.2f}",
                ", ".join(segment.activity for segment in one.segments),
            )
            for one in self.people
        ]
        events = [(f"{event.time_s:.1f}", event.type, event.person) for event in self.events]
        return (
            f"<p>{len(self.people)} person(s) in {self.duration_s:.1f} s</p>"
            + _html_table([("person", "seconds", "activity", "confidence", "segments"), *people])
            + _html_table([("seconds", "event", "person"), *events])
        )


@dataclass(frozen=True)
class Presence:
    """A person who is there now. `down` holds for as long as they have an alarm."""

    id: int
    x: float
    y: float
    z: float
    activity: str
    confidence: float
    down: bool


@dataclass(frozen=True)
class Update:
    """What one `Recognizer.push` found: the events it raised, and the people and alarms after it."""

    time_s: float
    people: tuple[Presence, ...]
    events: tuple[Event, ...]
    owners: Array = field(compare=False, repr=False)  # (points,) int32: each pushed point's person, or 0
    alarms: tuple[Alarm, ...] = ()  # Oldest first. Each one's person is among `people`.
    sensor_moves: int = 0  # How often the room has stopped fitting what was learned of it.


def _html_table(rows: Sequence[Sequence[object]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    lines = (
        "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row)
        for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    return {key: round(value, 3) if isinstance(value, float) else value for key, value in values.items()}
