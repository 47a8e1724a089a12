"""Alarms. Each belongs to a place, and ends only when its person is seen to get up, or someone clears it."""

from dataclasses import dataclass, replace

from mmhar.recognition.floor.settings import SETTINGS
from mmhar.recognition.floor.watch import Watch
from mmhar.results import Alarm, AlarmType, Event, EventType, Place
from mmhar.room import Room

ON_FLOOR_S = 60.0  # Someone who sank to the floor without a fall may lie there this long.


@dataclass(slots=True, eq=False)
class Incident:
    """Someone who is down, with or without an alarm as yet. Times are seconds from the first frame."""

    person: int
    place: Place
    watch: Watch
    due_s: float | None  # When a fall is to be confirmed, or lying is to raise `on_floor`.
    alarm: Alarm | None = None


class Alarms:
    """The incidents of one sensor, and the events that open, confirm and end their alarms."""

    def __init__(self, room: Room, confirm_fall_s: float) -> None:
        self.incidents: list[Incident] = []
        self.last_id = 0
        self.room, self._confirm_fall_s = room, confirm_fall_s

    @property
    def active(self) -> tuple[Alarm, ...]:
        """Oldest first."""
        return tuple(sorted((one.alarm for one in self.incidents if one.alarm), key=lambda alarm: alarm.id))

    def of(self, person: int) -> Incident | None:
        """A person's incident. They have at most one."""
        return next((one for one in self.incidents if one.person == person), None)

    def at(self, x: float, y: float) -> Incident | None:
        """The incident whose person, and nobody else, would be seen at this position."""
        for incident in self.incidents:
            near = incident.watch.body.distance_m(x, y) < SETTINGS.same_spot_m
            if near and not incident.watch.has_visitor_within(SETTINGS.body_m, x, y):
                return incident
        return None

    def open(self, kind: AlarmType, person: int, place: Place, watch: Watch, now_s: float) -> list[Event]:
        """Someone has fallen, or sunk to the floor. Nothing is raised twice, or in a rest zone."""
        known = [one for one in (self.of(person), self.at(*place[:2])) if one]
        if self.room.is_rest_place(*place) or any(one.alarm or kind == "on_floor" for one in known):
            return []
        incident = Incident(person, place, watch, now_s + ON_FLOOR_S)
        self.incidents = [*(one for one in self.incidents if one not in known), incident]
        if kind == "on_floor":
            return []
        incident.due_s = now_s + self._confirm_fall_s
        return [self._raise(incident, "fall", now_s)]

    def due_by(self, now_s: float) -> list[float]:
        """The times up to now, in order, that `pass_time` has yet to be told of."""
        return sorted(one.due_s for one in self.incidents if one.due_s is not None and one.due_s <= now_s)

    def pass_time(self, now_s: float) -> list[Event]:
        """Raise what has come due. Time passes whether or not frames came."""
        events = []
        for incident in [one for one in self.incidents if one.due_s is not None and one.due_s <= now_s]:
            due_s, incident.due_s = max(incident.due_s or 0.0, 0.0), None
            if incident.alarm:
                incident.alarm = replace(incident.alarm, confirmed=True)
                events.append(Event("fall_confirmed", incident.person, due_s, incident.alarm.id))
            elif incident.watch.is_on_floor and not self.room.is_rest_place(*incident.place):
                events.append(self._raise(incident, "on_floor", due_s))
            else:
                self.incidents.remove(incident)
        return events

    def follow(self, incident: Incident) -> None:
        """Move an incident to where its person has crawled."""
        body = incident.watch.body
        if body.distance_m(*incident.place[:2]) > SETTINGS.same_spot_m:
            incident.place = body.x, body.y, incident.place[2]
            if incident.alarm:
                incident.alarm = replace(incident.alarm, x=body.x, y=body.y)

    def close(self, incident: Incident, reason: EventType, now_s: float) -> list[Event]:
        """End an incident. There is an event only if it had an alarm."""
        self.incidents.remove(incident)
        return [Event(reason, incident.person, now_s, incident.alarm.id)] if incident.alarm else []

    def _raise(self, incident: Incident, kind: AlarmType, now_s: float) -> Event:
        self.last_id += 1
        incident.alarm = Alarm(
            self.last_id, kind, incident.person, *incident.place, now_s, kind == "on_floor"
        )
        return Event(kind, incident.person, now_s, self.last_id)
