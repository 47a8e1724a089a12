"""Keeping simulated people in view and out of each other's way."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.recording import Array
from mmhar.synthesis.bodies.body import ANKLE, HEAD, NECK, PELVIS
from mmhar.synthesis.bodies.performer import Performer
from mmhar.synthesis.scene import MAX_DURATION_S, MAX_PERFORMERS

NEAREST_M = 0.7
FURTHEST_M = 6.0
WIDEST_DEG = 58.0
SPACING_M = 1.2  # Between neighbours, unless told.
SHORTEST_LONG_SCENE_S = 5.0  # Of a routine or a sequence.
_CHECK_STEP_S = 0.15


def check_size(duration_s: float, people: int, shortest_s: float) -> None:
    if not shortest_s <= duration_s <= MAX_DURATION_S:
        raise InputError(
            f"the duration must be from {shortest_s:g} to {MAX_DURATION_S:g} s, not {duration_s:g}"
        )
    check_people(people)


def check_people(people: int) -> None:
    if not 1 <= people <= MAX_PERFORMERS:
        raise InputError(f"a scene holds 1 to {MAX_PERFORMERS} people, not {people}")


def check_spacing(spacing_m: float) -> None:
    if not 0.3 <= spacing_m <= 2.5:
        raise InputError(f"the spacing must be from 0.3 to 2.5 m, not {spacing_m:g}")


def random_place(rng: Generator, nearest_m: float, furthest_m: float, widest_deg: float) -> Array:
    azimuth = math.radians(rng.uniform(-widest_deg, widest_deg))
    return rng.uniform(nearest_m, furthest_m) * np.array([math.sin(azimuth), math.cos(azimuth)])


def outside_view_m(places: Array) -> float:
    """How far the worst of (..., 2) places lies outside the part of the room that a radar sees well."""
    ranges = np.hypot(places[..., 0], places[..., 1])
    wide = (np.abs(np.arctan2(places[..., 0], places[..., 1])) - math.radians(WIDEST_DEG)) * ranges
    return float(np.max([wide, NEAREST_M - ranges, ranges - FURTHEST_M], initial=0))


def times_to_check(start_s: float, end_s: float) -> Array:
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
