"""A recognised recording as the player sees it: any moment of it."""

from datetime import datetime

import numpy as np

from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Recording
from mmhar.results import Person, Segment
from mmhar.room import Room
from mmhar.views.drawing.room_picture import GLOW_S, TRAIL_S, Figure, Floor, Scene, guess_floor
from mmhar.views.drawing.time_scale import TimeScale
from mmhar.views.summaries import Episode, episodes_of

_MOST_POINTS_MEASURED = 100_000


class Review:
    """Visitors can share one, as playing does not change it. `started` is the first frame's clock time."""

    def __init__(
        self, recording: Recording, recognizer: Recognizer, room: Room, started: datetime | None = None
    ) -> None:
        self.recording, self.room = recording, room
        self.times = recording.times - recording.times[0]
        self.owners = recognizer.push(recording).owners
        result = recognizer.finish()
        self.people = sorted(result.people, key=lambda person: person.id)
        self.episodes = episodes_of(result)
        self.duration_s = max(result.duration_s, 0.1)
        self.scale = TimeScale(started, self.duration_s)
        self._floor = self._measure_floor()

    def people_at(self, time_s: float) -> list[Person]:
        """Who is there."""
        return [person for person in self.people if person.start_s <= time_s <= person.end_s]

    def episodes_at(self, time_s: float) -> list[Episode]:
        """Who is down."""
        return [episode for episode in self.episodes if episode.start_s <= time_s < episode.end_s]

    def scene_at(self, time_s: float) -> Scene:
        """The room with the last moment's points, and the last seconds' trails."""
        span = self._points_between(*np.searchsorted(self.times, [time_s - GLOW_S, time_s], side="right"))
        return Scene(
            self._floor,
            self.room,
            self.recording.mount.height_m if self.recording.mount else 0.0,
            self.recording.points[span, :3],
            self.owners[span],
            [_figure(person, time_s) for person in self.people_at(time_s)],
            [episode.place for episode in self.episodes_at(time_s) if episode.place],
        )

    def alone(self, person_id: int, start: int, stop: int) -> Recording:
        """Frames `start` up to `stop` without other people, whose labels nobody has checked."""
        clip, owners = self.recording.frames(start, stop), self.owners[self._points_between(start, stop)]
        return clip if np.isin(owners, (0, person_id)).all() else clip.select(owners == person_id)

    def _points_between(self, start: int, stop: int) -> slice:
        return slice(self.recording.offsets[start], self.recording.offsets[stop])

    def _measure_floor(self) -> Floor:
        rows = np.flatnonzero(self.owners) if self.owners.any() else np.arange(len(self.owners))
        xyz = self.recording.points[rows[:: len(rows) // _MOST_POINTS_MEASURED + 1], :3]
        floor = Floor(z=0.0 if self.recording.mount else guess_floor(xyz)).including_zones(self.room)
        for person in self.people:
            floor = floor.including(person.path[:, 1:3])
        return floor.including(np.percentile(xyz, [2, 98], axis=0)) if len(xyz) else floor


def segment_at(person: Person, time_s: float) -> Segment:
    """What the person is doing, or did last."""
    whole_stay = Segment(person.activity, person.start_s, person.end_s, person.confidence)
    segments = person.segments or (whole_stay,)
    return next((each for each in segments if time_s < each.end_s), segments[-1])


def _figure(person: Person, time_s: float) -> Figure:
    start, stop = np.searchsorted(person.path[:, 0], [time_s - TRAIL_S, time_s], side="right")
    trail = person.path[max(0, min(start, stop - 1)) : max(stop, 1), 1:]
    place = None if len(trail) else (person.x, person.y)
    return Figure(person.id, segment_at(person, time_s).activity, trail, place)
