"""A recognised recording as the viewer sees it: any moment of it, its timeline, and corrected labels."""

from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import write
from mmhar.formats.dataset import Row
from mmhar.live.names import printable
from mmhar.live.recording.takes import existing_rows, list_take, new_take_path, split_label
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Array, Recording
from mmhar.results import Event, Person, Segment
from mmhar.views.palette import activity_colour, person_colour
from mmhar.views.web.viewer_stage import ALARM, GLOW_S, TRAIL_S, Figure, block

_LEAD_IN_S = 3.0  # Saved ahead of a corrected segment, so that the tracker has found the person by then.
_MAX_LANES = 8


class Review:
    def __init__(self, recording: Recording, recognizer: Recognizer, source: str) -> None:
        self.recording, self.source = recording, printable(source)
        self.times = recording.times - recording.times[0]
        self.owners = recognizer.push(recording).owners
        self.result = recognizer.finish()
        self._people = sorted(self.result.people, key=lambda person: person.id)
        self.falls = [self._in_hindsight(event) for event in self.result.events if event.type == "fall"]
        self.falls.sort(key=lambda fall: fall.time_s)
        recoveries = [event for event in self.result.events if event.type == "recovered"]
        self._downs_and_ups = sorted(self.falls + recoveries, key=lambda event: event.time_s)
        self._corrected: dict[tuple[int, Segment], str] = {}

    def people_at(self, time_s: float) -> list[Person]:
        return [person for person in self._people if person.start_s <= time_s <= person.end_s]

    def points_at(self, time_s: float) -> tuple[Array, Array]:
        """The positions and owners of the last moment's points."""
        span = self._points_between(*np.searchsorted(self.times, [time_s - GLOW_S, time_s], side="right"))
        return self.recording.points[span, :3], self.owners[span]

    def figures_at(self, time_s: float) -> list[Figure]:
        figures = []
        for person in self.people_at(time_s):
            start, stop = np.searchsorted(person.path[:, 0], [time_s - TRAIL_S, time_s], side="right")
            trail = person.path[max(0, min(start, stop - 1)) : max(stop, 1), 1:]
            activity = self.label_of(person, segment_at(person, time_s))
            figures.append(Figure(person.id, activity, self._is_down(person, time_s), trail))
        return figures

    def label_of(self, person: Person, segment: Segment) -> str:
        return self._corrected.get((person.id, segment), segment.activity)

    def correct(self, person: Person, segment: Segment, label: str, folder: Path) -> Path:
        """Save one person's segment as a labelled clip in the data set at `folder`."""
        labels = split_label(label)
        if len(labels) > 1:
            raise InputError("a segment belongs to one person, so its label cannot hold a +")
        start, stop = np.searchsorted(self.times, [segment.start_s - _LEAD_IN_S, segment.end_s])
        start_s = max(0.0, round(segment.start_s - float(self.times[start]), 3))
        end_s = round(segment.end_s - float(self.times[start]), 3)
        # Segments that share `event` overlap, so a split by that column keeps them together.
        groups = {"event": self.source, "segment": f"person {person.id} at {segment.start_s:.1f} s"}
        earlier = (row for row in existing_rows(folder) if groups.items() <= row.groups.items())
        if row := next(earlier, None):
            row = replace(row, labels=labels)
        else:
            path = new_take_path(folder, [Path(self.source).stem])
            write(self._alone(person, start, stop), path)
            row = Row(path, labels, start_s, end_s, groups)
        list_take(folder, row)
        self._corrected[person.id, segment] = labels[0]
        return row.path

    def timeline_html(self, time_s: float) -> str:
        """A lane of activities for each of the people nearest in time, with falls marked."""
        nearest = sorted(self._people, key=lambda each: max(each.start_s - time_s, time_s - each.end_s, 0))
        people = sorted(nearest[:_MAX_LANES], key=lambda person: person.id)
        labels = dict.fromkeys(self.label_of(each, part) for each in people for part in each.segments)
        legend = " ".join(
            '<span style="display:inline-block;margin-right:6px">'
            f'<span style="color:{activity_colour(label)}">&#9632;</span> {escape(printable(label))}</span>'
            for label in labels
        )
        return block("".join(self._lane(person, time_s) for person in people)) + block(
            legend, "font-size:12px"
        )

    def _lane(self, person: Person, time_s: float) -> str:
        def bar(start_s: float, end_s: float, style: str) -> str:
            left, width = (100 * each / (self.result.duration_s or 1) for each in (start_s, end_s - start_s))
            place = f"position:absolute;top:0;bottom:0;left:{left:.2f}%;width:{width:.2f}%"
            return f'<div style="{place};{style}"></div>'

        bars = [
            bar(each.start_s, each.end_s, f"background:{activity_colour(self.label_of(person, each))}")
            for each in person.segments
        ]
        mark = f"background:{ALARM};min-width:4px;top:-2px;bottom:-2px"
        bars += [bar(fall.time_s, fall.time_s, mark) for fall in self.falls if fall.person == person.id]
        bars.append(bar(time_s, time_s, "background:black;min-width:2px"))
        return (
            f'<div style="display:flex;gap:6px;margin:4px 0;line-height:16px">'
            f'<b style="color:{person_colour(person.id)};min-width:18px">{person.id}</b>'
            f'<div style="position:relative;flex:1;background:#f1f3f5">{"".join(bars)}</div></div>'
        )

    def _is_down(self, person: Person, time_s: float) -> bool:
        past = [each for each in self._downs_and_ups if each.person == person.id and each.time_s <= time_s]
        return bool(past) and past[-1].type == "fall"

    def _in_hindsight(self, fall: Event) -> Event:
        """An event is raised with a delay; this moves it to the middle of the fall itself."""
        segments = (part for each in self._people if each.id == fall.person for part in each.segments)
        before = [part for part in segments if part.activity == "fall" and part.start_s <= fall.time_s]
        middle_s = (before[-1].start_s + before[-1].end_s) / 2 if before else fall.time_s
        return replace(fall, time_s=min(fall.time_s, middle_s))

    def _points_between(self, start: int, stop: int) -> slice:
        return slice(self.recording.offsets[start], self.recording.offsets[stop])

    def _alone(self, person: Person, start: int, stop: int) -> Recording:
        """These frames without other people, whose labels nobody has checked."""
        clip, owners = self.recording.frames(start, stop), self.owners[self._points_between(start, stop)]
        return clip if np.isin(owners, (0, person.id)).all() else clip.select(owners == person.id)


def segment_at(person: Person, time_s: float) -> Segment:
    return next((each for each in person.segments if time_s < each.end_s), person.segments[-1])
