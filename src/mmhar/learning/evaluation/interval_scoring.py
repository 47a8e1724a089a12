"""Scores of a continuous timeline against labelled intervals."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from itertools import accumulate
from statistics import median
from typing import Any

from mmhar.results import Result, Segment

MIN_OVERLAP = 0.5
FALL_GRACE_S = 3.0  # An event this long after a fall's interval still belongs to it.


@dataclass
class Tally:
    """Counts of segments and falls, which add up over recordings."""

    matched: int = 0
    true: int = 0
    predicted: int = 0
    falls: int = 0
    false_alarms: int = 0
    seconds: float = 0.0
    delays_s: list[float] = field(default_factory=list)  # From the end of each fall that was caught.

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def scores(self) -> dict[str, Any]:
        """The `intervals` of `Scores`."""
        return {
            "segment_f1": 2 * self.matched / max(self.true + self.predicted, 1),
            "segments": self.true,
            "falls": self.falls,
            "fall_recall": len(self.delays_s) / self.falls if self.falls else None,
            "median_fall_delay_s": median(self.delays_s) if self.delays_s else None,
            "false_alarms": self.false_alarms,
            "false_alarms_per_hour": 3600 * self.false_alarms / max(self.seconds, 1e-9),
            "hours": self.seconds / 3600,
        }


def tally(truth: Sequence[Segment], result: Result) -> Tally:
    """Segments pair up one to one by label and overlap, whoever they belong to.

    A predicted segment that lies mostly in unlabelled time is neither right nor wrong.
    """
    truth = sorted(truth, key=lambda true: true.start_s)
    starts, reached = [true.start_s for true in truth], list(accumulate((true.end_s for true in truth), max))

    def near(segment: Segment) -> range:
        return range(bisect_right(reached, segment.start_s), bisect_left(starts, segment.end_s))

    predicted = [
        segment
        for person in result.people
        for segment in person.segments
        if 2 * sum(_overlap(segment, truth[row]) for row in near(segment)) >= segment.end_s - segment.start_s
    ]
    pairs = sorted(
        (
            (share, row, column)
            for column, said in enumerate(predicted)
            for row in near(said)
            if said.activity == truth[row].activity
            and (share := _overlap_share(said, truth[row])) >= MIN_OVERLAP
        ),
        reverse=True,
    )
    rows: set[int] = set()
    columns: set[int] = set()
    for _, row, column in pairs:
        if row not in rows and column not in columns:
            rows.add(row)
            columns.add(column)

    alarms = [event.time_s for event in result.events if event.type == "fall"]
    falls = sorted((true for true in truth if true.activity == "fall"), key=lambda fall: fall.end_s)
    delays_s = []
    for fall in falls:
        if caught := [at for at in alarms if fall.start_s <= at <= fall.end_s + FALL_GRACE_S]:
            alarms.remove(caught[0])
            delays_s.append(caught[0] - fall.end_s)
    return Tally(len(rows), len(truth), len(predicted), len(falls), len(alarms), result.duration_s, delays_s)


def _overlap(a: Segment, b: Segment) -> float:
    return max(min(a.end_s, b.end_s) - max(a.start_s, b.start_s), 0.0)


def _overlap_share(a: Segment, b: Segment) -> float:
    return _overlap(a, b) / max(max(a.end_s, b.end_s) - min(a.start_s, b.start_s), 1e-9)
