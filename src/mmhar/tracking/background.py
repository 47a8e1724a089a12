"""The learned background, which weighs each point by how likely it is to come from a person.

A fixture (furniture, a wall) gives points without Doppler on the same spot, frame after frame, and is learned
within a few frames. A nuisance (a fan, a curtain, a wall that flickers) may have any Doppler. It is learned
over minutes, and only from points that belong to nobody, so that someone who stays put never becomes one.
"""

import math
from typing import Any

import numpy as np

from mmhar.kernels import helper
from mmhar.recording import DOPPLER, PAUSE_S, Array, X, Y, Z
from mmhar.tracking.columns import DEPRESSION, MOVEMENT, WEIGHT
from mmhar.tracking.kalman import ROOTED_M

STILL_MPS = 0.01
# The nuisance map wraps around: it is this many cells along x, y and z, each of these sizes.
NUISANCE_SHAPE, NUISANCE_CELL_M = (64, 64, 4), (0.25, 0.25, 0.7)

_RANGE_M = 0.05  # A fixture keeps its range far better than its angles.
_SPOT_ACROSS_M, _SPOT_UP_M, _PATCH_ACROSS_M = 0.12, 0.2, 0.35
_HASHED = 1 << 12  # Spots, and as many patches after them.
_LARGEST_UNIT = 1e6
_USUAL_Z_POINTS = 3000.0
_NUISANCE_AGE_S = 5.0  # A younger track may yet turn out to be a person.

_FIXTURE = np.dtype([("frames", "f4"), ("counted", "i4")])


def empty_maps() -> tuple[Array, Array]:
    """The fixtures and the nuisances of a room about which nothing is known."""
    return np.zeros(2 * _HASHED, _FIXTURE), np.zeros(math.prod(NUISANCE_SHAPE), np.float32)


@helper
def fade(fixtures: Array, nuisances: Array, gap: float, scene: Any, settings: Any) -> None:
    """Let a frame's time pass."""
    scene.fixture_unit *= 1 + min(gap, PAUSE_S) / settings.fixture_memory_s
    scene.nuisance_unit *= 1 + min(gap, PAUSE_S) / settings.nuisance_memory_s
    scene.fixture_frames += scene.fixture_unit
    if scene.fixture_unit > _LARGEST_UNIT:
        for index in range(len(fixtures)):
            fixtures[index].frames /= scene.fixture_unit
        scene.fixture_frames /= scene.fixture_unit
        scene.fixture_unit = 1.0
    if scene.nuisance_unit > _LARGEST_UNIT:
        for index in range(len(nuisances)):
            nuisances[index] /= scene.nuisance_unit
        scene.nuisance_unit = 1.0


@helper
def weigh(points: Array, work: Array, fixtures: Array, nuisances: Array, scene: Any, settings: Any) -> None:
    """Learn the frame's fixtures, then fill each point's WEIGHT, MOVEMENT and DEPRESSION."""
    stamp = scene.frames & 0x7FFFFFFF
    for index in range(len(points)):
        point, own = points[index], work[index]
        rise = point[Z] - scene.sensor_height
        distance = math.sqrt(point[X] ** 2 + point[Y] ** 2 + rise**2)
        point[DEPRESSION] = -rise / distance if scene.mounted else 0.0
        own.cell = _nuisance_cell(point)
        speed = abs(point[DOPPLER])
        scene.has_doppler |= speed > STILL_MPS
        if speed <= settings.leak_mps:
            _locate(point, distance, own, scene)
        if speed <= STILL_MPS:
            _count(fixtures[own.spot], stamp, scene, settings)
            _count(fixtures[own.patch], stamp, scene, settings)
    for index in range(len(points)):
        # A leak has its fixture's range, but other angles: firmware corrects those by the Doppler bin.
        is_slow = STILL_MPS < abs(points[index, DOPPLER]) <= settings.leak_mps
        if is_slow and fixtures[work[index].patch].counted == stamp:
            _count(fixtures[work[index].spot], stamp, scene, settings)
    per_nuisance = 1 / (scene.nuisance_unit * settings.nuisance_rate)
    for index in range(len(points)):
        point, own = points[index], work[index]
        speed = abs(point[DOPPLER])
        own.nuisance = (nuisances[own.cell] * per_nuisance) ** 2
        weight = 1 / (1 + own.nuisance)
        own.repeated = 0.0
        if speed <= settings.leak_mps:
            own.repeated = fixtures[own.spot].frames / scene.fixture_frames
            if scene.has_doppler:
                patch = fixtures[own.patch].frames / scene.fixture_frames
                weight /= 1 + (own.repeated / settings.spot_share) ** 3 + (patch / settings.patch_share) ** 3
                weight *= settings.still_weight if speed <= STILL_MPS else 1.0
            else:
                # The first frames prove nothing.
                share = fixtures[own.spot].frames / (scene.fixture_frames + scene.fixture_unit)
                weight /= 1 + (share / settings.spot_share_without_doppler) ** 16
        point[WEIGHT], point[MOVEMENT] = weight, weight * (0.02 + min(speed, 1.0))
        # z may count from any zero, so it is only ever compared with its usual value.
        scene.usual_z_points = min(scene.usual_z_points + weight, _USUAL_Z_POINTS)
        scene.usual_z += weight / (scene.usual_z_points + 1e-9) * (point[Z] - scene.usual_z)


@helper
def _count(place: Any, stamp: int, scene: Any, settings: Any) -> None:
    """Count this frame for a place, once. What shows in every frame is learned fast: furniture gets moved."""
    if place.counted == stamp:
        return
    place.frames += scene.fixture_unit
    if scene.has_doppler and place.counted == stamp - 1:
        gain = min(scene.period / settings.fixture_learning_s, 1.0)
        place.frames += gain * (scene.fixture_frames - place.frames)
    place.counted = stamp


@helper
def _locate(point: Array, distance: float, own: Any, scene: Any) -> None:
    right, up = scene.axes[0], scene.axes[2]
    across = point[X] * right[0] + point[Y] * right[1]
    above = point[X] * up[0] + point[Y] * up[1] + (point[Z] - scene.sensor_height) * up[2]
    ring = int(distance / _RANGE_M)
    # Rounded, as many radars put points at exactly 0, which must not be a boundary.
    spot = ring * 1021 + math.floor(across / _SPOT_ACROSS_M + 0.5) * 37 + math.floor(above / _SPOT_UP_M + 0.5)
    own.spot = spot & (_HASHED - 1)
    own.patch = _HASHED + ((ring * 29 + math.floor(across / _PATCH_ACROSS_M + 0.5)) & (_HASHED - 1))


@helper
def _nuisance_cell(point: Array) -> int:
    x = math.floor(point[X] / NUISANCE_CELL_M[X]) & (NUISANCE_SHAPE[X] - 1)
    y = math.floor(point[Y] / NUISANCE_CELL_M[Y]) & (NUISANCE_SHAPE[Y] - 1)
    z = math.floor(point[Z] / NUISANCE_CELL_M[Z]) & (NUISANCE_SHAPE[Z] - 1)
    return (x * NUISANCE_SHAPE[Y] + y) * NUISANCE_SHAPE[Z] + z


@helper
def learn_nuisances(
    points: Array, work: Array, tracks: Array, nuisances: Array, scene: Any, settings: Any
) -> None:
    """Count each point by how surely it is nobody's. Those of a person who has moved about never count."""
    unit = scene.nuisance_unit * scene.period / settings.nuisance_memory_s
    for index in range(len(points)):
        if scene.has_doppler and abs(points[index, DOPPLER]) <= STILL_MPS:
            continue
        share = 1 - work[index].repeated
        if work[index].owner >= 0:
            track = tracks[work[index].owner]
            if track.person and track.strayed_m > ROOTED_M:
                continue
            share *= min(track.seen_s / _NUISANCE_AGE_S, 1.0) / (1 + math.exp(track.log_odds)) ** 2
        nuisances[work[index].cell] += unit * share
