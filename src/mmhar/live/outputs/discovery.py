"""The topics and messages that make each sensor a device in Home Assistant."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mmhar.live.addresses import ROOT_TOPIC
from mmhar.live.names import fingerprint, printable, safe_name
from mmhar.live.sources.channel import Channel
from mmhar.live.states import CARE_ALARMS, DOWN_ALARMS, SensorEvent, SensorState
from mmhar.results import UNKNOWN

FALL_EVENTS = ("fall", "fall_confirmed", "recovered", "on_floor", "cleared")
CARE_EVENTS = ("no_movement", "movement_resumed", "out_of_bed", "back_in_bed", "cleared")
PRESS = "PRESS"
ABSENT = "absent"
HEARTBEAT_S = 10.0
FIRST_SEATS, MAX_SEATS = 4, 16


@dataclass(frozen=True)
class Topics:
    site: str
    run: str  # Tells apart two processes at one site, since each has a last will of its own.
    discovery_prefix: str

    @property
    def service(self) -> str:
        return f"{ROOT_TOPIC}/{safe_name(self.site)}/service-{fingerprint(self.run)}"

    @property
    def client_id(self) -> str:
        """The same on every connection and after a restart, and within the 23 bytes that any broker takes."""
        return f"mmhar{fingerprint(self.service)}"

    @property
    def birth(self) -> str:
        return f"{self.discovery_prefix}/status"

    def of(self, sensor: str, leaf: str) -> str:
        return f"{ROOT_TOPIC}/{safe_name(self.site)}/{safe_name(sensor)}/{leaf}"

    def device_id(self, sensor: str) -> str:
        return f"mmhar_{safe_name(sensor)}_{fingerprint(self.site)}"

    def config(self, sensor: str) -> str:
        return f"{self.discovery_prefix}/device/{self.device_id(sensor)}/config"


def components_of(topics: Topics, channel: Channel, labels: Sequence[str], seats: int) -> dict[str, Any]:
    """A sensor's entities, by keys that stay the same."""
    sensor, service = channel.name, {"topic": topics.service}

    def reading(
        platform: str, name: str, field: str, when: str = "availability", **more: Any
    ) -> dict[str, Any]:
        return {
            "platform": platform,
            "name": name,
            "state_topic": topics.of(sensor, "state"),
            "value_template": f"{{{{ value_json.{field} }}}}",
            "availability": [service, {"topic": topics.of(sensor, when)}],
            "availability_mode": "all",
            # A killed run leaves `online` behind for a sensor that the next run may never hear from.
            "expire_after": round(3 * HEARTBEAT_S),
            **more,
        }

    def alarm(name: str, field: str) -> dict[str, Any]:
        return reading("binary_sensor", name, field, f"{field}_availability", device_class="safety")

    # These two do not go with the sensor: a fall must get through, and be cleared, even if it has since gone.
    def events(name: str, leaf: str, types: Sequence[str]) -> dict[str, Any]:
        topic = topics.of(sensor, leaf)
        fields = {"state_topic": topic, "event_types": list(types), "qos": 1, "availability": [service]}
        return {"platform": "event", "name": name, **fields}

    button = {"command_topic": topics.of(sensor, "clear"), "payload_press": PRESS, "availability": [service]}
    components = {
        "occupancy": reading("binary_sensor", "Occupancy", "occupancy", device_class="occupancy"),
        "head_count": reading("sensor", "Head count", "head_count", state_class="measurement"),
        "person_down": alarm("Person down", "person_down"),
        "fall": events("Fall", "event", FALL_EVENTS),
        "clear": {"platform": "button", "name": "Clear alarm", "qos": 1, **button},
    }
    for kind in _care_alarms(channel):
        components[kind] = alarm(kind.replace("_", " ").capitalize(), kind)
        components["care"] = events("Care", "care", CARE_EVENTS)
    for name in _zone_names(channel):
        key = safe_name(name)  # The name itself must not get into a template.
        field = f"zones.get('{key}')"
        components[f"zone_{key}"] = reading(
            "binary_sensor", f"Zone {printable(name)}", field, device_class="occupancy"
        )
    options = list(dict.fromkeys([*labels, UNKNOWN, ABSENT]))  # Any other value would be ignored.
    for seat in range(seats):
        components[f"person_{seat + 1}"] = reading(
            "sensor", f"Person {seat + 1}", f"activities[{seat}]", device_class="enum", options=options
        )
    return {
        key: each | {"unique_id": f"{topics.device_id(sensor)}_{key}"} for key, each in components.items()
    }


def device_config(
    topics: Topics, sensor: str, components: dict[str, Any], earlier: dict[str, str]
) -> dict[str, Any]:
    """`earlier` gives the platform of each entity that was announced before.

    Home Assistant keeps an entity that a config leaves out, and removes one that has only its platform.
    """
    return {
        "device": {
            "identifiers": [topics.device_id(sensor)],
            "name": printable(sensor),
            "model": "mmWave radar",
        },
        "origin": {"name": "mmhar", "sw_version": version("mmhar")},
        "components": {key: {"platform": platform} for key, platform in earlier.items()} | components,
    }


def announced_in(config: bytes | bytearray) -> dict[str, str]:
    """The platform of each entity in a config that the broker has kept, unless that cannot be read."""
    try:
        components = json.loads(config)["components"]
        return {key: str(each["platform"]) for key, each in components.items() if "unique_id" in each}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def seat_people(seats: Sequence[int | None], present: Sequence[int]) -> list[int | None]:
    """Entities are fixed and people come and go, so each person keeps one seat for their whole stay."""
    seated = [person if person in present else None for person in seats]
    for person in present:
        if person in seated:
            continue
        if None in seated:
            seated[seated.index(None)] = person
        elif len(seated) < MAX_SEATS:
            seated.append(person)
    return seated


def state_message(state: SensorState, seats: Sequence[int | None]) -> dict[str, Any]:
    """A reading is null when it is not known, so that none can pass for an empty room or an all-clear."""
    is_known, standing = state.people is not None, {alarm.type for alarm in state.alarms}

    def switch(is_on: object, is_known: bool = is_known) -> str | None:
        return "ON" if is_on else "OFF" if is_known else None

    activities: dict[int | None, str] = {person.id: person.activity for person in state.people or ()}
    seated = [*seats, *[None] * (MAX_SEATS - len(seats))]  # All, for any entity that an earlier run added.
    zones = _zone_names(state.channel)
    occupied = state.occupied_zones if zones else ()
    return state.summary() | {
        "occupancy": switch(state.people),
        "head_count": len(activities) if is_known else None,
        "person_down": switch(state.is_down, is_known and state.sees_falls),
        **{kind: switch(kind in standing) for kind in _care_alarms(state.channel)},
        "zones": {safe_name(name): switch(name in occupied) for name in zones},
        "activities": [activities.get(person, ABSENT) if is_known else None for person in seated],
    }


def availabilities(message: dict[str, Any]) -> dict[str, bool]:
    """For each of a sensor's availability topics, by its last level, whether its readings are known."""
    alarms = [field for field in ("person_down", *CARE_ALARMS) if field in message]
    known = {f"{field}_availability": message[field] is not None for field in alarms}
    return {"availability": message["occupancy"] is not None} | known


def event_topic(topics: Topics, event: SensorEvent) -> str:
    """Where an alarm's event goes: to the entity Fall, or to Care."""
    return topics.of(event.sensor, "event" if event.alarm_type in DOWN_ALARMS else "care")


def event_message(event: SensorEvent) -> dict[str, Any]:
    """An event as an event entity takes it."""
    fields = dict(vars(event))
    return {"event_type": fields.pop("type"), **fields}


def _care_alarms(channel: Channel) -> list[str]:
    rules = channel.settings.no_movement_s, channel.settings.out_of_bed
    return [kind for kind, rule in zip(CARE_ALARMS, rules, strict=True) if rule]


def _zone_names(channel: Channel) -> list[str]:
    return [zone.name for zone in (*channel.room.zones, *channel.room.rest_zones) if zone.name]
