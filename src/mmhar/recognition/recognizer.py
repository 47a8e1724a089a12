"""Frames in, people and events out: the one pipeline that files and sensors share."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.recognition.alarms import Alarms
from mmhar.recognition.clock import Clock
from mmhar.recognition.features.describer import STEP_S, step_of
from mmhar.recognition.floor.relief import Relief
from mmhar.recognition.follower import Context, Follower
from mmhar.recognition.model import MAX_SCENE_PEOPLE, Model, load_model, scene_place
from mmhar.recognition.occupancy import REST_HOLD_S, Occupancy
from mmhar.recognition.recent_points import RecentPoints
from mmhar.recognition.roster import LOOK_BACK_STEPS, Descent, Roster
from mmhar.recognition.snapshot import restore_snapshot, take_snapshot
from mmhar.recognition.timeline import softmax
from mmhar.recording import Array, Recording
from mmhar.results import Alarm, Event, Person, Presence, Result, Update
from mmhar.room import Room
from mmhar.tracking.existence import LOOK_BACK_S
from mmhar.tracking.records import ENTERED
from mmhar.tracking.traces import Trace
from mmhar.tracking.tracker import Tracker

_EMPTY_ROOM = Room()
_NO_CENTRES = np.empty((0, 3), np.float32)
_ROUND_FRAMES = 1024  # A longer piece is taken in rounds, whose working arrays stay in the processor's cache.


class Recognizer:
    """Finds each person and what they do. It reads no clock and does no I/O, beyond loading `model`.

    `room` drops points outside its bounds or in its exclusion zones, and raises no fall in its rest zones.
    `confirm_fall_s` is how long after a `fall` a person must still be down for `fall_confirmed`.
    Without `keep_history` memory stays flat, and `finish` reports no people and only its own events.
    """

    def __init__(
        self,
        model: Model | Path | str | None = None,
        room: Room | None = None,
        confirm_fall_s: float = 10.0,
        keep_history: bool = True,
    ) -> None:
        if not confirm_fall_s > 0:
            raise InputError(f"confirm_fall_s must be above 0, not {confirm_fall_s}")
        self.model = model if isinstance(model, Model) else load_model(model)
        self._room, self._confirm_fall_s = room or _EMPTY_ROOM, confirm_fall_s
        self._keep_history = keep_history
        self._reset()

    def _reset(self) -> None:
        self._clock = Clock()
        self._context = Context(self.model, self._clock, self._room, Relief(), self._keep_history)
        self._tracker = Tracker()
        self._occupancy = Occupancy()
        self._recent = RecentPoints()
        alarms = Alarms(self._room, self._confirm_fall_s)
        self._roster = Roster(self._clock, self._recent, alarms, self._keep_history)
        self._present: dict[int, Follower] = {}
        self._presences: tuple[Presence, ...] = ()
        self._gone: list[tuple[Follower, float]] = []  # Each with their end time.
        self._events: list[Event] = []
        self._step, self._now = 0, 0.0
        self._is_flushed = False

    @property
    def room(self) -> Room:
        """It can be changed between pushes, and people and alarms stay."""
        return self._room

    @room.setter
    def room(self, room: Room | None) -> None:
        self._room = self._context.room = self._roster.alarms.room = room or _EMPTY_ROOM

    @property
    def people(self) -> tuple[Presence, ...]:
        """Who is there now, left to right."""
        return self._presences

    @property
    def alarms(self) -> tuple[Alarm, ...]:
        """The alarms that hold now, oldest first."""
        return self._roster.alarms.active

    @property
    def sees_height(self) -> bool:
        """Whether z has varied yet. Until it does, no fall can be seen."""
        return self._context.relief.seen_from <= self._now

    def run(self, recording: Recording) -> Result:
        """Recognise a whole recording. It neither uses nor disturbs what has been pushed."""
        if len(recording.points):
            self.model.check_channels(("x", "y", "z", *recording.varying_channels))
        fresh = Recognizer(self.model, self._room, self._confirm_fall_s)
        fresh.push(recording)
        return fresh.finish()

    def name_activities(self, traces: Sequence[Trace]) -> list[tuple[str, float]]:
        """The main activity of people who are tracked already, and the confidence in it, from traces alone.

        They stand left to right. A scene model gives one answer for them all.
        """
        context = Context(self.model, Clock(), _EMPTY_ROOM, Relief(seen_from=-np.inf), keep_history=True)
        followers = [Follower(context, trace.person, 0, trace.start_s, trace.start_s) for trace in traces]
        for follower, trace in zip(followers, traces, strict=True):
            points = trace.points, trace.times, np.zeros(len(trace.points), np.int64)
            stop_step = step_of(max(trace.end_s - STEP_S / 2, trace.start_s)) + 1
            self._run_network([follower], points, stop_step, trace.end_s)
            follower.end(trace.end_s)
        if self.model.settings.scene and followers:
            return [scene_verdict(self.model, [one.timeline.pooled_scores for one in followers])]
        return [one.main_activity() for one in followers]

    def push(self, piece: Recording) -> Update:
        """Take the next frames, any number of them. How frames are divided among calls changes nothing."""
        if self._is_flushed:
            raise InputError("no frames can follow flush(); call finish() or restore() first")
        if len(piece.points):
            self.model.check_channels(("x", "y", "z", *piece.channels))
        if not self.model.settings.knows_doppler:
            piece = piece.without_doppler()
        owners = np.zeros(len(piece.points), np.int32)
        events = []
        for start in range(0, piece.frame_count, _ROUND_FRAMES):
            part = piece.frames(start, start + _ROUND_FRAMES) if piece.frame_count > _ROUND_FRAMES else piece
            times = self._clock.advance(part.times)
            self._context.relief.look(part, times)
            events += self._take(part, times, owners[piece.offsets[start] :])
        return self._update(events, owners)

    def flush(self) -> Update:
        """Settle what is pending, as no more frames will come. People and alarms stay, for `snapshot`."""
        if not self._is_flushed:
            self._is_flushed = True
            self._advance(list(self._present.values()), step_of(self._now) + 1, self._now)
            for one in self._present.values():
                self._roster.observe(one.person, one.describer.next_step, _NO_CENTRES, one.end(self._now))
        events = self._roster.settle(self._now)
        self._take_roll()
        return self._update(events, np.zeros(0, np.int32))

    def clear(self, ids: Collection[int] | None = None) -> tuple[Event, ...]:
        """End the alarms with these ids, or all, at a person's word. Each gives an event `cleared`."""
        events = self._announce(self._roster.clear(self._now, ids))
        self._take_roll()
        return events

    def snapshot(self, room: bool = True) -> dict[str, Any]:
        """The alarms, who is there and, with `room`, what has been learned of it, in JSON's types."""
        learned = self._tracker.snapshot() if room else None
        return take_snapshot(self._roster, self.people, learned, self._clock.real(self._now))

    def restore(self, snapshot: dict[str, Any], elapsed_s: float = 0.0) -> None:
        """Start afresh from a snapshot that was taken `elapsed_s` before the frames that are to come."""
        self._reset()
        if learned := restore_snapshot(self._roster, snapshot, max(elapsed_s, 0.0)):
            with suppress(InputError):  # A room can be learned again, but an alarm must not be lost.
                self._tracker.restore(learned)
        self._take_roll()

    def finish(self) -> Result:
        """Settle what is pending, report everyone since the first frame, and start afresh."""
        duration_s = self._clock.duration_s
        last_events = self.flush().events
        for change in self._tracker.remaining():
            self._present[self._occupancy.person_of(change)].movement += float(change["movement"])
        self._gone += [(follower, duration_s) for follower in self._present.values()]
        all_events = sorted(self._events, key=_event_order) if self._keep_history else last_events
        people = self._roster.people(self._tracks(), duration_s) if self._keep_history else ()
        self._reset()
        return Result(duration_s, people, tuple(all_events))

    def _update(self, events: list[Event], owners: Array) -> Update:
        now_s, moves = self._clock.real(self._now), self._tracker.sensor_moves
        return Update(now_s, self.people, self._announce(events), owners, self.alarms, moves)

    def _take(self, piece: Recording, times: Array, owners: Array) -> list[Event]:
        admitted = None
        if self._room is not _EMPTY_ROOM:
            admitted = self._room.admits(piece.points[:, :3])
            piece = piece.select(admitted)
        self._recent.forget_before(self._now - max(LOOK_BACK_S, LOOK_BACK_STEPS * STEP_S) - 2 * STEP_S)
        tracked = self._tracker.push(piece, times)
        self._now = float(times[-1])
        self._recent.add(tracked)

        present = len(self._present)
        for change in tracked.changes:
            self._expire(float(change["time"]))
            (self._start_track if change["kind"] == ENTERED else self._end_track)(change)
        self._expire(self._now)
        step = step_of(self._now)  # It is still open: more of its frames may come.
        if is_news := step != self._step or len(tracked.changes) > 0 or len(self._present) != present:
            self._step = step
            self._advance(list(self._present.values()), step, self._now)
        events = self._roster.settle(self._now)
        if is_news or events:
            self._take_roll()
        rows = tracked.rows if admitted is None else np.flatnonzero(admitted)[tracked.rows]
        owners[rows] = self._roster.owners(self._occupancy.people(tracked.people), tracked.times)
        return events

    def _advance(self, followers: list[Follower], stop_step: int, until: float) -> None:
        """Bring people up to `stop_step`, those who are level with each other in one call to the network."""
        level = defaultdict(list)
        for follower in followers:
            level[follower.describer.next_step].append(follower)
        for first_step, group in level.items():
            if first_step < stop_step:
                news = self._run_network(group, self._recent.view(), stop_step, until)
                for one, (centres, descents) in zip(group, news, strict=True):
                    self._roster.observe(one.person, stop_step, centres, descents)

    def _run_network(
        self, group: list[Follower], points: tuple[Array, Array, Array], stop_step: int, until: float
    ) -> list[tuple[Array, list[Descent]]]:
        described = [one.describe(*points, stop_step) for one in group]
        features = np.array([rows for rows, _ in described])
        scores, states = self.model.run(features, np.concatenate([one.state for one in group]))
        for index, one in enumerate(group):
            one.state = states[index : index + 1]
        return [
            (centres, one.absorb(rows, centres, own_scores, until))
            for one, (rows, centres), own_scores in zip(group, described, scores, strict=True)
        ]

    def _start_track(self, change: Any) -> None:
        person, serial, time = self._occupancy.start(change), int(change["serial"]), float(change["time"])
        if follower := self._present.get(person):
            self._advance([follower], step_of(time), time)
            follower.serial = serial
        else:
            self._present[person] = Follower(self._context, person, serial, float(change["born"]), time)
            self._roster.enter(person, time)

    def _end_track(self, change: Any) -> None:
        follower, time = self._present[self._occupancy.person_of(change)], float(change["time"])
        follower.movement += float(change["movement"])
        self._advance([follower], step_of(time), time)
        if not self._occupancy.keeps(change, follower.is_resting):
            self._let_go(follower, time, float(change["seen"]))

    def _expire(self, now: float) -> None:
        for person, seen in self._occupancy.expire(now):
            self._let_go(self._present[person], seen + REST_HOLD_S, seen)

    def _let_go(self, follower: Follower, time: float, seen: float) -> None:
        self._advance([follower], step_of(time) + 1, time)
        del self._present[follower.person]
        if self._keep_history:
            self._gone.append((follower, self._clock.real(seen)))
        self._roster.observe(follower.person, follower.describer.next_step, _NO_CENTRES, follower.end(time))
        self._roster.leave(follower.person, time)

    def _take_roll(self) -> None:
        self._presences = self._roster.presences({key: one.presence() for key, one in self._present.items()})

    def _announce(self, events: list[Event]) -> tuple[Event, ...]:
        events.sort(key=_event_order)
        if self._keep_history:
            self._events += events
        return tuple(events)

    def _tracks(self) -> list[Person]:
        """The summary of each follower, of which the roster makes people."""
        scene = self.model.settings.scene
        people = [
            follower.summary(end_s, ("", 0.0) if scene else follower.main_activity())
            for follower, end_s in self._gone
        ]
        if scene and people:
            actors = sorted(zip(people, self._gone, strict=True), key=lambda pair: -pair[0].movement)
            actors = sorted(actors[:MAX_SCENE_PEOPLE], key=lambda pair: pair[0].x)
            verdict = scene_verdict(self.model, [gone[0].timeline.pooled_scores for _, gone in actors])
            people = [follower.summary(end_s, verdict) for follower, end_s in self._gone]
        return people


def scene_verdict(model: Model, pooled_scores: list[Array]) -> tuple[str, float]:
    """A scene model's label and confidence, from the pooled scores of its people, left to right."""
    votes = [
        scores.reshape(-1, len(model.labels))[scene_place(position, len(pooled_scores))]
        for position, scores in enumerate(pooled_scores)
    ]
    chances = softmax(np.sum(votes, axis=0))
    return model.labels[int(np.argmax(chances))], max(chances)


def _event_order(event: Event) -> tuple[float, int]:
    return event.time_s, event.person
