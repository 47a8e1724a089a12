"""Everything that the recognizer keeps about one person."""

from dataclasses import dataclass

import numpy as np

from mmhar.recognition.clock import Clock
from mmhar.recognition.fall_decision import FallDecision
from mmhar.recognition.features.describer import FRESHNESS, STEP_S, Describer, end_of, ending, step_of
from mmhar.recognition.floor.relief import SHORTEST_WALK_S, Pace, Relief
from mmhar.recognition.floor.sinking import Sinking
from mmhar.recognition.model import Model
from mmhar.recognition.roster import Descent
from mmhar.recognition.timeline import Timeline
from mmhar.recording import Array
from mmhar.results import ACTIONS, OTHER, UNKNOWN, Person, Place, Presence, Segment
from mmhar.room import Room


@dataclass
class Context:
    """What all the people in one recording share."""

    model: Model
    clock: Clock
    room: Room
    relief: Relief
    keep_history: bool


class Follower:
    """Times given to it are the clock's own; those it reports are real."""

    def __init__(self, context: Context, person: int, serial: int, born: float, entered: float) -> None:
        self.person, self.serial = person, serial
        self._context, self._born, self._entered = context, born, entered
        settings = context.model.settings
        self.describer = Describer(settings.features, step_of(born), settings.points_per_step)
        self.timeline = Timeline(settings, step_of(born), context.keep_history)
        self.state = context.model.initial_state()
        self._decision = FallDecision(settings.labels)
        self._sinking = Sinking()
        self._sunk: list[int] = []  # Those of the steps just described at which they came to be lying.
        self._centre: Place = (0.0, 0.0, 0.0)
        self._centres: list[Array] = []
        self._pace = Pace()
        self._waiting = np.zeros(0, bool)  # Whether each step still awaiting its scores had points.
        self._lead_in = settings.look_ahead_steps  # The first scores describe no step.
        self._resting = False
        self._last_action = ""
        self.movement = 0.0  # Of their tracks that have ended.

    def describe(self, points: Array, times: Array, serials: Array, stop_step: int) -> tuple[Array, Array]:
        """The network's input and the body's centre for each step up to `stop_step`, for `absorb`."""
        own = points, times, serials, self.serial
        self._sunk = self._sinking.advance(*own, self.describer.next_step, stop_step).tolist()
        return self.describer.advance(*own, stop_step)

    def absorb(
        self, features: Array, centres: Array, scores: Array, until: float
    ) -> tuple[list[Place], list[Descent]]:
        """Take in the scores for the steps just described, which end by `until`.

        Gives the centre at each, and the falls and sinkings among them.
        """
        places: list[Place] = list(map(tuple, centres.tolist()))
        self._centre = places[-1]
        if self._context.keep_history:
            self._centres.append(centres)
        stop_step = self.describer.next_step
        descents = [
            Descent("on_floor", self._time_of(step, until), places[step - stop_step]) for step in self._sunk
        ]
        settled = self._decode(features, scores)
        # A step settles as a later one arrives: it is that later step's time and place that count.
        for step, row in enumerate(settled, stop_step - len(settled)):
            self._settle(row, places[step - stop_step], self._time_of(step, until), descents)
        return places, descents

    def end(self, now: float) -> list[Descent]:
        """Settle the steps that are still waiting for what would have come next."""
        model = self._context.model
        features = ending(model.width, model.settings.look_ahead_steps)
        settled = self._decode(features, model.run(features[None], self.state)[0][0])
        descents: list[Descent] = []
        for row in settled + self.timeline.flush():
            self._settle(row, self._centre, now, descents)
        return descents

    def _time_of(self, step: int, until: float) -> float:
        return max(min(end_of(step), until), self._entered)

    def _decode(self, features: Array, scores: Array) -> list[list[float]]:
        skipped = min(self._lead_in, len(scores))
        self._lead_in -= skipped
        seen = np.concatenate([self._waiting, features[:, FRESHNESS] > 0])
        self._waiting = seen[len(scores) - skipped :]
        return self.timeline.decode(scores[skipped:], seen)

    def _settle(self, row: list[float], centre: Place, time: float, descents: list[Descent]) -> None:
        context = self._context
        if self._lacks_height(time):
            self.timeline.extend(*self._pace.step(centre))
            return
        activity = self.timeline.label(row[0])
        if place := self._decision.step(activity, row[2:], centre):
            descents.append(Descent("fall", time, place))
        was_falling = bool(self.timeline.runs) and self.timeline.runs[-1].activity == "fall"
        if activity != "fall":
            self._resting = False
        elif not was_falling and (self._resting or context.room.is_rest_place(*centre)):
            self._resting = True
            activity = "lying" if "lying" in context.model.labels else OTHER
        self.timeline.extend(activity, row[1])
        if activity in ACTIONS:
            self._last_action = activity

    def _lacks_height(self, time: float) -> bool:
        """Whether the model's postures and actions are guesses. A user's own classes may need no height."""
        return time < self._context.relief.seen_from and self._context.model.settings.timeline

    @property
    def is_resting(self) -> bool:
        """Whether they were seen to sit or lie down, and not to get up again."""
        lying = bool(self.timeline.runs) and self.timeline.runs[-1].activity == "lying"
        return self._last_action in ("sit_down", "fall") or (lying and bool(self._last_action))

    def presence(self) -> Presence:
        """As of the last step. Whether they are down is for the roster to say."""
        run = self.timeline.runs[-1] if self.timeline.runs else None
        doing = (run.activity, run.confidence) if run else (UNKNOWN, 0.0)
        return Presence(self.person, *self._centre, *doing, False)

    def main_activity(self) -> tuple[str, float]:
        """The main thing done, and the confidence in it."""
        if not self._lacks_height(end_of(self.describer.next_step)):
            return self.timeline.main_activity()
        walks = (
            run for run in self.timeline.runs if run.activity == "walk" and run.seconds >= SHORTEST_WALK_S
        )
        return next((("walk", run.confidence) for run in walks), (UNKNOWN, 0.0))

    def summary(self, end_s: float, verdict: tuple[str, float]) -> Person:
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
            self.person,
            x,
            y,
            start_s,
            end_s,
            *verdict,
            tuple(segments),
            self.movement,
            path.astype(np.float32),
        )
