"""Who is reported to be there: the people who are tracked, and those whom an alarm or a restart keeps.

Tracks break, swap and merge around someone who is down, so here a person's id is kept apart from their
track's. Whatever the roster is told is applied in order of time, by `settle`.
"""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mmhar.recognition.alarms import Alarms, Incident
from mmhar.recognition.clock import Clock
from mmhar.recognition.features.describer import end_of, step_of
from mmhar.recognition.floor.descent import start_watch
from mmhar.recognition.floor.watch import Watch
from mmhar.recognition.recent_points import RecentPoints
from mmhar.recognition.stays import HELD_CONFIDENCE, Span, Stay
from mmhar.recording import Array
from mmhar.results import UNKNOWN, AlarmType, Event, Person, Place, Presence
from mmhar.tracking.columns import COLUMNS

LOOK_BACK_STEPS = 80  # A fall may be raised 5 s after impact, and the height before it is needed too.
_MOST_WATCHED = 4  # Bounds the work. An older incident's alarm stays until it is watched again, or cleared.
_COMPANY_STEPS = 20  # Whoever was seen this lately is near enough in time to be taken for the faller.
_ESTABLISHED_STEPS = 50  # A track this old was not made by the fall.
_CARRIED_M = 1.3  # A track this far from where its person lies is following someone else.
_ADOPT_M = 1.5  # A new track this near to someone who has none is theirs.
_NO_POINTS = np.empty((0, COLUMNS), np.float32)
_RISER_M = 0.7  # A track this near to a body that is watched is following it.
_RISER_HOLD_S = 15.0  # How long someone who got up is kept without a track.


@dataclass(frozen=True)
class Descent:
    """A track's fall, or its sinking to the floor. The time is the clock's own."""

    kind: AlarmType
    time: float
    place: Place


@dataclass(slots=True)
class _Trail:
    """A track's centre at its latest steps."""

    first_step: int
    centres: list[Place]

    def at(self, step: int) -> Place:
        return self.centres[min(max(step - self.first_step, 0), len(self.centres) - 1)]


class Roster:
    """Times given to it are the clock's own; those it reports are real."""

    def __init__(self, clock: Clock, recent: RecentPoints, alarms: Alarms, keep_history: bool) -> None:
        self.alarms = alarms
        self.stays: dict[int, Stay] = {}  # Of those who are there now.
        self.last_person = 0
        self._clock, self._recent, self._keep_history = clock, recent, keep_history
        self._past: list[Stay] = []
        self._trails: dict[int, _Trail] = {}
        self._people: dict[int, Stay] = {}  # By track.
        self._spare: dict[int, Place] = {}  # Tracks that are nobody's until they move from here.
        self._renamed: list[tuple[int, float, int]] = []  # Track, from when, and whose it then is.
        self._queue: list[tuple[float, int, Callable[[float], None]]] = []
        self._events: list[Event] = []
        self._next_step, self._resumed_at = 0, -math.inf

    def enter(self, track: int, time: float) -> None:
        """A track is known to be a person."""
        self._queue.append((time, 0, partial(self._enter, track)))

    def leave(self, track: int, time: float) -> None:
        """A track is let go."""
        self._queue.append((time, 2, partial(self._leave, track)))

    def observe(self, track: int, stop_step: int, centres: list[Place], descents: Iterable[Descent]) -> None:
        """A track's centre at each step since the last call, up to `stop_step`, and its descents."""
        trail = self._trails.setdefault(track, _Trail(stop_step - len(centres), []))
        if (old := self._next_step - 2 * LOOK_BACK_STEPS - trail.first_step) > 0:
            del trail.centres[: old + LOOK_BACK_STEPS // 2]
        trail.centres += centres
        trail.first_step = stop_step - len(trail.centres)
        self._queue += [(descent.time, 1, partial(self._go_down, track, descent)) for descent in descents]

    def settle(self, now: float) -> list[Event]:
        """Apply all that has happened by `now`. Every track must have been observed up to then."""
        if self._renamed:
            latest = {track: (track, time, person) for track, time, person in self._renamed}
            self._renamed = [
                latest[track] for track in latest if track in self._people or track in self._spare
            ]
        for time, _, apply in sorted(self._queue, key=lambda entry: entry[:2]):
            self._run_to(time)
            apply(time)
        self._queue.clear()
        self._run_to(now)
        return self._take_events()

    def clear(self, now: float, ids: Collection[int] | None = None) -> list[Event]:
        """End these alarms, or all, at a person's word."""
        now_s = self._clock.real(now)
        for incident in list(self.alarms.incidents):
            if not incident.alarm or (ids is not None and incident.alarm.id not in ids):
                continue
            self._events += self.alarms.close(incident, "cleared", now_s)
        self._release(now_s)
        return self._take_events()

    def owners(self, tracks: Array, times: Array) -> Array:
        """The person of each point that has just been settled, from its track and time."""
        people = tracks.copy() if self._renamed else tracks
        for track, since, person in self._renamed:
            people[(tracks == track) & (times >= since)] = person
        return people

    def presences(self, tracked: dict[int, Presence]) -> tuple[Presence, ...]:
        """Who is there, left to right, given what each track shows."""
        people = []
        for stay in self.stays.values():
            if stay.track is None:
                seen = Presence(stay.person, *stay.place, UNKNOWN, 0.0, False)
            else:
                seen = tracked[stay.track]
            incident = self.alarms.of(stay.person)
            if incident and incident.alarm:
                agrees = seen.activity in ("fall", "lying")
                doing = (seen.activity, seen.confidence) if agrees else ("lying", HELD_CONFIDENCE)
                seen = Presence(stay.person, *incident.place, *doing, True)
            people.append(seen if seen.id == stay.person else replace(seen, id=stay.person))
        return tuple(sorted(people, key=lambda presence: presence.x))

    def people(self, tracks: Iterable[Person], duration_s: float) -> tuple[Person, ...]:
        """Everyone since the first frame, left to right, from the summaries of all tracks."""
        if not self._keep_history:
            return ()
        present = (
            replace(stay, end_s=duration_s) if stay.track is None else stay for stay in self.stays.values()
        )
        by_track = {track.id: track for track in tracks}
        people = (stay.summary(by_track) for stay in (*self._past, *present))
        return tuple(sorted(people, key=lambda person: (person.x, person.id)))

    def _run_to(self, time: float) -> None:
        """Show the watches every step that has ended by `time`."""
        first, self._next_step = self._next_step, max(step_of(time + 1e-9), self._next_step)
        if first < self._next_step and (self.alarms.incidents or self._spare):
            for step, points in self._steps(first, self._next_step).items():
                self._pass_time(end_of(step))
                self._watch(step, points)
        self._pass_time(time)

    def _steps(self, first: int, stop: int) -> dict[int, Array]:
        """The points of each step from `first` up to `stop`, even if there are none."""
        return dict.fromkeys(range(first, stop), _NO_POINTS) | dict(self._recent.by_step(first, stop))

    def _pass_time(self, time: float) -> None:
        while self._clock.resumptions and self._clock.resumptions[0] <= time:
            self._resumed_at = self._clock.resumptions.popleft()
            for incident in self.alarms.incidents:
                incident.watch.interrupt()
        if self.alarms.incidents or len(self.stays) > len(self._people):
            now_s = self._clock.real(time)
            for due_s in self.alarms.due_by(now_s):
                self._events += self.alarms.pass_time(due_s)
                self._release(max(due_s, 0.0))
            for stay in [stay for stay in self.stays.values() if stay.leaves_s <= now_s]:
                self._dismiss(stay, stay.leaves_s)

    def _watch(self, step: int, points: Array) -> None:
        time = end_of(step)
        for incident in self.alarms.incidents[-_MOST_WATCHED:]:
            incident.watch.step(points)
            self.alarms.follow(incident)
            stay, body = self.stays[incident.person], incident.watch.body
            if self._keep_history and incident.alarm and not incident.watch.is_stirring:
                span = self._clock.real(end_of(step - 1)), self._clock.real(time)
                has_visitor = incident.watch.has_visitor_within(_CARRIED_M, body.x, body.y)
                stay.hide(*span, incident.alarm.since_s, has_visitor)
            if incident.watch.has_risen:
                self._get_up(incident, step, time)
            elif stay.track is not None:
                x, y, _ = self._centre(stay.track, step)
                if body.distance_m(x, y) > _CARRIED_M and incident.watch.has_visitor_within(_RISER_M, x, y):
                    self._spare[stay.track] = incident.place
                    self._unbind(stay, time)
        for track, place in list(self._spare.items()):
            if math.dist(self._centre(track, step)[:2], place[:2]) > _CARRIED_M:
                self._admit(track, self._centre(track, step), time, self._clock.real(time))

    def _enter(self, track: int, time: float) -> None:
        self._admit(track, self._centre(track, step_of(time) - 1), time, -math.inf)

    def _admit(self, track: int, centre: Place, time: float, since_s: float) -> None:
        """Give a track to whoever is known to be at its place, or else to a new person."""
        trackless = (
            one for one in self.stays.values() if one.track is None and not self.alarms.of(one.person)
        )
        distances = {one.person: math.dist(one.place[:2], centre[:2]) for one in trackless}
        if incident := self.alarms.at(*centre[:2]):
            stay = self.stays[incident.person]
        elif distances and min(distances.values()) < _ADOPT_M:
            stay = self.stays[min(distances, key=distances.__getitem__)]
        else:
            self.last_person = max(self.last_person + 1, track)
            stay = self.stays[self.last_person] = Stay(self.last_person, centre)
            self._events.append(Event("entered", stay.person, self._clock.real(time)))
        self._bind(stay, track, time, since_s)

    def _leave(self, track: int, time: float) -> None:
        self._spare.pop(track, None)
        if stay := self._people.get(track):
            self._unbind(stay, time)
            if not self.alarms.of(stay.person):
                self._dismiss(stay, self._clock.real(time), was_seen=True)
        self._trails.pop(track, None)

    def _go_down(self, track: int, descent: Descent, time: float) -> None:
        now_s = self._clock.real(time)
        held = self.alarms.of(self._people[track].person) if track in self._people else None
        if held and descent.kind == "fall" and held.watch.body.distance_m(*descent.place[:2]) > _CARRIED_M:
            self._unbind(self._people[track], time)  # It is someone else who fell, with their track.
        if track not in self._people:
            self._admit(track, descent.place, time, now_s)
        person = self._people[track].person
        self._events += self.alarms.open(
            descent.kind, person, descent.place, self._new_watch(track, descent), now_s
        )
        if (incident := self.alarms.of(person)) and incident.watch.has_risen:
            self._get_up(incident, self._next_step - 1, time)
        for unwatched in self.alarms.incidents[:-_MOST_WATCHED]:
            unwatched.watch.interrupt()
        self._release(now_s)

    def _release(self, now_s: float) -> None:
        """Let go of those who have no track and were kept only by an incident that is no more."""
        for stay in list(self.stays.values()):
            if stay.track is None and stay.leaves_s == math.inf and not self.alarms.of(stay.person):
                self._dismiss(stay, now_s)

    def _new_watch(self, track: int, descent: Descent) -> Watch:
        last = self._next_step - 1
        steps = self._steps(last - LOOK_BACK_STEPS, last + 1)
        company = [
            (self._centre(other, last), self._trails[other].first_step <= last - _ESTABLISHED_STEPS)
            for other in self._people
            if other != track and self._centre(other, last) != self._centre(other, last - _COMPANY_STEPS)
        ]
        path = [self._centre(track, step) for step in steps]
        watch = start_watch(steps, path, company, was_slow=descent.kind == "on_floor")
        watch.is_alone &= self._resumed_at < end_of(min(steps))
        return watch

    def _get_up(self, incident: Incident, step: int, time: float) -> None:
        """End an incident, and give its person the track that rose."""
        now_s, stay, body = self._clock.real(time), self.stays[incident.person], incident.watch.body
        self._events += self.alarms.close(incident, "recovered", now_s)
        free = [track for track, one in self._people.items() if not self.alarms.of(one.person)]
        distances = {
            track: body.distance_m(*self._centre(track, step)[:2]) for track in (*free, *self._spare)
        }
        near = [track for track, distance in distances.items() if distance < _RISER_M]
        if near and stay.track not in near:
            track = min(near, key=distances.__getitem__)
            if double := self._people.get(track):
                self._unbind(double, time)
                self._dismiss(double, now_s)
            self._bind(stay, track, time, now_s)
        elif stay.track is None:
            stay.place, stay.leaves_s = (body.x, body.y, stay.place[2]), now_s + _RISER_HOLD_S

    def _bind(self, stay: Stay, track: int, time: float, since_s: float) -> None:
        if stay.track is not None:
            self._spare[stay.track] = self._centre(stay.track, self._next_step - 1)
            self._unbind(stay, time)
        self._spare.pop(track, None)
        stay.track, stay.leaves_s, self._people[track] = track, math.inf, stay
        if self._keep_history:
            stay.spans.append(Span(track, since_s))
        if track != stay.person or since_s > -math.inf:
            self._renamed.append((track, time, stay.person))

    def _unbind(self, stay: Stay, time: float) -> None:
        assert stay.track is not None
        if stay.track in self._spare:
            self._renamed.append((stay.track, time, 0))
        if incident := self.alarms.of(stay.person):
            stay.place, stay.was_down = incident.place, True
        if stay.spans:
            stay.spans[-1].end_s = self._clock.real(time)
        del self._people[stay.track]
        stay.track = None

    def _dismiss(self, stay: Stay, now_s: float, was_seen: bool = False) -> None:
        del self.stays[stay.person]
        self._events.append(Event("left", stay.person, now_s))
        if self._keep_history:
            self._past.append(stay if was_seen else replace(stay, end_s=now_s))

    def _centre(self, track: int, step: int) -> Place:
        trail = self._trails.get(track)
        return trail.at(step) if trail and trail.centres else (0.0, 0.0, 0.0)

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events
