"""Everything that the recognizer keeps about one person."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from mmhar.recognition.clock import Clock
from mmhar.recognition.features.describer import FRESHNESS, STEP_S, Describer, end_of, ending, step_of
from mmhar.recognition.floor.relief import SHORTEST_WALK_S, Pace, Relief
from mmhar.recognition.floor.sinking import Sinking
from mmhar.recognition.model import Model
from mmhar.recognition.recent_points import step_edges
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
        self._sinking = Sinking()
        self._sunk: list[int] = []  # Those of the steps just described, from 0, at which they lay down.
        self._centre: Place = (0.0, 0.0, 0.0)
        self._centres: list[Array] = []
        self._pace = Pace()
        self._waiting = np.zeros(0, bool)  # Whether each step still awaiting its scores had points.
        self._lead_in = settings.look_ahead_steps  # The first scores describe no step.
        self._falling = self._resting = False
        self._last_action = ""
        self.movement = 0.0  # Of their tracks that have ended.

    def describe(self, points: Array, times: Array, serials: Array, stop_step: int) -> tuple[Array, Array]:
        """The network's input and the body's centre for each step up to `stop_step`, for `absorb`."""
        edges = step_edges(times, self.describer.next_step, stop_step)
        self._sunk = self._sinking.advance(points, edges, serials, self.serial).tolist()
        return self.describer.advance(points, times, serials, self.serial, stop_step)

    def absorb(self, features: Array, centres: Array, scores: Array, until: float) -> list[Descent]:
        """Take in the scores for the steps just described, which end by `until`. Gives their descents."""
        self._centre = tuple(centres[-1].tolist())
        if self._context.keep_history:
            self._centres.append(centres)

        def moment(index: int) -> tuple[float, Place]:
            """That of one of these steps, counted back from -1."""
            return self._time_of(self.describer.next_step + index, until), tuple(centres[index].tolist())

        sinkings = [Descent("on_floor", *moment(index - len(centres))) for index in self._sunk]
        # A step settles as a later one arrives: it is that later step's time and place that count.
        return sinkings + self._settle(self._decode(features, scores), moment)

    def end(self, now: float) -> list[Descent]:
        """Settle the steps that are still waiting for what would have come next."""
        model = self._context.model
        features = ending(model.width, model.settings.look_ahead_steps)
        settled = self._decode(features, model.run(features[None], self.state)[0][0])
        return self._settle(np.concatenate([settled, self.timeline.flush()]), lambda _: (now, self._centre))

    def _time_of(self, step: int, until: float) -> float:
        return max(min(end_of(step), until), self._entered)

    def _decode(self, features: Array, scores: Array) -> Array:
        skipped = min(self._lead_in, len(scores))
        self._lead_in -= skipped
        seen = np.concatenate([self._waiting, features[:, FRESHNESS] > 0])
        self._waiting = seen[len(scores) - skipped :]
        return self.timeline.decode(scores[skipped:], seen)

    def _settle(self, steps: Array, moment: Callable[[int], tuple[float, Place]]) -> list[Descent]:
        """Add steps to the timeline, a run of one label at a time, and give the falls that start in them."""
        index, falls = -len(steps), []
        while index and self._lacks_height(moment(index)[0]):
            guess, confidence = self._pace.step(moment(index)[1])
            self.timeline.extend(guess, [confidence])
            index += 1
        labels, probabilities = steps[len(steps) + index :, :2].T.tolist()
        for label, run in groupby(labels):
            start, index = index, index + len(list(run))
            if (activity := self.timeline.label(label)) is not None:
                if activity == "fall" and not self._falling:
                    falls.append(Descent("fall", *moment(start)))
                self._falling = activity == "fall"
            if activity != "fall":
                self._resting = False
            elif self._is_lying_down(moment(start)[1]):
                self._resting = True
                activity = "lying" if "lying" in self._context.model.labels else OTHER
            self.timeline.extend(activity, probabilities[start : index or None])
            if activity in ACTIONS:
                self._last_action = activity
        return falls

    def _is_lying_down(self, centre: Place) -> bool:
        """Whether what looks like a fall began in a rest zone."""
        was_falling = bool(self.timeline.runs) and self.timeline.runs[-1].activity == "fall"
        return not was_falling and (self._resting or self._context.room.is_rest_place(*centre))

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
