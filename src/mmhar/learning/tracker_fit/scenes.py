"""What the tracker is fitted on: real recordings, groups laid together from them, and simulated homes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar import synthesis
from mmhar.learning.data.degradation import ADDED, degraded
from mmhar.learning.tracker_fit.truth import NOBODY, KnownScene, from_simulation
from mmhar.recording import DOPPLER, SNR, Array, Recording, X, Y, Z
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis.composing.actors import replayed

_VIEW_RAD = math.radians(55)
_LAYOUTS = 30
_TOUCHING_M = 0.45
_SHADOW_M, _SHADOW_LOSS = 0.22, 0.75
_WALKS = ("walk", "run", "stand_up", "get_up", "get_out_of_bed")

_Layer = tuple[Array, Array, Array, Array]  # Points, their frames, whether each is the person's, the path.


def composed(group: str, sources: Sequence[KnownScene], people: int, rng: Generator) -> KnownScene:
    """Stretches of one-person recordings from one room, with all their images, turned about the sensor.

    Some are played backwards, thinned or faster, so that a walker becomes a runner.
    """
    first = sources[rng.integers(len(sources))]
    alike = [one for one in sources if one.recording.mount == first.recording.mount]
    period_s = first.recording.frame_period_s
    times = np.arange(0, min(first.recording.duration_s + 0.5, rng.uniform(5, 25)), period_s)
    played = _draw_playback(first, times, rng)
    layers = [_excerpt(first, played, rng)]
    together = rng.random() < 0.3 and first.recording.duration_s > 8
    for _ in range(people - 1):
        if together:  # Those who walk abreast, or in file, move alike as an image does.
            layer = _excerpt(first, played + rng.choice([-1, 1]) * rng.uniform(0.25, 1.5), rng)
        else:
            source = alike[rng.integers(len(alike))]
            layer = _excerpt(source, _draw_playback(source, times, rng), rng)
        if placed := _beside(layers, layer, together and rng.random() < 0.7, rng):
            layers.append(placed)
    points, frames = (np.concatenate([layer[part] for layer in layers]) for part in (0, 1))
    owners = np.concatenate([np.where(own, index, NOBODY) for index, (_, _, own, _) in enumerate(layers)])
    sources_of = np.repeat(np.arange(len(layers)), [len(layer[0]) for layer in layers])
    places = np.stack([layer[3] for layer in layers], axis=1)
    lit = np.ones(len(points), bool)
    for index in range(len(layers) if rng.random() < 0.7 else 0):
        hidden = _behind(points, places[frames, index]) & (sources_of != index)
        lit &= ~hidden | (rng.random(len(points)) > _SHADOW_LOSS)
    order = np.flatnonzero(lit)[frames[lit].argsort(kind="stable")]
    offsets = frames[order].searchsorted(np.arange(len(times) + 1))
    recording = replace(first.recording, points=points[order], offsets=offsets, times=times)
    return KnownScene(group, recording, np.isfinite(places[..., 0]).sum(axis=1), places, owners[order])


def _draw_playback(source: KnownScene, times: Array, rng: Generator) -> Array:
    """The moment of the source that each frame shows."""
    recording = source.recording
    speed = rng.uniform(1.3, 3.0) if rng.random() < 0.2 and recording.duration_s > 15 else 1.0
    # Long recordings are mostly silent, so an excerpt is chosen around one of the person's points.
    own_times = recording.times[recording.frame_indices[source.owners == 0]]
    spare_s = recording.times[-1] - speed * times[-1]
    start_s = np.clip(rng.choice(own_times) - speed * times[-1] * rng.random(), *sorted((0, spare_s)))
    return start_s + speed * (times[::-1] if rng.random() < 0.3 else times)


def _excerpt(source: KnownScene, played: Array, rng: Generator) -> _Layer:
    recording = source.recording
    # No SNR is used in tracking, so its column can carry whose each point is.
    marked = np.column_stack([recording.points[:, :SNR], source.owners == 0])
    points, frames = replayed(replace(recording, points=marked), played, np.zeros(len(played), bool))
    keep = rng.random(len(points)) < (rng.uniform(0.25, 1) if rng.random() < 0.3 else 1)
    points, frames = points[keep], frames[keep]
    points[:, DOPPLER] *= (played[1] - played[0]) / recording.frame_period_s
    known = np.isfinite(source.places[:, 0, 0])
    path = np.column_stack(
        [np.interp(played, recording.times[known], axis) for axis in source.places[known, 0].T]
    )
    own = points[:, SNR] > 0
    path[: frames[own][0] if own.any() else None] = np.nan
    return points, frames, own, path


def _beside(layers: Sequence[_Layer], layer: _Layer, shifted: bool, rng: Generator) -> _Layer | None:
    """`layer`, turned or shifted sideways to be at about a drawn distance from the others, never on them."""
    points, frames, own, path = layer
    place = path @ [1, 1j]
    if not np.isfinite(place).any():
        return None
    bearing = np.angle(np.nanmean(place))
    turns = np.exp(1j * (np.pi / 2 - bearing + rng.uniform(-_VIEW_RAD, _VIEW_RAD, _LAYOUTS)))
    shifts = np.zeros(_LAYOUTS)
    if shifted:
        turns, shifts = np.ones(_LAYOUTS), 1j * np.exp(1j * bearing) * rng.uniform(-2, 2, _LAYOUTS)
    placed = turns[:, None] * place + shifts[:, None]
    gaps = np.abs(np.array([other[3] @ [1, 1j] for other in layers]) - placed[:, None])
    gaps = np.nan_to_num(gaps, nan=9.0).min(axis=1)
    misses = np.abs(np.median(gaps, axis=1) - rng.uniform(0.7, 1.8))
    misses[(gaps < _TOUCHING_M).mean(axis=1) > 0.05] = np.inf
    if not np.isfinite(misses[best := misses.argmin()]):
        return None
    moved = turns[best] * (points[:, X] + 1j * points[:, Y]) + shifts[best]
    points[:, X], points[:, Y] = moved.real, moved.imag
    return points, frames, own, np.column_stack([placed[best].real, placed[best].imag])


def _behind(points: Array, blockers: Array) -> Array:
    ranges = np.linalg.norm(blockers, axis=1) + 1e-9
    along = (points[:, :2] * blockers).sum(axis=1) / ranges
    aside = np.abs(points[:, X] * blockers[:, Y] - points[:, Y] * blockers[:, X]) / ranges
    return (along > ranges + 0.2) & (aside < _SHADOW_M * along / ranges)


def on_another_radar(scene: KnownScene, rng: Generator) -> KnownScene:
    """The scene as another radar might give it: perhaps a poorer one, beside a machine, with z from another zero."""
    recording, owners, frames = scene.recording, scene.owners, np.arange(scene.recording.frame_count)
    if len(recording.points) and rng.random() < 0.45:
        recording, rows = degraded(recording, rng)
        owners = np.where(rows == ADDED, NOBODY, owners[rows])
        frames = scene.recording.times.searchsorted(recording.times)
    if len(recording.points) and rng.random() < 0.15:
        recording, owners = _with_machine(recording, owners, rng)
    points = recording.points.copy()
    if recording.mount is None and rng.random() < 0.5:
        points[:, Z] += rng.uniform(-1.0, 1.5) - (np.median(points[:, Z]) if len(points) else 0)
    if rng.random() < 0.04:
        points[:, Z] = 0
    recording = replace(recording, points=points)
    return KnownScene(scene.group, recording, scene.counts[frames], scene.places[frames], owners, scene.named)


def _with_machine(recording: Recording, owners: Array, rng: Generator) -> tuple[Recording, Array]:
    """Add a spot that echoes throughout, faintly or strongly, with Doppler that leads nowhere."""
    counts = rng.poisson(math.exp(rng.uniform(-1, 3)), recording.frame_count)
    frames = np.repeat(np.arange(recording.frame_count), counts)
    centre = np.median(recording.points[:, :3], axis=0) + rng.normal(0, (1.5, 1.5, 0.5))
    added = np.zeros((len(frames), recording.points.shape[1]), np.float32)
    added[:, :3] = rng.normal(centre, rng.uniform(0.02, (0.15, 0.15, 0.25)), (len(frames), 3))
    swings = (
        rng.uniform(-1, 1, len(counts))[frames] if rng.random() < 0.4 else rng.uniform(-1, 1, len(frames))
    )
    added[:, DOPPLER] = swings * rng.uniform(0.6, 4) * recording.points[:, DOPPLER].any()
    order = np.concatenate([recording.frame_indices, frames]).argsort(kind="stable")
    points, offsets = (
        np.concatenate([recording.points, added])[order],
        recording.offsets + np.cumsum([0, *counts]),
    )
    return replace(recording, points=points, offsets=offsets), np.append(owners, np.full(len(added), NOBODY))[
        order
    ]


def frozen(scene: KnownScene, rng: Generator) -> KnownScene:
    """One frame of a scene, over and over and without Doppler: furniture of every shape."""
    recording = scene.recording
    frame = int(rng.choice(recording.frame_indices))
    points = recording.frames(frame, frame + 1).without_doppler().points
    times = np.arange(0, 4, recording.frame_period_s)
    jitter = rng.normal(0, 0.01 * rng.random(), (len(times), *points.shape)) * (1, 0.5, 2, 0, 0)
    furniture = replace(Recording.from_frames(list(points + jitter), times), mount=recording.mount)
    nobody = np.full(len(furniture.points), NOBODY)
    return KnownScene("furniture", furniture, np.zeros(len(times), int), np.zeros((len(times), 0, 2)), nobody)


def then_silent(scene: KnownScene, seconds: float) -> KnownScene:
    """The scene, after which everyone keeps so still that the radar loses them."""
    recording, extra = scene.recording, np.arange(1.0, seconds)
    quiet = Recording(
        recording.points[:0], np.zeros(len(extra) + 1), recording.times[-1] + extra, mount=recording.mount
    )
    counts = np.concatenate([scene.counts, np.full(len(extra), scene.counts[-1])])
    places = np.concatenate([scene.places, np.repeat(scene.places[-1:], len(extra), axis=0)])
    return replace(scene, recording=Recording.concatenate([recording, quiet]), counts=counts, places=places)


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


def simulated(rng: Generator) -> KnownScene:
    """A scene of one of several kinds, on a drawn radar."""
    if rng.random() < 0.15:
        return _shapeless(rng)
    kind, radar = rng.random(), replace(synthesis.varied_radar(rng), curtains=0)
    people = int(rng.choice([1, 1, 2, 2, 3, 4]))
    if kind < 0.3:
        return from_simulation("homes", synthesis.simulate_home(rng.uniform(20, 50), rng, radar, people))
    if kind < 0.4:
        scene = synthesis.simulate_home(20.0, rng, radar, people, moves=_WALKS, stay_s=1e9)
        return from_simulation("walks", scene)
    if kind < 0.52:
        movers = {"fans": 1} if rng.random() < 0.5 else {"curtains": 1}
        scene = synthesis.simulate_home(60.0, rng, replace(radar, **movers), int(rng.random() < 0.3))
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
