"""Each person's points in a whole recording, for training and composing."""

from dataclasses import dataclass

import numpy as np

from mmhar.recording import Array, Recording
from mmhar.tracking.clutter import MOVEMENT
from mmhar.tracking.tracker import Tracker
from mmhar.tracking.tracks import ENDED


@dataclass(frozen=True)
class Trace:
    """One person's points, in every frame of their stay."""

    person: int
    points: Array  # (n, clutter.COLUMNS) float32
    offsets: Array  # (frames + 1,)
    times: Array  # (frames,) seconds from the recording's first frame
    rows: Array  # (n,) where each point stands in the recording

    @property
    def movement(self) -> float:
        return float(self.points[:, MOVEMENT].sum())

    def between(self, start_s: float, end_s: float) -> "Trace":
        first, stop = np.searchsorted(self.times, [start_s - 1e-6, end_s - 1e-6])
        offsets = self.offsets[first : stop + 1]
        span = slice(offsets[0], offsets[-1])
        return Trace(
            self.person, self.points[span], offsets - offsets[0], self.times[first:stop], self.rows[span]
        )


def trace_people(recording: Recording) -> list[Trace]:
    """Everyone whom the tracker finds, in order of entry."""
    tracker = Tracker()
    tracked = tracker.push(recording)
    ends = np.concatenate([tracked.changes[tracked.changes["kind"] == ENDED], tracker.remaining()])
    traces = []
    for end in np.sort(ends, order="person"):
        first = np.searchsorted(tracked.times, end["born"])
        stop = np.searchsorted(tracked.times, end["seen"], side="right")
        offsets = tracked.offsets[first : stop + 1]
        own = offsets[0] + np.flatnonzero(tracked.serials[offsets[0] : offsets[-1]] == end["serial"])
        traces.append(
            Trace(
                int(end["person"]),
                tracked.points[own],
                np.searchsorted(own, offsets),
                tracked.times[first:stop],
                tracked.rows[own],
            )
        )
    return traces


def actor_points(recording: Recording) -> Array:
    """For each point, whether it belongs to the most active person."""
    mask = np.zeros(len(recording.points), bool)
    if traces := trace_people(recording):
        mask[max(traces, key=lambda trace: trace.movement).rows] = True
    return mask
