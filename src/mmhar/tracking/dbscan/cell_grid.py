"""DBSCAN for one dense frame, on a grid of cells so small that a cell's points are all neighbours."""

import math

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import Array

_BITS = 20  # For each axis of a cell's key.
_SPAN = 2  # Neighbours lie at most this many cells away along an axis.
_COLUMNS = (2 * _SPAN + 1) ** 2


def cluster_in_cells(points: Array, eps: float, min_points: int, labels: Array) -> bool:
    """Fill `labels`. Returns False, doing nothing, where the points do not fit a 3-D grid."""
    keys = np.empty(len(points), np.int64)
    if points.shape[1] != 3 or not _fill_keys(points, eps / math.sqrt(3) * (1 - 1e-6), keys):
        return False
    order = np.argsort(keys)
    _cluster_sorted(points.take(order, axis=0), keys[order], order, eps * eps, min_points, labels)
    return True


@kernel
def _fill_keys(points: Array, side: float, keys: Array) -> bool:
    middle = 1 << (_BITS - 1)
    for index in range(len(points)):
        key = 0
        for axis in range(3):
            cell = np.floor((points[index, axis] - points[0, axis]) / side)
            if not abs(cell) < middle - _SPAN:
                return False
            key = (key << _BITS) + int(cell) + middle
        keys[index] = key
    return True


@kernel(inline="always")
def _near(points: Array, a: int, b: int, reach: float) -> bool:
    dx, dy, dz = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return dx * dx + dy * dy + dz * dz <= reach


@kernel(inline="always")
def _root(parents: Array, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@kernel
def _cores_touch(points: Array, core: Array, starts: Array, cell: int, other: int, reach: float) -> bool:
    for a in range(starts[cell], starts[cell + 1]):
        if core[a]:
            for b in range(starts[other], starts[other + 1]):
                if core[b] and _near(points, a, b, reach):
                    return True
    return False


@kernel
def _neighbour_runs(cell_keys: Array, columns: int) -> Array:
    """For each cell and nearby column of cells, the run of cells in that column that may hold neighbours."""
    runs = np.empty((columns, len(cell_keys), 2), np.int32)
    for column in range(columns):
        dx, dy = column // (2 * _SPAN + 1) - _SPAN, column % (2 * _SPAN + 1) - _SPAN
        shift = dx * (1 << 2 * _BITS) + dy * (1 << _BITS)
        first = last = 0
        for cell in range(len(cell_keys)):
            while first < len(cell_keys) and cell_keys[first] < cell_keys[cell] + shift - _SPAN:
                first += 1
            while last < len(cell_keys) and cell_keys[last] <= cell_keys[cell] + shift + _SPAN:
                last += 1
            runs[column, cell, 0], runs[column, cell, 1] = first, last
    return runs


@kernel
def _cluster_sorted(
    points: Array, keys: Array, order: Array, reach: float, min_points: int, labels: Array
) -> None:
    count = len(points)
    starts, cell_keys = np.empty(count + 1, np.int64), np.empty(count, np.int64)
    cell_of, place_of = np.empty(count, np.int64), np.empty(count, np.int64)
    cells = 0
    for place in range(count):
        if place == 0 or keys[place] != keys[place - 1]:
            starts[cells], cell_keys[cells] = place, keys[place]
            cells += 1
        cell_of[place], place_of[order[place]] = cells - 1, place
    starts[cells] = count
    # Linking needs each pair of cells once, so half the columns; counting neighbours needs them all.
    half = _COLUMNS // 2 + 1
    runs = _neighbour_runs(cell_keys[:cells], half if min_points == 1 else _COLUMNS)

    core = np.empty(count, np.bool_)
    for place in range(count):
        cell = cell_of[place]
        found = 0
        if starts[cell + 1] - starts[cell] >= min_points:
            found = min_points
        else:
            for column in range(_COLUMNS):
                for other in range(starts[runs[column, cell, 0]], starts[runs[column, cell, 1]]):
                    found += _near(points, place, other, reach)
                    if found >= min_points:
                        break
        core[place] = found >= min_points

    parents, numbers = np.empty(cells, np.int64), np.empty(cells, np.int64)
    for cell in range(cells):
        parents[cell], numbers[cell] = cell, -1
    for column in range(half - 1, -1, -1):  # Nearest first, so that most far pairs are already joined.
        for cell in range(cells):
            for other in range(runs[column, cell, 0], min(runs[column, cell, 1], cell)):
                root, other_root = _root(parents, cell), _root(parents, other)
                if root != other_root and _cores_touch(points, core, starts, cell, other, reach):
                    parents[max(root, other_root)] = min(root, other_root)

    # As in scikit-learn: clusters count up by their first core point, and a border point joins the lowest.
    clusters = 0
    for index in range(count):
        labels[index] = -1
        if core[place_of[index]]:
            root = _root(parents, cell_of[place_of[index]])
            if numbers[root] < 0:
                numbers[root] = clusters
                clusters += 1
            labels[index] = numbers[root]
    for place in range(count):
        if not core[place]:
            cell, lowest = cell_of[place], clusters
            for column in range(_COLUMNS):
                for other in range(starts[runs[column, cell, 0]], starts[runs[column, cell, 1]]):
                    if core[other] and _near(points, place, other, reach):
                        lowest = min(lowest, labels[order[other]])
            if lowest < clusters:
                labels[order[place]] = lowest
