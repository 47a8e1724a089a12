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
        self._first_z: dict[bool, float] = {}  # By whether it is in the sensor's frame.
        self._varied: set[bool] = set()

    def look(self, piece: Recording, times: Array) -> None:
        """Take in the next frames, which come at `times`."""
        if self.seen_from < math.inf or not len(piece.points):
            return
        xyz, row = piece.points[:, :3], 0
        # A file may have been flattened before its mount was applied, or after.
        for is_own_frame in {False, True} - self._varied:
            heights = (piece.mount.to_sensor(xyz) if piece.mount and is_own_frame else xyz)[:, Z]
            differs = np.abs(heights - self._first_z.setdefault(is_own_frame, heights[0])) > _FLAT_M
            if differs.any():
                self._varied.add(is_own_frame)
                row = max(row, int(differs.argmax()))
        if len(self._varied) == 2:
            self.seen_from = float(times[piece.offsets.searchsorted(row, side="right") - 1])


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
