"""Reading from the last seconds of points how far someone went down, and where to."""

import numpy as np

from mmhar.recognition.features.describer import STEP_S
from mmhar.recognition.floor.body import Body, sight_near
from mmhar.recognition.floor.settings import SETTINGS
from mmhar.recognition.floor.sinking import floor_under
from mmhar.recognition.floor.watch import Watch, advance
from mmhar.recording import Array, Z
from mmhar.results import Place


def start_watch(
    points: Array, edges: Array, path: Array, company: list[tuple[Place, bool]], was_slow: bool
) -> Watch:
    """A watch on someone who has gone down, which has seen all that followed their last descent.

    Each step of the last few seconds has its `points` between two `edges`, and the person's centre in `path`.
    `company` is for `Watch.meet`. If the descent `was_slow`, it began before these steps.
    """
    seen_steps, shapes, usual_weight = _shapes(points, edges, path)
    bottom = len(shapes) - 1 if was_slow else _bottom(shapes[:, Z])
    x, y, top = (
        np.median(shapes[-SETTINGS.settled_steps :], axis=0).tolist() if was_slow else shapes[bottom].tolist()
    )
    before, after = shapes[: bottom + 1, Z], np.append(shapes[bottom + 1 :, Z], top)
    upright = float(np.median(before[before >= before.max() - SETTINGS.level_m]))
    later = points[edges[seen_steps[bottom]] : edges[-1]]
    floor = floor_under(later[np.hypot(*(later[:, :2] - [x, y]).T) < SETTINGS.body_m])
    if floor is not None and (was_slow or top < floor + SETTINGS.down_m):
        upright = max(upright, floor + SETTINGS.standing_m)  # Or sitting up would pass for getting up.
    lying = float(np.median(after[after <= top + SETTINGS.least_rise_m]))
    watch = Watch(Body(x, y, top), upright, lying, usual_weight, (x, y), stirring_s=2 * SETTINGS.stirring_s)
    watch.height_shares = (0.5 * was_slow, 0.0)  # Until more is seen, what started the watch holds.
    watch.meet(company, later)
    advance([watch], points, edges[seen_steps[bottom] + 1 :])
    return watch


def _bottom(heights: Array) -> int:
    """Where the last descent ends."""
    drops = np.maximum.accumulate(heights) - heights
    bottom = int(
        np.flatnonzero(drops >= min(SETTINGS.last_descent_share * drops.max(), SETTINGS.shallow_m))[-1]
    )
    while bottom and drops[bottom - 1] > drops[bottom]:
        bottom -= 1
    return bottom


def _shapes(points: Array, edges: Array, path: Array) -> tuple[Array, Array, float]:
    """The steps that show the person; their smoothed x, y and top at each; and their usual weight."""
    sightings = sight_near(points, edges, path, SETTINGS.body_m)
    if not sightings.any():
        sightings[-1] = *path[-1], 1.0
    seen_steps = np.flatnonzero(sightings[:, -1])
    shapes, weights = sightings[seen_steps, :-1], sightings[seen_steps, -1]
    usual_weight = float(np.quantile(weights, 0.75))
    blur = np.exp(-0.5 * (np.subtract.outer(seen_steps, seen_steps) * STEP_S / SETTINGS.blur_s) ** 2)
    blur *= weights / (weights + SETTINGS.faint_share * usual_weight)
    return seen_steps, blur @ shapes / blur.sum(axis=1, keepdims=True), usual_weight
