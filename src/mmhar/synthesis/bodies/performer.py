"""One simulated person: poses over time, built up move by move, with their labels."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.bodies.body import PELVIS, POSE, POSE_NAMES, columns, joint_positions

POSE_STEP_S = 0.025  # Poses are stored this far apart, whatever the radar's frame rate.
_LIMBS = slice(POSE["lift"], None)
_PLACE = [POSE["x"], POSE["y"], POSE["lift"]]


class Performer:
    """A body and all it has done so far. Each move starts from `pose` at `end_s` and advances both."""

    def __init__(self, rng: Generator, x: float, y: float, heading: float, start_s: float = 0.0) -> None:
        self.rng = rng
        self.height_m = float(np.clip(rng.normal(1.69, 0.1), 1.4, 2.0))
        self.slowness = float(np.exp(rng.normal(0.0, 0.17)))  # Stretches every voluntary move.
        self.stretch = 1.0  # Of the keys' times in the move at hand.
        self.restlessness = float(np.exp(rng.normal(0.0, 0.6)))  # Scales sway and fidgets.
        self.stoop = float(rng.exponential(4.0))
        self.start_s = start_s
        self.posture = "standing"
        self.bed_m = 0.0  # The height of the bed that the person is on; 0 if there is none.
        self.has_left = False
        self.moves: list[tuple[str, float, float]] = []
        self.spans: list[tuple[str, float, float]] = []
        self.impacts_s: list[float] = []
        self._blocks = [np.zeros((1, len(POSE_NAMES)))]
        self._blocks[0][0, :3] = x, y, heading
        self._steps = 0
        # Where recorded joints depart from the poses: the step before the first, and (steps, joints, 3).
        self._departures: tuple[tuple[int, Array], ...] = ()
        self.begin_in("standing", self.upright())

    @property
    def end_s(self) -> float:
        """When the moves so far end."""
        return self.start_s + self._steps * POSE_STEP_S

    @property
    def situation(self) -> str:
        """The posture, or `on_bed` or `in_bed` for sitting or lying on one."""
        return {"sitting": "on_bed", "lying": "in_bed"}[self.posture] if self.bed_m else self.posture

    @property
    def pose(self) -> Array:
        """At `end_s`."""
        return self._blocks[-1][-1]

    @property
    def place(self) -> Array:
        """The anchor's x and y, at `end_s`."""
        return self.pose[:2]

    @property
    def heading(self) -> float:
        """In degrees, at `end_s`."""
        return float(self.pose[POSE["heading"]])

    @property
    def velocity(self) -> Array:
        """Of the anchor, at `end_s`."""
        last = self._blocks[-1][-2:, :2]
        return (last[-1] - last[0]) / POSE_STEP_S

    def branch(self) -> Performer:
        """A copy on which to try a move, leaving this one as it is."""
        other = copy.copy(self)
        other.spans, other.impacts_s, other._blocks = [*self.spans], [*self.impacts_s], [*self._blocks]
        other.moves = [*self.moves]
        return other

    def begin_in(self, posture: str, pose: Array) -> None:
        """Replace the first pose, before any move."""
        self.posture, self._blocks = posture, [pose[None]]

    def shift(self, offset: Array) -> None:
        """Move everything done so far across the floor."""
        poses = np.concatenate(self._blocks)
        poses[:, :2] += offset
        self._blocks = [poses]

    def vary(self, base: Array, **angles: float | tuple[float, float]) -> Array:
        """`base` with some numbers replaced. A (low, high) pair is drawn; two limbs differ a little."""
        pose = base.copy()
        for name, value in angles.items():
            drawn = self.rng.uniform(*value) if isinstance(value, tuple) else value
            where = columns(name)
            pose[where] = drawn + (self.rng.normal(0, 0.04 * abs(drawn), 2) if len(where) == 2 else 0)
        return pose

    def upright(self, **angles: float | tuple[float, float]) -> Array:
        """Standing at ease where the person is now, but for `angles`."""
        pose = self.pose.copy()
        pose[_LIMBS] = 0
        return self.vary(pose, **({"trunk": self.stoop, "arm_out": 6.0, "elbow": 12.0} | angles))

    def seconds(self, low: float, high: float) -> float:
        """A duration for a voluntary move, at this person's pace."""
        return self.rng.uniform(low, high) * self.slowness

    def pelvis_in(self, poses: Array) -> Array:
        """(n, 3) positions of the pelvis in (n, len(POSE_NAMES)) poses."""
        return np.asarray(joint_positions(poses, self.height_m)[:, PELVIS])

    def pinned(self, pose: Array, pelvis: Array) -> Array:
        """`pose`, moved to put the pelvis at `pelvis`, though never into the floor."""
        pose = self._carried(pose[None], pelvis)[0]
        pose[POSE["lift"]] = max(pose[POSE["lift"]], 0)
        return pose

    def _carried(self, poses: Array, pelvis: Array) -> Array:
        poses = poses.copy()
        poses[:, _PLACE] += pelvis - self.pelvis_in(poses)
        return poses

    def move(
        self,
        label: str,
        keys: Sequence[tuple[float, Array]],
        *,
        hard_stop: bool = False,
        on_pelvis: bool = False,
    ) -> None:
        """Pass smoothly through (seconds since the previous key, pose) keys, easing to rest unless told.

        Between keys the feet go straight from place to place, or with `on_pelvis` the pelvis does.
        """
        times = self.stretch * np.cumsum([0, *(seconds for seconds, _ in keys)])
        poses = np.array([self.pose, *(pose for _, pose in keys)])
        if on_pelvis:
            poses = np.hstack([poses, self.pelvis_in(poses)])
        slopes = np.diff(poses, axis=0) / np.diff(times)[:, None]
        # A harmonic mean of the slopes either side never overshoots a key.
        tangents = np.zeros_like(poses)
        product = slopes[:-1] * slopes[1:]
        np.divide(2 * product, slopes[:-1] + slopes[1:], out=tangents[1:-1], where=product > 0)
        tangents[0, :2] = self.velocity if self.pose[POSE["striding"]] > 0.5 else 0
        tangents[-1] = 1.2 * slopes[-1] if hard_stop else 0
        at = np.linspace(0, times[-1], max(2, round(times[-1] / POSE_STEP_S)) + 1)[1:]
        key = np.minimum(np.searchsorted(times, at), len(keys)) - 1
        length = (times[key + 1] - times[key])[:, None]
        u = (at - times[key])[:, None] / length
        between = (
            poses[key]
            + u * u * (3 - 2 * u) * (poses[key + 1] - poses[key])
            + length * u * (1 - u) * ((1 - u) * tangents[key] - u * tangents[key + 1])
        )
        self.extend(label, self._carried(between[:, :-3], between[:, -3:]) if on_pelvis else between)

    def extend(self, label: str, poses: Array, joints: Array | None = None) -> None:
        """Append poses that are POSE_STEP_S apart. `joints` stand in for them, and end as they do."""
        start_s = self.end_s
        if joints is not None:
            departures = np.pad(joints - joint_positions(poses, self.height_m), ((1, 1), (0, 0), (0, 0)))
            self._departures += ((self._steps, departures),)
        self._blocks.append(poses)
        self._steps += len(poses)
        self.spans.append((label, start_s, self.end_s))

    def joints_at(self, times: Array) -> Array:
        """(times, joints, 3) positions for rising `times`. Outside the moves, the nearest pose holds."""
        steps = np.clip((times - self.start_s) / POSE_STEP_S, 0, self._steps)
        # Long routines ask about their last seconds again and again, so join only the blocks needed.
        first_block, first_step = len(self._blocks), self._steps + 1
        while first_step > steps[0]:
            first_block -= 1
            first_step -= len(self._blocks[first_block])
        poses = np.concatenate(self._blocks[first_block:])
        joints = joint_positions(rows_at(poses, steps - first_step), self.height_m)
        for step, departures in self._departures:
            during = (steps > step) & (steps < step + len(departures) - 1)
            joints[during] += rows_at(departures, steps[during] - step)
        return joints

    def present_at(self, times: Array) -> Array:
        """For each time, whether the person is in the room."""
        return (times >= self.start_s) & (times < (self.end_s if self.has_left else np.inf))


def rows_at(rows: Array, at: Array) -> Array:
    """Rows at fractional indices, each on the straight line between its neighbours."""
    before = at.astype(np.int64)
    after = np.minimum(before + 1, len(rows) - 1)
    return np.asarray(
        rows[before] + (at % 1).reshape(-1, *[1] * (rows.ndim - 1)) * (rows[after] - rows[before])
    )


def wander(rng: Generator, times: Array, period_s: float, width: int) -> Array:
    """(times, width) smooth noise of about unit size, which changes course every `period_s`."""
    at = (times - times[0]) / period_s + rng.random()
    knots = rng.standard_normal((int(at[-1]) + 2, width))
    knot, u = at.astype(np.int64), (at % 1)[:, None]
    return knots[knot] + u * u * (3 - 2 * u) * (knots[knot + 1] - knots[knot])


def step_times(seconds: float) -> Array:
    """The times, from a move's start, of the poses that fill `seconds`."""
    return np.arange(1, max(2, round(seconds / POSE_STEP_S)) + 1) * POSE_STEP_S


def ease(share: Array) -> Array:
    """From 0 to 1, gently at both ends, and level outside them."""
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)


def heading_of(vector: Array) -> float:
    """The heading in degrees of a vector's x and y."""
    return float(np.degrees(np.arctan2(vector[0], vector[1])))


def direction(heading: float | Array) -> Array:
    """The unit (x, y) vector of a heading in degrees."""
    return np.array([np.sin(np.radians(heading)), np.cos(np.radians(heading))])
