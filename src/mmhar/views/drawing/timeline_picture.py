"""Lanes of coloured bars over a time axis."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from mmhar.recording import Array
from mmhar.results import Person
from mmhar.views.drawing.time_scale import TimeScale
from mmhar.views.markup import render

Span = tuple[float, float]

FEW_PEOPLE = 8  # Up to so many have a lane each, and can be taken for people rather than visits.
_COLUMNS = 2000  # Finer detail is merged, so that a day's picture is no larger than an hour's.
_MOST_NAMED_LANES = 12
_NAME_SHARE = 0.09  # Of the width: what a visit's number takes on a phone.
_WORD_SHARE = 0.03  # A narrower bar cannot hold its word on any screen.


@dataclass(frozen=True)
class Bar:
    """A stretch of time, coloured by its label."""

    label: str
    start_s: float
    end_s: float


@dataclass
class Lane:
    """One row. `names` are (time, person) badges, `alarms` are times, and `heights` are (n, 2) curves."""

    title: str = ""
    bars: list[Bar] = field(default_factory=list)
    names: list[tuple[float, int]] = field(default_factory=list)
    alarms: list[float] = field(default_factory=list)
    heights: list[Array] = field(default_factory=list)
    people: list[Person] = field(default_factory=list)


def lanes_of(people: Sequence[Person], window: Span, alarms: Iterable[tuple[float, int]] = ()) -> list[Lane]:
    """Lanes that hold every visit in `window`. `alarms` are pairs of a time and a person.

    Visits that follow each other share a lane, where that leaves room for the number of each.
    """
    start_s, end_s = window
    name_s = _NAME_SHARE * (end_s - start_s)
    is_few = len(people) <= FEW_PEOPLE
    lanes: list[Lane] = []
    for person in sorted(people, key=lambda each: (each.id,) if is_few else (each.start_s, each.id)):
        if not is_few and (person.end_s < start_s or person.start_s > end_s):
            continue
        name_at_s = min(max(person.start_s, start_s), end_s)
        free = [] if is_few else [lane for lane in lanes if lane.people[-1].end_s <= person.start_s]
        roomy = [lane for lane in free if lane.names[-1][0] + name_s <= name_at_s]
        if not roomy and (not free or len(lanes) < _MOST_NAMED_LANES):
            lanes.append(Lane())
            roomy = lanes[-1:]
        lane = (roomy or free)[0]
        lane.people.append(person)
        lane.bars += [Bar(each.activity, *each.span) for each in person.segments]
        if roomy:
            lane.names.append((name_at_s, person.id))
    lanes = lanes or [Lane()]
    lane_of = {person.id: lane for lane in lanes for person in lane.people}
    for time_s, person_id in alarms:
        lane_of.get(person_id, lanes[0]).alarms.append(time_s)
    return lanes


def draw_timeline(lanes: Sequence[Lane], window: Span, scale: TimeScale, legend: bool = True) -> Markup:
    """The part of the lanes that lies in `window`, with its axis."""
    window = window[0], max(window[1], window[0] + 0.1)
    curves = [curve[:, 1] for lane in lanes for curve in lane.heights if len(curve)]
    heights = _height_range(np.concatenate(curves)) if curves else None
    drawn = [_draw_lane(lane, window, heights) for lane in lanes]
    return render(
        "timeline.html",
        lanes=drawn,
        ticks=[(_percent(time_s, window), text) for time_s, text in scale.ticks(*window)],
        columns=_COLUMNS,
        heights=heights,
        labels=sorted({label for lane in drawn for label in lane["shapes"]}) if legend else None,
        has_alarms=any(lane["alarms"] for lane in drawn),
        unnamed=sum(len(lane.people) - len(lane.names) for lane in lanes),
    )


def _draw_lane(lane: Lane, window: Span, heights: Span | None) -> dict[str, Any]:
    columns: dict[str, set[tuple[int, int]]] = defaultdict(set)
    words = []
    for bar in lane.bars:
        if bar.end_s >= window[0] and bar.start_s <= window[1]:
            left, right = (min(max(_percent(each, window), 0), 100) for each in (bar.start_s, bar.end_s))
            first, last = round(left * _COLUMNS / 100), round(right * _COLUMNS / 100)
            columns[bar.label].add((first, max(last - first, 2)))
            if right - left >= 100 * _WORD_SHARE:
                words.append((left, round(right - left, 2), bar.label))
    shapes = {
        label: "".join(f"M{first} 0h{width}v100h-{width}z" for first, width in sorted(columns[label]))
        for label in sorted(columns, key=lambda label: label == "fall")  # Nothing may cover a fall.
    }
    return {
        "title": lane.title,
        "shapes": shapes,
        "words": words,
        "names": [(_percent(time_s, window), person) for time_s, person in lane.names],
        "alarms": [_percent(time_s, window) for time_s in lane.alarms if window[0] <= time_s <= window[1]],
        "curve": "".join(_curve(each, window, heights) for each in lane.heights) if heights else "",
    }


def _height_range(heights: Array) -> Span:
    low, high = np.percentile(heights, [0.2, 99.8])
    return float(np.floor(2 * low - 0.2) / 2), float(np.ceil(2 * high + 0.6) / 2)


def _curve(curve: Array, window: Span, heights: Span) -> str:
    columns = np.interp(curve[:, 0], window, (0, _COLUMNS)).round().astype(int)
    columns, firsts = np.unique(columns, return_index=True)
    levels = np.interp(curve[firsts, 1], heights, (100, 0))
    return "M" * bool(len(curve)) + " ".join(f"{x} {y:.0f}" for x, y in zip(columns, levels, strict=True))


def _percent(time_s: float, window: Span) -> float:
    return round(100 * (time_s - window[0]) / (window[1] - window[0]), 2)
