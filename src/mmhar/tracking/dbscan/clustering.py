"""Exact DBSCAN, with the same labels as scikit-learn's."""

import math

import numpy as np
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
    room = min(limit, len(points)) + 1
    waiting, cores = np.empty(room, np.int64), np.empty((4, room))
    left_out = 0
    for frame in range(len(offsets) - 1 if len(offsets) else 1):
        start, stop = (offsets[frame], offsets[frame + 1]) if len(offsets) else (0, len(points))
        if stop - start < limit:
            _flood(points, start, stop, eps * eps, min_points, waiting, cores, labels)
        else:
            left_out += 1
    return left_out


@helper
def _flood(
    points: Array,
    start: int,
    stop: int,
    reach: float,
    min_points: int,
    waiting: Array,
    cores: Array,
    labels: Array,
) -> None:
    """Grow each cluster a ring at a time. `cores` is room for its core points."""
    count, xs, ys, zs, indices = stop - start, cores[0], cores[1], cores[2], cores[3]
    for index in range(count):
        waiting[index], labels[start + index] = start + index, NOISE
    cluster = 0
    for seed in range(start, stop):
        if not count:
            break
        if labels[seed] != NOISE or not _is_core(points, seed, start, stop, reach, min_points):
            continue
        xs[0], ys[0], zs[0], indices[0] = points[seed, 0], points[seed, 1], points[seed, 2], seed
        ring_start, found = 0, 1
        while ring_start < found and count:
            ring_stop, kept = found, 0
            for index in range(count):
                point = uintp(waiting[index])
                x, y, z = points[point, 0], points[point, 1], points[point, 2]
                near = False
                # Unsigned indices need no wrapping, so that this scan vectorises.
                for core in range(uintp(ring_start), uintp(ring_stop)):
                    near |= (xs[core] - x) ** 2 + (ys[core] - y) ** 2 + (zs[core] - z) ** 2 <= reach
                if near and points.shape[1] > 3:
                    near = False
                    for core in range(ring_start, ring_stop):
                        near |= _near(points, point, int(indices[core]), reach)
                # Written both ways and counted one way, since a branch here cannot be predicted.
                waiting[uintp(kept)], labels[point] = point, cluster if near else NOISE
                kept += not near
                place = uintp(found)
                xs[place], ys[place], zs[place], indices[place] = x, y, z, point
                if min_points > 1 and near:
                    near = _is_core(points, point, start, stop, reach, min_points)
                found += near & (point != seed)
            ring_start, count = ring_stop, kept
        cluster += 1


@helper
def _is_core(points: Array, point: int, start: int, stop: int, reach: float, min_points: int) -> bool:
    found = 0
    if min_points > 1:
        for other in range(start, stop):
            found += _near(points, point, other, reach)
            if found >= min_points:
                break
    return min_points == 1 or found >= min_points
