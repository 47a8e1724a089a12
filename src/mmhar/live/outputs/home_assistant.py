"""Publishes states and alarms over MQTT, keeps their events through an outage, and takes the Clear button."""

import json
import logging
import socket
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from mmhar.live.addresses import parse_broker
from mmhar.live.broker import BrokerLink, Client, MQTTMessage
from mmhar.live.outputs import discovery
from mmhar.live.site import PublishSettings, SensorSettings
from mmhar.live.states import SensorEvent, SensorState
from mmhar.live.store.store import Store

log = logging.getLogger(__name__)

SETTLE_S = 12.0  # Home Assistant tries to reconnect every 10 s, and misses events sent before it is back.
_MAX_IN_FLIGHT = 20
_LEAVE_S = 2.0


@dataclass
class _Sent:
    """What this connection has been told about a sensor."""

    state: SensorState | None = None
    layout: tuple[SensorSettings, int] | None = None  # What its config was made from: settings and seats.
    message: dict[str, Any] | None = None
    availabilities: dict[str, bool] = field(default_factory=dict)
    at_s: float = 0.0


@dataclass
class _Device:
    seats: list[int | None] = field(default_factory=lambda: [None] * discovery.FIRST_SEATS)
    announced: dict[str, str] = field(default_factory=dict)  # Each entity's platform, from earlier runs too.
    sent: _Sent = field(default_factory=_Sent)


class HomeAssistant(BrokerLink):
    """An output; use it in a `with` block. `run_name` is any text that stays the same across restarts.

    Enter the block only once it has the alarms of an earlier run, or a stale OFF would show until it does.
    """

    def __init__(
        self,
        settings: PublishSettings,
        labels: Sequence[str],
        run_name: str,
        store: Store,
        settle_s: float = SETTLE_S,
    ) -> None:
        site = settings.name or socket.gethostname()
        self.topics = discovery.Topics(site, run_name, settings.discovery_prefix)
        self.on_clear: Callable[[str], None] = lambda sensor: None  # Is given the button's sensor.
        broker = parse_broker(settings.url, settings.password_env, settings.ca_file)
        super().__init__(broker, (self.topics.service, "offline"), self.topics.client_id)
        self._labels, self._settle_s = labels, settle_s
        self._states: dict[str, SensorState] = {}
        self._outbox = store.outbox("mqtt", lambda event: event.alarm is not None)
        self._in_flight: dict[int, str] = {}
        self._devices: dict[str, _Device] = {}
        self._sensor_of: dict[str, str] = {}  # By each topic of a sensor that this connection subscribes to.
        self._outage = ""
        # After a power cut everything starts at once, so what is left over must wait as after an outage.
        self._must_settle = bool(self._outbox)
        self._announced_s: float | None = None
        self._hold_until_s = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self.stay_connected, args=[self._stop], daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A short replay can end before the connection is made.
        deadline_s = time.monotonic() + _LEAVE_S
        while self._announced_s is None and not self._outage and time.monotonic() < deadline_s:
            time.sleep(0.02)
        self._stop.set()
        self._thread.join(_LEAVE_S + 1)

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        self._states[state.name] = state
        if events:
            self._outbox.add(events)

    def on_connected(self, client: Client) -> None:
        self._hold_until_s = time.monotonic() + self._settle_s if self._must_settle else 0.0
        self._outage, self._must_settle = "", False
        self._in_flight.clear()
        self._sensor_of.clear()
        client.on_publish = self._on_acknowledged
        client.subscribe([(self.topics.birth, 0), (self.topics.service, 0)])
        log.info("publishing to %s under %s/", self.broker, self.topics.service.rpartition("/")[0])
        self._forget_what_was_sent()

    def on_message(self, client: Client, message: MQTTMessage) -> None:
        topic, payload, sensor = message.topic, message.payload, self._sensor_of.get(message.topic)
        if sensor is not None and topic == self.topics.config(sensor):
            if message.retain:
                self._adopt(self._devices[sensor], discovery.announced_in(payload))
        elif message.retain:
            return  # From the past. A press that the broker kept would clear every later alarm.
        elif sensor is not None and payload == discovery.PRESS.encode():
            self.on_clear(sensor)
        elif topic == self.topics.service and payload == b"offline":  # The will of an old connection.
            self._announced_s = None
        elif topic == self.topics.birth and payload == b"online":
            self._forget_what_was_sent()
            # It has subscribed to the configurations; give it a moment for the topics that they name.
            self._hold_until_s = min(self._hold_until_s, time.monotonic() + 1.0)

    def on_subscription_refused(self) -> None:
        log.warning(
            "%s refused a topic, so Home Assistant's restarts or its Clear button go unseen", self.broker
        )

    def on_tick(self, client: Client) -> None:
        if client.want_write():
            return  # The broker is slow. Newer states will replace those not sent.
        # Taken first, so that no event gets ahead of the state that it came with.
        events = self._outbox.oldest(_MAX_IN_FLIGHT)
        for state in self._states.copy().values():
            self._send_state(client, state)
        now_s = time.monotonic()
        # After the states, which replace what an earlier run left behind.
        if self._announced_s is None or now_s - self._announced_s >= discovery.HEARTBEAT_S:
            self._announced_s = now_s
            client.publish(self.topics.service, "online", retain=True)
        if now_s >= self._hold_until_s:
            self._send_events(client, events)

    def on_lost(self, reason: str) -> None:
        if reason != self._outage:
            log.warning("%s; falls are kept until it is back", reason)
        self._outage, self._must_settle = reason, True

    def on_leaving(self, client: Client) -> None:
        deadline_s = time.monotonic() + _LEAVE_S

        def keeps_going() -> bool:
            return time.monotonic() < deadline_s and not client.loop(0.05)

        self._hold_until_s = 0.0
        self.on_tick(client)
        while self._outbox and keeps_going():
            self._send_events(client, self._outbox.oldest(_MAX_IN_FLIGHT))
        for state in self._states.copy().values():
            self._send_state(client, replace(state, status="unavailable", note="mmhar stopped", people=None))
            for leaf, is_online in self._devices[state.name].sent.availabilities.items():
                if is_online:  # An alarm, which the next run must vouch for again.
                    client.publish(self.topics.of(state.name, leaf), "offline", retain=True)
        farewell = client.publish(self.topics.service, "offline", qos=1, retain=True)
        while not farewell.rc and not farewell.is_published() and keeps_going():
            pass

    def _forget_what_was_sent(self) -> None:
        for device in self._devices.values():
            device.sent = _Sent()
        self._announced_s = None

    def _adopt(self, device: _Device, announced: dict[str, str]) -> None:
        """Go on with the seats of an earlier run, and remove its other entities that this one lacks."""
        if announced.keys() - device.announced.keys():
            device.announced |= announced
            while len(device.seats) < discovery.MAX_SEATS and f"person_{len(device.seats) + 1}" in announced:
                device.seats.append(None)
            device.sent.state = device.sent.layout = None

    def _send_state(self, client: Client, state: SensorState) -> None:
        device = self._devices.get(state.name) or self._devices.setdefault(state.name, _Device())
        sent, now_s = device.sent, time.monotonic()
        is_due = now_s - sent.at_s >= discovery.HEARTBEAT_S
        before, sent.state = sent.state, state
        is_alike = before and before.people is state.people and before.alarms == state.alarms
        if is_alike and not is_due and before and before.note == state.note and before.status == state.status:
            return
        if state.people is not None:
            device.seats = discovery.seat_people(device.seats, [person.id for person in state.people])
        layout = state.channel.settings, len(device.seats)
        if sent.layout != layout:
            sent.layout, sent.message = layout, None
            self._send_config(client, state, device)

        message = discovery.state_message(state, device.seats)
        if message == sent.message and not is_due:
            return
        sent.message, sent.at_s = message, now_s
        changes = discovery.availabilities(message).items() - sent.availabilities.items()
        sent.availabilities.update(changes)
        # In this order, an entity never shows a reading that is not current.
        for leaf in (leaf for leaf, is_known in changes if not is_known):
            client.publish(self.topics.of(state.name, leaf), "offline", retain=True)
        client.publish(self.topics.of(state.name, "state"), json.dumps(message), retain=True)
        for leaf in (leaf for leaf, is_known in changes if is_known):
            client.publish(self.topics.of(state.name, leaf), "online", retain=True)

    def _send_config(self, client: Client, state: SensorState, device: _Device) -> None:
        topic, button = self.topics.config(state.name), self.topics.of(state.name, "clear")
        if topic not in self._sensor_of:  # Before publishing, so that the broker answers with the old config.
            self._sensor_of |= {topic: state.name, button: state.name}
            client.subscribe([(topic, 0), (button, 1)])
        components = discovery.components_of(self.topics, state.channel, self._labels, len(device.seats))
        device.announced |= {key: each["platform"] for key, each in components.items()}
        config = discovery.device_config(self.topics, state.name, components, device.announced)
        client.publish(topic, json.dumps(config), retain=True)

    def _send_events(self, client: Client, events: Sequence[SensorEvent]) -> None:
        for event in events:
            if event.id not in self._in_flight.values():
                payload = json.dumps(discovery.event_message(event))
                sent = client.publish(discovery.event_topic(self.topics, event), payload, qos=1)
                self._in_flight[sent.mid] = event.id

    def _on_acknowledged(self, _client: Client, _data: Any, message_id: int, *_: Any) -> None:
        if event_id := self._in_flight.pop(message_id, None):
            self._outbox.remove(event_id)
