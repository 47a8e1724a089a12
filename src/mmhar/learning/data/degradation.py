"""Making a whole real recording look as a poorer radar would have given it, before it is tracked.

The tracks that come of it start late, break and hold furniture, as they do in other people's rooms.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.recording import DOPPLER, SNR, Array, Mount, Recording, X, Y, Z

ADDED = -1  # The source row of a point that the recording never had.


def degraded(recording: Recording, rng: Generator) -> tuple[Recording, Array]:
    """The recording with some of a poor radar's faults, and the row that each of its points came from."""
    kept_frames = _kept_frames(recording.times, rng)
    rows = np.flatnonzero(kept_frames[recording.frame_indices] & _detected(recording, rng))
    points, frames = recording.points[rows], (np.cumsum(kept_frames) - 1)[recording.frame_indices[rows]]
    doppler_step = rng.uniform(0.05, 0.3)
    if len(points) and rng.random() < 0.4:
        still, still_frames = _furniture(points, int(kept_frames.sum()), doppler_step, rng)
        frames = np.concatenate([frames, still_frames])
        order = frames.argsort(kind="stable")
        points, frames = np.concatenate([points, still])[order], frames[order]
        rows = np.concatenate([rows, np.full(len(still), ADDED)])[order]
    if len(points):
        guessed_m = np.median(points[:, Z]) + rng.uniform(-0.4, 1.0)
        sensor = Mount(recording.mount.height_m if recording.mount else guessed_m)
        points[:, :3] = _misplaced(points[:, :3], sensor, rng)
    if rng.random() < 0.35:
        limit = rng.uniform(0.4, 1.6)
        points[:, DOPPLER] = (points[:, DOPPLER] + limit) % (2 * limit) - limit
    if rng.random() < 0.5:
        points[:, DOPPLER] = doppler_step * np.round(points[:, DOPPLER] / doppler_step)
    times = recording.times[kept_frames]
    offsets = np.searchsorted(frames, np.arange(len(times) + 1))
    poorer = replace(recording, points=points, offsets=offsets, times=times, sensor_tracks=None)
    return (poorer.without_doppler() if rng.random() < 0.25 else poorer), rows


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _kept_frames(times: Array, rng: Generator) -> Array:
    """A lower frame rate, and gaps in logging. The first frame stays, so that times keep their zero."""
    times, kept = times - times[0], np.ones(len(times), bool)
    if rng.random() < 0.5:
        kept = np.diff(np.floor(times * _log_uniform(rng, 3.5, 12)), prepend=-1) > 0
    for start in rng.uniform(0, times[-1], rng.poisson(0.03 * times[-1])):
        kept &= (times <= start) | (times > start + rng.uniform(0.2, 0.9))
    return kept


def _detected(recording: Recording, rng: Generator) -> Array:
    """Which points a less sensitive detector keeps: few, about as many in every frame, and the strongest."""
    if rng.random() < 0.2:
        return np.ones(len(recording.points), bool)
    frames, strength = recording.frame_indices, np.log1p(np.abs(recording.points[:, SNR]))
    merit = rng.uniform(0, 1.5) * strength / (strength.std() + 1e-6) + rng.standard_normal(len(frames))
    ranks = np.empty(len(frames), np.int64)
    ranks[np.lexsort((-merit, frames))] = np.arange(len(frames)) - recording.offsets[frames]
    busyness = recording.counts / max(recording.counts.mean(), 1)
    return ranks < rng.poisson(_log_uniform(rng, 3, 25) * busyness ** rng.uniform(0, 0.8))[frames]


def _furniture(points: Array, frame_count: int, doppler_step: float, rng: Generator) -> tuple[Array, Array]:
    """Static returns around the person, some of which leak into the Doppler bins beside zero."""
    count = round(_log_uniform(rng, 3, 40))
    places = np.median(points[:, :3], axis=0) + rng.normal(0, (1.4, 1.4, 0.6), (count, 3))
    chances = np.tile(rng.uniform(0.2, 1.3, count), (frame_count, 1))
    # One may stand within reach, and show only for a while, as the person uncovers it.
    if rng.random() < 0.4:
        places[0] = points[rng.integers(len(points)), :3] + rng.normal(0, (0.5, 0.5, 0.2))
        chances[: rng.integers(frame_count), 0] = 0
    if rng.random() < 0.15:  # Furniture is moved, and doors are opened.
        chances[: rng.integers(frame_count), rng.random(count) < rng.random()] = 0
    frames, which = np.nonzero(rng.random(chances.shape) < chances)
    bins = (rng.random(len(frames)) < 0.5 * rng.random() ** 2) * rng.choice([-1, 1], len(frames))
    if rng.random() < 0.3:  # Without peak grouping, a strong return fills the bins on both sides of it.
        leaky = np.flatnonzero(which < rng.integers(2, 15))
        bins[leaky] = 0
        rows = np.concatenate([np.arange(len(frames)), leaky, leaky])
        frames, which, bins = (
            frames[rows],
            which[rows],
            np.concatenate([bins, np.repeat([-1, 1], len(leaky))]),
        )
    still = np.zeros((len(frames), points.shape[1]), np.float32)
    still[:, :3] = places[which] + rng.normal(0, (0.03, 0.01, 0.05), (len(frames), 3))
    still[:, Z] += bins * rng.normal(0, 0.1)  # Firmware corrects angles by the Doppler bin.
    still[:, DOPPLER] = bins * doppler_step
    return still, frames


def _misplaced(xyz: Array, sensor: Mount, rng: Generator) -> Array:
    """Positions as measured with noisy or coarse angles, under a tilt that is wrong."""
    local = sensor.to_sensor(xyz)
    ranges = np.linalg.norm(local, axis=1) + 1e-6
    azimuths, elevations = np.arctan2(local[:, X], local[:, Y]), np.arcsin(local[:, Z] / ranges)
    wild = rng.random(len(xyz)) < 0.15 * rng.random() ** 2
    elevations += rng.standard_normal(len(xyz)) * np.where(wild, 0.5, 0.13 * rng.random() ** 2)
    azimuths += rng.standard_normal(len(xyz)) * 0.05 * rng.random() ** 2
    if rng.random() < 0.3:
        step = math.radians(rng.uniform(5, 16))
        elevations = step * np.round(elevations / step)
    level = ranges * np.cos(elevations)
    local = np.column_stack([level * np.sin(azimuths), level * np.cos(azimuths), ranges * np.sin(elevations)])
    return replace(sensor, tilt_deg=rng.normal(0, 6)).to_room(local)
