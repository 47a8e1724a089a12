"""NodeNs sensors, any number of them on one MQTT broker."""

import json
import logging
import time
from collections import deque
from collections.abc import Sequence

from mmhar.errors import InputError
from mmhar.formats.nodens.messages import Message, parse_message
from mmhar.live.addresses import ROOT_TOPIC, Broker
from mmhar.live.broker import BrokerLink, Client, MQTTMessage
from mmhar.live.names import safe_name
from mmhar.live.site import MAX_SENSORS, SensorSettings
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.decoding import Decoding, load_decoder
from mmhar.live.sources.feed import Feed
from mmhar.live.sources.frame_clock import Arrival
from mmhar.live.sources.ordering import FrameOrder

log = logging.getLogger(__name__)

# Room for a frame of 20,000 points. Parsing more would hold up the other sensors.
MAX_LIVE_MESSAGE_BYTES = 1 << 18
MAX_ID_LENGTH = 128
FULL_DATA_COMMANDS = ("CMD: PUBLISH RATE: 1\n", "CMD: FULL DATA ON. RATE: 1\n")
_POINT_BYTES = 8
_COMMAND_GAP_S = 0.1
_ASK_AGAIN_S = 30.0  # A sensor may forget the setting when it restarts.


class _Sensor:
    def __init__(self, sensor_id: str, channel: Channel) -> None:
        self.id, self.channel = sensor_id, channel
        self.root = sensor_id  # Until a heartbeat says otherwise, it is taken for the root of its mesh.
        self.asked_s = self.last_frame_s = -float("inf")
        self._decoding = Decoding(channel)
        self._order = FrameOrder(channel.counts)
        channel.decode = self._decode

    def receive(self, message: Message, now_s: float) -> None:
        channel = self.channel
        if message.root and message.root != self.root and len(message.root) <= MAX_ID_LENGTH:
            self.root, self.asked_s = message.root, -float("inf")
        if message.kind == "frame":
            self.last_frame_s = now_s
            channel.put_undecoded((message.frame, now_s), 1, len(message.frame) // _POINT_BYTES)
        elif now_s - self.last_frame_s > channel.patience_s:
            asked = channel.settings.full_data
            cure = "it has not obeyed the command for full data" if asked else "add --full-data"
            channel.explain(f"it sends summaries only, which hold no points; {cure}")

    def _decode(self, queued: list[tuple[bytes, float]]) -> list[Arrival]:
        """Left to the consumer, who takes several at once: a broker drops what is not read in time."""
        packets, arrivals_s = zip(*queued, strict=True)
        decoder = self._decoding.decoder
        whole = self._decoding.arrival(decoder.feed_packets(packets), arrivals_s[-1])
        if whole is None:
            self.channel.explain("its frames are damaged, or in a layout that mmhar does not know")
            return []
        self.channel.explain("")
        if self._order.is_next(whole.numbers):
            return self._order.admit(whole)
        singles = (
            Arrival(whole.piece.frames(frame, frame + 1), [whole.numbers[frame]], arrivals_s[packet])
            for frame, packet in enumerate(decoder.last_packet_indices)
        )
        return [admitted for single in singles for admitted in self._order.admit(single)]


class NodensSource(BrokerLink):
    """Sensors listed with an `id` go by their names. One listed without stands for all the others."""

    def __init__(self, broker: Broker, listed: Sequence[tuple[str, SensorSettings]]) -> None:
        super().__init__(broker)
        ids = [settings.id for _, settings in listed]
        if len(set(ids)) < len(ids):
            raise InputError(f"{broker}: is given for several sensors, so each needs an id of its own")
        self._listed = listed
        self._others = next((settings for _, settings in listed if settings.id is None), None)
        self._sensors: dict[str, _Sensor] = {}
        self._commands: deque[tuple[str, str]] = deque(maxlen=MAX_SENSORS * len(FULL_DATA_COMMANDS))
        self._commanded_s = 0.0
        self._has_connected = False
        self._outage = ""
        self._warn_at_s = float("inf")
        load_decoder()

    def run(self, feed: Feed) -> None:
        self._feed = feed
        for name, settings in self._listed:
            if settings.id and (channel := feed.open(name, settings)):
                self._sensors[settings.id] = _Sensor(settings.id, channel)
        self.stay_connected(feed.stopping)

    def on_connected(self, client: Client) -> None:
        client.subscribe(self.broker.topic)

    def on_subscribed(self) -> None:
        log.info("listening to %s", self.broker)
        self._has_connected, self._outage = True, ""
        self._feed.started(self)
        self._warn_at_s = time.monotonic() + self._feed.patience_s
        for sensor in self._sensors.values():
            sensor.channel.expect_frames()

    def on_lost(self, reason: str) -> None:
        if not self._has_connected:
            self._feed.failed_to_start(self, reason)
        if reason != self._outage and not self._sensors and not self._feed.has_failed:
            log.warning("%s; trying again", reason)
        self._outage = reason
        for sensor in self._sensors.values():
            sensor.channel.fail(reason)

    def on_message(self, client: Client, message: MQTTMessage) -> None:
        now_s, counts = time.monotonic(), self._feed.counts
        if len(message.payload) > MAX_LIVE_MESSAGE_BYTES:
            counts["oversized messages"] += 1
            return
        # A retained frame is from the past. What we publish ourselves comes back on a shared broker.
        if message.retain or message.topic.startswith((f"{ROOT_TOPIC}/", "homeassistant/")):
            return
        try:
            parsed = parse_message(bytes(message.payload))
        except InputError:
            counts["unreadable messages"] += 1
            return
        if parsed.kind != "command" and (sensor := self._sensors.get(parsed.sensor) or self._admit(parsed)):
            sensor.receive(parsed, now_s)
            self._ask_for_points(sensor, now_s)

    def on_tick(self, client: Client) -> None:
        now_s = time.monotonic()
        if self._commands and now_s - self._commanded_s >= _COMMAND_GAP_S:
            self._commanded_s = now_s
            client.publish(*self._commands.popleft())
        if now_s >= self._warn_at_s and not self._sensors:
            self._warn_at_s = float("inf")
            log.warning(
                "no NodeNs sensor has been heard on %s under %r; check which broker the sensors are set to",
                self.broker,
                self.broker.topic,
            )

    def _admit(self, message: Message) -> _Sensor | None:
        counts = self._feed.counts
        if self._others is None:
            counts["messages from unlisted sensors"] += 1
            return None
        # Other devices on the broker also say `addr`, and would each show up as a silent sensor.
        if message.kind == "status" or not 0 < len(message.sensor) <= MAX_ID_LENGTH:
            counts["unreadable messages"] += 1
            return None
        channel = self._feed.open(message.sensor, self._others)
        if channel is None:
            if not counts["messages from surplus sensors"]:
                log.warning("only %d sensors can be followed; further ones are ignored", MAX_SENSORS)
            counts["messages from surplus sensors"] += 1
            return None
        return self._sensors.setdefault(message.sensor, _Sensor(message.sensor, channel))

    def _ask_for_points(self, sensor: _Sensor, now_s: float) -> None:
        is_lacking = (
            now_s - sensor.last_frame_s > self._feed.patience_s or sensor.channel.status == "unavailable"
        )
        if sensor.channel.settings.full_data and is_lacking and now_s - sensor.asked_s >= _ASK_AGAIN_S:
            sensor.asked_s = now_s
            for command in FULL_DATA_COMMANDS:
                payload = json.dumps({"addr": [sensor.id], "type": "json", "data": command})
                self._commands.append((f"mesh/{safe_name(sensor.root)}/toDevice", payload))
