"""A baseline for falls that needs no tracker and no training: the median height of what moves drops."""

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import DOPPLER, Array, Recording, Z

_NEAREST_M, _MOVING_M_S = 0.5, 0.15
_BEFORE_S, _AFTER_S, _LEFT_OUT_S = 2.5, 1.75, 0.25
_DROP_M = 0.75
_FEWEST_POINTS = 6
_TRIED_EVERY_S = 0.1
_ONE_FALL_S = 5.0


def height_rule_falls(recording: Recording) -> list[float]:
    """The seconds from the first frame at which the rule finds a fall."""
    points = recording.points
    sensor = (0, 0, recording.mount.height_m if recording.mount else 0)
    kept = np.linalg.norm(points[:, :3] - sensor, axis=1) > _NEAREST_M
    if "doppler" in recording.varying_channels:
        kept &= np.abs(points[:, DOPPLER]) > _MOVING_M_S
    times = (recording.times - recording.times[:1])[recording.frame_indices[kept]]
    moments = np.unique(np.round(times / _TRIED_EVERY_S)) * _TRIED_EVERY_S
    found = moments[_drops(points[kept, Z], times, moments) > _DROP_M]
    return found[np.diff(found, prepend=-np.inf) > _ONE_FALL_S].tolist()


@kernel
def _drops(heights: Array, times: Array, moments: Array) -> Array:
    drops = np.zeros(len(moments))
    for index, now in enumerate(moments):
        before = heights[np.searchsorted(times, now - _BEFORE_S) : np.searchsorted(times, now - _LEFT_OUT_S)]
        after = heights[np.searchsorted(times, now + _LEFT_OUT_S) : np.searchsorted(times, now + _AFTER_S)]
        if min(len(before), len(after)) >= _FEWEST_POINTS:
            drops[index] = np.median(before) - np.median(after)
    return drops
