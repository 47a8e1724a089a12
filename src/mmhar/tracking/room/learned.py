"""What a tracker has learned of its room, as data that can be stored, restored and drawn."""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, ValidationError

from mmhar.errors import InputError
from mmhar.recording import Array, Mount
from mmhar.tracking.background import NUISANCE_CELL_M, NUISANCE_SHAPE
from mmhar.tracking.room.walks import PASSED, PLAN_CELL_M, PLAN_CELLS, STAYED, STRIDE_S, WALKED, doorness

VERSION = 2
_CEILING_DEG = 60.0
_ECHOING = 0.1  # Points a frame.


class Walkers(BaseModel, allow_inf_nan=False):
    """Means over the places of walkers, by the distance ahead of the sensor and z."""

    count: NonNegativeFloat = 0.0
    ahead: float = 0.0
    up: float = 0.0
    ahead_squared: NonNegativeFloat = 0.0
    product: float = 0.0
    up_squared: NonNegativeFloat = 0.0


class LearnedRoom(BaseModel, allow_inf_nan=False):
    """Places are in the recording's x and y.

    >>> from mmhar.tracking.tracker import Tracker
    >>> LearnedRoom.of(Tracker().snapshot()).doors.shape
    (0, 2)
    """

    version: int = Field(default=VERSION, le=VERSION)
    mount: Mount | None = None  # As stated. What was learned under one mount does not hold under another.
    density: NonNegativeFloat = 0.0
    visibility: float = Field(default=0.0, ge=0, le=1)
    moves: NonNegativeInt = 0  # How often the sensor was found to have moved.
    floor: Walkers = Walkers()
    recent_floor: Walkers = Walkers()
    # The entries of the plan and of the nuisance map that are not 0, by their flat index.
    plan: dict[NonNegativeInt, NonNegativeFloat] = {}
    nuisances: dict[NonNegativeInt, NonNegativeFloat] = {}

    @classmethod
    def of(cls, snapshot: dict[str, Any]) -> Self:
        """Read what `Tracker.snapshot` gave."""
        try:
            return cls.model_validate(snapshot)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"the learned room is unusable: {where}: {first['msg']}") from error

    @property
    def walking_s(self) -> float:
        """How much walking the floor rests on."""
        return self.floor.count * STRIDE_S

    @property
    def walked(self) -> Array:
        """(n, 2): the middle of each cell, PLAN_CELL_M wide, through which someone has walked."""
        return self._middles(np.argwhere(self.plan_counts()[..., WALKED] > 0), PLAN_CELL_M, PLAN_CELLS)

    @property
    def echoing(self) -> Array:
        """(n, 2): the middle of each cell, NUISANCE_CELL_M wide, where something moves that is nobody."""
        cells = np.argwhere(self.nuisance_rates().reshape(NUISANCE_SHAPE).max(axis=2) > _ECHOING)
        return self._middles(cells, NUISANCE_CELL_M[0], NUISANCE_SHAPE[0])

    @property
    def doors(self) -> Array:
        """(n, 2): where people come into and go out of sight, the most used first."""
        counts = self.plan_counts()
        cells = np.argwhere(counts[..., PASSED:].any(axis=2))
        places, (passed, stayed) = (
            self._middles(cells, PLAN_CELL_M, PLAN_CELLS),
            counts[*cells.T][:, [PASSED, STAYED]].T,
        )
        near = np.linalg.norm(places - places[:, None], axis=2) < 2.1 * PLAN_CELL_M
        doors = []
        while len(places) and (near @ passed).max() > 0:
            own = near[(near @ passed).argmax()]
            if doorness(passed[own].sum(), stayed[own].sum()) > 0.4:
                doors.append(np.average(places[own], 0, passed[own]))
            passed[own] = 0
        return np.reshape(doors, (-1, 2))

    def plan_counts(self) -> Array:
        """The plan as the tracker keeps it."""
        return _dense(self.plan, PLAN_CELLS * PLAN_CELLS * 3).reshape(PLAN_CELLS, PLAN_CELLS, 3)

    def nuisance_rates(self) -> Array:
        """The nuisance map as the tracker keeps it."""
        return _dense(self.nuisances, int(np.prod(NUISANCE_SHAPE)))

    def _middles(self, cells: Array, cell_m: float, count: int) -> Array:
        """The maps wrap around, so each cell is placed where the sensor can see."""
        overhead = self.mount and self.mount.tilt_deg > _CEILING_DEG
        behind = np.array([count // 2, count // 2 if overhead else count // 4])
        return ((cells + behind) % count - behind + 0.5) * cell_m


def sparse(values: Array, least: float) -> dict[int, float]:
    """The entries above `least`, by their flat index."""
    indices = np.flatnonzero(values > least)
    return dict(zip(indices.tolist(), values.ravel()[indices].astype(float).round(4).tolist(), strict=True))


def _dense(entries: dict[int, float], size: int) -> Array:
    if max(entries, default=0) >= size:
        raise InputError("the learned room is unusable: it has a place outside its maps")
    values = np.zeros(size, np.float32)
    values[list(entries)] = list(entries.values())
    return values
