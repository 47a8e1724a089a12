"""ROS 1 and ROS 2 bags and MCAP files, with PointCloud2 or RadarScan messages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError, needs_extra
from mmhar.formats.framing import Rows
from mmhar.formats.nested.records import Record, record_pieces
from mmhar.formats.options import ReadOptions
from mmhar.formats.ros.radar_scan import ros_conventions, scan_pieces
from mmhar.formats.tables.columns import match_columns
from mmhar.recording import Array, Recording, check_frame_size

with needs_extra("formats"):
    from rosbags.highlevel import AnyReader
    from rosbags.serde import SerdeError
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
_STANDARD_SCAN = "radar_msgs/msg/RadarScan"
_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
_SCAN_HEADERS = ("std_msgs/Header header", "uint32 seq\nuint32 stamp\nstring frame_id")
_SCAN_FIELDS = (
    "uint16 point_id",
    *(f"float32 {name}" for name in ("x", "y", "z", "range", "velocity")),
    "uint16 doppler_bin",
    "float32 bearing",
    "float32 intensity",
)
_RETURN_FIELDS = ("range", "azimuth", "elevation", "doppler_velocity", "amplitude")
_BLOCK_MESSAGES = 50_000

Messages = Iterator[tuple[float, Any]]  # Each with the time at which the bag received it.


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames of the bag's best topic, or of the one that the options name."""
    if path.is_file() and path.suffix not in (".bag", ".mcap", ".db3"):
        raise InputError("is a ROS bag, but its name must end in .bag (ROS 1), .mcap or .db3 (ROS 2)")
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
        _define_radar_scan(bag)
        topic, kind, notes = _choose_topic(bag, options.source)
        container = {".bag": "ROS 1 bag", ".mcap": "MCAP"}.get(path.suffix, "ROS 2 bag")
        format_name = f"{container} ({kind.rpartition('/')[2]} on {topic})"
        messages = _messages(bag, topic)
        if kind in (_POINT_CLOUD, _STANDARD_SCAN):
            records = _clouds(messages) if kind == _POINT_CLOUD else _listed_returns(messages)
            pieces = record_pieces(records, ros_conventions(format_name), options)
        else:
            pieces = scan_pieces(_scan_blocks(messages, _field_names(bag, kind)), format_name, options)
        for piece in pieces:
            yield replace(piece, origin=replace(piece.origin, notes=(*notes, *piece.origin.notes)))


def _define_radar_scan(bag: AnyReader) -> None:
    """ROS 2 bags from before Iron store no definitions, so use the standard one, or try TI's on a message."""
    for connection in bag.connections:
        kind = connection.msgtype
        if not kind.endswith("/RadarScan") or kind in bag.typestore.fielddefs or not connection.msgcount:
            continue
        if kind == _STANDARD_SCAN:
            returns = "\n".join(f"float32 {name}" for name in _RETURN_FIELDS)
            bag.typestore.register(get_types_from_msg(returns, "radar_msgs/msg/RadarReturn"))
            bag.typestore.register(
                get_types_from_msg(f"{_SCAN_HEADERS[0]}\nradar_msgs/RadarReturn[] returns", kind)
            )
            continue
        _, _, raw = next(bag.messages([connection]))
        for header in _SCAN_HEADERS:
            definition = get_types_from_msg("\n".join([header, *_SCAN_FIELDS]), kind)
            trial = get_typestore(Stores.ROS2_HUMBLE)
            trial.register(definition)
            with suppress(SerdeError, ValueError, AssertionError):
                trial.deserialize_cdr(raw, kind)
                bag.typestore.register(definition)
                break


def _field_names(bag: AnyReader, kind: str) -> list[str]:
    return [name for name, _ in bag.typestore.fielddefs.get(kind, ((), ()))[1]]


def _messages(bag: AnyReader, topic: str) -> Messages:
    """Receipt times are used because drivers leave header stamps at zero, or in whole seconds."""
    connections = [connection for connection in bag.connections if connection.topic == topic]
    for connection, nanoseconds, raw in bag.messages(connections):
        yield nanoseconds / 1e9, bag.deserialize(raw, connection.msgtype)


def _choose_topic(bag: AnyReader, wanted: str | None) -> tuple[str, str, tuple[str, ...]]:
    """Prefer a topic with Doppler; then a cloud to single points, as it keeps empty frames."""
    kinds = {connection.topic: connection.msgtype for connection in bag.connections if connection.msgcount}
    ranks = {}
    for topic, kind in kinds.items():
        is_radar = "radar" in topic.lower() or "mmwave" in topic.lower()
        if kind == _POINT_CLOUD:
            _, first = next(_messages(bag, topic))
            ranks[topic] = (
                "doppler" in match_columns([field.name for field in first.fields]),
                True,
                is_radar,
            )
        elif kind == _STANDARD_SCAN:
            ranks[topic] = (True, True, is_radar)
        elif {"point_id", "x", "y"} <= set(_field_names(bag, kind)):
            ranks[topic] = (True, False, is_radar)
    if not ranks or (wanted and wanted not in ranks):
        found = ", ".join(f"{topic} ({kind})" for topic, kind in list(kinds.items())[:20]) or "none"
        raise InputError(
            f"has no {wanted or 'topic'} of PointCloud2 or of a RadarScan that we know; its topics: {found}"
        )
    best = [wanted] if wanted else [topic for topic, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"holds several point clouds ({', '.join(best)}); pick one with --columns source=TOPIC"
        )
    others = [topic for topic in ranks if topic != best[0] and not wanted]
    notes = (
        (f"Read {best[0]}, not {', '.join(others)}; pick another with --columns source=TOPIC.",)
        if others
        else ()
    )
    return best[0], kinds[best[0]], notes


def _scan_blocks(messages: Messages, names: list[str]) -> Iterator[Rows]:
    while block := list(islice(messages, _BLOCK_MESSAGES)):
        numeric = [name for name in names if isinstance(getattr(block[0][1], name), int | float)]
        rows = {name: np.array([getattr(message, name) for _, message in block], float) for name in numeric}
        yield rows | {"time": np.array([time for time, _ in block])}


def _listed_returns(messages: Messages) -> Iterator[Record]:
    for time, message in messages:
        points = {
            name: np.array([getattr(point, name) for point in message.returns]) for name in _RETURN_FIELDS
        }
        yield Record(points, {"time": time})


def _clouds(messages: Messages) -> Iterator[Record]:
    """TI's ROS 2 driver sends its last cloud again when a frame has no points. Real clouds never repeat."""
    last: dict[str, Array] = {}
    for time, message in messages:
        points = _cloud(message)
        is_repeat = points.keys() == last.keys() and all(
            points[name].tobytes() == last[name].tobytes() for name in last
        )
        yield Record({} if is_repeat else points, {"time": time})
        last = points


def _cloud(message: Any) -> dict[str, Array]:
    """A message's points, by field."""
    shape = message.height, message.width
    check_frame_size(message.height * message.width)
    if not all(shape):
        return {}
    strides = (message.row_step if message.height > 1 else 0, message.point_step)
    order = ">" if message.is_bigendian else "<"
    return {
        field.name: np.ndarray(
            shape, order + _FIELD_TYPES[field.datatype], message.data, field.offset, strides
        ).ravel()
        for field in message.fields
        if field.datatype in _FIELD_TYPES
    }
