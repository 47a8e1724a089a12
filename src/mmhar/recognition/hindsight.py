"""Holding labels back until there is evidence for them: a fall that looks doubtful, a posture never seen.

A network that tells falls with hindsight says at every step how likely it is that the person has fallen
within the last five seconds. A clear fall passes the model's threshold as it happens. A doubtful one passes
it later, once they have stayed down, or never, if they were only picking something up.
"""

import math

import numpy as np

from mmhar.recognition.model import SMOOTHING_STEPS, ModelSettings
from mmhar.recognition.viterbi import DELAY_STEPS
from mmhar.recording import Array
from mmhar.results import OTHER, POSTURES

NO_EVIDENCE = -2  # In place of the label of a posture that is only a guess.

_WINDOW = np.ones(SMOOTHING_STEPS)
_MEMORY_STEPS = 45
_OVER_LOGIT = -1.0  # Below this, the last fall is over and another may be raised.
_ONSET_SHARE = 0.3  # A fall began where its label first had this much of its highest probability.
_CLEAR_MARGIN, _CLEAR_STEPS = 0.25, 5  # How far, and for how long, a posture must lead the others.


class Hindsight:
    """Revises one person's settled steps, in order."""

    def __init__(self, settings: ModelSettings, threshold: float) -> None:
        labels = settings.labels
        self._fall, self._other = labels.index("fall"), labels.index(OTHER)
        self._postures = [labels.index(posture) for posture in POSTURES]
        self._threshold = math.log(threshold / (1 - threshold))
        self._logits = np.zeros(SMOOTHING_STEPS - 1)  # Those before the next step.
        self._chances: list[float] = []  # Of the label `fall`, at the latest steps.
        self._doubted_at = -_MEMORY_STEPS
        self._believed = False
        self._patience = 0  # Steps for which a fall that is believed may still wait for its label.
        self._clear_steps = 0
        self._step = 0
        self.onsets: dict[int, int] = {}  # For each step at which a fall is raised, the step that it began.

    def revise(self, steps: Array, fallen_logits: Array, ends: bool = False) -> None:
        """Change the labels and probabilities of settled steps, given the network's word on falls at each.

        If the story `ends` with these, a fall that is still waiting for its label is raised at the last.
        """
        logits = np.concatenate([self._logits, fallen_logits])
        self._logits = logits[len(steps) :]
        means = np.correlate(logits, _WINDOW) / SMOOTHING_STEPS
        self._chances = self._chances[-_MEMORY_STEPS:] + steps[:, 2 + self._fall].tolist()
        self._judge_falls(steps, means.tolist(), len(steps) - 1 if ends else -1)
        if self._clear_steps < _CLEAR_STEPS:
            self._doubt_postures(steps)
        self._step += len(steps)

    def _judge_falls(self, steps: Array, logits: list[float], last: int) -> None:
        for index, is_fall in enumerate((steps[:, 0] == self._fall).tolist()):
            logit = logits[index]
            if logit > self._threshold and not self._believed:
                self._believed, self._patience = True, DELAY_STEPS
            elif logit < _OVER_LOGIT and not self._patience:
                self._believed = False

            if self._patience:
                self._patience -= 1
                step = self._step + index
                if is_fall or step - self._doubted_at < _MEMORY_STEPS or not self._patience or index == last:
                    steps[index, :2] = self._fall, 1 / (1 + math.exp(-max(logit, self._threshold)))
                    self.onsets[step] = step - self._steps_since_onset(len(steps) - 1 - index)
                    self._patience, self._doubted_at = 0, -_MEMORY_STEPS
            elif is_fall and not self._believed:
                steps[index, 0], self._doubted_at = self._other, self._step + index

    def _steps_since_onset(self, steps_to_come: int) -> int:
        chances = self._chances[-steps_to_come - _MEMORY_STEPS : -steps_to_come or None]
        onset = peak = chances.index(max(chances))
        while onset and chances[onset - 1] > _ONSET_SHARE * chances[peak]:
            onset -= 1
        return len(chances) - 1 - onset

    def _doubt_postures(self, steps: Array) -> None:
        is_own = steps[:, :1] == self._postures
        is_posture = is_own.any(axis=1)
        rivals = np.where(is_own, 0.0, steps[:, 2:][:, self._postures]).max(axis=1)
        is_action = ~is_posture & (steps[:, 0] != self._other)  # Every action leaves a known posture.
        evidence = (is_posture & (steps[:, 1] - rivals > _CLEAR_MARGIN)) + _CLEAR_STEPS * is_action
        steps[is_posture & (self._clear_steps + evidence.cumsum() < _CLEAR_STEPS), :2] = NO_EVIDENCE, 0.0
        self._clear_steps += int(evidence.sum())
