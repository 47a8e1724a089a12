"""Groups laid together from real one-person recordings, whole, with their images and furniture."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.learning.tracker_fit.truth import NOBODY, KnownScene
from mmhar.recording import DOPPLER, SNR, Array, X, Y
from mmhar.synthesis.composing.actors import replayed

_VIEW_RAD = math.radians(55)
_LAYOUTS = 30
_TOUCHING_M = 0.45
_SHADOW_M, _SHADOW_LOSS = 0.22, 0.75

_Layer = tuple[Array, Array, Array, Array]  # Points, their frames, whether each is the person's, the path.


def composed(group: str, sources: Sequence[KnownScene], people: int, rng: Generator) -> KnownScene:
    """Stretches of one-person recordings from one room, with all their images, turned about the sensor.

    Some are played backwards, thinned or faster, so that a walker becomes a runner.
    """
    first = sources[int(rng.integers(len(sources)))]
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
    start_s = np.clip(
        rng.choice(own_times) - speed * times[-1] * rng.random(), min(spare_s, 0), max(spare_s, 0)
    )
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
