"""Walkers whom a track loses in mid-stride. What is left of them is low, and so looks like a fall."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.learning.data.examples import Example
from mmhar.recording import DOPPLER, Array, X, Y, Z
from mmhar.tracking.columns import HEIGHT

_LEAD_S = 1.5  # They are seen to walk for at least this long first.
_LONGEST_S = 8.0


def lost_walkers(examples: Sequence[Example], count: int, rng: Generator) -> list[Example]:
    """About `count` examples from the walks among `examples`, each drawn by its weight."""
    walks = [
        (example, max(start_s, example.start_s) + _LEAD_S, min(end_s, example.end_s) - _LEAD_S)
        for example in examples
        if all(segment.activity != "fall" for segment in example.segments)
        for start_s, end_s in (segment.span for segment in example.segments if segment.activity == "walk")
    ]
    walks = [(example, first_s, last_s) for example, first_s, last_s in walks if first_s < last_s]
    if not walks:
        return []
    shares = np.array(
        [one.weight * (last_s - first_s + _LEAD_S) / one.clips for one, first_s, last_s in walks]
    )
    drawn = (walks[index] for index in rng.choice(len(walks), count, p=shares / shares.sum()))
    return [lost for one, *span in drawn if (lost := _lost(one, rng.uniform(*span), rng))]


def _lost(walk: Example, lost_s: float, rng: Generator) -> Example | None:
    person = walk.people[0].between(lost_s - rng.uniform(_LEAD_S, _LONGEST_S), lost_s + 3)
    points, since_s = person.points.copy(), person.times - lost_s
    if (since_s < 0).sum() < 12 or (since_s >= 0).sum() < 12:
        return None
    remains = _out_of_view if rng.random() < 0.6 else _left_at_a_door
    kept = remains(points, since_s, rng) | (since_s < 0)
    points[:, HEIGHT] += points[:, Z] - person.points[:, Z]
    end_s = lost_s + rng.uniform(3, 6)
    person = replace(
        person, end_s=end_s, points=points[kept], times=person.times[kept], rows=person.rows[kept]
    )
    segments = tuple(
        replace(one, end_s=min(one.end_s, lost_s)) for one in walk.segments if one.start_s < lost_s
    )
    return Example((person,), (), segments, focus_s=lost_s)


def _out_of_view(points: Array, since_s: Array, rng: Generator) -> Array:
    """The head leaves the beam first. The legs go on a little, and so does their echo off the floor."""
    low, top = np.quantile(points[since_s < 0, Z], (0.1, 0.95))
    fade_s = rng.uniform(0.2, 1.2)
    on_floor = (since_s > -rng.uniform(0, 3)) & (rng.random(len(points)) < rng.uniform(-0.15, 0.3))
    points[on_floor, Z] = rng.normal(min(low, top - rng.uniform(1.2, 1.8)), 0.1, on_floor.sum())
    ceiling = np.interp(since_s, (0, fade_s), (top, low + rng.uniform(0, 0.5) * (top - low)))
    chances = np.exp(-np.maximum(since_s - fade_s, 0) / rng.uniform(0.2, 1.0))
    return (points[:, Z] < ceiling) & (rng.random(len(points)) < chances)


def _left_at_a_door(points: Array, since_s: Array, rng: Generator) -> Array:
    """The track stays with a door or a chair that the walker has stirred, and another takes the walker."""
    later, at_loss = since_s >= 0, points[np.abs(since_s).argsort()[:20]]
    stirred = later & (rng.random(len(points)) < since_s / rng.uniform(0.1, 0.6))
    place = at_loss[:, [X, Y, Z]].mean(axis=0) + rng.normal((0, 0, -0.3), 0.25)
    points[stirred, :3] = rng.normal(
        place, rng.uniform((0.1, 0.1, 0.1), (0.3, 0.3, 0.45)), (stirred.sum(), 3)
    )
    points[stirred, DOPPLER] *= rng.normal(0, 0.2 * rng.random(), stirred.sum())
    return (since_s < rng.uniform(0.5, 3)) & (
        rng.random(len(points)) < np.where(stirred, rng.uniform(0.1, 1), 1)
    )
