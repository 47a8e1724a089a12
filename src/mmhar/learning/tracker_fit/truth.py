"""Recordings with the places of their people: known in a simulation, found in hindsight in a real room."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from mmhar.errors import InputError
from mmhar.kernels import kernel
from mmhar.learning.data.real_rooms import Counted, RoomRecording
from mmhar.recording import Array, Recording, X, Y
from mmhar.synthesis import Scene, cut_actor
from mmhar.tracking.columns import WEIGHT
from mmhar.tracking.judge import NO_OPINION
from mmhar.tracking.screening import Screened, screen
from mmhar.tracking.settings import Settings
from mmhar.tracking.tracker import Tracker

NOBODY = -1
UNCOUNTED = -1

_STEP_S, _CELL_M, _BLUR_M, _BODY_M = 0.25, 0.15, 0.22, 0.6
_CELL_COST = 0.06  # Of crossing a cell, where a step on a person is worth about 1.
_PEER_MARGIN_S = 20.0
_WITH_BYSTANDERS = ("daily", "gestures")
_ONE_ACTOR = ("daily", "gestures", "sparse")


@dataclass(frozen=True, eq=False)
class KnownScene:
    """Times count from the first frame."""

    group: str  # Scenes of a group share its weight in a fit.
    recording: Recording
    counts: Array  # (frames,) the number of people, or UNCOUNTED
    places: Array  # (frames, people, 2); NaN for whoever is not there
    owners: Array  # (points,) an index into people, or NOBODY
    named: bool = True  # Whether each index stays with one person throughout.

    @cached_property
    def screened(self) -> Screened:
        """Made once, as no setting changes it."""
        return screen(self.recording, self.recording.times)


def from_simulation(group: str, scene: Scene) -> KnownScene:
    """People count from when they first give points, since no tracker can know of them before."""
    recording = replace(scene.recording, times=scene.recording.times - scene.recording.times[0])
    places = np.zeros((recording.frame_count, len(scene.people), 2))
    for index, person in enumerate(scene.people):
        frames = recording.frame_indices[scene.owners == index]
        places[:, index] = person.path[:, :2]
        places[: frames[0] if len(frames) else None, index] = np.nan
    counts = np.isfinite(places[..., 0]).sum(axis=1)
    return KnownScene(group, recording, counts, places, np.maximum(scene.owners, NOBODY))


def from_room(truth: RoomRecording) -> KnownScene | None:
    """A real recording, if its head count is known anywhere. The places are model-labelled."""
    recording = truth.read()
    recording = replace(recording, times=recording.times - recording.times[0])
    counts = _counts(truth, recording)
    recording = replace(recording, sensor_tracks=None)
    if not len(recording.points) or (counts == UNCOUNTED).all():
        return None
    if truth.room in _WITH_BYSTANDERS:
        return _actor_alone(truth.room, recording)
    places = _places(recording, counts)
    owners = _nearest_owners(recording, places)
    return KnownScene(truth.room, recording, counts, places, owners, counts.max() < 2)


def _actor_alone(room: str, recording: Recording) -> KnownScene | None:
    """The most active person and their images, without the bystanders whom nobody counted."""
    try:
        actor = cut_actor(recording)
    except InputError:
        return None
    frames = np.concatenate([actor.recording.frame_indices, actor.ghosts.frame_indices])
    points = np.concatenate([actor.recording.points, actor.ghosts.points])[frames.argsort(kind="stable")]
    recording = replace(recording, points=points, offsets=actor.recording.offsets + actor.ghosts.offsets)
    places = actor.path_at(recording.times)[:, None, :2]
    places[: frames[0]] = np.nan
    counts = np.isfinite(places[..., 0]).sum(axis=1)
    return KnownScene(room, recording, counts, places, _nearest_owners(recording, places))


def _nearest_owners(recording: Recording, places: Array) -> Array:
    """For each point, the person on whose body it lies."""
    off = np.linalg.norm(recording.points[:, None, :2] - places[recording.frame_indices], axis=2)
    off = np.column_stack([np.full(len(off), _BODY_M), np.nan_to_num(off, nan=np.inf)])
    return off.argmin(axis=1) - 1


def _counts(truth: RoomRecording, recording: Recording) -> Array:
    counts = np.full(recording.frame_count, UNCOUNTED)
    stretches = truth.counts
    if not stretches and (truth.room in _ONE_ACTOR or any(one.label == "fall" for one in truth.labels)):
        stretches = (Counted(1),)
    for one in stretches:
        counts[slice(*recording.times.searchsorted([one.start_s, one.end_s]))] = one.people
    if not stretches and recording.sensor_tracks is not None:
        # TI's tracker is only a peer, but where it has long seen nobody, there is likely nobody.
        tracked = np.bincount(recording.sensor_tracks[:, 0].astype(int), minlength=len(counts))
        margin = round(_PEER_MARGIN_S / recording.frame_period_s)
        counts[ndimage.maximum_filter1d(tracked, 2 * margin + 1) == 0] = 0
    return counts


def _places(recording: Recording, counts: Array) -> Array:
    """The paths along which most points lie, as many as there are people."""
    places = np.full((len(counts), counts.max(), 2), np.nan)
    if not counts.max():
        return places
    density, xs, ys = _density(recording)
    if counts.max() == 1:
        density *= ~_is_background(density, xs, ys)
    steps = (np.arange(len(density)) + 0.5) * _STEP_S
    worth = np.sqrt(density / np.quantile(density.max(axis=(1, 2)), 0.9))
    for person in range(counts.max()):
        across, away = _best_path(worth).T
        for axis, path in enumerate((xs[across], ys[away])):
            places[:, person, axis] = np.interp(recording.times, steps, path)
        worth *= _far_from(xs[across], ys[away], xs, ys, _BODY_M)
    places[np.arange(counts.max()) >= counts[:, None]] = np.nan
    return places


def _density(recording: Recording) -> tuple[Array, Array, Array]:
    """The blurred weight of points as (steps, x, y), and the cells' middles along x and y."""
    tracked = Tracker(Settings(), NO_OPINION).push(recording, recording.times)
    xy = tracked.points[:, :2] if len(tracked.points) else recording.points[:, :2]
    low, high = np.quantile(xy, [0.001, 0.999], axis=0)
    edges = [np.arange(start - 0.3, stop + 0.4, _CELL_M) for start, stop in zip(low, high, strict=True)]
    steps = np.arange(int(recording.times[-1] / _STEP_S) + 2) * _STEP_S
    samples = np.column_stack([tracked.times, tracked.points[:, :2]])
    grid = np.histogramdd(samples, [steps, *edges], weights=tracked.points[:, WEIGHT])[0].astype(np.float32)
    grid = ndimage.gaussian_filter(grid, (0.8, _BLUR_M / _CELL_M, _BLUR_M / _CELL_M), truncate=2.5)
    return grid, edges[X][:-1] + _CELL_M / 2, edges[Y][:-1] + _CELL_M / 2


def _far_from(x: Array, y: Array, xs: Array, ys: Array, distance_m: float) -> Array:
    return (xs - x[:, None])[:, :, None] ** 2 + (ys - y[:, None])[:, None] ** 2 > distance_m**2


def _is_background(density: Array, xs: Array, ys: Array) -> Array:
    """The cells that show something nearly always, though a lone person is mostly seen elsewhere."""
    plain = density[np.argsort(-density.max(axis=(1, 2)))[: min(len(density) // 5 + 1, 200)]]
    across, away = np.unravel_index(plain.reshape(len(plain), -1).argmax(axis=1), plain.shape[1:])
    elsewhere = _far_from(xs[across], ys[away], xs, ys, 2 * _BODY_M)
    return (elsewhere.mean(axis=0) > 0.6) & (np.quantile(density, 0.3, axis=0) > 0.15 * density.mean(axis=0))


@kernel
def _best_path(worth: Array) -> Array:
    """Viterbi over the cells, at a cost for each one crossed. Gives (steps, 2) indices."""
    totals, (steps, width, depth) = worth.copy(), worth.shape
    for step in range(1, steps):
        best = totals[step - 1] - totals[step - 1].max()
        for _ in range(2):  # Spread each total to all cells, from one corner and then from the other.
            for x in range(width):
                for y in range(depth):
                    nearer = max(best[max(x - 1, 0), y], best[x, max(y - 1, 0)])
                    best[x, y] = max(best[x, y], nearer - _CELL_COST)
            best = best[::-1, ::-1].copy()
        totals[step] += best
    path = np.zeros((steps, 2), np.int64)
    for step in range(steps - 1, -1, -1):
        most, cost = -np.inf, _CELL_COST if step < steps - 1 else 0.0
        next_x, next_y = path[min(step + 1, steps - 1)]
        for x in range(width):
            for y in range(depth):
                total = totals[step, x, y] - cost * (abs(x - next_x) + abs(y - next_y))
                if total > most:
                    most, path[step, 0], path[step, 1] = total, x, y
    return path
