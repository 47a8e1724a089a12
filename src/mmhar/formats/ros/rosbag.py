"""ROS 1 and ROS 2 bags and MCAP files, with PointCloud2 or RadarScan messages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError, needs_extra
from mmhar.formats.frame_times import FrameClock
from mmhar.formats.framing import Rows
from mmhar.formats.options import ReadOptions
from mmhar.formats.ros.radar_scan import FIELD_ROLES, scan_pieces
from mmhar.formats.tables.columns import CARTESIAN, match_columns
from mmhar.recording import CHANNELS, Array, Origin, Recording, check_frame_size

with needs_extra("formats"):
    from rosbags.highlevel import AnyReader
    from rosbags.serde import SerdeError
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
_SCAN_HEADERS = ("std_msgs/Header header", "uint32 seq\nuint32 stamp\nstring frame_id")
_SCAN_FIELDS = (
    "uint16 point_id",
    *(f"float32 {name}" for name in ("x", "y", "z", "range", "velocity")),
    "uint16 doppler_bin",
    "float32 bearing",
    "float32 intensity",
)
_BLOCK_POINTS = 200_000
_BLOCK_FRAMES = 20_000

Messages = Iterator[tuple[float, Any]]  # Each with the time at which the bag received it.


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    if path.is_file() and path.suffix not in (".bag", ".mcap", ".db3"):
        raise InputError("is a ROS bag, but its name must end in .bag (ROS 1), .mcap or .db3 (ROS 2)")
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
        _define_radar_scan(bag)
        topic, kind, notes = _choose_topic(bag, options.source)
        container = {".bag": "ROS 1 bag", ".mcap": "MCAP"}.get(path.suffix, "ROS 2 bag")
        format_name = f"{container} ({kind.rpartition('/')[2]} on {topic})"
        if kind == _POINT_CLOUD:
            pieces = _cloud_pieces(_messages(bag, topic), format_name, FrameClock(options.frame_rate, 1.0))
        else:
            pieces = scan_pieces(_scan_blocks(_messages(bag, topic)), format_name, options)
        for piece in pieces:
            yield replace(piece, origin=replace(piece.origin, notes=(*notes, *piece.origin.notes)))


def _define_radar_scan(bag: AnyReader) -> None:
    """ROS 2 bags from before Iron store no definitions, so try those of TI's drivers on a message."""
    for connection in bag.connections:
        kind = connection.msgtype
        if not kind.endswith("/RadarScan") or kind in bag.typestore.fielddefs or not connection.msgcount:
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
        elif (
            kind in bag.typestore.fielddefs
            and {"point_id", *CARTESIAN} <= dict(bag.typestore.fielddefs[kind][1]).keys()
        ):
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


def _scan_blocks(messages: Messages) -> Iterator[Rows]:
    while block := list(islice(messages, _BLOCK_POINTS // 4)):
        names = {role: name for name, role in FIELD_ROLES.items() if hasattr(block[0][1], name)}
        rows = {
            role: np.array([getattr(message, name) for _, message in block], float)
            for role, name in names.items()
        }
        yield rows | {"time": np.array([time for time, _ in block])}


def _cloud_pieces(messages: Messages, format_name: str, clock: FrameClock) -> Iterator[Recording]:
    channels: tuple[str, ...] = ()
    while True:
        stamps, clouds, total = [], [], 0
        for stamp, message in messages:
            cloud, found = _cloud(message)
            channels = found or channels
            stamps.append(stamp)
            clouds.append(cloud)
            total += len(cloud)
            if total >= _BLOCK_POINTS or len(clouds) >= _BLOCK_FRAMES:
                break
        if not clouds:
            return
        piece = Recording.from_frames(clouds, clock.times(len(clouds), np.array(stamps), None))
        yield replace(
            piece, channels=channels, origin=Origin(format_name, 0, piece.origin.skipped_points, clock.notes)
        )


def _cloud(message: Any) -> tuple[Array, tuple[str, ...]]:
    """A message's points, and the channels that it has."""
    count = message.height * message.width
    check_frame_size(count)
    points = np.zeros((count, len(CHANNELS)), np.float32)
    if not count:
        return points, ()
    names = [field.name for field in message.fields]
    columns = match_columns(names)
    if not columns.keys() >= set(CARTESIAN):
        raise InputError(f"its PointCloud2 has no x, y and z, only {', '.join(names)}")
    strides = (message.row_step if message.height > 1 else 0, message.point_step)
    for position, channel in enumerate(CHANNELS):
        if channel in columns:
            field = message.fields[columns[channel].position]
            dtype = (">" if message.is_bigendian else "<") + _FIELD_TYPES[field.datatype]
            values = np.ndarray((message.height, message.width), dtype, message.data, field.offset, strides)
            points[:, position] = values.ravel()
    return points, tuple(channel for channel in CHANNELS if channel in columns)
