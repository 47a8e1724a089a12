"""A body, as a few points show it."""

import math
from dataclasses import dataclass

import numpy as np

from mmhar.recognition.floor.settings import SETTINGS
from mmhar.recording import Array, X, Y, Z
from mmhar.tracking.columns import WEIGHT


@dataclass(slots=True)
class Body:
    """Someone's position from above, and the height of their top."""

    x: float
    y: float
    top: float
    seen_s: float = 0.0  # For how long they have been seen upright.
    unseen_s: float = 0.0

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
    points = points[points[:, Z].argsort()]
    below = points[:, WEIGHT].astype(np.float64).cumsum() + 1e-9
    weight = float(below[-1])
    x, y = np.average(points[:, :2], axis=0, weights=points[:, WEIGHT] + np.float64(1e-9)).tolist()
    return Body(x, y, float(points[below.searchsorted(SETTINGS.top_share * weight), Z])), weight


def distances(points: Array, body: Body) -> Array:
    """From a body to each point, seen from above."""
    return np.hypot(points[:, X] - body.x, points[:, Y] - body.y)
