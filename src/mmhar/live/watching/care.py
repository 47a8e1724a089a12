"""Whether the bed is in use, and whether anyone moves. Times are Unix seconds."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np

from mmhar.live.site import OutOfBedTable
from mmhar.recording import DOPPLER, PAUSE_S, Array, Recording
from mmhar.results import Presence
from mmhar.room import Room, Zone

SETTLING_S = 10.0  # In a bed for this long, someone is using it, and not just bending over it.
LEAVING_S = 3.0  # Out of it for this long, they have left it; a position near the edge wavers.
_UPRIGHT = ("walk", "standing", "pick_up")

MOVING_MPS = 0.15  # Breathing and a radar's own noise stay below this.
MOVING_POINTS = 10  # This many within `_MOVEMENT_S` are a movement; fewer may be stray.
_MOVEMENT_S = 2.0
STEP_M = 0.5  # A change of place that counts as movement, for a radar without Doppler.


def beds_in(room: Room) -> tuple[Zone, ...]:
    """The rest zones with "bed" in their names or, if there is none, all of them."""
    return tuple(zone for zone in room.rest_zones if "bed" in zone.name.casefold()) or room.rest_zones


class Bed:
    """A sleeper gives few points, so the bed is left only when it is empty and someone is seen elsewhere."""

    def __init__(self) -> None:
        self.is_in_use = False
        self.exits = 0
        self._left_s: float | None = None  # When it was left, until that is judged or someone is back.
        self._changing_since_s: float | None = None

    def observe(self, people: Sequence[Presence], beds: Sequence[Zone], clock_s: float) -> None:
        """Take the people who are in the room now."""
        inside = [each for each in people if any(bed.holds(each.x, each.y, each.z) for bed in beds)]
        if self.is_in_use:
            is_changing = bool(people) and not inside
        else:
            is_changing = any(each.activity not in _UPRIGHT for each in inside)
        if not is_changing:
            # Whoever got up and went straight out of the door has left the bed all the same.
            is_gone = self.is_in_use and not people and self._changing_since_s is not None
            if not is_gone:
                self._changing_since_s = None
                return
        if self._changing_since_s is None:
            self._changing_since_s = clock_s
        if clock_s - self._changing_since_s >= (LEAVING_S if self.is_in_use else SETTLING_S):
            self._left_s = self._changing_since_s if self.is_in_use else None
            self.exits += self.is_in_use
            self.is_in_use, self._changing_since_s = not self.is_in_use, None

    def breaks(self, rule: OutOfBedTable, clock_s: float) -> bool:
        """True, once for each time out of bed, if it began within the hours and has lasted too long."""
        if self._left_s is None or clock_s - self._left_s < rule.after_s:
            return False
        left, self._left_s = datetime.fromtimestamp(self._left_s), None
        return rule.covers(left.time())


class Stillness:
    """For how long someone has been up, outside the rest zones, while nobody in the room moved."""

    def __init__(self) -> None:
        self.still_s = 0.0
        self._places: dict[int, tuple[float, float]] = {}
        self._moving_points = 0.0
        self._last_s = math.inf

    def observe(self, people: Sequence[Presence], piece: Recording, owners: Array, room: Room) -> bool:
        """Take the next frames and the people after them. Returns whether someone moved."""
        # A pause in the frames is time in which nobody was seen to be still.
        times = [self._last_s, *piece.times.tolist()]
        seen_s = sum(after - before for before, after in pairwise(times) if 0 < after - before < PAUSE_S)
        self._last_s = times[-1]
        moving = int(np.count_nonzero(np.abs(piece.points[owners > 0, DOPPLER]) >= MOVING_MPS))
        self._moving_points = self._moving_points * math.exp(-seen_s / _MOVEMENT_S) + moving
        self._places = {each.id: self._places.get(each.id, (each.x, each.y)) for each in people}
        has_moved = self._moving_points >= MOVING_POINTS or any(
            math.dist((each.x, each.y), self._places[each.id]) > STEP_M for each in people
        )
        if has_moved:
            self._places, self._moving_points = {each.id: (each.x, each.y) for each in people}, 0.0
        is_anyone_up = any(not room.is_rest_place(each.x, each.y, each.z) for each in people)
        self.still_s = self.still_s + seen_s if is_anyone_up and not has_moved else 0.0
        return has_moved
