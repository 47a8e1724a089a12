"""Turns one sensor's people, moment by moment, into the spans that history keeps."""

import math
from dataclasses import dataclass, field
from statistics import median

from mmhar.live.store.records import MAX_SPAN_S, Span
from mmhar.live.watching.care import Bed
from mmhar.results import Presence
from mmhar.room import Room

_CHORD_S = 0.5  # A walk is measured in chords this long, so that a position's jitter adds little.
_SLOWEST_MPS = 0.2  # A slower chord is a stop that the label has not caught up with.

_Key = tuple[str, str, int]  # A span's kind, name and person.


@dataclass
class _Walk:
    start: tuple[float, float]  # Of the chord that is not yet counted.
    start_s: float
    speeds_mps: list[float] = field(default_factory=list)


class Diary:
    """Times are Unix seconds. Observations more than `patience_s` apart leave a gap between them."""

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._open: dict[_Key, float] = {}  # Each span's start.
        self._walks: dict[_Key, _Walk] = {}
        self._closed: list[Span] = []
        self._last_s = 0.0
        self._bed_exits = 0

    def observe(self, people: tuple[Presence, ...], room: Room, bed: Bed | None, clock_s: float) -> None:
        """Take the people who are in the room now."""
        if not 0 <= clock_s - self._last_s <= self._patience_s:
            self.interrupt()
        self._last_s = clock_s
        keys: set[_Key] = {("watched", "", 0)}
        for person in people:
            keys.add(key := ("activity", person.activity, person.id))
            keys.update(("zone", name, person.id) for name in room.zones_at(person.x, person.y, person.z))
            if person.activity == "walk":
                self._measure(key, (person.x, person.y))
        if bed:
            keys.add(("bed", "in" if bed.is_in_use else "out", 0))
            if bed.exits > self._bed_exits:
                self._bed_exits = bed.exits
                self._closed.append(Span("bed_exit", "", 0, clock_s, clock_s))
        for key, start_s in list(self._open.items()):
            if key not in keys or clock_s - start_s > MAX_SPAN_S - self._patience_s:
                self._close(key)
        for key in keys:
            self._open.setdefault(key, clock_s)

    def interrupt(self) -> None:
        """End every span at the last observation."""
        for key in list(self._open):
            self._close(key)

    def take_spans(self) -> list[Span]:
        """The spans that have ended since the last call, and the open ones as far as they have come."""
        closed, self._closed = self._closed, []
        return [*closed, *map(self._span, self._open)]

    def _measure(self, key: _Key, place: tuple[float, float]) -> None:
        walk = self._walks.setdefault(key, _Walk(place, self._last_s))
        if (took_s := self._last_s - walk.start_s) >= _CHORD_S:
            if (speed_mps := math.dist(walk.start, place) / took_s) >= _SLOWEST_MPS:
                walk.speeds_mps.append(speed_mps)
            walk.start, walk.start_s = place, self._last_s

    def _span(self, key: _Key) -> Span:
        walk = self._walks.get(key)
        speed_mps = median(walk.speeds_mps) if walk and walk.speeds_mps else None
        return Span(*key, self._open[key], self._last_s, speed_mps)

    def _close(self, key: _Key) -> None:
        self._closed.append(self._span(key))
        del self._open[key]
        self._walks.pop(key, None)
