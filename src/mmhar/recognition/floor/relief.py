"""Whether a sensor measures height at all, and what can be said of people if it does not."""

import math
from collections import deque
from itertools import pairwise

import numpy as np

from mmhar.recording import Array, Recording, Z
from mmhar.results import UNKNOWN, Place

SHORTEST_WALK_S = 0.5  # Anything shorter is not the main thing that someone did.
_STRIDES, _STRIDE_STEPS, _STRIDE_M = 3, 8, 0.2  # Walking goes on for longer than a fall does.
_WALK_CONFIDENCE = 0.5
_FLAT_M = 1e-3  # Applying a mount and undoing it leaves less than this.


class Relief:
    """Notices the first point whose z, in the sensor's own frame, differs from that of the very first."""

    def __init__(self, seen_from: float = math.inf) -> None:
        self.seen_from = seen_from
        self._first_z: Array | None = None
        self._varied: Array = np.zeros(2, bool)

    def look(self, piece: Recording, times: Array) -> None:
        """Take in the next frames, which come at `times`."""
        if self.seen_from < math.inf or not len(piece.points):
            return
        xyz = piece.points[:, :3]
        # A file may have been flattened before its mount was applied, or after.
        heights = np.column_stack([xyz[:, Z], (piece.mount.to_sensor(xyz) if piece.mount else xyz)[:, Z]])
        if self._first_z is None:
            self._first_z = heights[0]
        self._varied = self._varied | np.logical_or.accumulate(np.abs(heights - self._first_z) > _FLAT_M)
        if (both := self._varied.all(axis=1)).any():
            self.seen_from = float(times[piece.frame_indices[both.argmax()]])
        self._varied = self._varied[-1]


class Pace:
    """Tells walking from a person's positions alone."""

    def __init__(self) -> None:
        self._places: deque[tuple[float, float]] = deque(maxlen=_STRIDES * _STRIDE_STEPS + 1)

    def step(self, centre: Place) -> tuple[str, float]:
        """Take in the next step's centre, and give `walk` or `unknown`, with the confidence in it."""
        self._places.append(centre[:2])
        marks = list(self._places)[::_STRIDE_STEPS]
        strides = sum(math.dist(*pair) > _STRIDE_M for pair in pairwise(marks))
        return ("walk", _WALK_CONFIDENCE) if strides == _STRIDES else (UNKNOWN, 0.0)
