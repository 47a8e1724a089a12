"""Clearing alarms through the state folder, whether the service is running or not."""

from dataclasses import replace
from pathlib import Path

from mmhar.errors import InputError
from mmhar.live.states import SensorEvent
from mmhar.live.store import database


def clear_alarms(folder: Path, name: str) -> list[SensorEvent]:
    """End the alarms of a sensor, or of a room, and return a `cleared` event for each.

    The events are history at once. The service announces them within a second, or when it next starts.
    """
    with database.opened(folder) as connection, database.transaction(connection):
        saved = database.read_sensors(connection)
        sensors = [saved[name]] if name in saved else [each for each in saved.values() if each.room == name]
        if not sensors:
            known = ", ".join(map(repr, sorted(saved))) or "none"
            raise InputError(f"{folder}: knows no sensor or room {name!r}; its sensors are {known}")
        ended, events = {event.alarm for event in database.read_clearings(connection)}, []
        for sensor in sensors:
            for alarm in sensor.alarms.values():
                if alarm.id not in ended:
                    ended.add(alarm.id)
                    event = SensorEvent.now("cleared", alarm.person, sensor.time_s, sensor.name, sensor.room)
                    events.append(replace(event, alarm=alarm.id, alarm_type=alarm.type))
                    connection.execute(*database.insert_event(events[-1]))
                    connection.execute("INSERT INTO clearings VALUES (?)", (event.id,))
        return events
