"""What a recognizer must not forget over a restart, as plain data."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from mmhar.errors import InputError
from mmhar.recognition.alarms import Incident
from mmhar.recognition.roster import Roster
from mmhar.recognition.stays import Stay
from mmhar.results import Place, Presence

VERSION = 1
# How long a restored person is kept with no sign of them, by what they were last seen doing.
_HOLD_S = {"walk": 15.0, "sit_down": 12 * 3600.0, "sitting": 12 * 3600.0, "lying": 12 * 3600.0}
_OTHER_HOLD_S = 900.0


class _Occupant(BaseModel, allow_inf_nan=False):
    person: int
    place: Place
    hold_s: float


class _Snapshot(BaseModel, allow_inf_nan=False):
    """Its times count from the moment that it was taken."""

    version: int
    last_person: int
    last_alarm: int
    occupants: list[_Occupant]
    incidents: list[Incident]
    tracker: dict[str, Any] | None = None


def take_snapshot(
    roster: Roster, people: tuple[Presence, ...], tracker: dict[str, Any] | None, now_s: float
) -> dict[str, Any]:
    """The roster with its alarms, and what the tracker has learned, in JSON's types."""
    occupants = []
    for one in people:
        hold_s = min(roster.stays[one.id].leaves_s - now_s, max(_HOLD_S.values()))
        if roster.stays[one.id].track is not None:
            hold_s = _HOLD_S.get(one.activity, _OTHER_HOLD_S)
        occupants.append(_Occupant(person=one.id, place=(one.x, one.y, one.z), hold_s=hold_s))
    return _Snapshot(
        version=VERSION,
        last_person=roster.last_person,
        last_alarm=roster.alarms.last_id,
        occupants=occupants,
        incidents=[_earlier(incident, now_s) for incident in roster.alarms.incidents],
        tracker=tracker,
    ).model_dump(mode="json")


def restore_snapshot(roster: Roster, snapshot: dict[str, Any], elapsed_s: float) -> dict[str, Any]:
    """Fill an empty roster from a snapshot taken `elapsed_s` ago, and give the tracker's part of it."""
    if (
        isinstance(snapshot, dict)
        and isinstance(snapshot.get("version"), int)
        and snapshot["version"] > VERSION
    ):
        raise InputError(f"a snapshot of version {snapshot['version']} needs a newer mmhar")
    try:
        saved = _Snapshot.model_validate(snapshot)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"the snapshot is damaged: {where}: {error.errors()[0]['msg']}") from error
    roster.last_person, roster.alarms.last_id = saved.last_person, saved.last_alarm
    roster.alarms.incidents = [_earlier(incident, elapsed_s) for incident in saved.incidents]
    for one in saved.occupants:
        roster.stays[one.person] = Stay(one.person, one.place, start_s=0.0, leaves_s=one.hold_s)
    for incident in roster.alarms.incidents:
        incident.watch.interrupt()
        roster.stays[incident.person] = Stay(incident.person, incident.place, start_s=0.0, was_down=True)
    return saved.tracker or {}


def _earlier(incident: Incident, seconds: float) -> Incident:
    alarm = incident.alarm and replace(incident.alarm, since_s=incident.alarm.since_s - seconds)
    return replace(incident, alarm=alarm, due_s=None if incident.due_s is None else incident.due_s - seconds)
