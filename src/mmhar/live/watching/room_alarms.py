"""The alarms that stand in one room. What several of its sensors see at once is one alarm."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime

from mmhar.live.states import ALARM_TYPES, DOWN_ALARMS, SensorAlarm, SensorEvent
from mmhar.results import Place

# Each sensor has its own frame, so only time can tell that two saw the same thing.
SAME_ALARM_S = 10.0
SAME_LYING_S = 120.0  # A sensor that missed a fall raises `on_floor` about a minute after the others.


@dataclass
class _Incident:
    """What one alarm is about. It lasts until every sensor that saw it begin has seen it end."""

    id: str
    type: str
    at: str
    raised_s: float
    ended_s: float = math.inf
    sensors: set[str] = field(default_factory=set)
    announced: set[str] = field(default_factory=set)

    def explains(self, event: SensorEvent, clock_s: float) -> bool:
        is_alike = event.type == self.type or {event.type, self.type} <= set(DOWN_ALARMS)
        window_s = SAME_LYING_S if event.type == "on_floor" else SAME_ALARM_S
        is_timely = abs(clock_s - self.raised_s) <= window_s and clock_s < self.ended_s
        return is_alike and is_timely and event.sensor not in self.sensors


class RoomAlarms:
    """Each sensor knows its alarms by keys of its own. Times are Unix seconds."""

    def __init__(self) -> None:
        self._standing: dict[str, dict[str, SensorAlarm]] = {}
        self._incidents: dict[str, _Incident] = {}

    def of(self, sensor: str) -> dict[str, SensorAlarm]:
        """One sensor's alarms by their keys, oldest first."""
        return self._standing.setdefault(sensor, {})

    def restore(self, key: str, alarm: SensorAlarm) -> None:
        """Take over an alarm that was announced before."""
        raised_s = datetime.fromisoformat(alarm.at).timestamp()
        incident = self._incidents.setdefault(alarm.id, _Incident(alarm.id, alarm.type, alarm.at, raised_s))
        incident.sensors.add(alarm.sensor)
        if alarm.confirmed:
            incident.announced.add("fall_confirmed")
        self.of(alarm.sensor)[key] = alarm

    def take(
        self, key: str, event: SensorEvent, clock_s: float, position: Place | None = None
    ) -> SensorEvent | None:
        """Raise, confirm or end a sensor's alarm. Returns the event to announce, if it is news."""
        standing = self.of(event.sensor)
        if key not in standing:
            return self._raise(key, event, clock_s, position) if event.type in ALARM_TYPES else None
        incident = self._incidents[standing[key].id]
        if event.type in ("fall_confirmed", *ALARM_TYPES):
            standing[key] = replace(standing[key], confirmed=True)
        else:
            del standing[key]
            if self._stands(incident):
                return None
            incident.ended_s = clock_s
        if event.type in incident.announced:
            return None
        incident.announced.add(event.type)
        return replace(event, alarm=incident.id, alarm_type=incident.type)

    def _raise(
        self, key: str, event: SensorEvent, clock_s: float, position: Place | None
    ) -> SensorEvent | None:
        self._incidents = {
            each.id: each
            for each in self._incidents.values()
            if clock_s - each.ended_s < SAME_LYING_S or self._stands(each)
        }
        known = [each for each in self._incidents.values() if each.explains(event, clock_s)]
        own = _Incident(event.id, event.type, event.at, clock_s, announced={event.type})
        incident = min(known, key=lambda each: abs(clock_s - each.raised_s), default=own)
        self._incidents[incident.id] = incident
        incident.sensors.add(event.sensor)
        is_confirmed = incident.type != "fall" or event.type != "fall"
        self.of(event.sensor)[key] = SensorAlarm(
            incident.id,
            incident.type,
            event.sensor,
            event.room,
            event.person,
            incident.at,
            is_confirmed,
            position,
        )
        return event if incident is own else None

    def _stands(self, incident: _Incident) -> bool:
        return any(alarm.id == incident.id for each in self._standing.values() for alarm in each.values())
