"""Real clips joined end to end, as one person's long recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.results import POSTURES, POSTURES_AROUND
from mmhar.synthesis.composing.actors import Actor
from mmhar.synthesis.composing.intervals import head_height
from mmhar.synthesis.composing.placements import Placement, assemble, azimuths, frame_times, placements_of
from mmhar.synthesis.scene import Scene, TruePerson, main_activity, true_segments
from mmhar.synthesis.scenes import staging

_LEAD_IN_S, _LEAD_OUT_S = 0.4, 0.6  # Of each clip, around its action.
_REST_S = {"standing": (1.0, 5.0), "sitting": (3.0, 20.0), "lying": (3.0, 20.0)}
_FINALE_S = 22.0  # Time for a last action, and for a fall to be confirmed.
_CANDIDATES = 12
_ASTRAY_M = 0.6  # Real walks reach this far beyond the part of the room that is seen well.


def compose_sequence(
    actors: Sequence[Actor], labels: Sequence[str], rng: Generator, duration_s: float = 600.0
) -> Scene:
    """One person for `duration_s`, drawing on `actors` again and again; each starts as the last one ended.

    An action that no clip undoes, such as a fall with no getting up, happens once, at the end.
    """
    staging.check_size(duration_s, 1, staging.SHORTEST_LONG_SCENE_S)
    decks: dict[str, list[Placement]] = {}
    for placement in placements_of(actors, labels):
        start_s, end_s = placement.action_s
        used_s = max(0.0, start_s - _LEAD_IN_S), min(placement.used_s[1], end_s + _LEAD_OUT_S)
        decks.setdefault(placement.label, []).append(replace(placement, used_s=used_s))
    standing_height = float(
        np.median([_standing_heights(placement) for deck in decks.values() for placement in deck])
    )

    chain: list[Placement] = []
    starts_s = [0.0]
    while starts_s[-1] < duration_s:
        finale = duration_s - starts_s[-1] < min(_FINALE_S, 0.6 * duration_s)
        choices = _may_follow(chain[-1].label if chain else None, list(decks), finale)
        if not choices:
            break
        if chain:
            tries = [_joined(decks[label], chain[-1], rng) for label in rng.permutation(choices)]
            placement = min(tries, key=lambda placement: max(_astray_m(placement), _ASTRAY_M))
        else:  # Starting where a walk starts ensures that the person can get away from there.
            deck = decks["walk" if "walk" in choices else rng.choice(choices)]
            placement = deck[rng.integers(len(deck))]
        placement = _levelled(placement, chain, standing_height)
        lead_in_s = 0.0 if chain else _rest_s(placement.postures[0], duration_s, rng)
        placement = replace(placement, delay_s=starts_s[-1] + lead_in_s - placement.used_s[0])
        if (
            chain
            and placement.action_s[1] + placement.delay_s > duration_s
            and placement.postures[0] != placement.postures[1]
        ):
            break  # Half a change of posture would deserve neither label.
        chain.append(placement)
        starts_s.append(
            placement.used_s[1] + placement.delay_s + _rest_s(placement.postures[1], duration_s, rng)
        )
    return _render(chain, starts_s[:-1], duration_s)


def _rest_s(posture: str, duration_s: float, rng: Generator) -> float:
    return min(rng.uniform(*_REST_S.get(posture, (0.0, 0.0))), 0.15 * duration_s)


def _may_follow(previous: str | None, labels: Sequence[str], finale: bool) -> list[str]:
    def around(label: str) -> tuple[str, str]:
        return POSTURES_AROUND.get(label, ("standing", "standing"))

    def is_dead_end(label: str) -> bool:
        before, after = around(label)
        return before != after and not any(around(other)[0] == after != around(other)[1] for other in labels)

    if previous is None:
        possible = [label for label in labels if around(label)[0] == "standing"] or list(labels)
    else:
        possible = [label for label in labels if around(label)[0] == around(previous)[1]]
    last = [label for label in possible if is_dead_end(label)]
    ongoing = [label for label in possible if label not in last]
    return (last or ongoing) if finale else (ongoing or last)


def _standing_heights(placement: Placement) -> Array:
    """The head's level at the action's start and end. If the person stands at one only, it serves both."""
    start_s, end_s = placement.action_s
    before, after = (posture not in ("sitting", "lying") for posture in placement.postures)
    moments = (start_s if before else end_s), (end_s if after else start_s)
    return np.array([head_height(placement.actor, time_s) for time_s in moments])


def _levelled(placement: Placement, chain: Sequence[Placement], standing_height: float) -> Placement:
    """Give every clip one standing height, whatever its radar's mount and wherever it was recorded."""
    if placement.label in POSTURES:
        step = _last_place(chain[-1])[2] - _first_place(placement)[2] if chain else 0.0
        return replace(placement, raised_m=(step, step))
    first, last = standing_height - _standing_heights(placement)
    return replace(placement, raised_m=(first, last))


def _joined(deck: Sequence[Placement], previous: Placement, rng: Generator) -> Placement:
    """Of some clips, the one that starts where `previous` ends with the least sliding, and stays in view.

    Turning does most of the work. The rest is a slide along the line of sight, which barely alters Doppler.
    """
    place = _last_place(previous)
    start_ranges = np.array([np.hypot(*_first_place(placement)[:2]) for placement in deck])
    tries = []
    for index in rng.permutation(len(deck))[:_CANDIDATES]:
        for mirrored in (False, True):
            placement = replace(deck[index], mirrored=mirrored)
            placement = replace(
                placement, turn_rad=float(azimuths(place) - azimuths(_first_place(placement)))
            )
            x, y = place[:2] - _first_place(placement)[:2]
            placement = replace(placement, slide=(x, y))
            # A walk should end at a distance from which another can start.
            stranded_m = np.abs(start_ranges - np.hypot(*_last_place(placement)[:2])).min()
            tries.append(
                (np.hypot(x, y) + 3 * _astray_m(placement) + 2 * stranded_m + rng.uniform(0, 0.6), placement)
            )
    return min(tries, key=lambda attempt: attempt[0])[1]


def _astray_m(placement: Placement) -> float:
    """How far a placement leaves the view. Passing beside or behind the sensor counts for more."""
    path = placement.path(placement.actor.times[::5])[:, :2]
    return max(staging.View().outside_m(path), 3 * (0.5 - path[:, 1].min()))


def _first_place(placement: Placement) -> Array:
    return placement.path(np.array([-np.inf]))[0]


def _last_place(placement: Placement) -> Array:
    return placement.path(np.array([np.inf]))[0]


def _render(chain: Sequence[Placement], starts_s: Sequence[float], duration_s: float) -> Scene:
    times = frame_times(chain, duration_s)
    duration_s = float(times[-1] + times[1])
    parts, paths, spans = [], [], []
    for placement, start_s, end_s in zip(chain, starts_s, [*starts_s[1:], np.inf], strict=True):
        first, stop = np.searchsorted(times, [start_s, end_s])
        points, frames, owners = placement.points(times[first:stop], 0)
        parts.append((points, frames + first, owners))
        paths.append(placement.path(times[first:stop]))
        spans += placement.spans(start_s, end_s)
    recording, owners = assemble(chain, times, *(np.concatenate(part) for part in zip(*parts, strict=True)))
    segments = true_segments(spans, duration_s)
    impacts_s = tuple(time_s for placement in chain for time_s in placement.impacts_s if time_s < duration_s)
    return Scene(
        recording, (TruePerson(main_activity(segments), segments, impacts_s, np.concatenate(paths)),), owners
    )
