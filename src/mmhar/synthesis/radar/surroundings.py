"""The room as a radar meets it: planes that mirror people, and furniture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.radar.settings import Radar


@dataclass(frozen=True)
class Surroundings:
    """A box about the sensor, and what stands in it."""

    low: Array  # The corner with the least x, y and z.
    high: Array
    planes: tuple[tuple[int, float, float], ...]  # The axis, where along it, and the share reflected.
    furniture: Array  # (things, 4): position and power

    @classmethod
    def around(cls, places: Array, radar: Radar, rng: Generator) -> Surroundings:
        """A room that holds the sensor and all of (n, 2) `places`."""
        roominess = radar.roominess
        left = min(places[:, 0].min(initial=0), -roominess) - roominess * rng.uniform(0.6, 3)
        right = max(places[:, 0].max(initial=0), roominess) + roominess * rng.uniform(0.6, 3)
        far = max(places[:, 1].max(initial=0), 2.5) + rng.uniform(0.7, 3.5)
        near = min(places[:, 1].min(initial=0), -1) - rng.uniform(0.5, 2) if radar.looks_down else 0.0
        return cls.within(np.array([[left, near], [right, far]]), radar, rng)

    @classmethod
    def within(cls, walls: Array, radar: Radar, rng: Generator) -> Surroundings:
        """A room between `walls`: the least x and y, then the greatest."""
        (left, near), (right, far) = walls
        ceiling = max(rng.uniform(2.7, 3.6), radar.mount.height_m + 0.05)
        planes = [(2, 0.0, 0.07), (2, ceiling, 0.012), (0, left, 0.04), (0, right, 0.04), (1, far, 0.04)]
        if radar.looks_down:
            planes[1] = (1, near, 0.04)
        things = rng.integers(3, 12)
        positions = rng.uniform([left, near + 0.5, 0], [right, far, 1.8], (things, 3))
        planes = [(axis, at, share * rng.lognormal(0, 0.6)) for axis, at, share in planes]
        furniture = np.column_stack([positions, rng.lognormal(2.2, 0.7, things)])
        if radar.mirror and radar.ghosts:
            bare = rng.integers(2, len(planes))
            planes[bare] = (*planes[bare][:2], radar.mirror / radar.ghosts)
        return cls(np.array([left, near, 0.0]), np.array([right, far, ceiling]), tuple(planes), furniture)

    def surface_along(self, rays: Array, radar: Radar) -> Array:
        """Where (n, 3) rays from the sensor meet a wall, the floor or the ceiling."""
        ahead = np.where(rays > 0, self.high, self.low) - radar.position
        stretches = np.divide(ahead, rays, out=np.full(rays.shape, np.inf), where=rays != 0)
        return radar.position + rays * stretches.min(axis=1, keepdims=True)

    def behind(self, rays: Array, radar: Radar, rng: Generator) -> Array:
        """Where the shadows of bodies at the ends of (n, 3) rays flicker."""
        if radar.looks_down or radar.mount.azimuth_deg:
            return self.surface_along(rays, radar)
        reach = self.high[1] / np.maximum(rays[:, 1], 0.1) * rng.uniform(1, 1.03, len(rays))
        places = radar.position + rays * reach[:, None]
        places[:, 2] = np.clip(places[:, 2], 0.2, 2.2)
        return places
