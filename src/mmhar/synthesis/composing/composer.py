"""Several real one-person clips laid side by side as one scene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.recording import Array
from mmhar.synthesis.composing.actors import Actor
from mmhar.synthesis.composing.placements import Placement, assemble, azimuths, frame_times, placements_of
from mmhar.synthesis.scene import Scene, TruePerson, left_to_right, true_segments
from mmhar.synthesis.scenes import staging

_MEDIAN_VIEW_DEG = 60.0  # Median positions stay within this of straight ahead,
_PATH_VIEW_DEG = 80.0  # and whole paths within this.
_AZIMUTHS = np.radians(np.arange(-_MEDIAN_VIEW_DEG, _MEDIAN_VIEW_DEG + 0.01, 0.25))
_LAYOUTS = 24
_DRAWS = 60
_GOOD_ENOUGH_M = 0.05
_BODY_M = 0.4  # Two centres nearer than this would be two bodies in one place.
_SHADOW_HALF_WIDTH_M = 0.22
_SHADOW_LOSS = 0.75


class NoRoomError(InputError):
    """These clips cannot stand so far apart within the field of view, by turning alone."""


def compose_scene(
    actors: Sequence[Actor], labels: Sequence[str], rng: Generator, spacing_m: float = staging.SPACING_M
) -> Scene:
    """`actors` from left to right, with median positions `spacing_m` apart, or further where they must be.

    Actors are only turned about the sensor, so each keeps their distance from it. Raises NoRoomError when
    they do not fit; `draw_scene` looks for clips that do.
    """
    placements = placements_of(actors, labels)
    _check(len(placements), spacing_m)
    return _render(_arrange(placements, spacing_m, rng)[1], rng)


def draw_scene(
    pool: Mapping[str, Sequence[Actor]],
    labels: Sequence[str],
    rng: Generator,
    spacing_m: float = staging.SPACING_M,
) -> Scene:
    """A scene of `labels`, drawing clips by label from `pool` until they fit the spacing and never collide.

    After 60 draws the best one stands. No clip is used twice in a scene unless its label has too few.
    """
    _check(len(labels), spacing_m)
    if missing := [label for label in labels if not pool.get(label)]:
        raise InputError(f"there is no clip of {missing[0]!r}; there are {', '.join(sorted(pool))}")
    best: tuple[float, list[Placement]] = (np.inf, [])
    for _ in range(_DRAWS):
        decks = {label: iter(np.resize(rng.permutation(len(pool[label])), len(labels))) for label in labels}
        placements = placements_of([pool[label][int(next(decks[label]))] for label in labels], labels)
        try:
            best = min(best, _arrange(placements, spacing_m, rng), key=lambda layout: layout[0])
        except NoRoomError:
            continue
        if best[0] < _GOOD_ENOUGH_M:
            break
    if not best[1]:
        raise _no_room(len(labels), spacing_m)
    return _render(best[1], rng)


def _check(people: int, spacing_m: float) -> None:
    staging.check_people(people)
    staging.check_spacing(spacing_m)


def _no_room(people: int, spacing_m: float) -> NoRoomError:
    return NoRoomError(
        f"the clips are too near the sensor for {people} people to stand {spacing_m:g} m apart"
    )


def _duration_s(placements: Sequence[Placement]) -> float:
    return max(placement.actor.recording.duration_s + placement.delay_s for placement in placements)


def _arrange(
    placements: Sequence[Placement], spacing_m: float, rng: Generator
) -> tuple[float, list[Placement]]:
    """The best of some random layouts, and by how many metres it misses the spacing or lets bodies meet."""
    longest_s = _duration_s(placements)
    placements = [
        replace(placement, delay_s=rng.uniform(0, longest_s + 0.5 - placement.actor.recording.duration_s))
        for placement in placements
    ]
    times = frame_times(placements, _duration_s(placements))
    paths = [placement.path(times)[:, :2] for placement in placements]
    options = [_turned_places(path) for path in paths]
    best: tuple[float, list[Placement]] = (np.inf, [])
    firsts = options[0][0]
    # Evenly spread over where the first may stand, so that a tight row, with one answer, is found too.
    for first in rng.permutation(
        np.unique(np.linspace(0, len(firsts) - 1, _LAYOUTS if len(firsts) else 0, dtype=int))
    ):
        turns = _row_from(first, options, spacing_m)
        if turns is None:
            continue
        layout = [
            replace(placement, turn_rad=turn) for placement, turn in zip(placements, turns, strict=True)
        ]
        turned = np.array([placement.path(times)[:, :2] for placement in layout])
        medians = np.median(turned, axis=1)
        # A median of x and of y does not quite turn with the path, so the promise is checked on the result.
        if _least_gap(medians[:, None]) < spacing_m or (np.diff(medians[:, 0]) <= 0).any():
            continue
        excess = np.linalg.norm(np.diff(medians, axis=0), axis=1).max(initial=spacing_m) - spacing_m
        miss = excess + 5 * max(0.0, min(_BODY_M, 0.6 * spacing_m) - _least_gap(turned))
        if miss < best[0]:
            best = (miss, layout)
        if miss < _GOOD_ENOUGH_M:
            break
    if not best[1]:
        raise _no_room(len(placements), spacing_m)
    return best


def _turned_places(path: Array) -> tuple[Array, Array]:
    """Each turn that keeps a (frames, 2) path in view, and the median position that it gives."""
    turns = _AZIMUTHS - azimuths(np.median(path, axis=0))
    angles = azimuths(path)
    limit = max(np.radians(_PATH_VIEW_DEG), np.abs(angles).max() + 0.01)
    turns = turns[(angles.min() + turns > -limit) & (angles.max() + turns < limit)]
    if not len(turns):
        return turns, np.zeros((0, 2))
    # Medians change slowly with the turn, so a few are enough to interpolate between.
    knots = np.linspace(turns[0], turns[-1], 13)
    swung = angles + knots[:, None]
    x, y = np.median(np.hypot(*path.T) * np.array([np.sin(swung), np.cos(swung)]), axis=2)
    bearings, ranges = np.interp(turns, knots, np.arctan2(x, y)), np.interp(turns, knots, np.hypot(x, y))
    return turns, ranges[:, None] * np.column_stack([np.sin(bearings), np.cos(bearings)])


def _row_from(first: int, options: Sequence[tuple[Array, Array]], spacing_m: float) -> list[float] | None:
    """With the first actor at its option `first`, put each next one as far left as the spacing allows."""
    turns, places = [options[0][0][first]], [options[0][1][first]]
    for all_turns, all_places in options[1:]:
        distances = np.linalg.norm(all_places[:, None] - np.array(places), axis=2).min(axis=1)
        # A clear step to the right keeps "left to right" from being a toss-up.
        allowed = (distances >= spacing_m + 0.005) & (all_places[:, 0] >= places[-1][0] + spacing_m / 3)
        if not allowed.any():
            return None
        turns.append(all_turns[allowed.argmax()])
        places.append(all_places[allowed.argmax()])
    return turns


def _least_gap(paths: Array) -> float:
    """The nearest that any two of (people, frames, 2) paths come at one moment."""
    first, second = np.triu_indices(len(paths), 1)
    return float(np.linalg.norm(paths[first] - paths[second], axis=2).min(initial=np.inf))


def _render(placements: Sequence[Placement], rng: Generator) -> Scene:
    times = frame_times(placements, _duration_s(placements))
    parts = [placement.points(times, index) for index, placement in enumerate(placements)]
    points, frames, owners = (np.concatenate(part) for part in zip(*parts, strict=True))
    sources = np.repeat(np.arange(len(placements)), [len(part[0]) for part in parts])
    lit = np.ones(len(points), bool)
    duration_s = float(times[-1] + times[1])
    people = []
    for index, placement in enumerate(placements):
        path = placement.path(times)
        people.append(
            TruePerson(
                str(placement.label),
                true_segments(placement.spans(0, duration_s), duration_s),
                placement.impacts_s,
                path,
            )
        )
        # Someone on the floor hides nobody, and a clip already holds its actor's own shadow.
        upright = times < (
            placement.action_s[1] + placement.delay_s if placement.postures[1] == "lying" else np.inf
        )
        hidden = (
            _behind(points, path[frames])
            & (sources != index)
            & (upright & (placement.label != "lying"))[frames]
        )
        lit &= ~hidden | (rng.random(len(points)) > _SHADOW_LOSS)
    recording, owners = assemble(placements, times, points[lit], frames[lit], owners[lit])
    return left_to_right(recording, people, owners)


def _behind(points: Array, blockers: Array) -> Array:
    """Whether each point lies in the shadow of its frame's blocker, seen from above."""
    distances = np.hypot(blockers[:, 0], blockers[:, 1])
    aside_m = np.abs(azimuths(points) - azimuths(blockers)) * distances
    return (aside_m < _SHADOW_HALF_WIDTH_M) & (np.hypot(points[:, 0], points[:, 1]) > distances + 0.2)
