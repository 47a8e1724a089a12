"""Making one person's points look as if another body, mount or radar had given them."""

import math
import re
from dataclasses import replace

import numpy as np

from mmhar.kernels import kernel
from mmhar.learning.data.examples import Example
from mmhar.recording import DOPPLER, Array, X, Y, Z
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.tracking.columns import DEPRESSION, HEIGHT, HEIGHT_TRUST, WEIGHT

_TRAVEL_M = 1.0


def mirrored_label(label: str, labels: tuple[str, ...]) -> str | None:
    """What the label becomes in a mirror. None where that is unknown: a user's label may have a side."""
    if label in (*ACTIONS, *POSTURES, OTHER):
        return label
    sides = {"left": "right", "right": "left", "Left": "Right", "Right": "Left"}
    twin = re.sub("|".join(sides), lambda match: sides[match[0]], label)
    return twin if twin != label and twin in labels else None


def on_the_spot(walk: Example) -> Example:
    """A walk with its travel taken out. It teaches that swinging limbs alone are `other`."""
    (person,) = walk.people
    points = person.points.copy()
    starts, stops = (person.times.searchsorted(person.times + seconds) for seconds in (-0.5, 0.5))
    for column in (X, Y, DOPPLER):
        sums = np.concatenate([[0], points[:, column].cumsum(dtype=np.float64)])
        points[:, column] -= (sums[stops] - sums[starts]) / (stops - starts)
    points[:, Y] += np.hypot(person.points[:, X], person.points[:, Y]).mean()
    segments = (replace(s, activity=OTHER) if s.activity == "walk" else s for s in walk.segments)
    return Example((replace(person, points=points),), (OTHER,), tuple(segments))


@kernel
def travels(points: Array) -> bool:
    """Whether the points move over the floor as a walker's do: farther than any movement on the spot."""
    places = np.zeros((2, 4))  # The mean x and y of each quarter of them.
    for index in range(len(points)):
        for axis in (X, Y):
            places[axis, 4 * index // len(points)] += 4 * points[index, axis] / len(points)
    return len(points) > 20 and max(np.ptp(places[X]), np.ptp(places[Y])) > _TRAVEL_M


def narrow_view(points: Array, rng: np.random.Generator) -> Array:
    """Which of a walker's points a radar of narrower elevation keeps. Near it, that can look like a fall."""
    ranges = np.hypot(points[:, X], points[:, Y])
    rises = (points[:, Z] - points[:, Z].mean()) * (1 if rng.random() < 0.75 else -1)
    nearest = ranges.mean() - 1.5 * ranges.std()
    kept = rises < rng.uniform(0.5, 1.5) * (ranges - nearest) + rng.uniform(-0.7, 0.2)
    return kept | (kept.mean() < 0.3)


@kernel(fastmath=True)
def distort(
    points: Array,
    times: Array,
    stretch: float,
    mirror: bool,
    radar_variety: float,
    may_lose_doppler: bool,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """New points, and times made `stretch` times as long. `radar_variety` is each quirk's chance."""
    size = math.exp(rng.uniform(-0.15, 0.15))
    height = size * math.exp(rng.uniform(-0.2, 0.2))
    width = size * math.exp(rng.uniform(-0.12, 0.12)) * (-1 if mirror else 1)
    tilt, roll = 0.2 * rng.standard_normal(), 0.05 * rng.standard_normal()
    speed = size / stretch * math.exp(rng.uniform(-0.15, 0.15))
    density = math.exp(rng.uniform(math.log(0.15), 0)) if rng.random() < 0.6 else 1.0
    if len(points):  # Never so thin that nothing is left to learn from.
        density = max(density, 25 * (times[-1] - times[0]) / len(points))
    blur = 0.08 * rng.random() ** 2
    period = rng.uniform(0.08, 0.25) if rng.random() < 2 * radar_variety else 0.0
    doppler_step = rng.uniform(0.1, 0.6) if rng.random() < radar_variety else 0.0
    doppler_limit = rng.uniform(0.5, 2.5) if rng.random() < radar_variety else 0.0
    ghost_share = rng.uniform(0, 0.15) if rng.random() < 2 * radar_variety else 0.0
    wild_share = rng.uniform(0, 0.4) if rng.random() < 0.3 else 0.0
    drops_still = rng.random() < 0.5
    if may_lose_doppler and rng.random() < 0.6 * radar_variety:
        speed = doppler_step = 0.0
    # A floor may be unknown, roughly learned, or stated wrongly.
    knows_floor, knows_mount = rng.random() < 0.8, rng.random() < 0.7
    floor_error = (0.5 if rng.random() < 0.03 else 0.06) * rng.standard_normal()

    out, out_times = np.zeros(points.shape, np.float32), np.empty(len(points))
    count = 0
    frame_time, frame_kept, next_frame, wildness = -1.0, True, 0.0, 0.0
    for index in range(len(points)):
        if times[index] != frame_time:
            frame_time = times[index]
            frame_kept = frame_time >= next_frame and rng.random() > 0.03
            wildness = 0.7 * rng.random() if rng.random() < wild_share else 0.0
            if frame_kept and period:
                next_frame = max(next_frame + period, frame_time + 0.5 * period)
        if not frame_kept or rng.random() > density:
            continue
        x, y, z = width * points[index, X], size * points[index, Y], height * points[index, Z]
        z += tilt * y + roll * x  # A shear: what an error of mount does to heights.
        doppler, weight, spread = speed * points[index, DOPPLER], points[index, WEIGHT], blur
        if ghost_share and rng.random() < ghost_share:
            spread = 0.4
            doppler += speed * rng.standard_normal()
        if wildness and rng.random() < wildness:  # Interference spoils Doppler in bursts.
            doppler = speed * rng.uniform(-4, 4)
        if doppler_limit:
            doppler = (doppler + doppler_limit) % (2 * doppler_limit) - doppler_limit
        if doppler_step:
            doppler = doppler_step * math.floor(doppler / doppler_step + 0.5)
            if doppler == 0 and weight == 1:
                if drops_still:
                    continue
                weight = 0.3 * rng.random() ** 3
        elif speed == 0:
            weight *= rng.random() ** 3  # Without Doppler, a body that stays put is taken for furniture.
        out[count, X] = x + spread * rng.standard_normal()
        out[count, Y] = y + 0.5 * spread * rng.standard_normal()
        out[count, Z] = z + 1.5 * spread * rng.standard_normal()
        stray = out[count, Z] - z
        out[count, HEIGHT] = height**0.25 * points[index, HEIGHT] + floor_error + stray
        out[count, HEIGHT_TRUST] = knows_floor * points[index, HEIGHT_TRUST]
        out[count, DEPRESSION] = knows_mount * points[index, DEPRESSION]
        out[count, DOPPLER], out[count, WEIGHT] = doppler, weight
        out_times[count] = stretch * frame_time
        count += 1
    return out[:count], out_times[:count]
