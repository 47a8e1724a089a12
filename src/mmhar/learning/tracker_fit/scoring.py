"""How well a tracker does on scenes whose people are known."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mmhar.learning.tracker_fit.truth import NOBODY, UNCOUNTED, KnownScene
from mmhar.recording import DOPPLER, PAUSE_S, Array
from mmhar.tracking.records import ENTERED
from mmhar.tracking.settings import Settings
from mmhar.tracking.tracker import Tracked, Tracker

_SECONDS_PER_SLIP = 30.0  # In a long scene, one person too many or too few costs less.


class TrackScores(NamedTuple):
    """Each from 0 to 1."""

    head_count: float  # The share of time with the right number of people, as reported live.
    people: float  # 1 if as many were ever counted as were there.
    wholeness: float  # The share of each person's points that is on one track, which is theirs alone.


def score_groups(scenes: Iterable[KnownScene], settings: Settings, weights: Array) -> dict[str, TrackScores]:
    """The mean scores of each group, in which a scene counts by the root of its length."""
    scores, lengths = defaultdict(list), defaultdict(list)
    for scene in scenes:
        scores[scene.group].append(score_scene(scene, Tracker(settings, weights).follow(scene.screened)))
        lengths[scene.group].append(np.sqrt(scene.recording.times[-1]))
    return {group: TrackScores(*np.average(own, 0, lengths[group]).tolist()) for group, own in scores.items()}


def score_scene(scene: KnownScene, tracked: Tracked) -> TrackScores:
    """Judge what a tracker made of a whole scene."""
    times, changes = scene.recording.times, tracked.changes
    entering = changes["kind"] == ENTERED
    steps = np.bincount(times.searchsorted(changes["time"]), 2 * entering - 1, len(times))
    seconds = np.diff(times, append=times[-1])
    seconds *= (seconds <= PAUSE_S) & (scene.counts != UNCOUNTED)
    head_count = seconds @ (steps.cumsum() == scene.counts) / max(seconds.sum(), 1e-9)
    if (scene.counts == UNCOUNTED).any() or not scene.named:
        return TrackScores(head_count, head_count, head_count)
    slips = abs(entering.sum() - np.isfinite(scene.places[..., 0]).any(axis=0).sum())
    people = 1 / (1 + 3 * slips / max(times[-1] / _SECONDS_PER_SLIP, 1))
    return TrackScores(head_count, people, _wholeness(scene, tracked, changes["serial"][entering]))


def _wholeness(scene: KnownScene, tracked: Tracked, confirmed: Array) -> float:
    owners = scene.owners[tracked.rows]
    own = np.flatnonzero(owners != NOBODY)
    if not len(own):
        return 1.0
    columns = np.zeros(tracked.serials.max() + confirmed.max(initial=0) + 1, int)
    columns[confirmed] = 1 + np.arange(len(confirmed))
    shape = scene.places.shape[1], len(confirmed) + 1
    # Fast points count most: they are the ones that show a fall.
    motion = 0.1 + np.minimum(np.abs(tracked.points[own, DOPPLER]), 1)
    cells = owners[own] * shape[1] + columns[tracked.serials[own]]
    table = np.bincount(cells, motion, shape[0] * shape[1]).reshape(shape)
    totals = table.sum(axis=1)
    table[:, 0] = 0
    table *= table == table.max(axis=0)
    return float((table.max(axis=1)[totals > 0] / totals[totals > 0]).mean())
