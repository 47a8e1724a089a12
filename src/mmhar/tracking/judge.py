"""The judge: a small network that gives the log odds that a track is a person of its own.

What else it can be is an image of someone, a limb of theirs, a fixed echo or noise. Each possible source
passes through one layer, the strongest response of each unit is kept, and two more layers give the verdict.
Several such networks are averaged: each has its own rare mistakes, and one can leave a phantom for minutes.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.kernels import helper
from mmhar.recording import Array
from mmhar.tracking.cues import OWN_CUES, SOURCE_CUES

WEIGHTS_FILE = Path(__file__).with_suffix(".npy")
HIDDEN = 48
# A network's weights have a column for each unit. Each layer has a row for each input, then one for its bias.
_OWN_LAYER = 0
_SOURCE_LAYER = _OWN_LAYER + OWN_CUES + 1
_JOINT_LAYER = _SOURCE_LAYER + SOURCE_CUES + 1
_OUTPUT = _JOINT_LAYER + 2 * HIDDEN + 1
NO_OPINION = np.zeros((1, _OUTPUT + 1, HIDDEN), np.float32)  # Weights that give even odds for everything.
SCRATCH = 3 * HIDDEN


@cache
def shipped_weights() -> Array:
    """The (networks, rows, HIDDEN) weights that were trained on all rooms."""
    return np.load(WEIGHTS_FILE)


@helper(fastmath=True)
def verdict(case: Any, weights: Array, scratch: Array) -> float:
    """The log odds for a `cues.CASE`. `scratch` is room for SCRATCH float32 values."""
    total = 0.0
    for network in range(len(weights)):
        total += _log_odds(case, weights[network], scratch)
    return total / len(weights)


@helper(fastmath=True)
def _log_odds(case: Any, weights: Array, scratch: Array) -> float:
    joint, levels = scratch[: 2 * HIDDEN], scratch[2 * HIDDEN :]
    _layer(case.own, weights, _OWN_LAYER, levels)
    for unit in range(HIDDEN):
        joint[unit], joint[HIDDEN + unit] = levels[unit], 0.0
    for source in range(case.source_count):
        _layer(case.sources[source], weights, _SOURCE_LAYER, levels)
        for unit in range(HIDDEN):
            joint[HIDDEN + unit] = max(joint[HIDDEN + unit], levels[unit])
    _layer(joint, weights, _JOINT_LAYER, levels)
    log_odds = 0.0
    for unit in range(HIDDEN):
        log_odds += levels[unit] * weights[_OUTPUT, unit]
    return log_odds


@helper(fastmath=True)
def _layer(inputs: Array, weights: Array, first_row: int, levels: Array) -> None:
    bias = weights[first_row + len(inputs)]
    for unit in range(len(levels)):
        levels[unit] = bias[unit]
    for index in range(len(inputs)):
        value, row = inputs[index], weights[first_row + index]
        if value != 0:
            for unit in range(len(levels)):
                levels[unit] += value * row[unit]
    for unit in range(len(levels)):
        levels[unit] = max(levels[unit], np.float32(0))
