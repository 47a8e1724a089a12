"""What the user knows about a room, in the same frame as the recording."""

import math
from dataclasses import dataclass

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import Array


@dataclass(frozen=True)
class Zone:
    """A box, as (low, high) metres along each axis. Without `z` it reaches from floor to ceiling."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float] = (-math.inf, math.inf)
    name: str = ""

    def __post_init__(self) -> None:
        if not all(low < high for low, high in (self.x, self.y, self.z)):
            raise InputError("a zone's x, y and z are each [low, high], with low below high")

    def contains(self, xyz: Array) -> Array:
        """For each row of (n, 3) positions, whether it lies in the box."""
        low, high = zip(self.x, self.y, self.z, strict=True)
        return np.asarray(((xyz >= low) & (xyz <= high)).all(axis=1))

    def holds(self, x: float, y: float, z: float) -> bool:
        """Whether one place lies in the box."""
        return self.x[0] <= x <= self.x[1] and self.y[0] <= y <= self.y[1] and self.z[0] <= z <= self.z[1]


@dataclass(frozen=True)
class Room:
    """Where people can be, where they lie down on purpose, and which places have names."""

    bounds: Zone | None = None  # Points outside are dropped, which removes ghosts behind walls.
    exclusion_zones: tuple[Zone, ...] = ()  # Points inside are dropped: a fan, a curtain.
    rest_zones: tuple[Zone, ...] = ()  # Going down here, as onto a bed, is no fall.
    zones: tuple[Zone, ...] = ()  # Named places, to say where people are. They change no result.

    def admits(self, xyz: Array) -> Array:
        """For each row of (n, 3) positions, whether a point there may belong to a person."""
        keep = self.bounds.contains(xyz) if self.bounds else np.ones(len(xyz), bool)
        for zone in self.exclusion_zones:
            keep &= ~zone.contains(xyz)
        return keep

    def is_rest_place(self, x: float, y: float, z: float) -> bool:
        """Whether lying here is no cause for alarm."""
        return any(zone.holds(x, y, z) for zone in self.rest_zones)

    def zones_at(self, x: float, y: float, z: float) -> tuple[str, ...]:
        """The names of the zones, and of the named rest zones, that hold this place."""
        named = (zone for zone in (*self.zones, *self.rest_zones) if zone.name)
        return tuple(dict.fromkeys(zone.name for zone in named if zone.holds(x, y, z)))
