"""What reports and pages both work out from a result."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mmhar.results import Event, Person, Result

_LONGEST_DELAY_S = 10.0  # A segment that ended longer before an alarm is not the fall that raised it.


@dataclass(frozen=True)
class Episode:
    """An alarm in hindsight: someone was down at `place` from `start_s`, a little before it was raised."""

    type: str
    person: int
    place: tuple[float, float] | None
    start_s: float
    raised_s: float
    end_s: float  # Infinite if they never got up.
    words: str


def episodes_of(result: Result) -> list[Episode]:
    """A result's alarms, in order of time."""
    people = {person.id: person for person in result.people}
    ends = {event.alarm: event.time_s for event in result.events if event.type in ("recovered", "cleared")}
    episodes = [
        _episode(event, people[event.person], ends.get(event.alarm, math.inf))
        for event in result.events
        if event.type in ("fall", "on_floor") and event.person in people
    ]
    return sorted(episodes, key=lambda episode: episode.start_s)


def time_in_activities(people: Iterable[Person]) -> list[tuple[str, float]]:
    """Each activity with the seconds that these people spent in it, longest first."""
    totals: dict[str, float] = defaultdict(float)
    for person in people:
        for segment in person.segments:
            totals[segment.activity] += segment.end_s - segment.start_s
    return sorted(totals.items(), key=lambda total: -total[1])


def _episode(event: Event, person: Person, end_s: float) -> Episode:
    raised_s = event.time_s
    middles = [
        (each.start_s + each.end_s) / 2
        for each in person.segments
        if each.activity == event.type and each.start_s <= raised_s <= each.end_s + _LONGEST_DELAY_S
    ]
    x, y = person.x, person.y
    if len(person.path):
        x, y = person.path[np.abs(person.path[:, 0] - raised_s).argmin(), 1:3].tolist()
    start_s = min([raised_s, *middles[-1:]])
    return Episode(event.type, person.id, (x, y), start_s, raised_s, end_s, f"Person {person.id} is down.")
