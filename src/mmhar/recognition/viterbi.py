"""From each step's scores to steady labels: Viterbi decoding that commits a fixed delay later."""

import math
from functools import cache

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import Array
from mmhar.results import POSTURES, POSTURES_AROUND

DELAY_STEPS = 8
UNSURE = -1  # No label stands out: the segment before goes on.

_ALSO_FROM = {"stand_up": "lying", "fall": "sitting"}  # Besides the usual posture.

# Costs of changing label, in the units of log probability.
_NATURAL, _UNUSUAL, _FALL_EXTRA = 3.0, 7.0, 5.0
_FALL_TOLL = 0.5  # For each step of a fall, which must therefore be well ahead of the next label.
_LEAST_PROBABILITY = 0.02  # One step alone can never force a change.
_UNSURE_PROBABILITY = 0.5
_NEVER = -1e30


@cache
def grammar(labels: tuple[str, ...], knows_postures: bool) -> tuple[Array, Array, Array]:
    """Each state's label, the cost of going from state to state, and which labels are postures."""
    is_posture = np.array([knows_postures and label in POSTURES for label in labels])
    if not knows_postures:
        states = np.arange(UNSURE, len(labels))
        return states, _NATURAL * (1 - np.eye(len(states))), is_posture
    # A label of no fixed posture, such as `other`, has a state for each, so that the posture is remembered.
    named = [
        (label, *around)
        for label in labels
        for around in (
            [POSTURES_AROUND[label]]
            if label in POSTURES_AROUND
            else [(posture, posture) for posture in POSTURES]
        )
    ]
    costs = np.zeros((len(named), len(named)))
    for row, (before, _, posture) in enumerate(named):
        for column, (after, needed, _) in enumerate(named):
            if row == column:
                costs[row, column] = _FALL_TOLL * (after == "fall")
            else:
                natural = posture in (needed, _ALSO_FROM.get(after))
                costs[row, column] = (_NATURAL if natural else _UNUSUAL) + _FALL_EXTRA * (after == "fall")
                if not natural and before in POSTURES and after in POSTURES:
                    costs[row, column] += _NATURAL
    return np.array([labels.index(label) for label, _, _ in named]), costs, is_posture


class Decoder:
    """One person's labels. Step i comes out once step i + DELAY_STEPS has gone in, or on `flush`."""

    def __init__(self, labels: tuple[str, ...], knows_postures: bool) -> None:
        self._states, self._costs, self._is_posture = grammar(labels, knows_postures)
        # Starting in the midst of something costs as much as changing to it.
        at_rest = self._is_posture[self._states] if knows_postures else self._states == UNSURE
        self._totals = -self._costs[at_rest].min(axis=0)
        self._paths = np.zeros((len(self._states), DELAY_STEPS + 1), np.int64)
        self._probabilities = np.zeros((DELAY_STEPS + 1, len(labels)))
        self._steps = 0

    def push(self, scores: Array, seen: Array) -> Array:
        """For each step that these scores settle: its label, its probability, then every label's."""
        settled = _decode(
            scores,
            seen,
            self._steps,
            self._states,
            self._costs,
            self._is_posture,
            self._totals,
            self._paths,
            self._probabilities,
        )
        self._steps += len(scores)
        return settled

    def flush(self) -> Array:
        places = np.arange(max(self._steps - DELAY_STEPS, 0), self._steps) % (DELAY_STEPS + 1)
        labels = self._states[self._paths[self._totals.argmax(), places]]
        return np.column_stack([labels, self._probabilities[places, labels], self._probabilities[places]])


@kernel
def _decode(
    scores: Array,
    seen: Array,
    steps_before: int,
    states: Array,
    costs: Array,
    is_posture: Array,
    totals: Array,
    paths: Array,
    probabilities: Array,
) -> Array:
    settled = np.empty((len(scores), 2 + probabilities.shape[1]))
    count = 0
    new_totals, new_paths = np.empty(len(states)), np.empty(paths.shape, np.int64)
    for step in range(len(scores)):
        place = (steps_before + step) % (DELAY_STEPS + 1)
        chances = probabilities[place]
        top = -math.inf
        for label in range(len(chances)):
            top = max(top, scores[step, label])
        total = still = 0.0
        for label in range(len(chances)):
            chances[label] = math.exp(scores[step, label] - top)
            total += chances[label]
            still += chances[label] * is_posture[label]
        for label in range(len(chances)):
            # Whether someone is still is plain, but how they are still is better told by what they last
            # did; and with no points, by nothing else.
            if is_posture[label]:
                chances[label] += (still - chances[label]) * (0.3 if seen[step] else 1.0)
            chances[label] /= total

        best = 0
        for state in range(len(states)):
            source = state
            for other in range(len(states)):
                if totals[other] - costs[other, state] > totals[source] - costs[source, state]:
                    source = other
            chance = _UNSURE_PROBABILITY if states[state] == UNSURE else chances[states[state]]
            new_totals[state] = totals[source] - costs[source, state] + math.log(chance + _LEAST_PROBABILITY)
            for earlier in range(DELAY_STEPS + 1):
                new_paths[state, earlier] = paths[source, earlier]
            new_paths[state, place] = state
            if new_totals[state] > new_totals[best]:
                best = state

        oldest = (place + 1) % (DELAY_STEPS + 1)
        due = steps_before + step >= DELAY_STEPS
        for state in range(len(states)):
            # Paths that disagree with what has been reported are dropped, so the past never changes.
            agrees = not due or new_paths[state, oldest] == new_paths[best, oldest]
            totals[state] = new_totals[state] - new_totals[best] if agrees else _NEVER
            for earlier in range(DELAY_STEPS + 1):
                paths[state, earlier] = new_paths[state, earlier]
        if due:
            label = states[paths[best, oldest]]
            settled[count, 0], settled[count, 1] = label, probabilities[oldest, label]
            for other in range(len(chances)):
                settled[count, 2 + other] = probabilities[oldest, other]
            count += 1
    return settled[:count]
