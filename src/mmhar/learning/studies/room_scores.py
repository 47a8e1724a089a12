"""One real recording's result against its truth: falls, false falls, head counts and postures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from mmhar.learning.data.real_rooms import Counted, Labelled, RoomRecording
from mmhar.learning.studies.height_rule import height_rule_falls
from mmhar.recording import PAUSE_S, Array, Recording
from mmhar.results import ACTIONS, OTHER, POSTURES, POSTURES_AROUND, UNKNOWN, Person, Result

_EARLY_S, _LATE_S = 1.0, 5.0  # How far outside a labelled fall its event may come.


@dataclass(frozen=True)
class Share:
    """So many of so many: falls, clips or seconds."""

    right: float = 0
    of: float = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.right + other.right, self.of + other.of)

    @property
    def value(self) -> float | None:
        """From 0 to 1, or None where there was nothing to judge."""
        return self.right / self.of if self.of else None


@dataclass(frozen=True)
class RoomScores:
    """The scores of a recording. Those of several add up to their room's."""

    falls: Share = Share()
    false_falls: int = 0
    false_falls_confirmed: int = 0
    hours_without_falls: float = 0.0
    clips: Share = Share()  # Of those labelled with one action, how many are named rightly.
    head_count: Share = Share()  # Seconds, by the stays in the result.
    live_head_count: Share = Share()  # The same by the events, which come only once the tracker is sure.
    postures: Share = Share()  # Seconds.
    nobody: Share = Share()  # Seconds in which nobody is reported, where TI's tracker is there to compare.
    ti_head_count: Share = Share()
    ti_nobody: Share = Share()
    rule_falls: Share = Share()
    rule_false_falls: int = 0

    def __add__(self, other: "RoomScores") -> "RoomScores":
        return RoomScores(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))


def score_recording(truth: RoomRecording, recording: Recording, result: Result) -> RoomScores:
    """Judge `result`, with the height rule and TI's tracker beside it."""
    falls = [one for one in truth.labels if one.label == "fall"]
    raised = [event for event in result.events if event.type == "fall"]
    by_rule = height_rule_falls(recording)
    ours, theirs = _head_counts(result, recording), _ti_head_counts(truth, recording)
    found = 0
    for fall in falls:
        faller = _actor(result, fall)
        found += _is_timely(fall, [event.time_s for event in raised if faller and event.person == faller.id])
    whole = [one.label for one in truth.labels if one.end_s == math.inf and one.label in ACTIONS]
    peer = () if theirs is None else (Counted(0),)
    return RoomScores(
        falls=Share(found, len(falls)),
        false_falls=0 if falls else len(raised),
        false_falls_confirmed=0 if falls else sum(event.type == "fall_confirmed" for event in result.events),
        hours_without_falls=0.0 if falls else float(_seconds(recording).sum()) / 3600,
        clips=Share(sum(label == result.activity for label in whole), len(whole)),
        head_count=head_count_share(ours, recording, truth.counts),
        live_head_count=head_count_share(_live_head_counts(result, recording), recording, truth.counts),
        postures=sum((_posture_share(result, recording, one) for one in truth.labels), Share()),
        nobody=head_count_share(ours, recording, peer),
        ti_head_count=Share() if theirs is None else head_count_share(theirs, recording, truth.counts),
        ti_nobody=Share() if theirs is None else head_count_share(theirs, recording, peer),
        rule_falls=Share(sum(_is_timely(fall, by_rule) for fall in falls), len(falls)),
        rule_false_falls=0 if falls else len(by_rule),
    )


def _head_counts(result: Result, recording: Recording) -> Array:
    times = _times(recording) + 1e-6
    starts, ends = (sorted(getattr(one, name) for one in result.people) for name in ("start_s", "end_s"))
    return np.searchsorted(starts, times) - np.searchsorted(ends, times - 2e-6)


def _live_head_counts(result: Result, recording: Recording) -> Array:
    times = _times(recording) + 1e-6
    entered, left = (
        [one.time_s for one in result.events if one.type == kind] for kind in ("entered", "left")
    )
    return np.searchsorted(entered, times) - np.searchsorted(left, times)


def head_count_share(counts: Array, recording: Recording, truth: Iterable[Counted]) -> Share:
    """The seconds in which `counts`, one for each frame, are right."""
    return sum(
        (_time_share(counts == one.people, recording, one.start_s, one.end_s) for one in truth), Share()
    )


def _times(recording: Recording) -> Array:
    return recording.times - recording.times[:1]


def _seconds(recording: Recording) -> Array:
    """How long each frame stands; a pause in capture counts for nothing."""
    gaps = np.diff(recording.times, append=recording.times[-1:] + recording.frame_period_s)
    return np.where(gaps > PAUSE_S, 0.0, gaps)


def _time_share(right: Array, recording: Recording, start_s: float, end_s: float) -> Share:
    span = slice(*np.searchsorted(_times(recording), [start_s, end_s]))
    seconds = _seconds(recording)[span]
    return Share(float(seconds[right[span]].sum()), float(seconds.sum()))


def _is_timely(fall: Labelled, times: Sequence[float]) -> bool:
    return any(fall.start_s - _EARLY_S <= time <= fall.end_s + _LATE_S for time in times)


def _actor(result: Result, stretch: Labelled) -> Person | None:
    """The most active of those who are there during the stretch."""
    there = (one for one in result.people if one.start_s < stretch.end_s and stretch.start_s < one.end_s)
    return max(there, key=lambda person: person.movement, default=None)


def _posture_share(result: Result, recording: Recording, stretch: Labelled) -> Share:
    """An action counts as the posture that it ends in, and `other` as the one before it."""
    if stretch.label not in POSTURES:
        return Share()
    times = _times(recording)
    right = np.zeros(len(times), bool)
    for person in sorted(
        result.people, key=lambda person: person.movement
    ):  # The most active has the last word.
        posture = UNKNOWN
        for segment in person.segments:
            if segment.activity != OTHER:
                posture = POSTURES_AROUND.get(segment.activity, (UNKNOWN, UNKNOWN))[1]
            right[slice(*np.searchsorted(times, segment.span))] = posture == stretch.label
    return _time_share(right, recording, stretch.start_s, stretch.end_s)


def _ti_head_counts(truth: RoomRecording, recording: Recording) -> Array | None:
    """What TI's own tracker counted at each frame: from the recording, or from a log of changes beside it."""
    log = truth.path.parent / "ti_counts" / truth.path.name
    if log.is_file():
        times, counts = pl.read_csv(log).select("time", "count").to_numpy().T
        return counts[np.maximum(np.searchsorted(times, _times(recording), side="right") - 1, 0)]
    if recording.sensor_tracks is None:
        return None
    return np.bincount(recording.sensor_tracks[:, 0].astype(int), minlength=recording.frame_count)
