"""One person's story: their segments, their falls, and the main thing they did."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from mmhar.recognition.features.describer import STEP_S
from mmhar.recognition.hindsight import NO_EVIDENCE, Hindsight
from mmhar.recognition.model import ModelSettings
from mmhar.recognition.viterbi import UNSURE, Decoder
from mmhar.recording import Array
from mmhar.results import OTHER, POSTURES, POSTURES_AROUND, UNKNOWN

_NO_STEPS = np.empty((0, 2))
_SURE = 0.5
_FEWEST_STEPS = 6  # Anything shorter is not the main thing that someone did.
_TELLS_THE_POSTURE_BEFORE = {
    label: before for label, (before, _) in POSTURES_AROUND.items() if label != "walk"
}


@dataclass(slots=True)
class Run:
    """Consecutive steps with one label."""

    activity: str
    first_step: int
    steps: int = 0
    sure_steps: int = 0
    probability_sum: float = 0.0

    @property
    def confidence(self) -> float:
        return self.probability_sum / max(self.sure_steps, 1)

    @property
    def seconds(self) -> float:
        return self.steps * STEP_S


class Timeline:
    """Takes the network's scores for consecutive steps, look-ahead already removed."""

    def __init__(self, settings: ModelSettings, first_step: int, keep_history: bool = True) -> None:
        self.runs: list[Run] = []
        self.next_step = self._first_step = first_step
        self._settings, self._keep_history = settings, keep_history
        self._decoder = Decoder(settings.labels, settings.timeline)
        self._pooled = np.zeros(settings.outputs)
        self._hindsight = Hindsight(settings, settings.fall_threshold) if settings.fall_threshold else None
        self._fallen_logit = -math.inf

    def decode(self, scores: Array, seen: Array) -> Array:
        """Each step that is now settled: its label, that label's probability, then every label's."""
        if self._keep_history:
            salience = scores[:, -1].astype(np.float64)
            self._pooled[:-1] += salience @ scores[:, :-1]
            self._pooled[-1] += salience.sum()
        if self._settings.scene:
            return _NO_STEPS
        settled = self._decoder.push(scores, seen)
        if self._hindsight and len(settled):
            self._fallen_logit = float(scores[-1, -2])
            self._hindsight.revise(settled, scores[len(scores) - len(settled) :, -2])
        return settled

    def flush(self) -> Array:
        """The steps that were still waiting for those after them."""
        settled = _NO_STEPS if self._settings.scene else self._decoder.flush()
        if self._hindsight and len(settled):
            self._hindsight.revise(settled, np.full(len(settled), self._fallen_logit), ends=True)
        return settled

    def extend(self, activity: str | None, probabilities: Sequence[float]) -> None:
        """Add steps of one activity, which is None if no label stood out, with its probability at each."""
        if self._hindsight:
            onset = self._hindsight.onsets.pop(self.next_step - self._first_step, None)
            self._look_back(activity, probabilities[0], onset)
        run = self.runs[-1] if self.runs else None
        if activity is not None:
            if run is None or run.activity != activity:
                run = Run(activity, self.next_step if run else self._first_step)
                if not self._keep_history:
                    self.runs.clear()
                self.runs.append(run)
            run.sure_steps += len(probabilities)
            run.probability_sum = reduce(add, probabilities, run.probability_sum)  # However they are divided.
        if run:
            run.steps += len(probabilities)
        self.next_step += len(probabilities)

    def _look_back(self, activity: str | None, probability: float, onset: int | None) -> None:
        """Mend the past by what is now known: when a fall began, or how someone was placed at first."""
        if activity == "fall" and onset is not None:
            first_step = self._first_step + onset
            while self.runs and self.runs[-1].first_step >= first_step:
                self.runs.pop()
            if self.runs:
                self.runs[-1].steps = first_step - self.runs[-1].first_step
            self.runs.append(Run("fall", first_step, self.next_step - first_step))
        elif self.runs and self.runs[-1].activity == UNKNOWN and activity in _TELLS_THE_POSTURE_BEFORE:
            run = self.runs[-1]
            run.activity, run.probability_sum = (
                _TELLS_THE_POSTURE_BEFORE[activity],
                probability * run.sure_steps,
            )

    def label(self, index: float) -> str | None:
        """The name of a settled step's label, or None if none stood out."""
        if index == UNSURE:
            return None
        return UNKNOWN if index == NO_EVIDENCE else self._settings.labels[int(index)]

    @property
    def pooled_scores(self) -> Array:
        """The mean of every step's scores, weighted by how salient the network found the step."""
        return self._pooled[: -self._settings.extras] / max(self._pooled[-1], 1e-12)

    def main_activity(self) -> tuple[str, float]:
        """The main thing done, and the confidence in it."""
        labels = self._settings.labels
        chances = dict(zip(labels, softmax(self.pooled_scores), strict=True))
        likeliest = max(labels, key=chances.__getitem__)
        if not self._settings.timeline or not self.runs:
            return likeliest, chances[likeliest]
        steps: Counter[str] = Counter()
        for run in self.runs:
            steps[run.activity] += run.steps
        moves = [
            label for label in steps if label not in (*POSTURES, UNKNOWN) and steps[label] >= _FEWEST_STEPS
        ]
        if "fall" in steps:
            activity = "fall"
        elif chances[likeliest] > _SURE and likeliest not in ("fall", *POSTURES):
            activity = likeliest
        elif set(moves) - {OTHER}:
            activity = max(moves, key=chances.__getitem__)
        else:
            activity = steps.most_common(1)[0][0]
        own = [run for run in self.runs if run.activity == activity]
        if activity == likeliest or not own:
            return activity, chances[activity]
        return activity, sum(run.probability_sum for run in own) / sum(run.sure_steps for run in own)


def softmax(scores: Array) -> list[float]:
    weights = np.exp(scores - scores.max())
    return (weights / weights.sum()).tolist()
