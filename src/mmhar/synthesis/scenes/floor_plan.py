"""A room drawn about a radar: its walls, doors, seats and bed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.bodies.performer import direction
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scenes.staging import View

_FROM_THE_WALL_M = 0.35
_PLACES = 800
_NEAR_M = 1.5
_BEDSIDES = 12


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
    places: Array  # (n, 2), scattered over the floor that is in view and clear of the walls.
    doors: tuple[Spot, ...] = ()  # Facing out.
    seats: tuple[Spot, ...] = ()
    beds: tuple[Spot, ...] = ()  # Where one stands before sitting on the edge.

    @classmethod
    def draw(cls, radar: Radar, rng: Generator) -> FloorPlan:
        """With one or two doors, four seats and a bed."""
        view = View.of(radar)
        if view.overhead or abs(view.facing_deg) > 60:  # Not against a wall.
            walls = rng.uniform(0.8, 1.5, (2, 2)) * view.reach_m * [[-1], [1]]
        else:
            left, right = rng.uniform(1.4, 1.4 + 2.5 * radar.roominess, 2)
            walls = np.array([[-left, -0.05], [right, view.reach_m * rng.uniform(0.9, 1.3)]])
            if abs(view.facing_deg) > 25:  # In a corner.
                walls[:, 0] = np.sort(np.sign(view.facing_deg) * np.array([-0.05, left + right]))
        plan = cls(view, walls, rng.uniform(walls[0], walls[1], (_PLACES, 2)))
        # Thinned with distance, so that every range is about as likely.
        near = rng.random(_PLACES) * np.linalg.norm(plan.places, axis=1) < _NEAR_M
        plan = replace(plan, places=plan.places[near & (plan.beyond_m(plan.places) < -_FROM_THE_WALL_M)])
        doors = tuple(plan._door(rng) for _ in range(rng.integers(1, 3)))
        spots = [Spot(plan.random_place(rng), rng.uniform(-180, 180)) for _ in range(4)]
        return replace(plan, doors=doors, seats=tuple(spots), beds=(plan._bedside(rng),))

    def beyond_m(self, places: Array) -> Array:
        """How far each of (..., 2) places lies out of view or in a wall; negative inside."""
        walled = np.maximum(self.walls[0] - places, places - self.walls[1]).max(axis=-1)
        return np.asarray(np.maximum(self.view.beyond_m(places), walled))

    def random_place(self, rng: Generator) -> Array:
        """One of `places`."""
        return np.array(self.places[rng.integers(len(self.places))])

    def _door(self, rng: Generator) -> Spot:
        """Where a straight walk from somewhere inside leaves the room or the view, well off the sensor."""
        while True:
            heading = rng.uniform(-180, 180)
            line = self.random_place(rng) + np.arange(0, 12, 0.1)[:, None] * direction(heading)
            place = line[(self.beyond_m(line) > 0).argmax()]
            if np.linalg.norm(place) > 1.5:
                return Spot(place, heading)

    def _bedside(self, rng: Generator) -> Spot:
        """The best of a few: that whose bed reaches least out of view."""
        places, headings = rng.choice(self.places, _BEDSIDES), rng.uniform(-180, 180, _BEDSIDES)
        middles, lengthwise = places - 0.8 * direction(headings).T, 0.9 * direction(headings + 90).T
        best = (
            self.beyond_m(np.array([middles - lengthwise, middles + lengthwise])).max(axis=0).clip(0).argmin()
        )
        return Spot(places[best], headings[best])
