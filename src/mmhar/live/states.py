"""What the service tells its outputs: each sensor's state, its alarms, and events."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, Protocol, Self

from mmhar.live.sources.channel import Channel, Status
from mmhar.recording import Array, Recording
from mmhar.results import Place, Presence

DOWN_ALARMS = ("fall", "on_floor")
CARE_ALARMS = ("no_movement", "out_of_bed")
ALARM_TYPES = (*DOWN_ALARMS, *CARE_ALARMS)  # Each is also the type of the event that raises it.

# The events that someone who cares for the room should hear of, and how to say them.
NEWS = {
    "fall": "Someone has fallen",
    "fall_confirmed": "Someone has fallen and is still down",
    "on_floor": "Someone is lying on the floor",
    "recovered": "They are up again",
    "no_movement": "Someone has not moved for a long time",
    "movement_resumed": "There is movement again",
    "out_of_bed": "Someone is out of bed",
    "back_in_bed": "They are back in bed",
    "cleared": "The alarm was cleared",
    "lost": "The sensor is lost, so falls go unseen",
    "found": "The sensor is back",
    "sensor_moved": "The sensor seems to have moved; check its mount and zones",
}


@dataclass(frozen=True)
class SensorEvent:
    """Something that happened in a sensor's room, or to the sensor itself, which then has no `person`."""

    type: str
    person: int | None
    time_s: float
    sensor: str
    id: str  # Unique, so that a receiver can drop an event that is delivered twice.
    at: str  # UTC, in ISO 8601.
    room: str
    alarm: str | None = None  # The alarm that this raises, confirms or ends,
    alarm_type: str | None = None  # and that alarm's type.

    @classmethod
    def now(cls, kind: str, person: int | None, time_s: float, sensor: str, room: str | None = None) -> Self:
        """A new event. One that raises an alarm lends the alarm its id."""
        at, event_id = datetime.now(UTC).isoformat(timespec="milliseconds"), str(uuid.uuid4())
        alarm = (event_id, kind) if kind in ALARM_TYPES else (None, None)
        return cls(kind, person, round(time_s, 3), sensor, event_id, at, room or sensor, *alarm)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """The event whose `vars` these are."""
        return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})

    @property
    def moment(self) -> datetime:
        """`at`, in local time."""
        return datetime.fromisoformat(self.at).astimezone()


@dataclass(frozen=True)
class SensorAlarm:
    """An alarm that stands. Sensors of one room that saw the same thing each hold one, with one `id`."""

    id: str
    type: str
    sensor: str
    room: str
    person: int | None
    at: str  # When it was raised: UTC, in ISO 8601.
    confirmed: bool = False
    position: Place | None = None

    @property
    def words(self) -> str:
        """What is wrong, as a short sentence without its full stop."""
        return NEWS["fall_confirmed" if self.type == "fall" and self.confirmed else self.type]


@dataclass(frozen=True)
class SensorState:
    """What is known of one sensor's room.

    `people` is None, never empty, unless the sensor is available. `alarms` stand whether it is or not.
    """

    channel: Channel
    status: Status
    note: str
    time_s: float
    people: tuple[Presence, ...] | None
    piece: Recording | None = None  # The frames just recognised,
    owners: Array | None = None  # and the person of each of their points.
    alarms: tuple[SensorAlarm, ...] = ()
    sees_falls: bool = True  # False if the model has no label for them, or the points have no height.

    @property
    def name(self) -> str:
        """The sensor's name."""
        return self.channel.name

    @property
    def room(self) -> str:
        """The `room` that the site file gives the sensor, or else its own name."""
        return self.channel.room_name

    @property
    def is_down(self) -> bool:
        """Whether an alarm says that someone is on the floor."""
        return any(alarm.type in DOWN_ALARMS for alarm in self.alarms)

    @property
    def occupied_zones(self) -> frozenset[str]:
        """The named zones that hold someone."""
        room = self.channel.room
        return frozenset(name for each in self.people or () for name in room.zones_at(each.x, each.y, each.z))

    def summary(self) -> dict[str, Any]:
        """Who does what, and the alarms. It leaves out positions, so it changes only when there is news."""
        people = None
        if self.people is not None:
            people = [{"id": each.id, "activity": each.activity, "down": each.down} for each in self.people]
        alarms = [
            {"id": each.id, "type": each.type, "at": each.at, "confirmed": each.confirmed}
            for each in self.alarms
        ]
        return {
            "sensor": self.name,
            "status": self.status,
            "note": self.note,
            "people": people,
            "alarms": alarms,
        }


class Output(Protocol):
    """Where results go."""

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        """Called for every piece of every sensor, so it must return at once, whatever its reader does."""
