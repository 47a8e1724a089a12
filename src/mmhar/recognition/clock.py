"""The recognizer's own time: from the first frame, with long pauses in capture cut short."""

from bisect import bisect_right
from collections import deque

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import PAUSE_S, Array

_LONGEST_GAP_S = 15.0  # Work grows with time, so a sensor that was off for a month must not cost a month.
_ORDINARY_GAP_S = 0.35


class Clock:
    def __init__(self) -> None:
        self._zero: float | None = None
        self._last = 0.0
        self._cut_at, self._cut_so_far = [-np.inf], [0.0]
        self._ordinary_s, self._ordinary_gaps = 0.0, 0
        self.resumptions: deque[float] = (
            deque()
        )  # When frames came again after a pause, until they are taken.

    def advance(self, stamps: Array) -> Array:
        """Own times for the next frames."""
        if self._zero is None:
            self._zero = float(stamps[0])
        times = stamps - self._zero
        own, last = np.empty(len(times)), self._last
        if times[0] < last:
            raise InputError(
                f"frame times went back by {last - times[0]:.3f} s; call finish() before another recording"
            )
        for index, time in enumerate(times.tolist()):
            gap = time - last
            if gap > _LONGEST_GAP_S:
                self._cut_so_far.append(self._cut_so_far[-1] + gap - _LONGEST_GAP_S)
                self._cut_at.append(time - self._cut_so_far[-1] - 1.0)
            elif 0 < gap < _ORDINARY_GAP_S:
                self._ordinary_s += gap
                self._ordinary_gaps += 1
            own[index] = time - self._cut_so_far[-1]
            if gap > PAUSE_S:
                self.resumptions.append(float(own[index]))
            last = time
        self._last = last
        return own

    def real(self, own: float) -> float:
        """Seconds from the first frame."""
        return own + self._cut_so_far[bisect_right(self._cut_at, own) - 1]

    def all_real(self, own: Array) -> Array:
        return own + np.take(self._cut_so_far, np.searchsorted(self._cut_at, own, side="right") - 1)

    @property
    def duration_s(self) -> float:
        """To the end of the last frame."""
        return self._last + self._ordinary_s / max(self._ordinary_gaps, 1)
