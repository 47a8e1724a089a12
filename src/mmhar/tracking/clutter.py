"""Weighing each point by how likely it is to come from a person, before any tracking."""

import math

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import DOPPLER, Array, Recording, X, Y, Z
from mmhar.tracking.columns import COLUMNS as COLUMNS
from mmhar.tracking.columns import DEPRESSION, HEIGHT, HEIGHT_TRUST
from mmhar.tracking.columns import MOVEMENT as MOVEMENT
from mmhar.tracking.columns import WEIGHT as WEIGHT

_ECHO_M = 0.36  # Coupling between the antennas, and the radome, give points this near.
_FARTHEST_M = 100.0
_STILL_M_S = 0.01
_CELL_RANGE_M, _CELL_ACROSS_M = 0.05, 0.35  # Furniture keeps its range far better than its angle.
_CELLS = 1 << 14
_MEMORY_S = 20.0
_FIXTURE_SHARE = 0.15  # A cell with a still point in this share of frames holds furniture.
_STILL_WEIGHT = 0.3  # Where the radar reports Doppler, a still point proves little.

_SCENE = np.dtype([("time", "f8"), ("frames", "f8"), ("has_doppler", "?")], align=True)


class ClutterMap:
    """Drops antenna echo, and learns where still points keep appearing."""

    def __init__(self) -> None:
        self._scene = np.zeros(1, _SCENE)
        self._cells = np.zeros((_CELLS, 2))  # Fading count of frames with a still point; when last counted.

    def weigh(self, piece: Recording, times: Array) -> tuple[Array, Array, Array, Array, Array]:
        """The kept points: with all COLUMNS; as float64 x, y, z; their offsets, times and rows in `piece`."""
        height = piece.mount.height_m if piece.mount else math.nan
        return _weigh(piece.points, piece.offsets, times, float(height), self._scene, self._cells)


@kernel
def _weigh(
    points: Array, offsets: Array, times: Array, sensor_height: float, scenes: Array, cells: Array
) -> tuple[Array, Array, Array, Array, Array]:
    scene = scenes[0]
    kept, xyz = np.empty((len(points), COLUMNS), np.float32), np.empty((len(points), 3))
    rows, kept_offsets = np.empty(len(points), np.int64), np.empty(len(offsets), np.int64)
    point_times = np.empty(len(points))
    count = kept_offsets[0] = 0
    for frame in range(len(times)):
        now = times[frame]
        scene.frames = scene.frames * math.exp((scene.time - now) / _MEMORY_S) + 1
        scene.time = now
        for row in range(offsets[frame], offsets[frame + 1]):
            x, y, z, speed = points[row, X], points[row, Y], points[row, Z], abs(points[row, DOPPLER])
            # With no mount the sensor's height is unknown, so the whole column above the origin goes.
            rise = 0.0 if math.isnan(sensor_height) else z - sensor_height
            usable = abs(x) + abs(y) + abs(z) + speed < _FARTHEST_M  # False for NaN too.
            # Firmware writes y = 0 where the two angles it measured are impossible together.
            if not usable or y == 0 or x * x + y * y + rise * rise < _ECHO_M**2:
                continue
            weight = 1.0
            if speed > _STILL_M_S:
                scene.has_doppler = True
            else:
                distance = math.sqrt(x * x + y * y + (z if math.isnan(sensor_height) else rise) ** 2)
                cell = (int(distance / _CELL_RANGE_M) * 61 + math.floor(x / _CELL_ACROSS_M)) & (_CELLS - 1)
                if cells[cell, 1] != now or cells[cell, 0] == 0:
                    cells[cell, 0] = cells[cell, 0] * math.exp((cells[cell, 1] - now) / _MEMORY_S) + 1
                    cells[cell, 1] = now
                weight = 1 / (1 + (cells[cell, 0] / scene.frames / _FIXTURE_SHARE) ** 3)
                if scene.has_doppler:
                    weight *= _STILL_WEIGHT
            for column in range(WEIGHT):
                kept[count, column] = points[row, column]
            kept[count, WEIGHT] = weight
            kept[count, MOVEMENT] = weight * (0.02 + min(speed, 1.0))
            kept[count, HEIGHT], kept[count, HEIGHT_TRUST] = z, not math.isnan(sensor_height)
            kept[count, DEPRESSION] = -rise / math.sqrt(x * x + y * y + rise * rise)
            xyz[count, X], xyz[count, Y], xyz[count, Z] = x, y, z
            rows[count], point_times[count] = row, now
            count += 1
        kept_offsets[frame + 1] = count
    return kept[:count], xyz[:count], kept_offsets, point_times[:count], rows[:count]
