"""Exact DBSCAN, with the same labels as scikit-learn's."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmhar.errors import InputError
from mmhar.kernels import kernel
from mmhar.recording import Array

PAPER_EPS_M = 0.4
PAPER_MIN_POINTS = 1
NOISE = -1

_GRID_FROM = 500  # Points in a frame from which sorting them into cells pays.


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
    if array.size == 0:
        array = np.zeros((0, 3))
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise InputError(f"points must be numbers of the shape (n, dimensions), not {array.shape}")
    if not 0 < eps < math.inf or min_points < 1:
        raise InputError(f"eps must be above 0 and min_points at least 1, not {eps} and {min_points}")
    if array.shape[1] < 3:
        array = np.pad(array, ((0, 0), (0, 3 - array.shape[1])))
    array = np.ascontiguousarray(array, np.float64)
    bounds = np.array((0, len(array)) if offsets is None else offsets, np.int64)
    if offsets is not None and (
        bounds.ndim != 1
        or not len(bounds)
        or bounds[0] != 0
        or bounds[-1] != len(array)
        or (bounds[1:] < bounds[:-1]).any()
    ):
        raise InputError("offsets must rise from 0 to the number of points")
    if not _all_finite(array):
        raise InputError("points hold NaN or infinity")
    return cluster_frames(array, bounds, float(eps), int(min_points))


def cluster_frames(points: Array, offsets: Array, eps: float, min_points: int) -> Array:
    """`dbscan` without its checks, for finite float64 points of three or more dimensions."""
    labels = np.empty(len(points), np.int64)
    if _flood_frames(points, offsets, eps, min_points, _GRID_FROM, labels):
        # Imported here so that only those with dense frames wait for it to compile.
        from mmhar.tracking.cell_grid import cluster_in_cells

        for frame in np.flatnonzero(np.diff(offsets) >= _GRID_FROM):
            start, stop = offsets[frame : frame + 2]
            if not cluster_in_cells(points[start:stop], eps, min_points, labels[start:stop]):
                _flood_frames(points, offsets[frame : frame + 2], eps, min_points, stop + 1, labels)
    return labels


@kernel
def _all_finite(points: Array) -> bool:
    finite = True
    for value in points.ravel():
        finite &= abs(value) < math.inf
    return finite


@kernel(inline="always")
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
    reach = eps * eps
    # Unlabelled points are kept packed, with a row for each axis, so that a scan of them vectorises.
    waiting, queue = np.empty(limit, np.int64), np.empty(limit, np.int64)
    xs, ys, zs = np.empty(limit), np.empty(limit), np.empty(limit)
    left_out = 0
    for frame in range(len(offsets) - 1):
        start, stop = offsets[frame], offsets[frame + 1]
        count = stop - start
        if count >= limit:
            left_out += 1
            continue
        for index in range(count):
            point = waiting[index] = start + index
            xs[index], ys[index], zs[index] = points[point, 0], points[point, 1], points[point, 2]
            labels[point] = NOISE
        cluster = 0
        for seed in range(start, stop):
            if labels[seed] != NOISE or not _is_core(points, seed, start, stop, reach, min_points):
                continue
            queue[0], queued = seed, 1
            while queued and count:
                queued -= 1
                point = queue[queued]
                x, y, z = points[point, 0], points[point, 1], points[point, 2]
                hits = 0
                for index in range(count):
                    hits += (xs[index] - x) ** 2 + (ys[index] - y) ** 2 + (zs[index] - z) ** 2 <= reach
                if not hits or not _is_core(points, point, start, stop, reach, min_points):
                    continue
                kept = 0
                for index in range(count):
                    other, ox, oy, oz = waiting[index], xs[index], ys[index], zs[index]
                    near = (ox - x) ** 2 + (oy - y) ** 2 + (oz - z) ** 2 <= reach
                    if points.shape[1] > 3:
                        near = _near(points, point, other, reach)
                    # Written both ways and counted one way, since a branch here cannot be predicted.
                    waiting[kept], xs[kept], ys[kept], zs[kept], queue[queued] = other, ox, oy, oz, other
                    labels[other] = cluster if near else NOISE
                    kept += not near
                    queued += near
                count = kept
            cluster += 1
    return left_out


@kernel(inline="always")
def _is_core(points: Array, point: int, start: int, stop: int, reach: float, min_points: int) -> bool:
    found = 0
    if min_points > 1:
        for other in range(start, stop):
            found += _near(points, point, other, reach)
            if found >= min_points:
                break
    return min_points == 1 or found >= min_points
