"""The replay_N.json files of TI's visualizer: one, or a folder of them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.frame_times import FrameClock
from mmhar.formats.nested import json_files
from mmhar.formats.numbered_files import chunks_of
from mmhar.formats.options import ReadOptions
from mmhar.formats.ti_uart.config import parse_config
from mmhar.recording import CHANNELS, NO_POINT_CLOUD, Array, Mount, Origin, Recording

FORMAT = "TI visualizer JSON"
_ANGLE_STEP = 0.01  # Radians: People Tracking firmware sends whole multiples of it.
_MODIFIED_NOTE = (
    f"{NO_POINT_CLOUD}: the frames hold no pointCloud, as when the visualizer's writer has been "
    "changed or the configuration turns points off. Record with TI's own visualizer, or save the UART bytes."
)

Item = dict[str, Any]


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """A piece for each chunk."""
    clock = FrameClock(options.frame_rate)
    earlier: set[str] = set()
    has_point_cloud = False
    piece = None
    for chunk in chunks_of(path):
        try:
            document = _load(chunk)
            # Some versions of the visualizer repeat all earlier frames in each file.
            keys = [
                f"{item.get('timestamp')} {_frame_data(item).get('frameNum')}" for item in document["data"]
            ]
            items = [item for item, key in zip(document["data"], keys, strict=True) if key not in earlier]
            piece = _piece(items, document, clock)
        except InputError as error:
            raise InputError(f"{chunk.name}: {error}" if chunk != path else str(error)) from error
        earlier = set(keys) - {"None None"}
        has_point_cloud |= any("pointCloud" in _frame_data(item) for item in items)
        yield piece if has_point_cloud else replace(piece, channels=())
    if piece and not has_point_cloud:
        yield replace(piece.frames(0, 0), channels=(), origin=Origin(FORMAT, notes=(_MODIFIED_NOTE,)))


def _load(path: Path) -> dict[str, Any]:
    document = json_files.load(path)
    data = document.get("data") if isinstance(document, dict) else None
    if not isinstance(data, list) or not all(isinstance(item, dict) for item in data):
        raise InputError(
            "is JSON, but not a recording from TI's visualizer, which has a list of frames under 'data'"
        )
    return document


def _frame_data(item: Item) -> Item:
    frame = item.get("frameData", item)
    return frame if isinstance(frame, dict) else {}


def _piece(items: list[Item], document: dict[str, Any], clock: FrameClock) -> Recording:
    frames = [_frame_data(item) for item in items]
    damaged = sum(not frame or bool(frame.get("error")) for frame in frames)
    clouds = [_rows(frame, "pointCloud", 3) for frame in frames]
    tracks = [_rows(frame, "trackData", 7)[:, :7] for frame in frames]
    lines = document.get("cfg")
    config = parse_config(map(str, lines) if isinstance(lines, list) else ())
    if config.mount:
        _undo_display(clouds, tracks, config.mount, "tracking" in str(document.get("demo")).lower())
    clock.fallback_s = config.frame_period_s or clock.fallback_s
    piece = Recording.from_frames([cloud[:, : len(CHANNELS)] for cloud in clouds], np.zeros(len(frames)))
    times = clock.times(piece, _column(items, "timestamp"), _column(frames, "frameNum"))
    numbered = [np.insert(rows, 0, index, axis=1) for index, rows in enumerate(tracks) if len(rows)]
    piece = replace(
        piece,
        times=times,
        origin=Origin(FORMAT, damaged, piece.origin.skipped_points, clock.notes),
        sensor_tracks=np.concatenate(numbered) if numbered else None,
    )
    return piece.mounted(config.mount).without_bad_points() if config.mount else piece


def _rows(frame: Item, key: str, width: int) -> Array:
    try:
        rows = np.array(frame.get(key) or np.zeros((0, width)), np.float64)
    except (TypeError, ValueError, OverflowError):
        rows = np.zeros(0)
    if rows.ndim != 2 or rows.shape[1] < width:
        raise InputError(f"a frame's {key} must be rows of {width} or more numbers")
    return rows[np.isfinite(rows[:, :width]).all(axis=1)] if key == "trackData" else rows


def _column(items: list[Item], key: str) -> Array | None:
    values = [item.get(key) for item in items]
    usable = all(isinstance(value, int | float) and abs(value) < 1e20 for value in values)
    return np.array(values, np.float64) if usable else None


def _undo_display(clouds: list[Array], tracks: list[Array], mount: Mount, displayed: bool) -> None:
    """Bring every frame back to the sensor's coordinates, in place.

    The People Tracking display tilts and raises the arrays that are then saved, but a file is written before
    its last frame is shown. Which has happened shows in the elevations: the sensor's are whole steps.
    """
    heights: list[float] = []
    for index, (cloud, rows) in enumerate(zip(clouds, tracks, strict=True)):
        is_last = index == len(clouds) - 1
        in_room = displayed and not is_last
        if len(cloud):
            undone = mount.to_sensor(cloud[:, :3])
            if _on_steps(undone) != _on_steps(cloud):
                in_room = _on_steps(undone)
            elif displayed and is_last and heights:
                usual = np.median(heights[-10:])
                in_room = bool(abs(np.median(undone[:, 2]) - usual) < abs(np.median(cloud[:, 2]) - usual))
            if in_room:
                cloud[:, :3] = undone
            heights.append(float(np.median(cloud[:, 2])))
        if in_room:  # The display moves tracks' positions, but leaves their velocities.
            rows[:, 1:4] = mount.to_sensor(rows[:, 1:4])


def _on_steps(xyz: Array) -> bool:
    steps = np.arctan2(xyz[:, 2], np.hypot(xyz[:, 0], xyz[:, 1])) / _ANGLE_STEP
    # With a point or two, a match could be chance.
    return bool(np.abs(steps - steps.round()).max() < (0.01 if len(xyz) > 2 else 1e-4))
