"""The tracker's compiled loop, which takes each frame through every stage."""

import math
from typing import Any

import numpy as np

from mmhar.kernels import helper, kernel
from mmhar.recording import PAUSE_S, Array
from mmhar.tracking import association, background, cues, existence, judge, kalman, lifecycle
from mmhar.tracking.columns import WEIGHT
from mmhar.tracking.records import MAX_TRACKS, WORK
from mmhar.tracking.room import walks

_LONGEST_PERIOD_S = 0.35  # A longer gap is taken for missing frames.
_DENSITY_MEMORY_S = 600.0
_BACKGROUND_WEIGHT = 0.02


@helper
def _tick(scene: Any, now: float) -> float:
    """Move the scene's clock on, and return by how much."""
    gap, scene.time = now - scene.time, now
    scene.frames += 1
    if 0 < gap < _LONGEST_PERIOD_S:
        scene.period += max(0.1, 1 / max(scene.frames - 1, 1)) * (gap - scene.period)
    scene.density *= math.exp(-min(gap, PAUSE_S) / _DENSITY_MEMORY_S)
    return gap


@helper
def _list_live(tracks: Array, slots: Array) -> int:
    count = 0
    for slot in range(MAX_TRACKS):
        if tracks[slot].serial:
            slots[count] = slot
            count += 1
    return count


@helper
def _name_owners(points: Array, work: Array, tracks: Array, serials: Array, people: Array) -> None:
    """Background is nobody's, or the floor's echo beside someone who keeps still would look like a fall."""
    for index in range(len(serials)):
        slot = work[index].owner if points[index, WEIGHT] > _BACKGROUND_WEIGHT else -1
        serials[index], people[index] = (tracks[slot].serial, tracks[slot].person) if slot >= 0 else (0, 0)


@kernel(spans_folder=True)
def follow(
    all_points: Array,
    all_clusters: Array,
    offsets: Array,
    times: Array,
    settings_row: Array,
    weights: Array,
    scene_row: Array,
    tracks: Array,
    fixtures: Array,
    nuisances: Array,
    plan: Array,
    cases: Array,
    changes: Array,
    serials: Array,
    people: Array,
) -> None:
    """Step `tracks` through the frames. `cases` keeps what the judge saw, as far as it has room."""
    scene, settings = scene_row[0], settings_row[0]
    scene.changes = scene.cases = fullest = 0
    for frame in range(len(times)):
        fullest = max(fullest, offsets[frame + 1] - offsets[frame])
    work, slots = np.empty(fullest, WORK), np.empty(MAX_TRACKS, np.int64)
    scratch = np.empty(judge.SCRATCH, np.float32)
    for frame in range(len(times)):
        start, stop = offsets[frame], offsets[frame + 1]
        points, clusters = all_points[start:stop], all_clusters[start:stop]
        gap, live = _tick(scene, times[frame]), slots[: _list_live(tracks, slots)]

        background.fade(fixtures, nuisances, gap, scene, settings)
        background.weigh(points, work, fixtures, nuisances, scene, settings)
        walks.level(points, scene)
        for slot in live:
            kalman.predict(tracks[slot], gap, scene, settings)
        association.associate(points, clusters, work, tracks, live, scene, settings)
        _name_owners(points, work, tracks, serials[start:stop], people[start:stop])
        background.learn_nuisances(points, work, tracks, nuisances, scene, settings)
        scene.mass = 0.0
        for slot in live:
            kalman.update(tracks[slot], gap, scene, settings)
            scene.mass += tracks[slot].hit.mass
        for slot in live:
            if tracks[slot].hit.mass > 0:
                cues.observe(tracks, slot, live, scene)
                if tracks[slot].person:
                    walks.learn_from(tracks[slot], plan, scene)
        for slot in live:
            if existence.is_due(tracks[slot], scene):
                case = cases[scene.cases]
                scene.cases += scene.cases + 1 < len(cases)
                cues.describe(tracks, slot, live, scene, case)
                existence.heed(tracks[slot], judge.verdict(case, weights, scratch), scene, settings)
        for slot in live:
            lifecycle.review(tracks, slot, live, gap, plan, changes, scene, settings)
        association.seed_tracks(points, clusters, work, tracks, serials[start:stop], scene, settings)
