"""The simulated scenes of a fit."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar import synthesis
from mmhar.learning.tracker_fit.truth import NOBODY, KnownScene, from_simulation
from mmhar.recording import Recording, Y
from mmhar.results import ACTIONS, OTHER, POSTURES

_WALKS = ("walk", "run", "stand_up", "get_up", "get_out_of_bed")


def _shapeless(rng: Generator) -> KnownScene:
    """People as plain clouds of any size, up to a crowd, so that the judge leans on no one radar's look."""
    times = np.arange(0, rng.uniform(3, 8), 1 / rng.uniform(6, 25))
    spots = np.stack(np.meshgrid(np.arange(-2, 3), np.arange(1, 6)), axis=2).reshape(-1, 2)
    people = rng.integers(5, 20) if rng.random() < 0.15 else rng.integers(1, 4)
    starts = rng.permutation(spots[: 4 * people + 6])[:people] * rng.uniform(1.1, 2) + rng.normal(
        0, 0.15, (people, 2)
    )
    velocities = rng.normal(0, 0.5, (people, 2)) * (rng.random((people, 1)) < 0.4 * (people < 5))
    places = starts + times[:, None, None] * velocities
    rates = np.tile(math.exp(rng.uniform(1, 4.5)) * rng.uniform(0.6, 1, people), (len(times), 1))
    if (
        people > 1 and rng.random() < 0.3
    ):  # The first, who may be far fainter, shows only as the rest go still.
        later = times > rng.uniform(1, times[-1] - 1)
        rates[later, 1:], rates[:, 0] = 0, later * max(rates[0, 0] * rng.random() ** 2, 3)
        places[~later, 0] = np.nan
    counts = rng.poisson(rates / max(people / 4, 1) + 2 * (rates > 0))
    frames, owners = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), people)
    falls = np.clip((times[:, None] - rng.uniform(0, 4 * times[-1], people)) / rng.uniform(0.5, 1), 0, 1)
    centres = np.column_stack([places[frames, owners], rng.uniform(0, 1.3) - falls[frames, owners]])
    xyz = rng.normal(centres, rng.uniform((0.08, 0.07, 0.15), (0.2, 0.18, 0.7)))
    doppler = (velocities[owners] * centres[:, :2]).sum(axis=1) / np.linalg.norm(centres, axis=1)
    points = np.column_stack([xyz, rng.normal(doppler, rng.uniform(0.05, 0.25)), np.zeros(len(xyz))])
    mirrored = rng.random(len(points)) < (rng.uniform(0.03, 0.15) if people < 4 and rng.random() < 0.4 else 0)
    points[mirrored, Y] = 2 * (np.nanmax(places[..., Y]) + rng.uniform(0.7, 2)) - points[mirrored, Y]
    owners[mirrored] = NOBODY
    recording = Recording(points, np.cumsum([0, *counts.sum(axis=1)]), times)
    return KnownScene("clouds", recording, np.isfinite(places[..., 0]).sum(axis=1), places, owners)


def _noise(rng: Generator) -> KnownScene:
    """An empty room, with the false detections that any detector makes."""
    times = np.arange(0, 40, 1 / rng.uniform(6, 25))
    counts = rng.poisson(rng.uniform(0.5, 5), len(times))
    points = rng.uniform((-1, 0.1, -0.4, -1, 0), (1, 1, 1, 1, 0), (counts.sum(), 5))
    points *= rng.uniform((2, 4, 1, 0.5, 0), (5, 9, 3, 4, 0))
    recording, nobody = Recording(points, np.cumsum([0, *counts]), times), np.full(len(points), NOBODY)
    return KnownScene("noise", recording, np.zeros(len(times), int), np.zeros((len(times), 0, 2)), nobody)


def simulated(rng: Generator) -> KnownScene:
    """A scene of one of several kinds, on a drawn radar."""
    if (plain := rng.random()) < 0.18:
        return _shapeless(rng) if plain < 0.15 else _noise(rng)
    kind, radar = rng.random(), replace(synthesis.varied_radar(rng), curtains=0)
    people = int(rng.choice([1, 1, 2, 2, 3, 4]))
    if kind < 0.3:
        return from_simulation("homes", synthesis.simulate_home(rng.uniform(20, 50), rng, radar, people))
    if kind < 0.4:
        scene = synthesis.simulate_home(20.0, rng, radar, people, moves=_WALKS, stay_s=1e9)
        return from_simulation("walks", scene)
    if kind < 0.52:
        radar = replace(radar, fans=1) if rng.random() < 0.5 else replace(radar, curtains=1)
        scene = synthesis.simulate_home(60.0, rng, radar, int(rng.random() < 0.3))
        return from_simulation("fans", scene)
    if kind < 0.7:
        name = str(rng.choice(["fall", "fall", "fall", "standing", "sitting", "squat", "run", "exercise"]))
        scene = synthesis.simulate_episode(name, rng, radar, rng.uniform(0.3, 3), 3.0)
        return from_simulation("episodes", scene)
    radar = synthesis.random_radar(rng) if rng.random() < 0.7 else synthesis.Radar()
    if kind < 0.79:
        return from_simulation("crossings", synthesis.simulate_crossing(rng, radar, int(rng.integers(2, 5))))
    activities = [str(one) for one in rng.choice([*ACTIONS, *ACTIONS, *POSTURES, OTHER, OTHER], people)]
    scene = synthesis.simulate_clip(activities, rng, radar, rng.uniform(4, 8), rng.uniform(0.7, 2.0))
    return from_simulation("rows", scene)
