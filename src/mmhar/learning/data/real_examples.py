"""Examples from a real recording with known truth: as it is, and as poorer radars would have given it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.learning.data.degradation import ADDED, degraded
from mmhar.learning.data.examples import LABELS, Example
from mmhar.learning.data.motion_labels import fall_by_height, with_segments
from mmhar.learning.data.real_rooms import Labelled, RoomRecording
from mmhar.recording import Recording
from mmhar.results import OTHER, POSTURES, Segment
from mmhar.tracking.traces import Trace, most_active, trace_people

_UNSAID = ("no_fall", "squatting")  # Labels that say only that nobody fell.
_PIECE_S = 30.0
_FEWEST_POINTS = 12


def real_examples(truth: RoomRecording, copies: float, rng: Generator) -> tuple[list[Example], list[Example]]:
    """Its own examples, and those of degraded pieces that between them last `copies` times as long."""
    recording = truth.read()
    own = list(_examples(truth, recording))
    pieces = copies * max(recording.duration_s / _PIECE_S, 1.0) if own else 0
    count = int(pieces + rng.random())
    return own, [example for _ in range(count) for example in _degraded_examples(recording, own, rng)]


def _examples(truth: RoomRecording, recording: Recording) -> Iterator[Example]:
    traces = [trace for trace in trace_people(recording) if len(trace.points) >= _FEWEST_POINTS]
    said = [stretch for stretch in truth.labels if stretch.label not in _UNSAID]
    if said and all(stretch.label in POSTURES for stretch in said):
        yield from _posture_examples(traces, said)
        return
    actors = set()
    for stretch in said:
        for actor in most_active(
            [trace.between(stretch.start_s - 5, stretch.end_s + 5) for trace in traces], 1
        ):
            actors.add(actor.person)
            example = Example((actor,), (stretch.label if stretch.label in LABELS else OTHER,))
            plain_motion = stretch.end_s == math.inf and "doppler" in recording.varying_channels
            if stretch.label != "fall" or plain_motion:
                yield with_segments(example, LABELS)
            elif segments := fall_by_height(actor, stretch.start_s, stretch.end_s):
                yield replace(example, segments=segments)
    if all(stretch.label != "fall" for stretch in said):  # Bystanders and ghosts teach what is no fall.
        yield from (Example((trace,), ()) for trace in traces if trace.person not in actors)


def _posture_examples(traces: list[Trace], said: Sequence[Labelled]) -> Iterator[Example]:
    """Whole stays, since how someone came to a posture is the best sign of it."""
    segments: dict[int, list[Segment]] = {trace.person: [] for trace in traces}
    for label, start_s, end_s in said:
        for actor in most_active([trace.between(start_s, end_s) for trace in traces], 1):
            segments[actor.person].append(Segment(label, start_s, min(end_s, actor.end_s), 1.0))
    return (Example((trace,), (), tuple(segments[trace.person])) for trace in traces)


def _degraded_examples(recording: Recording, clean: Sequence[Example], rng: Generator) -> Iterator[Example]:
    """Track a degraded piece, and give each track the truth of the clean example that it follows."""
    times = recording.times - recording.times[0]
    # A piece starts before someone moves, and often only just before: a track may be young when they fall.
    chosen = clean[int(rng.integers(len(clean)))]
    latest_s = chosen.movement_quantiles[10 if times[-1] < _PIECE_S else int(rng.integers(90))]
    first = int(times.searchsorted(max(latest_s - rng.uniform(0.3, 5.0), 0.0)))
    piece = recording.frames(first, int(times.searchsorted(times[first] + _PIECE_S)))
    poorer, sources = degraded(piece, rng)
    sources = np.where(sources == ADDED, ADDED, sources + recording.offsets[first])
    for trace in trace_people(poorer):
        if len(trace.points) < _FEWEST_POINTS:
            continue
        followed = sources[trace.rows]
        shared = [np.isin(followed, example.people[0].rows).sum() for example in clean]
        example = clean[int(np.argmax(shared))]
        start_s = float(times[first])
        trace = replace(
            trace, start_s=trace.start_s + start_s, end_s=trace.end_s + start_s, times=trace.times + start_s
        )
        if max(shared) > 0.5 * np.isin(sources, example.people[0].rows).sum():
            yield Example((trace,), example.labels, example.segments)
        elif all("fall" not in example.labels for example in clean):
            yield Example((trace,), ())
