"""The last seconds of tracked points, so that a person's story can start before they were confirmed."""

from typing import Any

import numpy as np

from mmhar.recognition.features.describer import end_of
from mmhar.recording import Array
from mmhar.tracking.columns import COLUMNS
from mmhar.tracking.tracker import Tracked


def step_edges(times: Array, first: int, stop: int) -> Array:
    """Where in `times` each step from `first` up to `stop` starts, and then where the last ends."""
    steps: Any = np.arange(first - 1, stop)
    return np.asarray(times.searchsorted(end_of(steps)))


class RecentPoints:
    def __init__(self) -> None:
        self._points: Array = np.empty((0, COLUMNS), np.float32)
        self._times: Array = np.empty(0)
        self._serials: Array = np.empty(0, np.int64)
        self._count = 0
        self._needed_from = 0.0

    def forget_before(self, time: float) -> None:
        self._needed_from = time

    def add(self, tracked: Tracked) -> None:
        if self._count + len(tracked.times) > len(self._times):
            self._make_room(len(tracked.times))
        span = slice(self._count, self._count + len(tracked.times))
        self._points[span], self._times[span] = tracked.points, tracked.times
        self._serials[span] = tracked.serials
        self._count = span.stop

    def view(self) -> tuple[Array, Array, Array]:
        """Points, their times and their tracks' serials."""
        return self._points[: self._count], self._times[: self._count], self._serials[: self._count]

    def by_step(self, first: int, stop: int) -> tuple[Array, Array]:
        """The points, whoever they belong to, and their `step_edges`."""
        points, times, _ = self.view()
        return points, step_edges(times, first, stop)

    def _make_room(self, extra: int) -> None:
        first = np.searchsorted(self._times[: self._count], self._needed_from)
        kept = [column[first:] for column in self.view()]
        self._count = len(kept[0])
        size = 2 * self._count + extra + 1024
        grown = [np.empty((size, *column.shape[1:]), column.dtype) for column in kept]
        for new, old in zip(grown, kept, strict=True):
            new[: self._count] = old
        self._points, self._times, self._serials = grown
