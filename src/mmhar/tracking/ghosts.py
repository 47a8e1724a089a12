"""Telling a person from a ghost: a reflection of someone else, or a limb of theirs.

A small network looks at two tracks and gives the odds that the first is a ghost of the second. It has seen
only simulated rooms; `learning/ghost_training.py` makes its weights.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.kernels import helper
from mmhar.recording import Array
from mmhar.tracking.motion import apart_m, aside_m
from mmhar.tracking.records import MAX_TRACKS, TRAITS

WEIGHTS_FILE = Path(__file__).with_suffix(".npy")
CUES = 2 * TRAITS + 10
HIDDEN = 32
# The weights have a column for each hidden unit. A row for each cue is followed by these two.
BIAS, OUTPUT = CUES, CUES + 1

_MEMORY_S = 1.5
_LIMB_M = 0.6
_OWN_BODY_S = 0.32  # With this much credit, a track is no limb.
_FAINTEST_SOURCE = 0.05


@cache
def shipped_weights() -> Array:
    return np.load(WEIGHTS_FILE)


@helper
def watch(tracks: Array, slot: int, live: Array, clock: Any) -> None:
    """Bring a track's habits and traits up to date with a frame that has been assigned and corrected."""
    track = tracks[slot]
    if track.mass == 0 and track.strength < _FAINTEST_SOURCE:
        return
    if track.mass > 0:
        track.watched += clock.period
        rate = clock.period / min(track.watched, _MEMORY_S)
        doppler = track.sum_doppler / track.pull
        track.swing += rate * (doppler**2 - track.swing)
        for other_slot in live:
            share = track.mass / (track.mass + tracks[other_slot].mass)
            track.lead[other_slot] += rate * (share - track.lead[other_slot])
    flat = math.sqrt(track.x**2 + track.y**2)
    traits = track.traits
    traits[0] = math.log(track.strength + 0.02)
    traits[1] = math.sqrt(math.sqrt(track.swing))
    traits[2] = math.sqrt(abs(track.doppler))
    traits[3] = math.sqrt(track.vx**2 + track.vy**2)
    traits[4] = min(track.came_m, 2.0)
    traits[5] = min(track.top_z - track.z, 2.0)
    traits[6] = min(flat, 8.0)
    traits[7] = abs(track.ux)


@helper
def forget(tracks: Array, slot: int) -> None:
    """Clear the habits of the last track in `slot`."""
    track = tracks[slot]
    track.watched = track.swing = 0.0
    for other_slot in range(MAX_TRACKS):
        track.lead[other_slot], tracks[other_slot].lead[slot] = 0.0, 1.0


@helper
def may_be_source(tracks: Array, slot: int, other_slot: int) -> bool:
    other = tracks[other_slot]
    return other_slot != slot and other.serial > 0 and other.strength > _FAINTEST_SOURCE


@helper
def compare(tracks: Array, slot: int, other_slot: int, clock: Any, cues: Array) -> None:
    """Fill `cues` with what the network is told of a track and its possible source."""
    track, other = tracks[slot], tracks[other_slot]
    for trait in range(TRAITS):
        cues[trait], cues[TRAITS + trait] = track.traits[trait], other.traits[trait]
    flat, other_flat = track.x**2 + track.y**2, other.x**2 + other.y**2
    slant = math.sqrt(flat + (track.z - clock.sensor_height) ** 2)
    other_slant = math.sqrt(other_flat + (other.z - clock.sensor_height) ** 2)
    pair = 2 * TRAITS
    cues[pair] = _squashed(slant - other_slant)
    cues[pair + 1] = _squashed(math.sqrt(flat) - math.sqrt(other_flat))
    cues[pair + 2] = _squashed(apart_m(track, other))
    cues[pair + 3] = _squashed(aside_m(track, other))
    cues[pair + 4] = _squashed(track.z - other.z)
    cues[pair + 5] = _squashed(track.top_z - other.top_z)
    cues[pair + 6] = math.sqrt(track.lead[other_slot])
    cues[pair + 7] = math.sqrt(other.lead[slot])
    cues[pair + 8] = math.sqrt(track.strength / (clock.density + 1e-9))
    cues[pair + 9] = other.person > 0


@helper
def _squashed(value: float) -> float:
    return value / (1 + 0.5 * abs(value))


@helper
def _limb_odds(track: Any, other: Any) -> float:
    """Real arms and legs stand out more than simulated ones, and nobody turns up so near someone else."""
    if other.person and track.credit < other.credit and track.credit < _OWN_BODY_S:
        return (_LIMB_M**2 / (apart_m(track, other) ** 2 + 1e-9)) ** 4
    return 0.0


@helper(fastmath=True)
def _network(cues: Array, weights: Array) -> float:
    log_odds = 0.0
    for unit in range(HIDDEN):
        level = weights[BIAS, unit]
        for index in range(CUES):
            level += cues[index] * weights[index, unit]
        log_odds += max(level, 0.0) * weights[OUTPUT, unit]
    return log_odds


@helper
def trust_in(tracks: Array, slot: int, live: Array, clock: Any, weights: Array, cues: Array) -> float:
    """The chance that a track is nobody's ghost. `cues` is room to work in."""
    odds = 0.0
    for other_slot in live:
        if may_be_source(tracks, slot, other_slot):
            compare(tracks, slot, other_slot, clock, cues)
            log_odds = _network(cues, weights)
            odds = max(odds, math.exp(min(log_odds, 30.0)) + _limb_odds(tracks[slot], tracks[other_slot]))
    return 1 / (1 + odds)
