"""Everything that the recognizer keeps about one person."""

from dataclasses import dataclass

import numpy as np

from mmhar.recognition.clock import Clock
from mmhar.recognition.fall_decision import FallDecision
from mmhar.recognition.falls import FallWatch
from mmhar.recognition.features.describer import FRESHNESS, STEP_S, Describer, end_of, ending, step_of
from mmhar.recognition.model import Model
from mmhar.recognition.timeline import Timeline
from mmhar.recording import Array
from mmhar.results import ACTIONS, OTHER, UNKNOWN, Event, Person, Presence, Segment
from mmhar.room import Room
from mmhar.tracking.records import FALLEN, ON_FOOT, SEATED


@dataclass(frozen=True)
class Context:
    """What all the people in one recording share."""

    model: Model
    clock: Clock
    room: Room
    confirm_fall_s: float
    keep_history: bool


class Follower:
    """Times given to it are the clock's own; those it reports are real."""

    def __init__(self, context: Context, person: int, serial: int, born: float, entered: float) -> None:
        self.person, self.serial = person, serial
        self._context, self._born, self._entered = context, born, entered
        settings = context.model.settings
        self.describer = Describer(settings.features, step_of(born))
        self.timeline = Timeline(settings, step_of(born), context.keep_history)
        self.state = context.model.initial_state()
        self._decision = FallDecision(settings.labels)
        self._falls = FallWatch(context.confirm_fall_s)
        self._centre = [0.0, 0.0, 0.0]
        self._centres: list[Array] = []
        self._waiting = np.zeros(0, bool)  # Whether each step still awaiting its scores had points.
        self._lead_in = settings.look_ahead_steps  # The first scores describe no step.
        self._resting = False
        self._last_action = ""

    def absorb(self, features: Array, centres: Array, scores: Array, until: float) -> list[Event]:
        """Take in the scores for the steps that the describer has just given, which end by `until`."""
        self._centre = centres[-1].tolist()
        if self._context.keep_history:
            self._centres.append(centres)
        settled = self._decode(features, scores)
        # A step settles as a later one arrives: it is that later step's time and place that count.
        first_step = self.describer.next_step - len(settled)
        events: list[Event] = []
        for index, centre in enumerate(centres[len(centres) - len(settled) :].tolist()):
            self._settle(settled[index], centre, min(end_of(first_step + index), until), events)
        return events

    def end(self, now: float) -> list[Event]:
        """Settle the steps that are still waiting for what would have come next."""
        model = self._context.model
        features = ending(model.width, model.settings.look_ahead_steps)
        settled = self._decode(features, model.run(features[None], self.state)[0][0])
        events: list[Event] = []
        for step in settled + self.timeline.flush():
            self._settle(step, self._centre, now, events)
        return events

    def _decode(self, features: Array, scores: Array) -> list[list[float]]:
        skipped = min(self._lead_in, len(scores))
        self._lead_in -= skipped
        seen = np.concatenate([self._waiting, features[:, FRESHNESS] > 0])
        self._waiting = seen[len(scores) - skipped :]
        return self.timeline.decode(scores[skipped:], seen)

    def _settle(self, step: list[float], centre: list[float], time: float, events: list[Event]) -> None:
        context = self._context
        activity = self.timeline.label(step[0])
        place = self._decision.step(activity, step[2:], (centre[0], centre[1], centre[2]))
        if activity != "fall":
            self._resting = False
        elif not self._falls.down and (self._resting or context.room.is_rest_place(*centre)):
            self._resting = True
            activity = "lying" if "lying" in context.model.labels else OTHER
        run = self.timeline.extend(activity, step[1])
        if activity in ACTIONS:
            self._last_action = activity
        fell = place is not None and not self._falls.down and not context.room.is_rest_place(*place)
        if run and (self._falls.down or fell):
            now_s = context.clock.real(max(time, self._entered))
            doing = ("fall", 0.0) if fell else (run.activity, run.seconds - STEP_S)
            if kind := self._falls.step(*doing, centre[2], now_s):
                events.append(Event(kind, self.person, now_s))

    @property
    def rest(self) -> int:
        if self._falls.down:
            return FALLEN
        lying = bool(self.timeline.runs) and self.timeline.runs[-1].activity == "lying" and self._last_action
        return SEATED if lying or self._last_action == "sit_down" else ON_FOOT

    def presence(self) -> Presence:
        run = self.timeline.runs[-1] if self.timeline.runs else None
        x, y, z = self._centre
        doing = (run.activity, run.confidence) if run else (UNKNOWN, 0.0)
        return Presence(self.person, x, y, z, *doing, self._falls.down)

    def summary(self, end_s: float, movement: float, verdict: tuple[str, float]) -> Person:
        """The whole stay, up to the real time `end_s`."""
        clock = self._context.clock
        start_s = clock.real(self._born)
        runs = self.timeline.runs
        starts = [start_s, *(max(clock.real(run.first_step * STEP_S), start_s) for run in runs[1:])]
        segments = [
            Segment(run.activity, start, min(stop, end_s), run.confidence)
            for run, start, stop in zip(runs, starts, [*starts[1:], end_s], strict=False)
            if start < min(stop, end_s)
        ] or [Segment(verdict[0], start_s, end_s, verdict[1])]
        centres = np.concatenate(self._centres)
        times = clock.all_real((step_of(self._born) + np.arange(len(centres))) * STEP_S)
        placed = centres.any(axis=1)  # All 0 until the first point.
        path = np.column_stack([times, centres])[placed & (times <= max(end_s, times[placed.argmax()]))]
        x, y = np.median(path[:, 1:3], axis=0).tolist() if len(path) else self._centre[:2]
        return Person(
            self.person, x, y, start_s, end_s, *verdict, tuple(segments), movement, path.astype(np.float32)
        )
