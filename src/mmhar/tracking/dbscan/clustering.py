"""Exact DBSCAN, with the same labels as scikit-learn's."""

import math
from typing import Any

import numpy as np
from numba.core.cgutils import true_bit
from numba.extending import intrinsic
from numpy import uintp
from numpy.typing import ArrayLike

from mmhar.errors import InputError
from mmhar.kernels import helper, kernel
from mmhar.recording import Array

PAPER_EPS_M = 0.4
PAPER_MIN_POINTS = 1
NOISE = -1

_GRID_FROM = 500  # Points in a frame from which sorting them into cells pays.
# Offsets for a frame alone. Making real ones would take as long as clustering a small frame.
_ONE_FRAME = np.zeros(0, np.int64)
_NOT_FINITE = -1
_WORD, _VECTOR = 64, 16  # Points are compared so many at a time: at most, and at least.


def dbscan(
    points: ArrayLike,
    eps: float = PAPER_EPS_M,
    min_points: int = PAPER_MIN_POINTS,
    offsets: ArrayLike | None = None,
) -> Array:
    """Label each row of (n, dimensions) `points` with its cluster, counted from 0, or -1 for noise.

    A point with `min_points` within `eps` of it, itself included, is a core point. With the paper's
    minimum of 1 nothing is noise. `offsets` holds each frame's start, then the end: every frame is
    clustered alone, and its labels start again from 0.

    >>> dbscan([[0, 2, 1], [0.3, 2, 1], [1.5, 2, 1]]).tolist()
    [0, 0, 1]
    """
    array = np.asarray(points)
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        if array.size:
            raise InputError(f"points must be numbers of the shape (n, dimensions), not {array.shape}")
        array = np.zeros((0, 3))
    if not 0 < eps < math.inf or min_points < 1:
        raise InputError(f"eps must be above 0 and min_points at least 1, not {eps} and {min_points}")
    if array.shape[1] < 3:
        array = np.pad(array, ((0, 0), (0, 3 - array.shape[1])))
    bounds = _ONE_FRAME if offsets is None else _checked(np.array(offsets, np.int64), len(array))
    return cluster_frames(np.ascontiguousarray(array, np.float64), bounds, float(eps), int(min_points))


def _checked(offsets: Array, count: int) -> Array:
    ends = offsets[[0, -1]].tolist() if offsets.ndim == 1 and len(offsets) else None
    if ends != [0, count] or (offsets[1:] < offsets[:-1]).any():
        raise InputError("offsets must rise from 0 to the number of points")
    return offsets


def cluster_frames(points: Array, offsets: Array, eps: float, min_points: int) -> Array:
    """`dbscan` for float64 points of three or more dimensions, and settings that are known to be good."""
    labels = np.empty(len(points), np.int64)
    left_out = _flood_frames(points, offsets, eps, min_points, _GRID_FROM, labels)
    if left_out == _NOT_FINITE:
        raise InputError("points hold NaN or infinity")
    if left_out:
        # Imported here so that only those with dense frames wait for it to compile.
        from mmhar.tracking.dbscan.cell_grid import cluster_in_cells

        bounds = offsets if len(offsets) else np.array([0, len(points)])
        for frame in np.flatnonzero(np.diff(bounds) >= _GRID_FROM):
            own, own_labels = (array[bounds[frame] : bounds[frame + 1]] for array in (points, labels))
            if not cluster_in_cells(own, eps, min_points, own_labels):
                _flood_frames(own, _ONE_FRAME, eps, min_points, len(own) + 1, own_labels)
    return labels


@helper
def _near(points: Array, a: int, b: int, reach: float) -> bool:
    squared = (points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2
    squared += (points[a, 2] - points[b, 2]) ** 2
    if squared <= reach:
        for axis in range(3, points.shape[1]):
            squared += (points[a, axis] - points[b, axis]) ** 2
    return squared <= reach


@kernel
def _flood_frames(
    points: Array, offsets: Array, eps: float, min_points: int, limit: int, labels: Array
) -> int:
    """Flood-fill each frame with fewer than `limit` points. Returns how many frames it left out."""
    values, finite = points.ravel(), True
    for index in range(len(values)):
        finite &= abs(values[index]) < math.inf
    if not finite:
        return _NOT_FINITE
    columns = np.zeros((4, min(limit, len(points)) + _VECTOR))
    left_out = 0
    for frame in range(len(offsets) - 1 if len(offsets) else 1):
        start, stop = (offsets[frame], offsets[frame + 1]) if len(offsets) else (0, len(points))
        if stop - start < limit:
            _flood(points, start, stop, eps * eps, min_points, columns, labels)
        else:
            left_out += 1
    return left_out


@helper
def _flood(
    points: Array, start: int, stop: int, reach: float, min_points: int, columns: Array, labels: Array
) -> None:
    """Grow each cluster from its first core point.

    `columns` is room for x, y, z and the row of each point. Those still `waiting` for a cluster stand first,
    and each that is found is swapped to just behind them, where it queues to have its own neighbours sought.
    """
    xs, ys, zs, rows = columns[0], columns[1], columns[2], columns[3]
    for row in range(uintp(start), uintp(stop)):
        place = row - uintp(start)
        xs[place], ys[place], zs[place], rows[place] = points[row, 0], points[row, 1], points[row, 2], row
        labels[row] = NOISE
    waiting, cluster = stop - start, 0
    for seed in range(start, stop):
        if labels[uintp(seed)] != NOISE or not _is_core(points, seed, start, stop, reach, min_points):
            continue
        core, queue = seed, waiting
        while waiting:
            x, y, z = points[uintp(core), 0], points[uintp(core), 1], points[uintp(core), 2]
            end = waiting if core == seed or _is_core(points, core, start, stop, reach, min_points) else 0
            while end:
                first = (end - 1) & -_WORD
                near = _near_bits(xs, ys, zs, first, end - first, x, y, z, reach)
                while near:  # From the last, so that no swap moves a point that has yet to be looked at.
                    bit = _highest_bit(near)
                    near ^= uintp(1) << bit
                    place = uintp(first) + bit
                    row = int(rows[place])
                    if points.shape[1] == 3 or _near(points, row, core, reach):
                        waiting -= 1
                        last = uintp(waiting)
                        xs[place], ys[place], zs[place] = xs[last], ys[last], zs[last]
                        rows[place], rows[last], labels[uintp(row)] = rows[last], row, cluster
                end = first
            queue -= 1
            queue -= queue >= waiting and rows[uintp(queue)] == seed
            if queue < waiting:
                break
            core = int(rows[uintp(queue)])
        cluster += 1


@helper(forceinline=True)
def _near_bits(
    xs: Array, ys: Array, zs: Array, first: int, count: int, x: float, y: float, z: float, reach: float
) -> Any:
    """A bit for each of `count` points that is within reach in x, y and z."""
    bits = uintp(0)
    # Unsigned indices need no wrapping, and whole vectors no remainder, so all of this loop vectorises.
    for bit in range(uintp((count + _VECTOR - 1) & -_VECTOR)):
        at = uintp(first) + bit
        bits |= uintp((xs[at] - x) ** 2 + (ys[at] - y) ** 2 + (zs[at] - z) ** 2 <= reach) << bit
    return bits & (~uintp(0) >> uintp(_WORD - count))


def _count_to_highest_bit(_context: Any, bits: Any) -> Any:
    """The place of the highest 1, by the processor's own instruction."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = arguments[0]
        return builder.sub(word.type(_WORD - 1), builder.ctlz(word, true_bit))

    return bits(bits), generate


_highest_bit: Any = intrinsic(_count_to_highest_bit)


@helper
def _is_core(points: Array, point: int, start: int, stop: int, reach: float, min_points: int) -> bool:
    found = 0
    if min_points > 1:
        for other in range(start, stop):
            found += _near(points, point, other, reach)
            if found >= min_points:
                break
    return min_points == 1 or found >= min_points
