"""Each person's points in a whole recording, for training and composing."""

from dataclasses import dataclass, replace

import numpy as np

from mmhar.recording import Array, Recording, X
from mmhar.tracking.columns import MOVEMENT
from mmhar.tracking.records import ENDED
from mmhar.tracking.tracker import Tracker


@dataclass(frozen=True, eq=False)
class Trace:
    """One person's points. Times are seconds from the recording's first frame."""

    person: int
    start_s: float
    end_s: float
    points: Array  # (n, columns.COLUMNS) float32
    times: Array  # (n,)
    rows: Array  # (n,) where each point stands in the recording

    @property
    def movement(self) -> float:
        return float(self.points[:, MOVEMENT].sum())

    @property
    def x(self) -> float:
        return float(np.median(self.points[:, X])) if len(self.points) else 0.0

    def between(self, start_s: float, end_s: float) -> "Trace":
        span = slice(*np.searchsorted(self.times, [start_s - 1e-6, end_s - 1e-6]))
        return replace(
            self,
            start_s=max(start_s, self.start_s),
            end_s=min(end_s, self.end_s),
            points=self.points[span],
            times=self.times[span],
            rows=self.rows[span],
        )


def trace_people(recording: Recording) -> list[Trace]:
    """Everyone whom the tracker finds, in order of entry."""
    tracker = Tracker()
    tracked = tracker.push(recording, recording.times - recording.times[:1])
    ends = np.concatenate([tracked.changes[tracked.changes["kind"] == ENDED], tracker.remaining()])
    traces = []
    for end in np.sort(ends, order="person"):
        first = np.searchsorted(tracked.times, end["born"])
        stop = np.searchsorted(tracked.times, end["seen"], side="right")
        own = first + np.flatnonzero(tracked.serials[first:stop] == end["serial"])
        stay = float(end["born"]), float(end["seen"])
        traces.append(
            Trace(int(end["person"]), *stay, tracked.points[own], tracked.times[own], tracked.rows[own])
        )
    return traces


def most_active(traces: list[Trace], count: int) -> list[Trace]:
    """Up to `count` of those who moved most, left to right."""
    chosen = sorted(traces, key=lambda trace: -trace.movement)[:count]
    return sorted(chosen, key=lambda trace: trace.x)


def actor_points(recording: Recording) -> Array:
    """For each point, whether it belongs to the most active person."""
    mask = np.zeros(len(recording.points), bool)
    for trace in most_active(trace_people(recording), 1):
        mask[trace.rows] = True
    return mask
