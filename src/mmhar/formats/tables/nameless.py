"""Telling what columns without names hold, where their numbers bear it out."""

import math

import numpy as np

from mmhar.formats.tables.headings import CARTESIAN, SPHERICAL
from mmhar.recording import Array

_MOST = 0.95  # The share of points that must agree.
_WEAKEST_SNR = 4.0  # No crowd of points moves away at this many m/s.


def table_layout(matrix: Array) -> str | None:
    """The `--columns` of a matrix with a row for each point, if it has a layout that we know."""
    if len(matrix) < 2 or matrix.shape[1] not in (7, 8) or (matrix[:, 0] != np.round(matrix[:, 0])).any():
        return None
    starts = np.flatnonzero(np.diff(matrix[:, 0], prepend=np.nan))
    lengths = np.diff(starts, append=len(matrix))
    if (np.repeat(matrix[starts, 1], lengths) != matrix[:, 1]).any() or lengths.max() < 2:
        return None
    if np.mean(matrix[starts, 1] == lengths) > 0.5:  # The second column counts each frame's points.
        return "frame,_,x,y,z,doppler,snr" + ",time" * (matrix.shape[1] == 8)
    if matrix.shape[1] == 7 and (np.diff(matrix[starts, 1]) > 0).all():
        return "frame,time,x,y,z,doppler,snr"
    return None


def cloud_layout(points: Array, is_transposed: bool) -> list[str]:
    """Roles for the first columns of point clouds: a position, then Doppler and SNR in either order.

    TI's MATLAB programs store a column for each point (`is_transposed`), in spherical coordinates.
    """
    points = points[np.isfinite(points).all(axis=1)]
    width = points.shape[1]
    position: tuple[str, ...] = CARTESIAN[:width]
    if not len(points):
        return list(position)
    is_angle = [np.mean(np.abs(column) <= math.pi / 2) > _MOST for column in points.T[:3]]
    if is_transposed and points[:, 0].min() >= 0 and is_angle[1]:
        is_flat = width < 3 or not is_angle[2] or (width == 4 and _is_strength(points[:, 3]))
        position = SPHERICAL[: 2 if is_flat else 3]
    rest = list(points.T[len(position) : len(position) + 2])
    is_swapped = bool(rest) and _is_strength(rest[0]) and not any(map(_is_strength, rest[1:]))
    return [*position, *(["snr", "doppler"] if is_swapped else ["doppler", "snr"])[: len(rest)]]


def layout_by_geometry(matrix: Array) -> list[str] | None:
    """Roles for columns among which x, y and z stand side by side, and agree with a range and an azimuth."""

    def agreeing(values: Array) -> list[int]:
        return np.flatnonzero(np.mean(np.abs(matrix - values[:, None]) < 0.02, axis=0) > _MOST).tolist()

    for first in range(matrix.shape[1] - 2):
        x, y, z = matrix[:, first : first + 3].T
        own = {first, first + 1, first + 2}
        distance, azimuth = set(agreeing(np.sqrt(x * x + y * y + z * z))), set(agreeing(np.arctan2(x, y)))
        if distance - own and azimuth - own and x.any() and y.any():
            used = own | distance | azimuth | set(agreeing(np.arctan2(z, np.hypot(x, y))))
            rest = [position for position in range(matrix.shape[1]) if position not in used]
            roles = dict(zip(sorted(own), CARTESIAN, strict=True))
            if len(rest) == 2:  # As in each of TI's point formats.
                roles |= dict(zip(rest, ("doppler", "snr"), strict=True))
            return [roles.get(position, "_") for position in range(matrix.shape[1])]
    return None


def _is_strength(values: Array) -> bool:
    return bool(values.min() >= 0 and np.median(values) > _WEAKEST_SNR)
