"""One sensor's day in a few figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

from mmhar.live.states import ALARM_TYPES, SensorEvent
from mmhar.live.store.records import Span

SHORTEST_WALK_S = 2.0  # A shorter one is all starting and stopping.
_SHOWN_ACTIVITIES = {"walk": "Walking", "standing": "Standing", "sitting": "Sitting", "lying": "Lying"}


@dataclass(frozen=True)
class DaySummary:
    """A time is how long at least one person was there or did that, so a visitor does not double it."""

    watched_s: float  # How long the sensor was available. Of the rest of the day nothing is known.
    present_s: float
    activities_s: dict[str, float]
    zones_s: dict[str, float]
    times_out_of_bed: int | None  # None if the sensor has no bed.
    walking_speed_mps: float | None  # The median over the day's walks.
    stand_up_s: float | None  # The median time that standing up took.
    alarms: dict[str, int]

    @classmethod
    def of(cls, spans: Sequence[Span], events: Iterable[SensorEvent]) -> Self:
        """Sum up one sensor's spans, which are in order of their starts, and its events."""
        kinds: dict[str, list[Span]] = defaultdict(list)
        for span in spans:
            kinds[span.kind].append(span)
        walks = [each for each in kinds["activity"] if each.end - each.start >= SHORTEST_WALK_S]
        speeds = [each.speed_mps for each in walks if each.speed_mps]
        rises_s = [each.end - each.start for each in kinds["activity"] if each.name == "stand_up"]
        return cls(
            _covered_s(kinds["watched"]),
            _covered_s(kinds["activity"]),
            _covered_by_name(kinds["activity"]),
            _covered_by_name(kinds["zone"]),
            len(kinds["bed_exit"]) if kinds["bed"] else None,
            round(median(speeds), 2) if speeds else None,
            round(median(rises_s), 1) if rises_s else None,
            dict(Counter(event.type for event in events if event.type in ALARM_TYPES)),
        )

    def rows(self) -> list[tuple[str, str]]:
        """A heading and a text for each figure."""
        rows = [("Watched", _duration(self.watched_s))]
        if self.watched_s:
            rows.append(("Someone present", _duration(self.present_s)))
            for name, heading in _SHOWN_ACTIVITIES.items():
                rows.append((heading, _duration(self.activities_s.get(name, 0))))
            rows += [(f"In zone {name}", _duration(seconds)) for name, seconds in self.zones_s.items()]
            if self.times_out_of_bed is not None:
                rows.append(("Times out of bed", str(self.times_out_of_bed)))
            speed, rise_s = self.walking_speed_mps, self.stand_up_s
            rows.append(("Walking speed", "not seen" if speed is None else f"{speed:.2f} m/s"))
            rows.append(("Standing up takes", "not seen" if rise_s is None else f"{rise_s:.1f} s"))
        alarms = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in self.alarms.items())
        return [*rows, ("Alarms", alarms or ("none" if self.watched_s else "unknown"))]


def _covered_s(spans: Iterable[Span]) -> float:
    total_s, reached_s = 0.0, 0.0
    for span in spans:
        total_s += max(0.0, span.end - max(span.start, reached_s))
        reached_s = max(reached_s, span.end)
    return round(total_s, 1)


def _covered_by_name(spans: Iterable[Span]) -> dict[str, float]:
    named: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        named[span.name].append(span)
    return {name: _covered_s(named[name]) for name in sorted(named)}


def _duration(seconds: float) -> str:
    if round(seconds) < 120:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
