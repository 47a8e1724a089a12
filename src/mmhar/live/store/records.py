"""What the store holds besides events. Times are Unix seconds."""

import json
from dataclasses import dataclass
from typing import Any, Self

from mmhar.live.states import SensorAlarm

MAX_SPAN_S = 7200.0  # A longer one is stored in parts, so that a day's spans can be found by their starts.


@dataclass(frozen=True)
class Span:
    """A stretch of time in one sensor's room.

    Its `kind` is `activity` or `zone`, with that one's name and a person; `bed`, named `in` or `out`;
    `bed_exit`, which has no length; or `watched`, while the sensor was available.
    """

    kind: str
    name: str
    person: int  # 0 if it is nobody's.
    start: float
    end: float
    speed_mps: float | None = None  # Of a walk, while it was under way.


@dataclass(frozen=True)
class SavedSensor:
    """What a sensor needs to go on after a restart."""

    name: str
    room: str
    source: str
    mount: dict[str, float] | None  # The frame that its positions are in.
    saved_s: float
    time_s: float  # Since its first frame.
    alarms: dict[str, SensorAlarm]
    snapshot: dict[str, Any]  # The recognizer's, without its learned room,
    learned_room: dict[str, Any] | None = None  # which is large and changes slowly.

    def to_json(self) -> str:
        """As the database holds it. The learned room has a table of its own."""
        return json.dumps(vars(self) | {"learned_room": None}, default=vars, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str, learned_room: str | None = None) -> Self:
        """From what `to_json` gave."""
        values = json.loads(text)
        alarms = {
            key: SensorAlarm(**each | {"position": each["position"] and tuple(each["position"])})
            for key, each in values["alarms"].items()
        }
        return cls(**values | {"alarms": alarms, "learned_room": json.loads(learned_room or "null")})
