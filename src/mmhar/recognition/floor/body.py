"""A body, as a few points show it. The helpers take a `Body`, or a BODY record within a kernel."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from mmhar.kernels import helper, kernel
from mmhar.recognition.floor.settings import SETTINGS
from mmhar.recording import Array, X, Y, Z
from mmhar.tracking.columns import WEIGHT

_LEAST_WEIGHT = 1e-9


@dataclass(slots=True)
class Body:
    """Someone's position from above, and the height of their top."""

    x: float
    y: float
    top: float
    seen_s: float = 0.0  # For how long they have been seen upright.
    unseen_s: float = 0.0
    is_from_spot: bool = False  # Whether they first showed where the one on the floor should be.

    def distance_m(self, x: float, y: float) -> float:
        """From above."""
        return apart_m(self.x, self.y, x, y)


BODY = np.dtype([(one.name, one.type) for one in fields(Body)], align=True)


@helper
def apart_m(x: float, y: float, other_x: float, other_y: float) -> float:
    """The distance between two positions."""
    return math.sqrt((x - other_x) ** 2 + (y - other_y) ** 2)


@helper
def approach(body: Any, x: float, y: float, top: float, gain: float) -> None:
    """Move a body this share of the way to where it was seen."""
    body.x += gain * (x - body.x)
    body.y += gain * (y - body.y)
    body.top += gain * (top - body.top)
    body.unseen_s = 0.0


@helper
def sort_rows(rows: Array, points: Array, column: int) -> None:
    """Order `rows` by a column of their points. A Shell sort compiles in a tenth of the time of Numba's."""
    gap = len(rows)
    while gap > 1:
        gap = (gap + 2) // 4
        for end in range(gap, len(rows)):
            row, place = rows[end], end
            while place >= gap and points[rows[place - gap], column] > points[row, column]:
                rows[place] = rows[place - gap]
                place -= gap
            rows[place] = row


@helper
def sight(
    points: Array, owners: Array, owner: int, upwards: Array, top_share: float
) -> tuple[float, float, float, float]:
    """The x, y and top that one owner's points show, and their weight, which is 0 if there are none.

    `upwards` lists the rows of those points, among any others, from the lowest to the highest.
    """
    weight = x = y = below = 0.0
    for row in range(len(points)):
        if owners[row] == owner:
            share = points[row, WEIGHT] + _LEAST_WEIGHT
            weight, x, y = weight + share, x + share * points[row, X], y + share * points[row, Y]
    for index in range(len(upwards) if weight else 0):
        if owners[upwards[index]] == owner:
            below = below + points[upwards[index], WEIGHT] + _LEAST_WEIGHT
            if below >= top_share * weight:
                return x / weight, y / weight, np.float64(points[upwards[index], Z]), weight
    return 0.0, 0.0, 0.0, 0.0


def sight_near(points: Array, edges: Array, centres: Array, reach_m: float) -> Array:
    """A row of `sight` for each centre, from those points between its two `edges` that are within reach."""
    sightings, scratch = np.empty((len(centres), 4)), np.empty((2, edges[-1] - edges[0]), np.int64)
    _sight_near(points, edges, centres.astype(np.float64), reach_m, SETTINGS.top_share, *scratch, sightings)
    return sightings


@kernel
def _sight_near(
    all_points: Array,
    edges: Array,
    centres: Array,
    reach_m: float,
    top_share: float,
    is_near: Array,
    rows: Array,
    out: Array,
) -> None:
    for step in range(len(centres)):
        points, count = all_points[edges[step] : edges[step + 1]], 0
        for row in range(len(points)):
            is_near[row] = (
                apart_m(centres[step, X], centres[step, Y], points[row, X], points[row, Y]) < reach_m
            )
            rows[count] = row
            count += is_near[row]
        upwards = rows[:count]
        sort_rows(upwards, points, Z)
        out[step, 0], out[step, 1], out[step, 2], out[step, 3] = sight(points, is_near, 1, upwards, top_share)
