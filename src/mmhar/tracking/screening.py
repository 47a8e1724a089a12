"""The first step: dropping points that cannot be echoes from the room, and clustering the rest."""

from dataclasses import dataclass

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import CHANNELS, DOPPLER, Array, Mount, Recording, X, Y, Z
from mmhar.tracking.columns import COLUMNS
from mmhar.tracking.dbscan.clustering import PAPER_EPS_M, PAPER_MIN_POINTS, cluster_frames

_ECHO_M = 0.36  # Coupling between the antennas, and the radome, give points this near.
_FARTHEST_M = 100.0
_EDGE_ON_M = 1e-5
_MEASURED = len(CHANNELS)


@dataclass(slots=True)
class Screened:
    """A piece of a recording, ready for tracking. No setting has touched it."""

    points: Array  # (n, COLUMNS) float32; tracking fills the columns that a Recording lacks
    offsets: Array  # (frames + 1,)
    times: Array  # (frames,)
    point_times: Array  # (n,)
    rows: Array  # (n,) where each point stands in the piece
    clusters: Array  # (n,) the paper's DBSCAN labels, from 0 in each frame
    mount: Mount | None


def sensor_axes(mount: Mount | None) -> Array:
    """The sensor's right, ahead and up as rows, in the recording's frame."""
    if mount is None:
        return np.eye(3)
    return Mount(0.0, mount.tilt_deg, mount.azimuth_deg).to_room(np.eye(3)).astype(np.float64)


def screen(piece: Recording, times: Array, ahead: Array | None = None) -> Screened:
    """`ahead` is the middle row of `sensor_axes`, for a caller who has it already."""
    ahead = sensor_axes(piece.mount)[1] if ahead is None else ahead
    height = float(piece.mount.height_m) if piece.mount else 0.0
    points, xyz, offsets, point_times, rows = _screen(
        piece.points, piece.offsets, times, piece.mount is not None, height, ahead
    )
    clusters = cluster_frames(xyz, offsets, PAPER_EPS_M, PAPER_MIN_POINTS)
    return Screened(points, offsets, times, point_times, rows, clusters, piece.mount)


@kernel
def _screen(
    points: Array, offsets: Array, times: Array, mounted: bool, height: float, ahead: Array
) -> tuple[Array, Array, Array, Array, Array]:
    kept, xyz = np.empty((len(points), COLUMNS), np.float32), np.empty((len(points), 3))
    rows, kept_offsets = np.empty(len(points), np.int64), np.empty(len(offsets), np.int64)
    point_times = np.empty(len(points))
    count = kept_offsets[0] = 0
    for frame in range(len(times)):
        for row in range(offsets[frame], offsets[frame + 1]):
            x, y, z = points[row, X], points[row, Y], points[row, Z]
            # With no mount the sensor's height is unknown, so the whole column above the origin goes.
            rise = z - height if mounted else 0.0
            usable = abs(x) + abs(y) + abs(z) + abs(points[row, DOPPLER]) < _FARTHEST_M  # False for NaN too.
            # Firmware puts a point in the antenna's plane where its two angles are impossible together.
            edge_on = abs(x * ahead[0] + y * ahead[1] + rise * ahead[2]) < _EDGE_ON_M
            if not usable or edge_on or x * x + y * y + rise * rise < _ECHO_M**2:
                continue
            for column in range(_MEASURED):
                kept[count, column] = points[row, column]
            xyz[count, X], xyz[count, Y], xyz[count, Z] = x, y, z
            rows[count], point_times[count] = row, times[frame]
            count += 1
        kept_offsets[frame + 1] = count
    return kept[:count], xyz[:count], kept_offsets, point_times[:count], rows[:count]
