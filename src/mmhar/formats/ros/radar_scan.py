"""RadarScan, the message of TI's ROS drivers that carries one point."""

from collections.abc import Iterable, Iterator

import numpy as np

from mmhar.formats.frame_times import SHORTEST_PERIOD_S, FrameClock
from mmhar.formats.framing import Rows, frames_from_rows, take
from mmhar.formats.options import ReadOptions
from mmhar.recording import Recording

FIELD_ROLES = {
    "point_id": "index",
    "x": "x",
    "y": "y",
    "z": "z",
    "velocity": "doppler",
    "doppler": "doppler",
    "intensity": "snr",
    "snr": "snr",
}


def scan_pieces(blocks: Iterable[Rows], format_name: str, options: ReadOptions) -> Iterator[Recording]:
    yield from frames_from_rows(_without_repeats(blocks), format_name, FrameClock(options.frame_rate, 1.0))


def _without_repeats(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """TI's ROS 2 driver publishes points twice, which would look like a new frame each time."""
    last: Rows = {}
    for rows in blocks:
        steps = {
            role: np.diff(rows[role], prepend=last.get(role, np.nan))
            for role in ("index", "x", "y", "z", "time")
            if role in rows
        }
        repeated = np.logical_and.reduce([steps[role] == 0 for role in ("index", "x", "y", "z")])
        if "time" in steps:
            repeated &= steps["time"] < SHORTEST_PERIOD_S
        last = take(rows, slice(-1, None)) if len(repeated) else last
        yield take(rows, ~repeated) if repeated.any() else rows
