"""Recordings written as sensors and other programs write them. Nothing here uses the readers' code."""

import base64
import json
import struct
from datetime import UTC, datetime

import numpy as np

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
EPOCH_S = 1_700_000_000.0
SENSOR = "0123456789ab"
DOPPLER_STEP = 0.069532  # Of the chirps in `config_lines`.
RADAR_SCAN = """std_msgs/Header header
uint16 point_id
float32 x
float32 y
float32 z
float32 range
float32 velocity
uint16 doppler_bin
float32 bearing
float32 intensity"""
RETURN_FIELDS = ("range", "azimuth", "elevation", "doppler_velocity", "amplitude")
SCALES = {"elevation": 0.01, "azimuth": 0.01, "doppler": 0.00028, "range": 0.00025, "snr": 0.04}


def frames_of(recording):
    return np.split(recording.points, recording.offsets[1:-1])


def config_lines(period_s=0.055, mount=None):
    lines = [
        "% A test configuration",
        "sensorStop",
        "flushCfg",
        "profileCfg 0 60.75 30.00 25.00 59.10 0 0 54.71 1 96 2950.00 2 1 36",
        f"frameCfg 0 2 128 0 {period_s * 1000:.4f} 1 0",
    ]
    if mount:
        lines.append(f"sensorPosition {mount.height_m} {mount.azimuth_deg} {mount.tilt_deg}")
    return [*lines, "sensorStart"]


def spherical(points):
    x, y, z = points[:, :3].astype(float).T
    return np.sqrt(x * x + y * y + z * z), np.arctan2(x, y), np.arctan2(z, np.hypot(x, y))


def _records(*columns):
    """Interleave (dtype, values) columns, rounding and clipping those that are integers."""
    table = np.zeros(len(columns[0][1]), [(f"f{n}", "<" + kind) for n, (kind, _) in enumerate(columns)])
    for name, (kind, values) in zip(table.dtype.names, columns, strict=True):
        whole = kind[0] in "iu"
        table[name] = np.clip(np.round(values), np.iinfo(kind).min, np.iinfo(kind).max) if whole else values
    return table.tobytes()


def _floats(*columns):
    return _records(*(("f4", column) for column in columns))


def _compressed(points, with_snr=True):
    distance, azimuth, elevation = spherical(points)
    values = elevation, azimuth, points[:, 3], distance, points[:, 4]
    kinds = ("i1", "i1", "i2", "u2", "u2")[: 4 + with_snr]
    columns = [
        (kind, value / scale) for kind, value, scale in zip(kinds, values, SCALES.values(), strict=False)
    ]
    return np.float32(list(SCALES.values())[: len(kinds)]).tobytes() + _records(*columns)


def _fixed_point(points):
    xyz = (("i2", column * 512) for column in points[:, :3].T)
    peaks = 10 ** (np.minimum(points[:, 4], 48) / 10) - 1
    columns = ("u2", np.zeros(len(points))), ("i2", points[:, 3] / DOPPLER_STEP), ("u2", peaks), *xyz
    return struct.pack("<2H", len(points), 9) + _records(*columns)


def _low_power(points):
    xyz = (("i2", column / 0.0008) for column in points[:, :3].T)
    columns = *xyz, ("i2", points[:, 3] / 0.0002), ("u1", points[:, 4] / 0.25), ("u1", np.ones(len(points)))
    return struct.pack("<4f2H", 0.0008, 0.0002, 0.25, 1.0, len(points), 0) + _records(*columns)


def _sense_and_direct(points):
    distance, azimuth = np.hypot(points[:, 0], points[:, 1]), spherical(points)[1]
    columns = (
        ("i1", azimuth / 0.01),
        ("i1", points[:, 3] / 0.05),
        ("u2", distance / 0.001),
        ("u2", points[:, 4] / 0.04),
    )
    return struct.pack("<4f", 0.01, 0.05, 0.001, 0.04) + _records(*columns)


def _side_info(points):
    return _records(("i2", points[:, 4] * 10), ("i2", np.full(len(points), 500)))


def _cartesian(p):
    return [(1, _floats(*p[:, :4].T)), (7, _side_info(p))]


# Each firmware's header, and its TLVs for one frame's points.
UART_VARIANTS = {
    "sdk1_1443": ("h36", lambda p: [(1, _fixed_point(p)), (6, bytes(24))]),
    "sdk2_1642": ("h40", lambda p: [(1, _fixed_point(p))]),
    "sdk3": ("h40", lambda p: [*_cartesian(p), (6, bytes(24))]),
    "spherical": ("h40", lambda p: [(1000, _floats(*spherical(p), p[:, 3])), (7, _side_info(p))]),
    "people_tracking": ("h40", lambda p: [(1020, _compressed(p)), (1021, bytes(4))]),
    "xwrl6432": ("h40", lambda p: [(301, _low_power(p))]),
    "area_scanner": ("h44", lambda p: [(1, _floats(*spherical(p), p[:, 3])), (7, _side_info(p))]),
    "xwr6844": ("h44_minor", lambda p: [(1020, _compressed(p))]),
    "people_counting": ("h48", lambda p: [(6, _compressed(p)), (11, bytes(4))]),
    "no_snr": ("h48", lambda p: [(6, _compressed(p, with_snr=False))]),
    "counting_3d": ("h52", lambda p: [(6, _floats(*spherical(p), p[:, 3], p[:, 4]))]),
    "counting_2d": (
        "h52",
        lambda p: [(6, _floats(np.hypot(p[:, 0], p[:, 1]), spherical(p)[1], *p[:, 3:].T))],
    ),
    "sense_and_direct": ("h52", lambda p: [(6, _sense_and_direct(p))]),
    "long_range": ("h52_long", lambda p: [(6, _floats(*spherical(p), p[:, 3])), (9, _side_info(p))]),
}


def track_tlv(tracks, kind=1010):
    """Rows of id, x, y, z, vx, vy, vz."""
    return kind, b"".join(
        struct.pack("<I6f", int(track[0]), *track[1:]).ljust(112, b"\0") for track in tracks
    )


def packet(header, tlvs, number, point_count=0, checksum=True):
    own = 8 if header in ("h48", "h52") else 0
    body = b"".join(struct.pack("<2I", kind, len(payload) + own) + payload for kind, payload in tlvs)
    size = int(header[1:3])
    body += b"\xbe" * (-(size + len(body)) % 32 if size < 48 else 0)
    length, version, platform, count = size + len(body), 0x03050004, 0xA6843, len(tlvs)
    words = {
        "h36": (0x01020005, length, platform, number, 123456, point_count, count),
        "h40": (version, length, platform, number, 0, point_count, count, 0),
        "h44": (version, length, platform, number, 0, point_count, count, 0, 0),
        "h44_minor": (version, length, platform, number, 0, point_count, 0, count, 0),
        "h48": (version, length, platform, number, 0, 0, 12568, 0, 0, count),
    }.get(header, (version, platform, 123456, length, number, 0, 500, 500, 2, 594, count))
    head = MAGIC + struct.pack(f"<{len(words)}I", *words)
    if size >= 48 and checksum:
        total = int(np.frombuffer(head, "<u2").sum())
        while total >> 16:
            total = (total & 0xFFFF) + (total >> 16)
        head = head[:-2] + struct.pack("<H", total ^ 0xFFFF)
    return head + body


def uart_packets(recording, variant="people_tracking", first_number=1):
    """One packet a frame. A recording in the room's frame is first turned back to the sensor's."""
    header, tlvs_of = UART_VARIANTS[variant]
    packets = []
    for index, points in enumerate(frames_of(recording)):
        if recording.mount:
            points = np.hstack([recording.mount.to_sensor(points[:, :3]), points[:, 3:]])
        packets.append(
            packet(header, tlvs_of(points) if len(points) else [], first_number + index, len(points))
        )
    return packets


def uart_bytes(recording, variant="people_tracking", first_number=1):
    return b"".join(uart_packets(recording, variant, first_number))


def _base64(content):
    return base64.b64encode(content).decode()


def nodens_messages(recording, version=3, sensor=SENSOR, with_snr=True, first_number=1):
    """One MQTT payload a frame."""
    if version == 4:
        packets = uart_packets(recording, "people_tracking", first_number)
        return [json.dumps({"sensorID": sensor, "rawData": _base64(p).rstrip("=")}).encode() for p in packets]
    packets = uart_packets(recording, "people_counting" if with_snr else "no_snr", first_number)
    return [json.dumps({"addr": sensor, "type": "bytes", "data": _base64(p)}).encode() for p in packets]


def nodens_report(fields, sensor=SENSOR):
    """A v3 heartbeat, status or summary."""
    return json.dumps({"addr": sensor, "type": "json", "data": _base64(json.dumps(fields).encode())}).encode()


def stamps(recording, pattern, start_s=EPOCH_S):
    return [datetime.fromtimestamp(start_s + time, UTC).strftime(pattern) for time in recording.times]


def nodens_log(recording, variant="people_counting", sensor=SENSOR, start_s=EPOCH_S):
    """The gateway's _FULL.csv, whose times are whole seconds."""
    rows = zip(stamps(recording, "%H:%M:%S", start_s), uart_packets(recording, variant), strict=True)
    return "Time,Addr,Full data\n" + "".join(f"{time},{sensor},{_base64(p)}\n" for time, p in rows)


def visualizer_json(recording, start=0, stop=None, demo="3D People Tracking"):
    """Frames `start` to `stop`. Like TI's tool, it leaves the last in the sensor's coordinates."""
    frames = list(enumerate(frames_of(recording)))[start:stop]
    data = []
    for index, points in frames:
        rows = np.hstack([points, np.full((len(points), 2), (0, 255))])
        if recording.mount and (index == frames[-1][0] or "Tracking" not in demo):
            rows[:, :3] = recording.mount.to_sensor(rows[:, :3])
        frame = {
            "error": 0,
            "frameNum": index + 1,
            "pointCloud": rows.tolist(),
            "numDetectedPoints": len(rows),
        }
        data.append({"frameData": frame, "timestamp": (EPOCH_S + recording.times[index]) * 1000})
    lines = [f"{line}\n" for line in config_lines(recording.frame_period_s or 0.1, recording.mount)]
    return json.dumps({"cfg": lines, "demo": demo, "device": "xWR6843", "data": data})


def table(recording):
    """Columns by name, with a row for each point."""
    frames = recording.frame_indices
    channels = dict(zip(("x", "y", "z", "doppler", "snr"), recording.points.T, strict=True))
    return {"frame": frames, "time": recording.times[frames], **channels}


def csv_text(columns, separator=","):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def radar_scans(recording):
    """For each point, its stamp in nanoseconds and the fields of a RadarScan, in ROS axes."""
    for time, points in zip(recording.times, frames_of(recording), strict=True):
        for index, (x, y, z, doppler, snr) in enumerate(points.tolist()):
            nanoseconds = int(EPOCH_S) * 10**9 + round(time * 1e9) + 10_000 * index
            place = {"point_id": index, "x": y, "y": -x, "z": z, "range": 0.0}
            yield (
                nanoseconds,
                place | {"velocity": doppler, "doppler_bin": 0, "bearing": 0.0, "intensity": snr},
            )


def rostopic_text(recording):
    blocks = []
    for sequence, (nanoseconds, fields) in enumerate(radar_scans(recording)):
        seconds, rest = divmod(nanoseconds, 10**9)
        header = f"header: \n  seq: {sequence}\n  stamp: \n    secs: {seconds}\n"
        header += f'    nsecs: {rest:9}\n  frame_id: "radar"\n'
        blocks.append(header + "".join(f"{name}: {value}\n" for name, value in fields.items()) + "---\n")
    return "".join(blocks)


def write_bag(recording, path, storage="ros1", message="PointCloud2", topics=("/radar",)):
    """`storage` is ros1, sqlite3 or mcap; `message` is PointCloud2, RadarScan (TI's) or standard."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if storage == "ros1" else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(RADAR_SCAN, "ti_mmwave_rospkg/msg/RadarScan"))
    kind = "sensor_msgs/msg/PointCloud2" if message == "PointCloud2" else "ti_mmwave_rospkg/msg/RadarScan"
    stamp = store.types["builtin_interfaces/msg/Time"](0, 0)
    header = store.types["std_msgs/msg/Header"](*([0] if storage == "ros1" else []), stamp, "")
    if storage == "ros1":
        writer, serialize = rosbag1.Writer(path), store.serialize_ros1
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        serialize = store.serialize_cdr
    contents = _point_clouds(recording, store) if message == "PointCloud2" else radar_scans(recording)
    if message == "standard":
        kind, item = "radar_msgs/msg/RadarScan", "radar_msgs/msg/RadarReturn"
        store.register(get_types_from_msg("\n".join(f"float32 {name}" for name in RETURN_FIELDS), item))
        store.register(get_types_from_msg("std_msgs/Header header\nradar_msgs/RadarReturn[] returns", kind))
        contents = (
            (stamp, {"returns": [store.types[item](**point) for point in returns]})
            for stamp, returns in standard_scans(recording)
        )
    with writer:
        connections = [writer.add_connection(topic, kind, typestore=store) for topic in topics]
        for nanoseconds, fields in contents:
            for connection in connections:
                writer.write(connection, nanoseconds, serialize(store.types[kind](header, **fields), kind))


def _point_clouds(recording, store):
    offsets = {"x": 0, "y": 4, "z": 8, "intensity": 16, "velocity": 20}
    fields = [store.types["sensor_msgs/msg/PointField"](name, at, 7, 1) for name, at in offsets.items()]
    for time, points in zip(recording.times, frames_of(recording), strict=True):
        rows = np.zeros((len(points), 8), "<f4")
        rows[:, [1, 0, 2, 5, 4]] = points * (-1, 1, 1, 1, 1)
        shape = {"height": 1, "width": len(rows), "point_step": 32, "row_step": rows.nbytes}
        layout = {"fields": fields, "is_bigendian": False, "is_dense": True}
        yield int(EPOCH_S) * 10**9 + round(time * 1e9), shape | layout | {"data": rows.view(np.uint8).ravel()}


def random_recording(seed=0, frames=30, period_s=0.05, empty=False):
    """Points that every format can carry. With `empty`, some frames have none."""
    from mmhar import Recording

    rng = np.random.default_rng(seed)
    counts = rng.integers(2, 12, frames) * (rng.random(frames) > 0.25 if empty else 1)
    points = [rng.uniform((-1.5, 1.5, -1, -2, 5), (1.5, 4, 1, 2, 40), (count, 5)) for count in counts]
    return Recording.from_frames(points, np.arange(frames) * period_s)


def assert_same_points(found, expected, tolerance=1e-5, channels=5, snr_tolerance=None):
    np.testing.assert_array_equal(found.counts, expected.counts)
    errors = np.abs(found.points - expected.points).max(axis=0, initial=0)
    assert (errors <= [*[tolerance] * 4, snr_tolerance or tolerance])[:channels].all(), errors


def wide_table(recording, pattern="point{name}{number}", padding=""):
    """A row for each frame: the sensor's track, and then the points side by side."""
    columns = {"frame": range(recording.frame_count), "time": recording.times}
    columns |= {name: [1.5] * recording.frame_count for name in ("posx", "posy", "posz", "velx")}
    for number in range(recording.counts.max()):
        for channel, name in enumerate(("x", "y", "z", "doppler", "snr")):
            values = [
                points[number, channel] if number < len(points) else padding
                for points in frames_of(recording)
            ]
            heading = pattern if channel < 3 else pattern.replace("point{name}", "{name}")
            columns[heading.format(name=name, number=number + 1)] = values
    return columns


def mixed_rows_text(recording):
    """As Joybien's logger: the header describes rows of tracks, and rows of points stand under it too."""
    lines = ["time,fN,type,posX,posY,posZ,velX,velY,velZ,accX,accY,accZ,tid"]
    for frame, (time, points) in enumerate(zip(recording.times, frames_of(recording), strict=True)):
        for (x, y, z, doppler, snr), distance, azimuth, elevation in zip(
            points, *spherical(points), strict=True
        ):
            lines.append(f"{time},{frame},v6,{elevation},{azimuth},{doppler},{distance},{snr},{x},{y},{z}")
        lines += [f"{time},{frame},v7,0.5,2,1,0,0,0,0,0,0,4", f'{time},{frame},v8,"[4, 4, 255]"']
    return "\n".join(lines) + "\n"


def _named(points):
    return dict(zip(("x", "y", "z", "velocity", "snr"), points.T.tolist(), strict=True))


def _listed(points, names=("x", "y", "z", "velocity", "snr")):
    return [dict(zip(names, point, strict=False)) for point in points.tolist()]


# How programs lay out one frame's points.
NESTINGS = {
    "lists": _named,
    "objects": lambda p: {"targets": [{"x": 1, "y": 2, "z": 1}], "points": _listed(p)},
    "matrix": lambda p: {"pointCloud": p.tolist(), "trackData": [[1, 2, 3, 4]]},
    "inner position": lambda p: {
        "detections": [
            {"position": dict(zip("xyz", q, strict=False)), "doppler": q[3], "snr": q[4]} for q in p.tolist()
        ]
    },
    "tlvs": lambda p: {
        "body": [
            {"type": 1, "data": _listed(p, ("x", "y", "z", "velocity"))},
            {"type": 7, "data": [{"snr": snr, "noise": 50} for snr in p[:, 4].tolist()]},
        ]
    },
}


def nested_frames(recording, nesting="objects"):
    """A dictionary for each frame, as JSON would hold it."""
    return [
        {"header": {"frameNumber": index + 1, "Time (ms)": time * 1000}, **NESTINGS[nesting](points)}
        for index, (time, points) in enumerate(
            zip(recording.times.tolist(), frames_of(recording), strict=True)
        )
    ]


def _lines(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


# How loggers spell a list of packets as text.
BYTE_SPELLINGS = {
    "one line of hex": lambda packets: b"".join(packets).hex(),
    "one line of decimals": lambda packets: " ".join(map(str, b"".join(packets))),
    "a byte a line": lambda packets: "\n".join(map(str, b"".join(packets))),
    "dump with dates": lambda packets: "".join(
        "2021-04-02 13:35:07:\nRead 32 bytes\n"
        + "".join(f"{line.hex(' ').upper()}\n" for line in _lines(p, 16))
        for p in packets
    ),
    "hexdump": lambda packets: "".join(
        f"{16 * n:08x}  {line.hex(' ')}  |..ab..|\n" for n, line in enumerate(_lines(b"".join(packets), 16))
    ),
    "xxd": lambda packets: "".join(
        f"{16 * n:08x}: {line.hex(' ', -2)}  ....\n" for n, line in enumerate(_lines(b"".join(packets), 16))
    ),
    "C array": lambda packets: ",\n".join(
        ", ".join(map(hex, line)) for line in _lines(b"".join(packets), 12)
    ),
    "dashes": lambda packets: "".join(f"2021-04-02 {p.hex('-').upper()}\n" for p in packets),
    "unpadded hex": lambda packets: "".join(" ".join(f"{byte:X}" for byte in p) + "\n" for p in packets),
    "cells of decimals": lambda packets: (
        "Row,RawData\n"
        + "".join(f'{n},"{str(list(line))[1:-1]}"\n' for n, line in enumerate(_lines(b"".join(packets), 50)))
    ),
    "JSON Lines": lambda packets: "".join(json.dumps({"raw": list(p)}) + "\n" for p in packets),
    "printed": lambda packets: "".join(f"{line}\n" for line in _lines(b"".join(packets), 70)),
}


def standard_scans(recording):
    """For each frame, its stamp in nanoseconds and its returns, as radar_msgs/RadarScan holds them."""
    for time, points in zip(recording.times, frames_of(recording), strict=True):
        distance, azimuth, elevation = spherical(points)
        rows = np.column_stack([distance, -azimuth, elevation, points[:, 3:]])
        yield int(EPOCH_S) * 10**9 + round(time * 1e9), _listed(rows, RETURN_FIELDS)


def standard_scan_text(recording):
    """As `ros2 topic echo` prints it."""
    text = ""
    for nanoseconds, returns in standard_scans(recording):
        seconds, rest = divmod(nanoseconds, 10**9)
        text += f"header:\n  stamp:\n    sec: {seconds}\n    nanosec: {rest}\n  frame_id: radar\n"
        items = ("- " + "  ".join(f"{name}: {value}\n" for name, value in point.items()) for point in returns)
        text += f"returns:{'' if returns else ' []'}\n{''.join(items)}---\n"
    return text
