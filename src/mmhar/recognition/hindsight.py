"""Holding labels back until there is evidence for them: a fall that looks doubtful, a posture never seen.

A network that tells falls with hindsight says at every step how likely it is that the person has fallen
within the last five seconds. A clear fall passes the model's threshold as it happens. A doubtful one passes
it later, once they have stayed down, or never, if they were only picking something up.
"""

import math
from collections import deque

from mmhar.recognition.model import SMOOTHING_STEPS, ModelSettings
from mmhar.recognition.viterbi import DELAY_STEPS
from mmhar.results import OTHER, POSTURES

NO_EVIDENCE = -2  # In place of the label of a posture that is only a guess.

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
        self._logits: deque[float] = deque(maxlen=SMOOTHING_STEPS)
        self._chances: deque[float] = deque(maxlen=_MEMORY_STEPS)  # Of the label `fall`.
        self._doubted_ago = _MEMORY_STEPS
        self._believed = False
        self._patience = 0  # Steps for which a fall that is believed may still wait for its label.
        self._clear_steps = 0
        self._step = 0
        self.onsets: dict[int, int] = {}  # For each step at which a fall is raised, the step that it began.

    def revise(self, step: list[float], fallen_logit: float, last: bool = False) -> None:
        """Change the label and probability of a settled step, given the network's latest word on falls."""
        self._logits.append(fallen_logit)
        self._chances.append(step[2 + self._fall])
        logit = sum(self._logits) / SMOOTHING_STEPS
        if logit > self._threshold and not self._believed:
            self._believed, self._patience = True, DELAY_STEPS
        elif logit < _OVER_LOGIT and not self._patience:
            self._believed = False

        self._doubted_ago += 1
        if self._patience:
            self._patience -= 1
            if step[0] == self._fall or self._doubted_ago < _MEMORY_STEPS or not self._patience or last:
                step[:2] = self._fall, 1 / (1 + math.exp(-max(logit, self._threshold)))
                self.onsets[self._step] = self._step - self._steps_since_onset()
                self._patience, self._doubted_ago = 0, _MEMORY_STEPS
        elif step[0] == self._fall and not self._believed:
            step[0], self._doubted_ago = self._other, 0
        if self._clear_steps < _CLEAR_STEPS:
            self._doubt_posture(step)
        self._step += 1

    def _steps_since_onset(self) -> int:
        chances = list(self._chances)
        onset = peak = chances.index(max(chances))
        while onset and chances[onset - 1] > _ONSET_SHARE * chances[peak]:
            onset -= 1
        return len(chances) - 1 - onset

    def _doubt_posture(self, step: list[float]) -> None:
        if step[0] in self._postures:
            rival = max(step[2 + posture] for posture in self._postures if posture != step[0])
            self._clear_steps += step[1] - rival > _CLEAR_MARGIN
            if self._clear_steps < _CLEAR_STEPS:
                step[:2] = NO_EVIDENCE, 0.0
        elif step[0] != self._other:  # Every action leaves a known posture.
            self._clear_steps = _CLEAR_STEPS
