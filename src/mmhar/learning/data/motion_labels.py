"""Labels for each moment of a clip that has only one label. They are estimated from the points' motion."""

from dataclasses import replace

import numpy as np

from mmhar.learning.data.examples import Example
from mmhar.recording import CHANNELS, Array, Recording, Z
from mmhar.results import ACTIONS, POSTURES, POSTURES_AROUND, Segment
from mmhar.synthesis import Actor, action_interval
from mmhar.tracking.columns import WEIGHT
from mmhar.tracking.traces import Trace

_ONE_ACTION_S = 20.0  # A longer take may hold the action many times.
_FEWEST_FRAMES = 4
_FALL_S, _FALL_DROP_M = 1.2, 0.45


def with_segments(example: Example, known_labels: tuple[str, ...]) -> Example:
    """The example with its action placed in time and, where they follow from it, the postures around."""
    if example.segments or len(example.people) > 1:
        return example
    (person,), (label,) = example.people, example.labels
    start_s, end_s = example.start_s, example.end_s
    before, after = POSTURES_AROUND.get(label, ("", ""))
    telling = person.points[:, WEIGHT] > 0.05
    times, starts = np.unique(person.times[telling], return_index=True)
    if end_s - start_s > _ONE_ACTION_S and label != "walk" and label in ACTIONS:
        return example
    if label not in POSTURES and end_s - start_s <= _ONE_ACTION_S and len(times) >= _FEWEST_FRAMES:
        points = person.points[telling, : len(CHANNELS)]
        recording = Recording(points, np.append(starts, len(points)), times - times[0])
        actor = Actor(recording, recording.select(np.zeros(len(points), bool)))
        start_s, end_s = (float(times[0]) + time for time in action_interval(actor, label))
    segments = [Segment(label, start_s, end_s, 1.0)]
    if before in known_labels and after in known_labels:
        # The silence that training adds after a clip is part of the last posture.
        segments += [Segment(before, example.start_s, start_s, 1.0), Segment(after, end_s, end_s + 60, 1.0)]
    return replace(example, segments=tuple(segments))


def fall_by_height(person: Trace, start_s: float, end_s: float) -> tuple[Segment, ...]:
    """A fall where the height drops most between two times, and the lying after it; nothing if none shows."""
    weights = person.points[:, WEIGHT].astype(np.float64) + 0.02
    totals, sums = (np.cumsum([0, *values]) for values in (weights, weights * person.points[:, Z]))

    def mean_height(from_s: Array, to_s: Array) -> Array:
        first, stop = person.times.searchsorted(from_s), person.times.searchsorted(to_s)
        enough = stop - first >= _FEWEST_FRAMES
        return np.where(enough, (sums[stop] - sums[first]) / (totals[stop] - totals[first] + 1e-9), np.nan)

    moments = np.arange(person.start_s, person.end_s, 0.1)
    before, after = mean_height(moments - 1.5, moments), mean_height(moments, moments + 1.5)
    drops = np.nan_to_num(before - after) * (moments >= start_s) * (moments <= end_s)
    if drops.max(initial=0) < _FALL_DROP_M:
        return ()
    middle = int(drops.argmax())
    fall = Segment("fall", moments[middle] - _FALL_S / 2, moments[middle] + _FALL_S / 2, 1.0)
    risen = moments[(moments > fall.end_s) & (after > after[middle] + drops[middle] / 2)]
    return fall, Segment("lying", fall.end_s, risen.min(initial=fall.end_s + 5), 1.0)
