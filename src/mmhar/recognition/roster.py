"""Who is reported to be there: the people who are tracked, and those whom an alarm or a restart keeps.

Tracks break, swap and merge around someone who is down, so here a person's id is kept apart from their
track's. Whatever the roster is told is applied in order of time, by `settle`.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from mmhar.recognition.alarms import Alarms, Incident
from mmhar.recognition.clock import Clock
from mmhar.recognition.features.describer import end_of, step_of
from mmhar.recognition.floor.descent import start_watch
from mmhar.recognition.floor.settings import SETTINGS
from mmhar.recognition.floor.watch import Watch, advance
from mmhar.recognition.recent_points import RecentPoints
from mmhar.recognition.stays import HELD_CONFIDENCE, Span, Stay
from mmhar.recording import Array
from mmhar.results import UNKNOWN, AlarmType, Event, Person, Place, Presence

LOOK_BACK_STEPS = 80  # A fall may be raised 5 s after impact, and the height before it is needed too.
_LONGEST_STRETCH = 1024  # Steps that are prepared for the watches at once.
_MOST_WATCHED = 4  # Bounds the work. An older incident's alarm stays until it is watched again, or cleared.
_COMPANY_STEPS = 20  # Whoever was seen this lately is near enough in time to be taken for the faller.
_ESTABLISHED_STEPS = 50  # A track this old was not made by the fall.
_ADOPT_M = 1.5  # A new track this near to someone who has none is theirs.
_NOWHERE = np.zeros((1, 3), np.float32)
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
    centres: Array

    def between(self, first: int, stop: int) -> Array:
        return self.centres.take(np.arange(first, stop) - self.first_step, axis=0, mode="clip")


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

    def observe(self, track: int, stop_step: int, centres: Array, descents: Iterable[Descent]) -> None:
        """A track's centre at each step since the last call, up to `stop_step`, and its descents."""
        if trail := self._trails.get(track):
            unneeded = max(self._next_step - 2 * LOOK_BACK_STEPS - trail.first_step, 0)
            centres = np.concatenate([trail.centres[unneeded:], centres])
        if len(centres):
            self._trails[track] = _Trail(stop_step - len(centres), centres)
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
        step, self._next_step = self._next_step, max(step_of(time + 1e-9), self._next_step)
        while step < self._next_step and (self.alarms.incidents or self._spare):
            self._pass_time(end_of(step))
            step = self._watch(step, self._calm_until(step))
        self._pass_time(time)

    def _calm_until(self, first: int) -> int:
        """The end of the steps from `first` before anything comes due, or until a spare track moves off."""
        stop = min(self._next_step, first + _LONGEST_STRETCH)
        if stop == first + 1:
            return stop
        resumption = self._clock.resumptions[0] if self._clock.resumptions else math.inf
        due_s = min([math.inf, *self.alarms.due_by(math.inf), *(one.leaves_s for one in self.stays.values())])

        def is_due(step: int) -> bool:
            return resumption <= end_of(step) or due_s <= self._clock.real(end_of(step))

        stop = first + bisect_left(range(first, stop), True, lo=1, key=is_due)
        for track in self._spare:
            if (has_moved := self._has_moved_off(track, first, stop)).any():
                stop = first + int(has_moved.argmax()) + 1
        return stop

    def _has_moved_off(self, spare: int, first: int, stop: int) -> Array:
        away = self._path(spare, first, stop)[:, :2] - self._spare[spare][:2]
        return np.hypot(*away.T) > SETTINGS.carried_m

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

    def _watch(self, first: int, stop: int) -> int:
        """Watch these steps, as far as the first that needs acting on. Returns the one after that."""
        if incidents := self.alarms.incidents[-_MOST_WATCHED:]:
            tracks = (self.stays[one.person].track for one in incidents)
            statuses = advance(
                [one.watch for one in incidents],
                *self._recent.by_step(first, stop),
                [one.place for one in incidents],
                [None if track is None else self._path(track, first, stop) for track in tracks],
            )
            stop = first + statuses.shape[1]
            for incident, own in zip(incidents, statuses, strict=True):
                self._heed(incident, first, own)
        step, time = stop - 1, end_of(stop - 1)
        for track in list(self._spare):
            if self._has_moved_off(track, step, stop)[0]:
                self._admit(track, self._centre(track, step), time, self._clock.real(time))
        return stop

    def _heed(self, incident: Incident, first: int, statuses: Array) -> None:
        """Act on what a watch has seen in the steps from `first`."""
        stay, last = self.stays[incident.person], first + len(statuses) - 1
        self.alarms.follow(incident)
        if self._keep_history and incident.alarm:
            for (is_stirring, is_visited, _), steps in groupby(statuses.tolist()):
                start, first = first, first + len(list(steps))
                if not is_stirring:
                    span = self._clock.real(end_of(start - 1)), self._clock.real(end_of(first - 1))
                    stay.hide(*span, incident.alarm.since_s, is_visited)
        if incident.watch.has_risen:
            self._get_up(incident, last, end_of(last))
        elif stay.track is not None and statuses[-1]["is_carried"]:
            self._spare[stay.track] = incident.place
            self._unbind(stay, end_of(last))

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
        if (
            held
            and descent.kind == "fall"
            and held.watch.body.distance_m(*descent.place[:2]) > SETTINGS.carried_m
        ):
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
        steps = last - LOOK_BACK_STEPS, last + 1
        company = [
            (self._centre(other, last), self._trails[other].first_step <= last - _ESTABLISHED_STEPS)
            for other in self._people
            if other != track and self._centre(other, last) != self._centre(other, last - _COMPANY_STEPS)
        ]
        path, was_slow = self._path(track, *steps), descent.kind == "on_floor"
        watch = start_watch(*self._recent.by_step(*steps), path, company, was_slow)
        watch.is_alone &= self._resumed_at < end_of(steps[0])
        return watch

    def _get_up(self, incident: Incident, step: int, time: float) -> None:
        """End an incident, and give its person the track that rose."""
        now_s, stay, body = self._clock.real(time), self.stays[incident.person], incident.watch.body
        self._events += self.alarms.close(incident, "recovered", now_s)
        free = [track for track, one in self._people.items() if not self.alarms.of(one.person)]
        distances = {
            track: body.distance_m(*self._centre(track, step)[:2]) for track in (*free, *self._spare)
        }
        near = [track for track, distance in distances.items() if distance < SETTINGS.riser_m]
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
            self._spare[stay.track] = self._centre(stay.track, step_of(time + 1e-9) - 1)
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

    def _path(self, track: int, first: int, stop: int) -> Array:
        return (self._trails.get(track) or _Trail(first, _NOWHERE)).between(first, stop)

    def _centre(self, track: int, step: int) -> Place:
        return tuple(self._path(track, step, step + 1)[0].tolist())

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events
