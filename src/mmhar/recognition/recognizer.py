"""Frames in, people and events out: the one pipeline that files and sensors share."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.recognition.clock import Clock
from mmhar.recognition.features.describer import STEP_S, step_of
from mmhar.recognition.follower import Context, Follower
from mmhar.recognition.model import MAX_SCENE_PEOPLE, Model, load_model, scene_place
from mmhar.recognition.recent_points import RecentPoints
from mmhar.recognition.timeline import softmax
from mmhar.recording import Array, Recording
from mmhar.results import Event, Person, Presence, Result, Update
from mmhar.room import Room
from mmhar.tracking.presence import LOOK_BACK_S
from mmhar.tracking.records import ENTERED
from mmhar.tracking.tracker import Tracker

# The tracker hears who is seated or down at each multiple of this, wherever the caller's pieces end.
_ROUND_S = 2.0
_EMPTY_ROOM = Room()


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
        self._context = Context(self.model, Clock(), room or _EMPTY_ROOM, confirm_fall_s, keep_history)
        self._reset()

    def _reset(self) -> None:
        self._clock = Clock()
        self._context = replace(self._context, clock=self._clock)
        self._tracker = Tracker()
        self._recent = RecentPoints()
        self._present: dict[int, Follower] = {}
        self._presences: tuple[Presence, ...] = ()
        self._gone: list[tuple[Follower, float, float]] = []  # Each with their end time and movement.
        self._events: list[Event] = []
        self._step, self._now = 0, 0.0

    def run(self, recording: Recording) -> Result:
        """Recognise a whole recording. It neither uses nor disturbs what has been pushed."""
        if len(recording.points):
            self.model.check_channels(("x", "y", "z", *recording.varying_channels))
        fresh = Recognizer(self.model, self._context.room, self._context.confirm_fall_s)
        fresh.push(recording)
        return fresh.finish()

    def push(self, piece: Recording) -> Update:
        """Take the next frames, any number of them. How frames are divided among calls changes nothing."""
        if len(piece.points):
            self.model.check_channels(piece.channels)
        if not self.model.settings.knows_doppler:
            piece = piece.without_doppler()
        owners = np.zeros(len(piece.points), np.int32)
        events = []
        times = self._clock.advance(piece.times) if piece.frame_count else piece.times
        start = 0
        while start < len(times):
            round_end = (times[start] // _ROUND_S + 1) * _ROUND_S
            stop = len(times) if times[-1] < round_end else int(times.searchsorted(round_end))
            if self._now < round_end - _ROUND_S and self._present:
                self._tracker.tell_rest({person: one.rest for person, one in self._present.items()})
            part = piece if stop - start == len(times) else piece.frames(start, stop)
            events += self._take(part, times[start:stop], owners[piece.offsets[start] :])
            start = stop
        return Update(self._clock.real(self._now), self._presences, self._announce(events), owners)

    def finish(self) -> Result:
        """Settle what is pending, report everyone since the first frame, and start afresh."""
        duration_s = self._clock.duration_s
        events = self._advance(list(self._present.values()), step_of(self._now) + 1, self._now)
        for change in self._tracker.remaining():
            events += self._end(change, duration_s)
        last_events = self._announce(events)
        all_events = sorted(self._events, key=_event_order) if self._context.keep_history else last_events
        result = Result(duration_s, self._people(), tuple(all_events))
        self._reset()
        return result

    def _take(self, piece: Recording, times: Array, owners: Array) -> list[Event]:
        admitted = None
        if self._context.room is not _EMPTY_ROOM:
            admitted = self._context.room.admits(piece.points[:, :3])
            piece = piece.select(admitted)
        self._recent.forget_before(self._now - LOOK_BACK_S - STEP_S)
        tracked = self._tracker.push(piece, times)
        self._now = float(times[-1])
        owners[tracked.rows if admitted is None else np.flatnonzero(admitted)[tracked.rows]] = tracked.people
        self._recent.add(tracked)

        events = []
        for change in tracked.changes:
            person, time = int(change["person"]), float(change["time"])
            if change["kind"] == ENTERED:
                stay = int(change["serial"]), float(change["born"]), time
                self._present[person] = Follower(self._context, person, *stay)
                events.append(Event("entered", person, self._clock.real(time)))
            else:
                events += self._advance([self._present[person]], step_of(time) + 1, time)
                events += self._end(change, self._clock.real(float(change["seen"])))
                events.append(Event("left", person, self._clock.real(time)))
        step = step_of(self._now)  # It is still open: more of its frames may come.
        if step != self._step or events:
            self._step = step
            events += self._advance(list(self._present.values()), step, self._now)
            presences = (follower.presence() for follower in self._present.values())
            self._presences = tuple(sorted(presences, key=lambda presence: presence.x))
        return events

    def _advance(self, followers: list[Follower], stop_step: int, until: float) -> list[Event]:
        """Bring people up to `stop_step`, those who are level with each other in one call to the network."""
        level = defaultdict(list)
        for follower in followers:
            level[follower.describer.next_step].append(follower)
        events = []
        recent = self._recent.view()
        for first_step, group in level.items():
            if first_step < stop_step:
                described = [one.describer.advance(*recent, one.serial, stop_step) for one in group]
                features = np.array([rows for rows, _ in described])
                scores, states = self.model.run(features, np.concatenate([one.state for one in group]))
                for index, one in enumerate(group):
                    one.state = states[index : index + 1]
                    events += one.absorb(*described[index], scores[index], until)
        return events

    def _end(self, change: Any, end_s: float) -> list[Event]:
        follower = self._present.pop(int(change["person"]))
        if self._context.keep_history:
            self._gone.append((follower, end_s, float(change["movement"])))
        return follower.end(float(change["time"]))

    def _announce(self, events: list[Event]) -> tuple[Event, ...]:
        events.sort(key=_event_order)
        if self._context.keep_history:
            self._events += events
        return tuple(events)

    def _people(self) -> tuple[Person, ...]:
        scene = self.model.settings.scene
        people = [
            follower.summary(end_s, movement, ("", 0.0) if scene else follower.timeline.main_activity())
            for follower, end_s, movement in self._gone
        ]
        if scene and people:
            actors = sorted(zip(people, self._gone, strict=True), key=lambda pair: -pair[0].movement)
            actors = sorted(actors[:MAX_SCENE_PEOPLE], key=lambda pair: pair[0].x)
            verdict = scene_verdict(self.model, [gone[0].timeline.pooled_scores for _, gone in actors])
            people = [follower.summary(end_s, movement, verdict) for follower, end_s, movement in self._gone]
        return tuple(sorted(people, key=lambda person: (person.x, person.id)))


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
