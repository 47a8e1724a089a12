"""Known scenes as other radars, or stiller people, would have given them."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.learning.data.degradation import ADDED, degraded
from mmhar.learning.tracker_fit.truth import NOBODY, KnownScene
from mmhar.recording import DOPPLER, Array, Recording, Z


def on_another_radar(scene: KnownScene, rng: Generator) -> KnownScene:
    """The scene as another radar might give it: a poorer one, beside a machine, or with another zero of z."""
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
