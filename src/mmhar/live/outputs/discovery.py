"""The topics and messages that make each sensor a device in Home Assistant."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mmhar.live.addresses import ROOT_TOPIC
from mmhar.live.names import fingerprint, printable, safe_name
from mmhar.live.service import SensorEvent, SensorState
from mmhar.results import UNKNOWN

FALL_EVENTS = ("fall", "fall_confirmed", "recovered")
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
    def birth(self) -> str:
        return f"{self.discovery_prefix}/status"

    def of(self, sensor: str, leaf: str) -> str:
        return f"{ROOT_TOPIC}/{safe_name(self.site)}/{safe_name(sensor)}/{leaf}"

    def device_id(self, sensor: str) -> str:
        return f"mmhar_{safe_name(sensor)}_{fingerprint(self.site)}"

    def config(self, sensor: str) -> str:
        return f"{self.discovery_prefix}/device/{self.device_id(sensor)}/config"


def device_config(topics: Topics, sensor: str, labels: Sequence[str], seats: int) -> dict[str, Any]:
    service = {"topic": topics.service}
    device_id = topics.device_id(sensor)

    def entity(platform: str, name: str, field: str, **more: Any) -> dict[str, Any]:
        return {
            "platform": platform,
            "name": name,
            "state_topic": topics.of(sensor, "state"),
            "value_template": f"{{{{ value_json.{field} }}}}",
            "availability": [service, {"topic": topics.of(sensor, "availability")}],
            "availability_mode": "all",
            # A killed run leaves `online` behind for a sensor that the next run may never hear from.
            "expire_after": round(3 * HEARTBEAT_S),
            **more,
        }

    options = list(dict.fromkeys([*labels, UNKNOWN, ABSENT]))  # Any other value would be ignored.
    components = {
        "occupancy": entity("binary_sensor", "Occupancy", "occupancy", device_class="occupancy"),
        "head_count": entity("sensor", "Head count", "head_count", state_class="measurement"),
        "person_down": entity("binary_sensor", "Person down", "person_down", device_class="safety"),
        "fall": {
            "platform": "event",
            "name": "Fall",
            "state_topic": topics.of(sensor, "event"),
            "event_types": list(FALL_EVENTS),
            "qos": 1,
            # Not the sensor's availability: a fall must get through even if the sensor has since gone.
            "availability": [service],
        },
    }
    for seat in range(seats):
        components[f"person_{seat + 1}"] = entity(
            "sensor", f"Person {seat + 1}", f"activities[{seat}]", device_class="enum", options=options
        )
    return {
        "device": {"identifiers": [device_id], "name": printable(sensor), "model": "mmWave radar"},
        "origin": {"name": "mmhar", "sw_version": version("mmhar")},
        "components": {key: each | {"unique_id": f"{device_id}_{key}"} for key, each in components.items()},
    }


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
    """Every reading is null while the sensor is not available, so that none can pass for an empty room."""
    if state.people is None:
        readings = dict.fromkeys(("occupancy", "head_count", "person_down"))
        return state.summary() | readings | {"activities": [None] * len(seats)}
    activities: dict[int | None, str] = {person.id: person.activity for person in state.people}
    return state.summary() | {
        "occupancy": "ON" if state.people else "OFF",
        "head_count": len(state.people),
        "person_down": "ON" if any(person.down for person in state.people) else "OFF",
        "activities": [activities.get(person, ABSENT) for person in seats],
    }


def event_message(event: SensorEvent) -> dict[str, Any]:
    fields = dict(vars(event))
    return {"event_type": fields.pop("type"), **fields}
