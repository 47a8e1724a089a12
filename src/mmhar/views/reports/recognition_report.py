"""The HTML report of `recognize`: a view from above, and each person's height and activities over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from mmhar.results import Result
from mmhar.views.drawing.room_picture import Figure, Floor, Scene, draw_room
from mmhar.views.drawing.time_scale import TimeScale
from mmhar.views.drawing.timeline_picture import FEW_PEOPLE, draw_timeline, lanes_of
from mmhar.views.plotting import write_page
from mmhar.views.summaries import Episode, episodes_of, time_in_activities
from mmhar.views.wording import counted, duration

_MOST_ROWS = 30  # Further rows are folded away until the reader opens them.
_MOST_PATH_POINTS = 6000


@dataclass(frozen=True)
class Section:
    """One file: its result, or else the `error`. `started` is the clock time of its first frame, if known."""

    name: str
    result: Result | None
    notes: Sequence[str] = ()
    error: str = ""
    started: datetime | None = None


def write_recognition_report(path: Path, sections: Sequence[Section]) -> None:
    """Write one self-contained page that leaves no file, visit or event out."""
    write_page(
        path,
        "recognition.html",
        sections=[vars(section) | _describe(section) for section in sections],
        time_in_activities=time_in_activities,
        most_rows=_MOST_ROWS,
    )


def _describe(section: Section) -> dict[str, Any]:
    result = section.result
    if result is None:
        return {"alarms": ()}
    scale, alarms = TimeScale(section.started, result.duration_s), episodes_of(result)
    is_few = len(result.people) <= FEW_PEOPLE
    count = counted(len(result.people), *(("person", "people") if is_few else ("visit",)))
    start = f" from {scale.date_text()}" if section.started else ""
    kinds = Counter(alarm.type for alarm in alarms)
    verdict = [counted(kinds["fall"], "fall") if kinds["fall"] else "no falls"]
    verdict += [f"someone lay on the floor {counted(kinds['on_floor'], 'time')}"] * bool(kinds["on_floor"])

    alarmed = {alarm.person for alarm in alarms}
    ranked = sorted(
        result.people, key=lambda person: (person.id not in alarmed, person.start_s - person.end_s)
    )
    cut = max(_MOST_ROWS, len(alarmed))
    listed, others = (sorted(part, key=lambda person: person.id) for part in (ranked[:cut], ranked[cut:]))
    return {
        "scale": scale,
        "alarms": alarms,
        "noun": "Person" if is_few else "Visit",
        "headline": f"{duration(result.duration_s)}{start}; {count if result.people else 'nobody is there'}",
        "verdict": ", ".join(verdict),
        "plan": result.people and _plan(result, alarms),
        "timeline": result.people and _timeline(result, alarms, scale),
        "listed": listed,
        "others": others,
        "notable_events": [event for event in result.events if event.type not in ("entered", "left")],
    }


def _plan(result: Result, alarms: Sequence[Episode]) -> Markup:
    stride = sum(len(person.path) for person in result.people) // _MOST_PATH_POINTS + 1
    figures = [Figure(each.id, "", each.path[::stride, 1:], (each.x, each.y)) for each in result.people]
    places = np.concatenate([[each.place for each in figures], *(each.trail[:, :2] for each in figures)])
    return draw_room(
        Scene(
            Floor().including(places), figures=figures, alarms=[each.place for each in alarms if each.place]
        )
    )


def _timeline(result: Result, alarms: Sequence[Episode], scale: TimeScale) -> Markup:
    window = 0.0, result.duration_s
    lanes = lanes_of(result.people, window, [(alarm.raised_s, alarm.person) for alarm in alarms])
    for lane in lanes:
        lane.heights = [person.path[:, [0, 3]] for person in lane.people]
    return draw_timeline(lanes, window, scale)
