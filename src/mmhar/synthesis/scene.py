"""A recording together with the truth about it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import Array, Mount, Recording
from mmhar.results import POSTURES, Segment
from mmhar.synthesis.radar.settings import Radar

CLUTTER = -1
GHOST = -2
MAX_PERFORMERS = 4
MAX_DURATION_S = 3600.0


@dataclass(frozen=True, eq=False)
class TruePerson:
    """What one person really did. Times are seconds from the first frame."""

    activity: str  # The main thing done.
    segments: tuple[Segment, ...]  # Gap-free over the time in the room.
    impacts_s: tuple[float, ...]  # When each fall hit the floor.
    path: Array = field(repr=False)  # (frames, 3) body centre in the recording's frame; NaN while absent
    moves: tuple[Segment, ...] = ()  # Those done by name, such as `fall_knees`: finer than the labels.


@dataclass(frozen=True, eq=False)
class Scene:
    """A recording, who is in it and, if it is simulated, where everything truly is."""

    recording: Recording
    people: tuple[TruePerson, ...]  # Left to right by median x.
    owners: Array = field(repr=False)  # (points,) int32: an index into `people`, CLUTTER or GHOST
    radar: Radar | None = field(default=None, repr=False)  # With the true mount; None if composed.
    # These are (n, 3), in the true room's frame; `from_room` gives them in the recording's.
    doors: Array = field(default_factory=lambda: np.empty((0, 3)), repr=False)
    movers: Array = field(default_factory=lambda: np.empty((0, 3)), repr=False)  # Fans and curtains.

    @property
    def label(self) -> str:
        """Everyone's activity, left to right, as a manifest writes it."""
        return "+".join(person.activity for person in self.people)

    @property
    def heights(self) -> Array:
        """Of each point, above the true floor."""
        return self.to_room(self.recording.points[:, :3])[:, 2]

    @property
    def sensor_position(self) -> Array:
        """Where the sensor truly is, in the recording's frame."""
        return self._radar.reported(np.zeros((1, 3)))[0]

    def to_room(self, xyz: Array) -> Array:
        """Turn (n, 3) positions in the recording's frame into the true room's, whose floor is at z = 0."""
        applied = self._radar.reported_mount
        return self._radar.mount.to_room(applied.to_sensor(xyz) if applied else xyz)

    def from_room(self, xyz: Array) -> Array:
        """The inverse of `to_room`."""
        return self._radar.reported(self._radar.mount.to_sensor(xyz))

    def restated(self, mount: Mount | None, declared: bool = True) -> Scene:
        """The same points under another mount, right or wrong; None gives the sensor's own frame."""
        radar = replace(
            self._radar, output="room" if mount else "sensor", assumed_mount=mount, declares_mount=declared
        )
        other = replace(self, radar=radar)
        points = self.recording.points.copy()
        points[:, :3] = other.from_room(self.to_room(points[:, :3]))
        return replace(
            other,
            recording=replace(self.recording, points=points, mount=mount if declared else None),
            people=tuple(replace(one, path=other.from_room(self.to_room(one.path))) for one in self.people),
        )

    @property
    def _radar(self) -> Radar:
        if self.radar is None:
            raise InputError("only a simulated scene knows its true floor and sensor")
        return self.radar


def left_to_right(recording: Recording, people: Sequence[TruePerson], owners: Array) -> Scene:
    """The scene with its people sorted and `owners` renumbered. People who never appear are left out."""
    present = [index for index, person in enumerate(people) if np.isfinite(person.path).any()]
    present.sort(key=lambda index: np.nanmedian(people[index].path[:, 0]))
    # The two spare entries at the end let GHOST and CLUTTER index themselves.
    renumbered = np.array([CLUTTER] * len(people) + [GHOST, CLUTTER], np.int32)
    renumbered[present] = np.arange(len(present))
    return Scene(recording, tuple(people[index] for index in present), renumbered[owners])


def true_segments(spans: Iterable[tuple[str, float, float]], duration_s: float) -> tuple[Segment, ...]:
    """Consecutive (label, start, end) spans, cut to the recording, with equal neighbours joined."""
    segments: list[Segment] = []
    for label, start_s, end_s in spans:
        start_s, end_s = max(float(start_s), 0.0), min(float(end_s), duration_s)
        if end_s - start_s < 1e-6:
            continue
        if segments:
            start_s = segments.pop().start_s if segments[-1].activity == label else segments[-1].end_s
        segments.append(Segment(str(label), start_s, end_s, 1.0))
    return tuple(segments)


def main_activity(segments: Sequence[Segment]) -> str:
    """A fall outranks other movement, which outranks a posture; within a rank, the longest in all wins."""
    seconds: dict[str, float] = {}
    for segment in segments:
        seconds[segment.activity] = seconds.get(segment.activity, 0.0) + segment.end_s - segment.start_s
    return max(
        seconds, key=lambda label: (label == "fall", label not in POSTURES, seconds[label]), default=""
    )
