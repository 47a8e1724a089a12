"""What people show of the room as they move: where the floor lies, and where the doors are."""

import math
from typing import Any

import numpy as np

from mmhar.kernels import helper
from mmhar.recording import Array, X, Y, Z
from mmhar.tracking.columns import HEIGHT, HEIGHT_TRUST
from mmhar.tracking.records import STRIDES

WALKER_HEIGHT_M = 1.1  # The centre of a walker's points, above the floor.
STRIDE_S = 0.5
PLAN_CELLS, PLAN_CELL_M = 32, 0.5  # Along each side. The plan wraps around.
# For each cell: how often someone walked through it, and came into or went out of sight there, or stayed.
WALKED, PASSED, STAYED = range(3)

_SHORTEST_STRIDE_M, _SHORTEST_WALK_M = 0.12, 0.75
_WALKER_NOISE_M, _SLOPE_SPREAD = 0.3, 0.2  # Standard deviations: of one place's height; of unknown floors.
_TRUSTED_M = 0.2  # HEIGHT_TRUST is a half where a height is this uncertain.
_FLOOR_MEMORY, _RECENT_FLOOR = 2000.0, 80.0  # In strides.
_MOVED_SLOPE, _MOVED_M = 0.14, 0.35
_ENTRY_M, _ENTRY_S, _STAY_S = 1.2, 4.0, 10.0


def empty_plan() -> Array:
    """The counts of a room where nobody has been."""
    return np.zeros((PLAN_CELLS, PLAN_CELLS, 3), np.float32)


@helper
def off_axis(track: Any, scene: Any) -> float:
    """The angle from the sensor's axis to a track, sideways or up and down, whichever is the greater."""
    if not scene.mounted:
        return math.atan2(abs(track.x), track.y)
    axes, rise = scene.axes, track.z - scene.sensor_height
    right = track.x * axes[0, X] + track.y * axes[0, Y] + rise * axes[0, Z]
    ahead = track.x * axes[1, X] + track.y * axes[1, Y] + rise * axes[1, Z]
    up = track.x * axes[2, X] + track.y * axes[2, Y] + rise * axes[2, Z]
    return math.atan2(max(abs(right), abs(up)), ahead)


@helper
def _cell(x: float, y: float) -> tuple[int, int]:
    return math.floor(x / PLAN_CELL_M) % PLAN_CELLS, math.floor(y / PLAN_CELL_M) % PLAN_CELLS


@helper
def door(plan: Array, track: Any) -> float:
    """How surely a track is at a door, from 0 to 1."""
    passed = stayed = 0.0
    for across in range(-1, 2):
        for away in range(-1, 2):
            cell = plan[_cell(track.x + across * PLAN_CELL_M, track.y + away * PLAN_CELL_M)]
            passed, stayed = passed + cell[PASSED], stayed + cell[STAYED]
    return doorness(passed, stayed)


@helper
def doorness(passed: float, stayed: float) -> float:
    """From how often people came into or went out of sight at a place, and how often they stayed there."""
    return passed**2 / (passed**2 + (2 * stayed + 2) ** 2)


@helper
def note_exit(plan: Array, track: Any) -> None:
    """Count the place where a person was last seen."""
    plan[_cell(track.x, track.y)][PASSED] += track.departure


@helper
def learn_from(track: Any, plan: Array, scene: Any) -> None:
    """Take in a frame in which a person was seen."""
    if not track.came_in and track.strayed_m > _ENTRY_M:
        track.came_in = 1
        # Those who were there when the stream began did not come in.
        if scene.time - track.born < _ENTRY_S and track.born > 1.0:
            plan[_cell(track.born_x, track.born_y)][PASSED] += 1
    stride, hit = track.stride, track.hit
    if stride[3] > 0 and scene.time - stride[4] > STRIDE_S - 1e-3:
        if scene.time - stride[4] > _STAY_S and track.came_m < _ENTRY_M:
            plan[_cell(track.x, track.y)][STAYED] += 1
        _end_stride(track, plan, scene)
    if stride[3] == 0:
        stride[X] = stride[Y] = stride[Z] = 0.0
        stride[4] = scene.time
    stride[X], stride[Y], stride[Z] = stride[X] + hit.x, stride[Y] + hit.y, stride[Z] + hit.z
    stride[3] += hit.pull


@helper
def _end_stride(track: Any, plan: Array, scene: Any) -> None:
    """A place counts only once they have walked on from it, so that a fall is never taken for a slope."""
    strides = track.strides
    for axis in range(3):
        for index in range(STRIDES - 1):
            strides[index, axis] = strides[index + 1, axis]
        strides[STRIDES - 1, axis] = track.stride[axis] / track.stride[3]
    track.stride_count = track.stride_count + 1 if scene.time - track.stride[4] < 2 * STRIDE_S else 0
    track.stride[3] = 0.0
    walking = track.stride_count >= STRIDES and _between(strides[0], strides[STRIDES - 1]) > _SHORTEST_WALK_M
    for index in range(STRIDES - 1):
        walking &= _between(strides[index], strides[index + 1]) > _SHORTEST_STRIDE_M
    if walking:
        x, y, z = strides[0, X], strides[0, Y], strides[0, Z]
        plan[_cell(x, y)][WALKED] += 1
        ahead = x * scene.heading_x + y * scene.heading_y
        _add(scene.floor, ahead, z, _FLOOR_MEMORY)
        _add(scene.recent_floor, ahead, z, _RECENT_FLOOR)
        if _has_moved(scene):
            _start_afresh(plan, scene)
        lay_floor(scene)


@helper
def _between(place: Array, other: Array) -> float:
    return math.sqrt((place[X] - other[X]) ** 2 + (place[Y] - other[Y]) ** 2 + (place[Z] - other[Z]) ** 2)


@helper
def _add(floor: Any, ahead: float, up: float, memory: float) -> None:
    floor.count = min(floor.count + 1, memory)
    floor.ahead += (ahead - floor.ahead) / floor.count
    floor.up += (up - floor.up) / floor.count
    floor.ahead_squared += (ahead * ahead - floor.ahead_squared) / floor.count
    floor.product += (ahead * up - floor.product) / floor.count
    floor.up_squared += (up * up - floor.up_squared) / floor.count


@helper
def _slope(floor: Any) -> tuple[float, float]:
    """The rise of walkers for each metre ahead, drawn towards level by little data, and its variance."""
    spread = (
        floor.count * max(floor.ahead_squared - floor.ahead**2, 0.0) + (_WALKER_NOISE_M / _SLOPE_SPREAD) ** 2
    )
    return floor.count * (floor.product - floor.ahead * floor.up) / spread, _WALKER_NOISE_M**2 / spread


@helper
def _has_moved(scene: Any) -> bool:
    """Whether recent walkers are well off the floor that many earlier ones gave."""
    old, new = scene.floor, scene.recent_floor
    if old.count < 3 * _RECENT_FLOOR or new.count < _RECENT_FLOOR:
        return False
    (old_slope, old_variance), (new_slope, new_variance) = _slope(old), _slope(new)
    tilted = abs(new_slope - old_slope) > _MOVED_SLOPE + 2 * math.sqrt(old_variance + new_variance)
    lifted = abs(new.up - old.up - old_slope * (new.ahead - old.ahead)) > _MOVED_M
    return tilted or lifted


@helper
def _start_afresh(plan: Array, scene: Any) -> None:
    scene.moves += 1
    scene.floor.count = scene.recent_floor.count = 0.0
    for across in range(PLAN_CELLS):
        for away in range(PLAN_CELLS):
            for kind in range(3):
                plan[across, away, kind] = 0.0


@helper
def lay_floor(scene: Any) -> None:
    """Fit the floor to the walkers so far."""
    scene.slope, scene.slope_variance = _slope(scene.floor)
    scene.walker_ahead, scene.walker_z = scene.floor.ahead, scene.floor.up
    scene.floor_variance = _WALKER_NOISE_M**2 / (scene.floor.count + 1e-9)


@helper
def level(points: Array, scene: Any) -> None:
    """Fill each point's HEIGHT and HEIGHT_TRUST. A stated mount is taken at its word."""
    upright = 1 / math.sqrt(1 + scene.slope**2)
    for index in range(len(points)):
        point = points[index]
        if scene.mounted or scene.floor.count == 0:
            point[HEIGHT], point[HEIGHT_TRUST] = point[Z], scene.mounted
        else:
            ahead = point[Y] - scene.walker_ahead
            point[HEIGHT] = WALKER_HEIGHT_M + (point[Z] - scene.walker_z - scene.slope * ahead) * upright
            variance = scene.floor_variance + scene.slope_variance * ahead**2
            point[HEIGHT_TRUST] = _TRUSTED_M**2 / (_TRUSTED_M**2 + variance)
