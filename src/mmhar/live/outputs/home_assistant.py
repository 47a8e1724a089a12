"""Publishes states and falls over MQTT, and keeps the falls through a broker's outage."""

import json
import logging
import socket
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

from mmhar.live.addresses import parse_broker
from mmhar.live.broker import BrokerLink, Client, MQTTMessage
from mmhar.live.outputs import discovery
from mmhar.live.service import SensorEvent, SensorState
from mmhar.live.site import PublishSettings

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 10_000
SETTLE_S = 12.0  # Home Assistant tries to reconnect every 10 s, and misses events sent before it is back.
_MAX_IN_FLIGHT = 20
_LEAVE_S = 2.0


@dataclass
class _Device:
    """A sensor's seats, and what this connection has been told about it."""

    seats: list[int | None] = field(default_factory=lambda: [None] * discovery.FIRST_SEATS)
    state: SensorState | None = None
    sent_seats: int = 0
    sent_message: dict[str, Any] | None = None
    sent_at_s: float = 0.0


class HomeAssistant(BrokerLink):
    """An output; use it in a `with` block. `run_name` is any text that stays the same across restarts."""

    def __init__(
        self,
        settings: PublishSettings,
        labels: Sequence[str],
        run_name: str,
        counts: Counter[str],
        settle_s: float = SETTLE_S,
    ) -> None:
        site = settings.name or socket.gethostname()
        self.topics = discovery.Topics(site, run_name, settings.discovery_prefix)
        broker = parse_broker(settings.url, settings.password_env, settings.ca_file)
        super().__init__(broker, will=(self.topics.service, "offline"))
        self._labels, self._counts, self._settle_s = labels, counts, settle_s
        self._lock = threading.Lock()
        self._states: dict[str, SensorState] = {}
        self._outbox: OrderedDict[str, SensorEvent] = OrderedDict()  # Until the broker has acknowledged them.
        self._in_flight: dict[int, str] = {}
        self._devices: dict[str, _Device] = {}
        self._outage = ""
        self._is_announced = False
        self._hold_until_s = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self.stay_connected, args=[self._stop], daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A short replay can end before the connection is made.
        deadline_s = time.monotonic() + _LEAVE_S
        while self._outbox and not self._is_announced and not self._outage and time.monotonic() < deadline_s:
            time.sleep(0.02)
        self._stop.set()
        self._thread.join(_LEAVE_S + 1)
        if self._outbox:
            self._counts["undelivered events"] += len(self._outbox)

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        with self._lock:
            self._states[state.name] = state
            self._outbox.update((event.id, event) for event in events if event.type in discovery.FALL_EVENTS)
            while len(self._outbox) > MAX_WAITING_EVENTS:
                self._outbox.popitem(last=False)
                self._counts["undelivered events"] += 1

    def on_connected(self, client: Client) -> None:
        self._hold_until_s = time.monotonic() + self._settle_s if self._outage else 0.0
        self._outage = ""
        self._in_flight.clear()
        client.on_publish = self._on_acknowledged
        client.subscribe(self.topics.birth)
        log.info("publishing to %s under %s/", self.broker, self.topics.service.rpartition("/")[0])
        self._forget_what_was_sent()

    def on_message(self, client: Client, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._forget_what_was_sent()
            # It has subscribed to the configurations; give it a moment for the topics that they name.
            self._hold_until_s = min(self._hold_until_s, time.monotonic() + 1.0)

    def on_subscription_refused(self) -> None:
        log.warning("%s refused %s, so Home Assistant's restarts go unseen", self.broker, self.topics.birth)

    def on_tick(self, client: Client) -> None:
        if client.want_write():
            return  # The broker is slow. Newer states will replace those not sent.
        with self._lock:
            states = list(self._states.values())
        for state in states:
            self._send_state(client, state)
        if not self._is_announced:  # After the states, which replace what an earlier run left behind.
            self._is_announced = True
            client.publish(self.topics.service, "online", retain=True)
        if time.monotonic() >= self._hold_until_s:
            self._send_events(client)

    def on_lost(self, reason: str) -> None:
        if reason != self._outage:
            log.warning("%s; falls are kept until it is back", reason)
        self._outage = reason

    def on_leaving(self, client: Client) -> None:
        deadline_s = time.monotonic() + _LEAVE_S

        def keeps_going() -> bool:
            return time.monotonic() < deadline_s and not client.loop(0.05)

        self._hold_until_s = 0.0
        self.on_tick(client)
        while self._outbox and keeps_going():
            self._send_events(client)
        for state in self._states.values():
            self._send_state(client, replace(state, status="unavailable", note="mmhar stopped", people=None))
        farewell = client.publish(self.topics.service, "offline", qos=1, retain=True)
        while not farewell.rc and not farewell.is_published() and keeps_going():
            pass

    def _forget_what_was_sent(self) -> None:
        for device in self._devices.values():
            device.state, device.sent_seats, device.sent_message = None, 0, None
        self._is_announced = False

    def _send_state(self, client: Client, state: SensorState) -> None:
        device = self._devices.get(state.name) or self._devices.setdefault(state.name, _Device())
        is_due = time.monotonic() - device.sent_at_s >= discovery.HEARTBEAT_S
        if state is device.state and not is_due:
            return
        device.state = state
        if state.people is not None:
            device.seats = discovery.seat_people(device.seats, [person.id for person in state.people])
        if device.sent_seats != len(device.seats):
            device.sent_seats = len(device.seats)
            config = discovery.device_config(self.topics, state.name, self._labels, device.sent_seats)
            client.publish(self.topics.config(state.name), json.dumps(config), retain=True)

        message, previous = discovery.state_message(state, device.seats), device.sent_message
        if message == previous and not is_due:
            return
        device.sent_message, device.sent_at_s = message, time.monotonic()
        is_news = previous is None or previous["status"] != state.status
        availability = self.topics.of(state.name, "availability")
        # In this order, an entity never shows a reading that is not current.
        if is_news and state.people is None:
            client.publish(availability, "offline", retain=True)
        client.publish(self.topics.of(state.name, "state"), json.dumps(message), retain=True)
        if is_news and state.people is not None:
            client.publish(availability, "online", retain=True)

    def _send_events(self, client: Client) -> None:
        with self._lock:
            oldest = list(islice(self._outbox.values(), _MAX_IN_FLIGHT))
        for event in oldest:
            if event.id not in self._in_flight.values():
                payload = json.dumps(discovery.event_message(event))
                sent = client.publish(self.topics.of(event.sensor, "event"), payload, qos=1)
                self._in_flight[sent.mid] = event.id

    def _on_acknowledged(self, _client: Client, _data: Any, message_id: int, *_: Any) -> None:
        if event_id := self._in_flight.pop(message_id, None):
            with self._lock:
                self._outbox.pop(event_id, None)
