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


@dataclass(frozen=True)
class Room:
    bounds: Zone | None = None  # Points outside are dropped, which removes ghosts behind walls.
    exclusion_zones: tuple[Zone, ...] = ()  # Points inside are dropped: a fan, a curtain.
    rest_zones: tuple[Zone, ...] = ()  # Going down here, as onto a bed, is no fall.

    def admits(self, xyz: Array) -> Array:
        """For each row of (n, 3) positions, whether a point there may belong to a person."""
        keep = self.bounds.contains(xyz) if self.bounds else np.ones(len(xyz), bool)
        for zone in self.exclusion_zones:
            keep &= ~zone.contains(xyz)
        return keep

    def is_rest_place(self, x: float, y: float, z: float) -> bool:
        return any(zone.contains(np.array([[x, y, z]]))[0] for zone in self.rest_zones)
