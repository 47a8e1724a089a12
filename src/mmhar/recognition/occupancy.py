"""Who is still there though their track has ended.

The tracker judges silence from points alone. Someone who was seen to sit or lie down can give none for a
whole night, so they are kept here, and are given the next track that starts at their place.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mmhar.recording import Array

REST_HOLD_S = 12 * 3600.0
_SURELY_STAYED = 0.9  # Below this chance, what looked like sitting down was more likely fading from view.
_FADED_S = 3.0  # A track that ends sooner after its last points did not fade: it was merged, or was nobody.
_SAME_PLACE_M = 1.3


@dataclass(slots=True)
class _Resting:
    place: tuple[float, float]
    seen: float


class Occupancy:
    """A person is known by the number of their first track. Times are the clock's own."""

    def __init__(self) -> None:
        self._resting: dict[int, _Resting] = {}
        self._heirs: dict[int, int] = {}  # The person of each later track.
        self._ended: list[int] = []

    def start(self, change: Any) -> int:
        """The person of a track that has entered: the nearest who rests there, or else a new one."""
        track, place = int(change["person"]), (float(change["x"]), float(change["y"]))
        distances = {person: math.dist(one.place, place) for person, one in self._resting.items()}
        if min(distances.values(), default=math.inf) < _SAME_PLACE_M:
            self._heirs[track] = min(distances, key=distances.__getitem__)
            del self._resting[self._heirs[track]]
        return self.person_of(change)

    def person_of(self, change: Any) -> int:
        """Whose track a change is about."""
        return self._heirs.get(int(change["person"]), int(change["person"]))

    def keeps(self, change: Any, is_resting: bool) -> bool:
        """Whether the person of a track that has ended is still there."""
        self._ended.append(int(change["person"]))
        silent_s = float(change["time"] - change["seen"])
        if kept := is_resting and change["stayed"] > _SURELY_STAYED and _FADED_S < silent_s < REST_HOLD_S:
            place = float(change["x"]), float(change["y"])
            self._resting[self.person_of(change)] = _Resting(place, float(change["seen"]))
        return bool(kept)

    def expire(self, now: float) -> Iterator[tuple[int, float]]:
        """Let go of those who have been silent too long by `now`; each with when they were last seen."""
        for person, one in list(self._resting.items()):
            if one.seen + REST_HOLD_S <= now:
                del self._resting[person]
                yield person, one.seen

    def people(self, tracks: Array) -> Array:
        """The person of each point of the piece whose changes have just been told, from its track."""
        people = tracks.copy() if self._heirs else tracks
        for track, person in self._heirs.items():
            people[tracks == track] = person
        while self._ended:
            self._heirs.pop(self._ended.pop(), None)
        return people
