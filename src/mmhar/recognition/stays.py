"""One person's stay, which may run over several tracks and through times when no track shows them."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from mmhar.results import UNKNOWN, Person, Place, Segment

HELD_CONFIDENCE = 0.5  # In `lying`, where an alarm says so and the model does not.
_UNNOTICED_S = 1.5  # A visitor's points can take over a track this long before they are known as one.


@dataclass(slots=True)
class Span:
    """The time for which a track is a person's, in seconds from the first frame."""

    track: int
    start_s: float = -math.inf
    end_s: float = math.inf


@dataclass(slots=True)
class Stay:
    """Times are seconds from the first frame."""

    person: int
    place: Place  # Where they are while they have no track.
    track: int | None = None
    spans: list[Span] = field(default_factory=list)
    start_s: float = math.inf  # Set only if they were there before their first track...
    end_s: float = -math.inf  # ...and this if they were there after their last.
    leaves_s: float = math.inf  # When they are let go, unless a track or an alarm shows them by then.
    was_down: bool = False
    hidden: list[tuple[float, float]] = field(default_factory=list)  # When their track showed a visitor.

    def hide(self, start_s: float, end_s: float, since_s: float, has_visitor: bool) -> None:
        """Say that they lay still for this time, under an alarm raised at `since_s`."""
        if self.hidden and self.hidden[-1][1] == start_s:
            self.hidden[-1] = self.hidden[-1][0], end_s
        elif has_visitor:
            earliest_s = max(since_s, self.hidden[-1][1]) if self.hidden else since_s
            self.hidden.append((max(start_s - _UNNOTICED_S, earliest_s), end_s))
            self.was_down = True

    def summary(self, tracks: dict[int, Person]) -> Person:
        """The whole stay, from the summaries of all tracks."""
        wholes = [tracks[span.track] for span in self.spans]
        cuts = [
            (max(span.start_s, whole.start_s), min(span.end_s, whole.end_s))
            for span, whole in zip(self.spans, wholes, strict=True)
        ]
        start_s = min([self.start_s, *(start for start, _ in cuts)])
        end_s = max([self.end_s, start_s, *(end for _, end in cuts)])
        is_whole = [(whole.start_s, whole.end_s) for whole in wholes] == cuts == [(start_s, end_s)]
        if is_whole and not self.hidden:
            return replace(wholes[0], id=self.person)
        seen, paths = [], [np.empty((0, 4), np.float32)]
        for whole, cut in zip(wholes, cuts, strict=True):
            for start, end in self._visible(*cut):
                seen += [
                    replace(s, start_s=max(s.start_s, start), end_s=min(s.end_s, end)) for s in whole.segments
                ]
                paths.append(whole.path[(whole.path[:, 0] >= start) & (whole.path[:, 0] < end)])
        segments = self._joined(seen, start_s, end_s)
        path = np.concatenate(paths)
        if not len(path):
            path = np.array([[start_s, *self.place]], np.float32)
        x, y = np.median(path[:, 1:3], axis=0).tolist()
        own = [whole for span, whole in zip(self.spans, wholes, strict=True) if span.start_s <= whole.start_s]
        verdict = (own[0].activity, own[0].confidence) if own else _main_activity(segments)
        movement = sum(whole.movement for whole in own)
        return Person(self.person, x, y, start_s, end_s, *verdict, tuple(segments), movement, path)

    def _visible(self, start_s: float, end_s: float) -> list[tuple[float, float]]:
        edges = np.clip([start_s, *np.ravel(self.hidden), end_s], start_s, end_s).tolist()
        return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]

    def _joined(self, seen: list[Segment], start_s: float, end_s: float) -> list[Segment]:
        """Segments with no holes between them, and none like its neighbour."""
        activity, confidence = ("lying", HELD_CONFIDENCE) if self.was_down else (UNKNOWN, 0.0)
        joined: list[Segment] = []
        reached_s = start_s
        for segment in (
            *(s for s in seen if s.start_s < s.end_s),
            Segment(activity, end_s, end_s, confidence),
        ):
            for part in (Segment(activity, reached_s, segment.start_s, confidence), segment):
                if part.end_s <= reached_s:
                    continue
                if joined and joined[-1].activity == part.activity:
                    joined[-1] = replace(joined[-1], end_s=part.end_s)
                else:
                    joined.append(replace(part, start_s=reached_s))
                reached_s = part.end_s
        return joined or [Segment(activity, start_s, end_s, confidence)]


def _main_activity(segments: list[Segment]) -> tuple[str, float]:
    seconds: Counter[str] = Counter()
    for segment in segments:
        seconds[segment.activity] += round(1000 * (segment.end_s - segment.start_s))
    activity = "fall" if "fall" in seconds else seconds.most_common(1)[0][0]
    return activity, max(segment.confidence for segment in segments if segment.activity == activity)
