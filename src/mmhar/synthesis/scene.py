"""A recording together with the truth about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mmhar.recording import Array, Recording
from mmhar.results import POSTURES, Segment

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


@dataclass(frozen=True, eq=False)
class Scene:
    recording: Recording
    people: tuple[TruePerson, ...]  # Left to right by median x.
    owners: Array = field(repr=False)  # (points,) int32: an index into `people`, CLUTTER or GHOST

    @property
    def label(self) -> str:
        """Everyone's activity, left to right, as a manifest writes it."""
        return "+".join(person.activity for person in self.people)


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
