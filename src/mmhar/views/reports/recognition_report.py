"""The HTML report of `recognize`: a top view, and each person's height and activities over time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mmhar.recording import Array
from mmhar.results import Event, Person, Result
from mmhar.views.palette import activity_colour, person_colour
from mmhar.views.plotting import as_data_url, plain_style, write_page
from mmhar.views.wording import clock

# What keeps the report of a long day, or of a large folder, readable.
_MOST_PICTURES, _MOST_LANES, _MOST_PATH_POINTS, _MOST_ROWS, _MOST_SEGMENTS = 50, 8, 3000, 30, 24


@dataclass(frozen=True)
class Section:
    name: str
    result: Result
    notes: Sequence[str] = ()


def write_recognition_report(path: Path, sections: Sequence[Section]) -> None:
    with plain_style():
        shown = [
            vars(section)
            | {
                "picture": index < _MOST_PICTURES
                and section.result.people
                and as_data_url(draw(section.result)),
                "people": _listed_people(section.result.people),
                "events": _listed_events(section.result.events),
            }
            for index, section in enumerate(sections)
        ]
    write_page(
        path,
        "recognition.html",
        sections=shown,
        clock=clock,
        most_lanes=_MOST_LANES,
        most_segments=_MOST_SEGMENTS,
    )


def _listed_people(people: Sequence[Person]) -> Sequence[Person]:
    """Of many visits, those with a fall and then the longest, in order of time."""
    if len(people) <= _MOST_LANES:
        return people
    ranked = sorted(people, key=lambda person: (person.activity != "fall", person.start_s - person.end_s))
    return sorted(ranked[:_MOST_ROWS], key=lambda person: person.start_s)


def _listed_events(events: Sequence[Event]) -> Sequence[Event]:
    return [event for event in events if len(events) <= _MOST_ROWS or event.type not in ("entered", "left")]


def draw(result: Result) -> Figure:
    lanes = _lanes(result.people)
    figure = Figure((11.5, max(3.8, 1.0 + 1.05 * len(lanes))), layout="constrained")
    columns = figure.add_gridspec(1, 2, width_ratios=(1, 1.9))
    left, right = figure.add_subfigure(columns[0]), figure.add_subfigure(columns[1])
    _top_view(left.subplots(), result)
    unit, seconds = (
        ("h", 3600) if result.duration_s > 7200 else ("min", 60) if result.duration_s > 600 else ("s", 1)
    )
    panels = right.subplots(len(lanes), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, people in zip(panels, lanes, strict=True):
        _lane(axes, people, result, seconds)
    panels[0].set_title("Height of the body's centre (m), and activity", loc="left")
    panels[-1].set(xlabel=f"time ({unit})", xlim=(0, max(result.duration_s, 0.1) / seconds))
    activities = sorted({segment.activity for person in result.people for segment in person.segments})
    patches = [Patch(color=activity_colour(name), alpha=0.6) for name in activities]
    right.legend(
        patches,
        activities,
        loc="outside lower center",
        ncols=9,
        frameon=False,
        columnspacing=1,
        handlelength=1,
    )
    return figure


def _lanes(people: Sequence[Person]) -> list[list[Person]]:
    """A lane each for a few people; where there are many, visits that do not overlap share one."""
    if len(people) <= _MOST_LANES:
        return [[person] for person in people]
    lanes: list[list[Person]] = []
    for person in sorted(people, key=lambda one: one.start_s):
        free = [lane for lane in lanes if lane[-1].end_s <= person.start_s]
        if free or len(lanes) == _MOST_LANES:
            (free or lanes[-1:])[0].append(person)
        else:
            lanes.append([person])
    return lanes


def _thinned(person: Person, result: Result) -> Array:
    return person.path[:: max(round(10 * result.duration_s / _MOST_PATH_POINTS), 1)]


def _top_view(axes: Axes, result: Result) -> None:
    few = len(result.people) <= _MOST_LANES
    for person in result.people:
        path, colour = _thinned(person, result), person_colour(person.id)
        axes.plot(path[:, 1], path[:, 2], color=colour, linewidth=1.4 if few else 0.5, alpha=0.8)
        if few:
            badge = {"boxstyle": "circle", "color": colour}
            axes.text(person.x, person.y, str(person.id), color="white", ha="center", va="center", bbox=badge)
    paths = {person.id: person.path for person in result.people}
    for event in result.events:
        if event.type == "fall" and len(path := paths[event.person]):
            place = path[np.abs(path[:, 0] - event.time_s).argmin()]
            axes.plot(
                place[1], place[2], "x", color=activity_colour("fall"), markersize=20, markeredgewidth=3
            )
    axes.plot(0, 0, "k^")
    axes.annotate("radar", (0, 0), (8, -3), textcoords="offset points")
    axes.update_datalim([(-1.5, 0), (1.5, 3)])
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_title("From above", loc="left")
    axes.set_aspect("equal", "datalim")
    axes.grid(alpha=0.25)


def _lane(axes: Axes, people: list[Person], result: Result, seconds: int) -> None:
    spans = defaultdict(list)
    for person in people:
        path = _thinned(person, result)
        axes.plot(path[:, 0] / seconds, path[:, 3], color="#222", linewidth=1.1)
        for segment in person.segments:
            length_s = segment.end_s - segment.start_s
            spans[segment.activity].append((segment.start_s / seconds, length_s / seconds))
            if length_s > 0.009 * (len(segment.activity) + 1) * result.duration_s:
                middle = (segment.start_s + length_s / 2) / seconds
                style = {
                    "ha": "center",
                    "va": "top",
                    "fontsize": 7.5,
                    "transform": axes.get_xaxis_transform(),
                }
                axes.text(middle, 0.98, segment.activity, **style)  # type: ignore[arg-type]
    for activity, own in spans.items():
        colour = activity_colour(activity)
        axes.broken_barh(
            own, (0, 1), transform=axes.get_xaxis_transform(), color=colour, alpha=0.6, linewidth=0
        )
    ids = {person.id for person in people}
    falls = [
        event.time_s / seconds for event in result.events if event.type == "fall" and event.person in ids
    ]
    axes.plot(
        falls, [0.92] * len(falls), "v", color="#900", markersize=9, transform=axes.get_xaxis_transform()
    )
    axes.margins(y=0.25)
    alone = len(people) == 1
    name = f"person {people[0].id}" if alone else f"{len(people)} visits"
    axes.set_ylabel(name, color=person_colour(people[0].id) if alone else "black", fontweight="bold")
