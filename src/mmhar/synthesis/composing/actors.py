"""Cutting the person who acts out of a one-person clip, and playing them back."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import DOPPLER, Array, Recording, X, Y, Z
from mmhar.tracking.traces import actor_points

CURVE_STEP_S = 0.05  # Of an actor's curves.
LONGEST_CLIP_S = 600.0
_PLACE_M = 0.4
_GHOST_NEARER_M = 1.0  # Seen from above, a floor bounce lies this much nearer than its source, at most.


@dataclass(frozen=True, eq=False)
class Actor:
    """One person's points and their ghosts, in all the frames of a clip. Times count from its first frame."""

    recording: Recording
    ghosts: Recording = field(repr=False)

    @cached_property
    def times(self) -> Array:
        """When the curves below are sampled."""
        return np.arange(max(2, round(self.recording.duration_s / CURVE_STEP_S))) * CURVE_STEP_S

    @cached_property
    def path(self) -> Array:
        """(times, 3): the smoothed centre of the points, held where there are none."""
        weights = 1 / np.sqrt(self.recording.counts[self.recording.frame_indices])
        total = self.smoothed(weights, 0.2)
        seen = total > min(0.05 * total.max(), total[total > 0].mean())
        sums = (self.smoothed(weights * self.recording.points[:, axis], 0.2) for axis in (X, Y, Z))
        return np.column_stack(
            [np.interp(self.times, self.times[seen], part[seen] / total[seen]) for part in sums]
        )

    @cached_property
    def motion(self) -> Array:
        """How hard the person moves: about the mean speed of the points, less where there are few."""
        points = self.recording.points
        count = self.smoothed(np.ones(len(points)), 0.1)
        speeds = np.abs(points[:, DOPPLER])
        if not speeds.any():
            speed = np.linalg.norm(np.gradient(self.path, CURVE_STEP_S, axis=0), axis=1)
            return speed * count / (count + 0.3 * count.max())
        # The slowest bin holds mere sway, and the fastest few points are often wrong.
        excess = np.clip(speeds - 0.7 * speeds[speeds > 0].min(), 0, np.quantile(speeds, 0.98))
        return self.smoothed(excess, 0.1) / (count + 0.3 * count.max())

    @cached_property
    def point_times(self) -> Array:
        """The time of each point."""
        return self.recording.times[self.recording.frame_indices]

    def smoothed(self, values: Array, width_s: float) -> Array:
        """The sum of one value for each point at each of `times`, blurred in time."""
        steps = np.minimum(np.round(self.point_times / CURVE_STEP_S).astype(np.int64), len(self.times) - 1)
        return blurred(np.bincount(steps, values, len(self.times)), width_s)

    def path_at(self, times: Array) -> Array:
        """Where the person is at each of `times`."""
        return np.column_stack([np.interp(times, self.times, part) for part in self.path.T])


def blurred(curve: Array, width_s: float) -> Array:
    """A curve with samples CURVE_STEP_S apart, under a Gaussian whose standard deviation is `width_s`."""
    reach = round(3 * width_s / CURVE_STEP_S)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * CURVE_STEP_S / width_s) ** 2)
    return np.convolve(curve, kernel / kernel.sum())[reach : reach + len(curve)]


def cut_actor(recording: Recording) -> Actor:
    """The most active person with their ghosts. Bystanders and clutter, whom no label covers, are dropped."""
    if recording.duration_s > LONGEST_CLIP_S:
        raise InputError(
            f"lasts {recording.duration_s:.0f} s; a clip to compose from is at most {LONGEST_CLIP_S:g} s"
        )
    own = actor_points(recording)
    if not own.any() or not recording.frame_period_s:
        raise InputError("nobody was found in this clip")
    recording = replace(recording, times=recording.times - recording.times[0], sensor_tracks=None)
    actor = Actor(recording.select(own), recording.select(np.zeros_like(own)))
    return Actor(actor.recording, recording.select(_ghost_points(recording, own, actor)))


def _ghost_points(recording: Recording, own: Array, actor: Actor) -> Array:
    """A ghost is weaker than its source and moves with it. A place that breaks either rule holds no ghost."""
    frames, xy = recording.frame_indices, recording.points[:, :2]
    own_counts, path = actor.recording.counts, actor.path_at(recording.times)[:, :2]
    cells = np.floor(xy / _PLACE_M).astype(np.int64) @ [1 << 20, 1]
    places, place = np.unique(cells, return_inverse=True)
    visits, counts = np.unique((place * recording.frame_count + frames)[~own], return_counts=True)
    where, when = np.divmod(visits, recording.frame_count)

    def total(values: Array | None) -> Array:
        return np.bincount(where, values, len(places))

    lit_frames = np.maximum(total(None), 1)
    variance = sum(total(part**2) / lit_frames - (total(part) / lit_frames) ** 2 for part in path[when].T)
    outshines = total(counts > own_counts[when]) >= 3
    stays_put = (lit_frames >= 8) & (variance > _PLACE_M**2)
    around = np.add.outer(np.array([-1, 0, 1]) << 20, [-1, 0, 1]).ravel()
    independent = np.isin(cells, np.add.outer(places[outshines | stays_put], around))
    far_enough = np.hypot(*xy.T) > np.maximum(np.hypot(*path.T) - _GHOST_NEARER_M, 0.5)[frames]
    return ~own & ~independent & (own_counts[frames] > 0) & far_enough


def replayed(recording: Recording, times: Array, backwards: Array) -> tuple[Array, Array]:
    """The points of the frame nearest each of `times`, and for each the index of its time.

    A NaN time, or one in a gap, gives no points. Played `backwards`, Doppler changes sign.
    """
    nearest = np.searchsorted((recording.times[1:] + recording.times[:-1]) / 2, times)
    near_enough = np.abs(recording.times[nearest] - times) < 0.75 * recording.frame_period_s
    counts = np.where(near_enough, recording.counts[nearest], 0)
    frames = np.repeat(np.arange(len(times)), counts)
    rows = (recording.offsets[nearest] - np.cumsum(counts) + counts)[frames] + np.arange(len(frames))
    points = recording.points[rows]
    points[backwards[frames], DOPPLER] *= -1
    return points, frames
