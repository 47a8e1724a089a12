"""Things that echo from one place: furniture and walls, fans and curtains."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.bodies.performer import wander
from mmhar.synthesis.radar.echoes import ECHO_COLUMNS, FRAME, OWNER, POWER, RANGE_RATE, XYZ, shadow
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.radar.surroundings import Surroundings
from mmhar.synthesis.scene import CLUTTER

_WEAKEST = 2.0
_NEAREST_M = 0.4
_STIRRED_MPS = 0.3  # Someone this fast sets the whole room flickering.


@dataclass(frozen=True)
class Mover:
    """A fan or a curtain."""

    centre: Array
    size_m: Array  # The standard deviation of its echoes' places, along each axis.
    speed_mps: float
    power: float
    scatterers: int
    gustiness: float  # 0 is steady; 1 comes and goes.

    def echoes(self, times: Array, rng: Generator) -> Array:
        """Those of each frame at `times`."""
        shape = (len(times), self.scatterers)
        gusts = np.exp(self.gustiness * wander(rng, times, 4.0, 1))
        places = self.centre + self.size_m * rng.standard_normal((*shape, 3))
        swing = wander(rng, times, 0.7, shape[1]) if self.gustiness else rng.uniform(-1, 1, shape)
        power = self.power * np.minimum(gusts, 2) ** 2 * rng.standard_exponential(shape)
        return _as_echoes(places, self.speed_mps * gusts * swing, power)


@dataclass(frozen=True)
class Fixtures:
    """One room's fixed sources, drawn once."""

    places: Array  # (reflectors, 3)
    powers: Array
    flickers: Array  # The share of each one's power that people's movement gets past the static filter.
    movers: tuple[Mover, ...]

    @classmethod
    def draw(cls, room: Surroundings, radar: Radar, rng: Generator) -> Fixtures:
        """As many of each as `radar` says, all in its view."""

        def spots(count: int, nearest_share: float, low_m: float, high_m: float) -> Array:
            ahead = rng.uniform([-1, 1, -0.7], [1, 1, 0.3], (count, 3))
            sight = radar.mount.to_room(ahead / np.linalg.norm(ahead, axis=1, keepdims=True)) - radar.position
            ranges = np.linalg.norm(room.surface_along(sight, radar) - radar.position, axis=1)
            ranges = np.maximum(ranges * rng.uniform(nearest_share, 1, count), _NEAREST_M)
            places = radar.position + sight * ranges[:, None]
            heights = rng.uniform(low_m, high_m, count)
            places[:, 2] = np.where((places[:, 2] < low_m) | (places[:, 2] > high_m), heights, places[:, 2])
            return places

        count = radar.reflectors
        places = spots(count, 0.3, 0.0, 1.2 if radar.looks_down else 2.0)
        # The surface that faces the sensor squarely always echoes.
        places[:1] = [0, 0, 0] if radar.looks_down else [0, room.high[1], radar.mount.height_m]
        powers, flickers = rng.lognormal(3.4, 1.0, count), rng.lognormal(-4.5, 1.3, count)
        fans = [
            Mover(at, np.full(3, rng.uniform(0.02, 0.12)), rng.uniform(0.3, 4), rng.lognormal(2.5, 0.7), 3, 0)
            for at in spots(radar.fans, 0.6, 0.4, 1.5)
        ]
        curtains = [
            Mover(at, np.array([0.2, 0.1, 0.4]), rng.uniform(0.05, 0.25), rng.lognormal(1.6, 0.6), 6, 0.8)
            for at in spots(radar.curtains, 0.95, 0.9, 1.5)
        ]
        return cls(places, powers, flickers, (*fans, *curtains))

    def echoes(
        self, times: Array, bodies: Sequence[tuple[Array, Array]], radar: Radar, rng: Generator
    ) -> list[Array]:
        """Those of each frame at `times`, among bodies given as their joints and whether they are there."""
        found = [mover.echoes(times, rng) for mover in self.movers]
        if not len(self.places):
            return found
        shape = (len(times), len(self.places))
        places, lit, stirred = np.broadcast_to(self.places, (*shape, 3)), np.ones(shape), np.zeros(len(times))
        for joints, present in bodies:
            lit[present] *= shadow(places[present], joints[present], radar)
            steps_m = np.linalg.norm(np.diff(joints, axis=0, prepend=joints[:1]), axis=2).mean(axis=1)
            stirred = np.maximum(stirred, present * np.tanh(steps_m * radar.frame_rate_hz / _STIRRED_MPS))
        changing = self.flickers * stirred[:, None] + 0.3 * np.abs(np.diff(lit, axis=0, prepend=lit[:1]))
        flicker = self.powers * changing * rng.standard_exponential(shape)
        found.append(_as_echoes(places, rng.normal(0, 0.12, shape), flicker))
        if not radar.removes_static:
            found.append(
                _as_echoes(places, np.zeros(shape), self.powers * lit * rng.lognormal(0, 0.2, shape))
            )
        return found


def _as_echoes(places: Array, range_rates: Array, power: Array) -> Array:
    """The rows for (frames, n) sources, where they are strong enough to matter."""
    strong = power > _WEAKEST
    echoes = np.empty((int(strong.sum()), ECHO_COLUMNS))
    echoes[:, FRAME], echoes[:, OWNER], echoes[:, XYZ] = np.nonzero(strong)[0], CLUTTER, places[strong]
    echoes[:, RANGE_RATE], echoes[:, POWER] = range_rates[strong], power[strong]
    return echoes
