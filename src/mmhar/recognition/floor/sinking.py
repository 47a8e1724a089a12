"""Noticing that someone who was upright has come to be on the floor, however slowly."""

import numpy as np

from mmhar.kernels import kernel
from mmhar.recognition.features.describer import step_of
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

LOW, HIGH, _USUAL_WEIGHT, _UPRIGHT, _WAIT = range(5)


class Sinking:
    """One person's shares of low and of high points, followed from step to step."""

    def __init__(self) -> None:
        self._memory = np.zeros(5)

    def advance(
        self, points: Array, times: Array, serials: Array, serial: int, first: int, stop: int
    ) -> Array:
        """The steps from `first` up to `stop` at which the person with this serial is found on the floor."""
        return _sunk(points, times, serials, serial, first, stop, self._memory)


def floor_under(points: Array) -> float | None:
    """The z of the floor where these points are, if it is known."""
    known = points[points[:, HEIGHT_TRUST] >= _TRUSTED]
    return float(np.median(known[:, Z] - known[:, HEIGHT])) if len(known) else None


@kernel
def pool_heights(points: Array, usual_weight: float, shares: Array) -> float:
    """Move the LOW and HIGH `shares` towards those of a body's points, and give the weight that counted."""
    weight = low = high = 0.0
    for point in points:
        if point[HEIGHT_TRUST] >= _TRUSTED and point[HEIGHT] > _UNDER_M:
            weight += point[WEIGHT]
            low += point[WEIGHT] * (point[HEIGHT] < _SEAT_M)
            high += point[WEIGHT] * (point[HEIGHT] > _CHAIR_BACK_M)
    pool = max(_POOL_STEPS * usual_weight, _LEAST_POOL)
    shares[LOW] = (pool * shares[LOW] + low) / (pool + weight)
    shares[HIGH] = (pool * shares[HIGH] + high) / (pool + weight)
    return weight


@kernel
def is_on_floor(low: float, high: float) -> bool:
    """Whether these shares of low and high points are those of someone on the floor."""
    return low > _SHARE > high


_step_of = kernel(step_of)


@kernel
def _sunk(
    points: Array, times: Array, serials: Array, serial: int, first: int, stop: int, memory: Array
) -> Array:
    start = len(times)
    while start and _step_of(times[start - 1]) >= first:
        start -= 1
    sunk, count = np.empty(stop - first, np.int64), 0
    for step in range(first, stop):
        end = start
        while end < len(times) and _step_of(times[end]) == step:
            end += 1
        weight = 0.0
        if end > start:
            weight = pool_heights(
                points[start:end][serials[start:end] == serial], memory[_USUAL_WEIGHT], memory
            )
        start = end
        if weight > 0:
            memory[_USUAL_WEIGHT] += 0.1 * (weight - memory[_USUAL_WEIGHT])
            memory[_UPRIGHT] += memory[HIGH] > _UPRIGHT_SHARE
            memory[_WAIT] = 0 if memory[HIGH] > _UPRIGHT_SHARE else memory[_WAIT] - 1
            if (
                memory[_UPRIGHT] >= _UPRIGHT_STEPS
                and memory[_WAIT] <= 0
                and is_on_floor(memory[LOW], memory[HIGH])
            ):
                memory[_WAIT] = _REPEAT_STEPS
                sunk[count] = step
                count += 1
    return sunk[:count]
