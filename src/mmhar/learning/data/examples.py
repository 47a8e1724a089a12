"""What a network learns from: people's points, with what they were doing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmhar.recording import Array
from mmhar.results import ACTIONS, OTHER, POSTURES, Segment
from mmhar.tracking.columns import MOVEMENT
from mmhar.tracking.traces import Trace

LABELS = (*ACTIONS, *POSTURES, OTHER)  # Those of the shipped model.
CLIP_S = 6.0  # An example of up to this length counts once; a longer one, in proportion.


@dataclass(frozen=True, eq=False)
class Example:
    """Usually one person. Several stand together only in a scene, or where their labels have no order."""

    people: tuple[Trace, ...]  # Left to right.
    labels: tuple[str, ...]  # One each; one for a scene; or none, to go by `segments` alone.
    # What a lone person did when, as far as it is known. Elsewhere, they are only known not to have fallen.
    segments: tuple[Segment, ...] = ()
    weight: float = 1.0
    focus_s: float | None = None  # When the thing happens that it is about; the rest only leads up to that.

    @cached_property
    def start_s(self) -> float:
        return min(person.start_s for person in self.people)

    @cached_property
    def end_s(self) -> float:
        return max(person.end_s for person in self.people)

    @property
    def clips(self) -> float:
        """How many clips it counts as."""
        return 1.0 if self.focus_s is not None else max((self.end_s - self.start_s) / CLIP_S, 1.0)

    @cached_property
    def movement_quantiles(self) -> Array:
        """The times by which 0, 1, ... 100 % of the movement has happened."""
        times = np.concatenate([person.times for person in self.people])
        order = times.argsort()
        done = np.concatenate([person.points[:, MOVEMENT] for person in self.people])[order].cumsum()
        return np.interp(np.linspace(0, done[-1], 101), done, times[order])
