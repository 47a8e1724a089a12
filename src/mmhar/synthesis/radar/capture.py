"""What logging does to a radar's frames: some are lost, and the host's clock is late."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scene import Scene

_GAP_S = (0.3, 8.0)
_AROUND_IMPACT_S = 1.5  # No gap comes this near, so that every labelled fall is in the points.


def as_logged(scene: Scene, radar: Radar, rng: Generator) -> Scene:
    """The scene with the frames that reach the log. The first and the last always do."""
    recording = scene.recording
    times, kept = recording.times, (recording.counts > 0) | radar.logs_empty_frames
    if radar.lost_share:
        kept &= rng.random(len(times)) >= radar.lost_share
    if radar.gaps_per_minute:
        impacts_s = np.array([time_s for person in scene.people for time_s in person.impacts_s])
        for start_s in rng.uniform(0, times[-1], rng.poisson(radar.gaps_per_minute * times[-1] / 60)):
            end_s = start_s + min(np.exp(rng.uniform(*np.log(_GAP_S))), times[-1] / 5)
            if not ((impacts_s > start_s - _AROUND_IMPACT_S) & (impacts_s < end_s + _AROUND_IMPACT_S)).any():
                kept &= (times < start_s) | (times > end_s)
    if radar.clock_jitter:
        times = times + (times > 0) * rng.uniform(0, radar.clock_jitter / radar.frame_rate_hz, len(times))
    kept[[0, -1]] = True
    rows = kept[recording.frame_indices]
    offsets = np.concatenate([[0], np.cumsum(recording.counts[kept])])
    logged = replace(recording, points=recording.points[rows], offsets=offsets, times=times[kept])
    return replace(
        scene,
        recording=logged if radar.reports_doppler else logged.without_doppler(),
        people=tuple(replace(person, path=person.path[kept]) for person in scene.people),
        owners=scene.owners[rows],
    )
