"""Noticing that someone who was upright has come to be on the floor, however slowly."""

import numpy as np

from mmhar.kernels import helper, kernel
from mmhar.recording import Array, Z
from mmhar.tracking.columns import HEIGHT, HEIGHT_TRUST, WEIGHT

_TRUSTED = 0.8  # With less trust in the floor, a height says nothing.
_UNDER_M = -0.3  # Anything lower is mirrored in the floor.
# Someone on the floor, even propped up, has this share of points below a bed or a seat, and no more than
# that above the back of a chair.
_SHARE, _SEAT_M, _CHAIR_BACK_M = 0.2, 0.45, 0.85
_POOL_STEPS, _LEAST_POOL = 5.0, 10.0  # Shares are of this many steps' usual points, and at least this many.
_UPRIGHT_SHARE, _UPRIGHT_STEPS = 0.4, 10  # A pet or a reflection never had this share high for this long.
_REPEAT_STEPS = 100  # While they stay on the floor and are seen, it is said again this often.

_LOW, _HIGH, _USUAL_WEIGHT, _UPRIGHT, _WAIT = range(5)


class Sinking:
    """One person's shares of low and of high points, followed from step to step."""

    def __init__(self) -> None:
        self._memory = np.zeros(5)

    def advance(self, points: Array, edges: Array, serials: Array, serial: int) -> Array:
        """Of the steps whose points lie between each two `edges`, those that find them on the floor."""
        sunk = np.empty(len(edges) - 1, np.int64)
        return sunk[: _sunk(points, edges, serials, serial, self._memory, sunk)]


def floor_under(points: Array) -> float | None:
    """The z of the floor where these points are, if it is known."""
    known = points[points[:, HEIGHT_TRUST] >= _TRUSTED]
    return float(np.median(known[:, Z] - known[:, HEIGHT])) if len(known) else None


@helper
def pool_heights(
    points: Array, owners: Array, owner: int, usual_weight: float, low_share: float, high_share: float
) -> tuple[float, float, float]:
    """The shares of low and high points, moved towards those of an owner's, and the weight that counted."""
    weight = low = high = 0.0
    for row in range(len(points)):
        if owners[row] == owner and points[row, HEIGHT_TRUST] >= _TRUSTED and points[row, HEIGHT] > _UNDER_M:
            weight += points[row, WEIGHT]
            low += points[row, WEIGHT] * (points[row, HEIGHT] < _SEAT_M)
            high += points[row, WEIGHT] * (points[row, HEIGHT] > _CHAIR_BACK_M)
    pool = max(_POOL_STEPS * usual_weight, _LEAST_POOL)
    return (pool * low_share + low) / (pool + weight), (pool * high_share + high) / (pool + weight), weight


@helper
def is_on_floor(low: float, high: float) -> bool:
    """Whether these shares of low and high points are those of someone on the floor."""
    return low > _SHARE > high


@kernel
def _sunk(points: Array, edges: Array, serials: Array, serial: int, memory: Array, sunk: Array) -> int:
    count = 0
    for step in range(len(edges) - 1):
        start, stop = edges[step], edges[step + 1]
        low, high, weight = pool_heights(
            points[start:stop],
            serials[start:stop],
            serial,
            memory[_USUAL_WEIGHT],
            memory[_LOW],
            memory[_HIGH],
        )
        if weight > 0:
            memory[_LOW], memory[_HIGH] = low, high
            memory[_USUAL_WEIGHT] += 0.1 * (weight - memory[_USUAL_WEIGHT])
            memory[_UPRIGHT] += high > _UPRIGHT_SHARE
            memory[_WAIT] = 0 if high > _UPRIGHT_SHARE else memory[_WAIT] - 1
            if memory[_UPRIGHT] >= _UPRIGHT_STEPS and memory[_WAIT] <= 0 and is_on_floor(low, high):
                memory[_WAIT] = _REPEAT_STEPS
                sunk[count] = step
                count += 1
    return count
