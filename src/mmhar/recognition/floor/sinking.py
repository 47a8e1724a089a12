"""Noticing that someone who was upright has come to be on the floor, however slowly."""

import numpy as np

from mmhar.kernels import kernel
from mmhar.recognition.features.describer import step_of
from mmhar.recording import Array
from mmhar.tracking.columns import HEIGHT, HEIGHT_TRUST, WEIGHT

_TRUSTED = 0.8  # With less trust in the floor, a height says nothing.
_KNEE_M = 0.6  # Someone who lies on the floor has few points above this...
_LYING_SHARE, _UPRIGHT_SHARE = 0.2, 0.6  # ...and someone who stands or sits has most.
_UPRIGHT_STEPS = 10  # A reflection under the floor, or a pet, was never upright for this long.
_GAIN = 0.25  # How far the share moves in a step with the person's usual points.

_SHARE, _USUAL_WEIGHT, _UPRIGHT = range(3)


class Sinking:
    """One person's share of points above knee height, followed from step to step."""

    def __init__(self) -> None:
        self._memory = np.zeros(3)

    def advance(
        self, points: Array, times: Array, serials: Array, serial: int, first: int, stop: int
    ) -> Array:
        """The steps from `first` up to `stop` at which the person with this serial came to be lying."""
        return _sunk(points, times, serials, serial, first, stop, self._memory)


_step_of = kernel(step_of)


@kernel
def _sunk(
    points: Array, times: Array, serials: Array, serial: int, first: int, stop: int, memory: Array
) -> Array:
    weights = np.zeros((stop - first, 2))  # Of all points, and of those above the knee.
    for index in range(len(times) - 1, -1, -1):
        step = _step_of(times[index]) - first
        if step < 0:
            break
        if step < len(weights) and serials[index] == serial and points[index, HEIGHT_TRUST] >= _TRUSTED:
            weights[step, 0] += points[index, WEIGHT]
            weights[step, 1] += points[index, WEIGHT] * (points[index, HEIGHT] > _KNEE_M)
    sunk, count = np.empty(len(weights), np.int64), 0
    for step in range(len(weights)):
        weight = weights[step, 0]
        if weight > 0:
            memory[_USUAL_WEIGHT] += 0.05 * (weight - memory[_USUAL_WEIGHT])
            gain = _GAIN * min(weight / memory[_USUAL_WEIGHT], 1.0)
            memory[_SHARE] += gain * (weights[step, 1] / weight - memory[_SHARE])
            memory[_UPRIGHT] += memory[_SHARE] > _UPRIGHT_SHARE
            if memory[_SHARE] < _LYING_SHARE and memory[_UPRIGHT] >= _UPRIGHT_STEPS:
                memory[_UPRIGHT] = 0
                sunk[count] = first + step
                count += 1
    return sunk[:count]
