"""A body, as a few points show it."""

import math
from dataclasses import dataclass

import numpy as np

from mmhar.kernels import kernel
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

    @property
    def is_visitor(self) -> bool:
        """Whether it is more than a candidate."""
        return self.seen_s >= SETTINGS.visitor_s

    @property
    def is_still(self) -> bool:
        """Whether it has given no points lately."""
        return self.unseen_s > SETTINGS.still_s

    def distance_m(self, x: float, y: float) -> float:
        """From above."""
        return math.hypot(self.x - x, self.y - y)

    def approach(self, other: "Body", gain: float) -> None:
        """Move this share of the way to `other`."""
        self.x += gain * (other.x - self.x)
        self.y += gain * (other.y - self.y)
        self.top += gain * (other.top - self.top)
        self.unseen_s = 0.0


def sight(points: Array) -> tuple[Body, float]:
    """The body that these points show, and their weight."""
    x, y, top, weight = _sight(points, SETTINGS.top_share)
    return Body(x, y, top), weight


def distances(points: Array, body: Body) -> Array:
    """From a body to each point, seen from above."""
    return _distances(points, float(body.x), float(body.y))


@kernel
def _sight(points: Array, top_share: float) -> tuple[float, float, float, float]:
    weight = x = y = 0.0
    for point in points:
        share = point[WEIGHT] + _LEAST_WEIGHT
        weight, x, y = weight + share, x + share * point[X], y + share * point[Y]
    below = top = 0.0
    for index in np.argsort(points[:, Z]):
        below, top = below + points[index, WEIGHT] + _LEAST_WEIGHT, points[index, Z]
        if below >= top_share * weight:
            break
    return x / weight, y / weight, top, weight


@kernel
def _distances(points: Array, x: float, y: float) -> Array:
    apart = np.empty(len(points))
    for index in range(len(points)):
        apart[index] = math.sqrt((points[index, X] - x) ** 2 + (points[index, Y] - y) ** 2)
    return apart
