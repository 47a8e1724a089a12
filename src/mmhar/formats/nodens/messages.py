"""The MQTT messages of NodeNs sensors, protocols v3 and v4.

A frame is a TI packet in base64. Give each sensor its own `UartDecoder`, and its frames to `feed_packets`.
"""

import base64
import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from mmhar.errors import InputError
from mmhar.formats.byte_text import TI_MAGIC
from mmhar.formats.ti_uart.packets import MAX_PACKET_BYTES

MAX_MESSAGE_BYTES = 2 * MAX_PACKET_BYTES
Kind = Literal["frame", "summary", "status", "heartbeat", "command"]
_SUMMARY_KEYS = {"Number of Occupants", "numOccupants", "occupancyInfo", "packetNumber", "heatmap"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class Message:
    """What one MQTT message from a NodeNs sensor holds."""

    sensor: str
    kind: Kind
    frame: bytes = b""  # One TI packet, if the kind is "frame".
    root: str | None = None  # From a heartbeat; commands go to mesh/<root>/toDevice.


def parse_message(payload: bytes) -> Message:
    """Raises InputError for a payload that is no NodeNs message."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise InputError(f"a message is over {MAX_MESSAGE_BYTES >> 20} MiB, which is the limit")
    envelope = _json_object(payload)
    if envelope is None:
        raise InputError("a NodeNs message is a JSON object")
    sensor = envelope.get("sensorID", envelope.get("addr"))
    if isinstance(sensor, list):
        return Message(next((name for name in sensor if isinstance(name, str)), ""), "command")
    if not isinstance(sensor, str | int):
        raise InputError("a NodeNs message names its sensor in addr or sensorID")
    sensor, data = str(sensor), envelope.get("rawData", envelope.get("data"))
    if not isinstance(data, str):
        return _report(sensor, envelope | data if isinstance(data, dict) else envelope)
    if data.startswith("CMD:"):
        return Message(sensor, "command")
    content = data.encode(errors="replace") if data.startswith("{") else from_base64(data)
    if content.startswith(TI_MAGIC) or "rawData" in envelope:
        return Message(sensor, "frame", content)
    report = _json_object(content)
    if report is None:
        raise InputError("a NodeNs message's data is neither a frame nor JSON")
    return _report(sensor, report)


def from_base64(text: str) -> bytes:
    """Sensors may leave out the padding or cut the last group. Gives no bytes for text that is not base64."""
    text = text.strip()
    try:
        return base64.b64decode(text + ("A" if len(text) % 4 == 1 else "") + "==")
    except ValueError:
        return b""


def _json_object(payload: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(_CONTROL_CHARACTERS.sub("", payload.decode(errors="ignore")))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _report(sensor: str, fields: dict[str, Any]) -> Message:
    if fields.get("type") == "heartbeat":
        root = fields.get("root")
        return Message(sensor, "heartbeat", root=root if isinstance(root, str) else None)
    return Message(sensor, "summary" if fields.keys() & _SUMMARY_KEYS else "status")
