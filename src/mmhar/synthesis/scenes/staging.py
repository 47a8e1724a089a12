"""Keeping simulated people in view and out of each other's way."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.recording import Array
from mmhar.synthesis.bodies.body import ANKLE, HEAD, NECK, PELVIS
from mmhar.synthesis.bodies.performer import Performer, direction
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scene import MAX_DURATION_S, MAX_PERFORMERS

NEAREST_M = 0.7
FURTHEST_M = 6.0
WIDEST_DEG = 58.0
SPACING_M = 1.2  # Between neighbours, unless told.
SHORTEST_LONG_SCENE_S = 5.0  # Of a routine or a sequence.
PERSONAL_SPACE_M = 0.5  # Between the centre lines of two bodies.
_CHECK_STEP_S = 0.15
_LEAST_DISC_M = 2.1
_UNSHRUNK_M = 1.2


def check_size(duration_s: float, people: int, shortest_s: float) -> None:
    """Refuse a duration or a number of people that is out of bounds."""
    if not shortest_s <= duration_s <= MAX_DURATION_S:
        raise InputError(
            f"the duration must be from {shortest_s:g} to {MAX_DURATION_S:g} s, not {duration_s:g}"
        )
    check_people(people)


def check_people(people: int) -> None:
    """Refuse a scene of nobody, or of too many."""
    if not 1 <= people <= MAX_PERFORMERS:
        raise InputError(f"a scene holds 1 to {MAX_PERFORMERS} people, not {people}")


def check_names(names: Collection[str], known: Collection[str]) -> None:
    """Refuse the first of `names` that is not `known`."""
    for name in names:
        if name not in known:
            raise InputError(f"cannot simulate {name!r}; choose from {', '.join(known)}")


def check_spacing(spacing_m: float) -> None:
    """Refuse neighbours who would overlap, or be out of view."""
    if not 0.3 <= spacing_m <= 2.5:
        raise InputError(f"the spacing must be from 0.3 to 2.5 m, not {spacing_m:g}")


@dataclass(frozen=True)
class View:
    """The part of the floor that a radar sees well: a wedge before it, or a disc under it."""

    facing_deg: float = 0.0
    reach_m: float = FURTHEST_M
    overhead: bool = False

    @classmethod
    def of(cls, radar: Radar) -> View:
        """Where people go in front of, or under, this radar."""
        if radar.looks_down:
            return cls(reach_m=max(0.9 * radar.mount.height_m, _LEAST_DISC_M), overhead=True)
        return cls(radar.mount.azimuth_deg, radar.reach_m)

    def random_place(self, rng: Generator, nearest_m: float, furthest_m: float, widest_deg: float) -> Array:
        """The limits are those of a full wedge, and shrink with a smaller view."""
        if self.overhead:
            bearing = rng.uniform(-180, 180)
            return self.reach_m * furthest_m / FURTHEST_M * math.sqrt(rng.random()) * direction(bearing)
        bearing = self.facing_deg + rng.uniform(-widest_deg, widest_deg)
        return self._shrunk(rng.uniform(nearest_m, furthest_m)) * direction(bearing)

    def random_edge(self, rng: Generator) -> Array:
        """Somewhere that people come into view."""
        if self.overhead:
            return self.reach_m * direction(rng.uniform(-180, 180))
        if rng.random() < 0.3:
            return self.random_place(rng, 5.4, FURTHEST_M, 40)
        return self._shrunk(rng.uniform(2, 5)) * direction(self.facing_deg + rng.choice([-1, 1]) * WIDEST_DEG)

    def beyond_m(self, places: Array) -> Array:
        """How far each of (..., 2) places lies outside; negative inside."""
        ranges = np.hypot(places[..., 0], places[..., 1])
        if self.overhead:
            return np.asarray(ranges - self.reach_m)
        bearings = np.arctan2(places[..., 0], places[..., 1]) - math.radians(self.facing_deg)
        wide = (np.abs((bearings + np.pi) % (2 * np.pi) - np.pi) - math.radians(WIDEST_DEG)) * ranges
        return np.asarray(np.max([wide, NEAREST_M - ranges, ranges - self.reach_m], axis=0))

    def outside_m(self, places: Array) -> float:
        """How far the worst of (..., 2) places lies outside."""
        return float(self.beyond_m(places).max(initial=0))

    def _shrunk(self, distance_m: float) -> float:
        lost = (FURTHEST_M - self.reach_m) / (FURTHEST_M - _UNSHRUNK_M)
        return distance_m - lost * max(distance_m - _UNSHRUNK_M, 0)


def times_to_check(start_s: float, end_s: float) -> Array:
    """Close enough together that two bodies cannot pass unnoticed between them."""
    return np.arange(start_s, end_s + _CHECK_STEP_S, _CHECK_STEP_S)


def footprint(person: Performer, times: Array) -> Array:
    """(times, 4, 2): where on the floor the head, neck, pelvis and a foot are."""
    return person.joints_at(times)[:, [HEAD, NECK, PELVIS, ANKLE], :2]


def clearance_m(person: Performer, others: Sequence[Performer], times: Array) -> float:
    """The least distance between this body's footprint and any other's, while both are in the room."""
    least = math.inf
    own = footprint(person, times) if others else np.empty(0)
    for other in others:
        both = person.present_at(times) & other.present_at(times)
        gaps = own[both, :, None] - footprint(other, times)[both, None]
        least = min(least, float(np.linalg.norm(gaps, axis=-1).min(initial=math.inf)))
    return least
