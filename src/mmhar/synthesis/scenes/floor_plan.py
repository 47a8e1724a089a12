"""A room drawn about a radar: its walls, doors, seats and bed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.bodies.performer import direction
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scenes.staging import FURTHEST_M, View

_FROM_THE_WALL_M = 0.35
_CANDIDATES = 12


@dataclass(frozen=True)
class Spot:
    """A place on the floor, and the way that someone who uses it faces."""

    place: Array
    heading: float


@dataclass(frozen=True)
class FloorPlan:
    """People keep to the part of the room that is in view. A door is in a wall or at the view's edge."""

    view: View
    walls: Array  # The least x and y, then the greatest.
    doors: tuple[Spot, ...] = ()  # Facing out.
    seats: tuple[Spot, ...] = ()
    beds: tuple[Spot, ...] = ()  # Where one stands before sitting on the edge.

    @classmethod
    def draw(cls, radar: Radar, rng: Generator) -> FloorPlan:
        """With one or two doors, four seats and a bed."""
        view = View.of(radar)
        if view.overhead:
            walls = rng.uniform(0.8, 1.5, (2, 2)) * view.reach_m * [[-1], [1]]
        else:
            left, right = rng.uniform(1.4, 1.4 + 2.5 * radar.roominess, 2)
            walls = np.array([[-left, -0.05], [right, view.reach_m * rng.uniform(0.9, 1.3)]])
            if abs(view.facing_deg) > 25:  # In a corner.
                walls[:, 0] = np.sort(np.sign(view.facing_deg) * np.array([-0.05, left + right]))
        plan = cls(view, walls)
        doors = tuple(plan._door(rng) for _ in range(rng.integers(1, 3)))
        spots = [Spot(plan.random_place(rng), rng.uniform(-180, 180)) for _ in range(4)]
        return replace(plan, doors=doors, seats=tuple(spots), beds=(plan._bedside(rng),))

    def beyond_m(self, places: Array) -> Array:
        """How far each of (..., 2) places lies out of view or in a wall; negative inside."""
        walled = np.maximum(self.walls[0] - places, places - self.walls[1]).max(axis=-1)
        return np.asarray(np.maximum(self.view.beyond_m(places), walled))

    def random_place(self, rng: Generator) -> Array:
        """In view, and clear of the walls."""
        while True:
            place = self.view.random_place(rng, 1.1, FURTHEST_M - 0.6, 50)
            if self.beyond_m(place) < -_FROM_THE_WALL_M:
                return place

    def _door(self, rng: Generator) -> Spot:
        """Where a straight walk from somewhere inside leaves the room or the view, well off the sensor."""
        while True:
            heading = rng.uniform(-180, 180)
            line = self.random_place(rng) + np.arange(0, 12, 0.1)[:, None] * direction(heading)
            place = line[(self.beyond_m(line) > 0).argmax()]
            if np.linalg.norm(place) > 1.5:
                return Spot(place, heading)

    def _bedside(self, rng: Generator) -> Spot:
        spots = [Spot(self.random_place(rng), rng.uniform(-180, 180)) for _ in range(_CANDIDATES)]

        def overhang_m(spot: Spot) -> float:
            ends = np.outer([-0.9, 0.9], direction(spot.heading + 90)) - 0.8 * direction(spot.heading)
            return float(self.beyond_m(spot.place + ends).max(initial=0))

        return min(spots, key=overhang_m)
