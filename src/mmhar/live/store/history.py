"""Reading what a state folder holds, whether the service is running or not."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from mmhar.errors import InputError
from mmhar.live.names import safe_name
from mmhar.live.states import SensorEvent
from mmhar.live.store import database
from mmhar.live.store.clips import CLIPS
from mmhar.live.store.marks import file_clip
from mmhar.live.store.records import MAX_SPAN_S, Span
from mmhar.live.store.summary import DaySummary
from mmhar.results import Place

_EVENTS = "SELECT body, clip, mark FROM events"
_ENDS = ("min", "max")


@dataclass(frozen=True)
class StoredEvent:
    """An event of history. One that raised an alarm may have a clip, and a mark."""

    event: SensorEvent
    clip: Path | None = None
    clip_alarm_s: float | None = None  # When the alarm was raised, from the clip's first frame,
    position: Place | None = None  # and where.
    mark: bool | None = None  # Whether a person says that the alarm was true.

    def to_dict(self) -> dict[str, Any]:
        """As `mmhar history --json` prints it."""
        return vars(self.event) | {"clip": self.clip and str(self.clip), "mark": self.mark}


class History:
    """Any thread may use it. Days are in local time."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).absolute()

    def sensors(self) -> list[str]:
        """The names of the sensors that have used this folder."""
        with database.opened(self.folder) as connection:
            return sorted(database.read_sensors(connection))

    def days(self, sensor: str | None = None) -> list[date]:
        """Each day from the newest that has history back to the oldest."""
        with database.opened(self.folder) as connection:
            moments = [connection.execute(f"SELECT {end}(at) FROM events").fetchone()[0] for end in _ENDS]
            for name, end in product([sensor] if sensor else database.read_sensors(connection), _ENDS):
                query = f"SELECT {end}(start) FROM spans WHERE sensor = ?"
                moments += connection.execute(query, (safe_name(name),)).fetchone()
        known = [date.fromtimestamp(moment).toordinal() for moment in moments if moment is not None]
        return [date.fromordinal(day) for day in range(max(known), min(known) - 1, -1)] if known else []

    def events(self, day: date | None = None, sensor: str | None = None) -> list[StoredEvent]:
        """The events of one day and one sensor, or of all, oldest first."""
        return list(self.each_event(day, sensor))

    def each_event(
        self, day: date | None = None, sensor: str | None = None, of_alarms: bool = False
    ) -> Iterator[StoredEvent]:
        """`events`, one at a time. With `of_alarms`, only those that raise, confirm or end an alarm."""
        query = f"""{_EVENTS} WHERE at >= ?1 AND at < ?2 AND (?3 IS NULL OR sensor = ?3)
            AND (NOT ?4 OR json_extract(body, '$.alarm') IS NOT NULL) ORDER BY at, number"""
        with database.opened(self.folder) as connection:
            for row in connection.execute(query, (*_limits(day), sensor and safe_name(sensor), of_alarms)):
                yield self._stored(*row)

    def spans(self, day: date, sensor: str) -> list[Span]:
        """A sensor's spans, cut to one day, in order of their starts."""
        query = """
            SELECT kind, name, person, max(start, ?1), min(end, ?2), speed
            FROM spans WHERE sensor = ?3 AND start >= ?1 - ?4 AND start < ?2 AND end >= ?1 ORDER BY start"""
        with database.opened(self.folder) as connection:
            return [
                Span(*row)
                for row in connection.execute(query, (*_limits(day), safe_name(sensor), MAX_SPAN_S))
            ]

    def summary(self, day: date, sensor: str) -> DaySummary:
        """One sensor's day in a few figures."""
        alarms = (each.event for each in self.each_event(day, sensor, of_alarms=True))
        return DaySummary.of(self.spans(day, sensor), alarms)

    def mark(self, event_id: str, is_true: bool | None) -> Path | None:
        """Say whether an alarm was true, or with None take that back. The start of its id is enough.

        Returns the data set that its clip has joined, if there is something to learn from it.
        """
        with database.opened(self.folder) as connection:
            rows = connection.execute(
                f"{_EVENTS} WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", (event_id,)
            ).fetchall()
            if len(rows) != 1:
                raise InputError(f"{'several events have' if rows else 'no event has'} the id {event_id!r}")
            stored = self._stored(*rows[0])
            event = stored.event
            if event.alarm != event.id:
                raise InputError(
                    f"{event_id!r} is an event `{event.type}`; mark the one that raised an alarm"
                )
            joined = file_clip(self.folder, event, stored.clip, stored.clip_alarm_s, stored.position, is_true)
            connection.execute("UPDATE events SET mark = ? WHERE id = ?", (is_true, event.id))
        return joined

    def _stored(self, body: str, clip: str | None, mark: int | None) -> StoredEvent:
        event, is_true = database.parse_event(body), None if mark is None else bool(mark)
        facts = json.loads(clip) if clip else None
        if not facts or not (path := self.folder / CLIPS / facts["file"]).exists():
            return StoredEvent(event, mark=is_true)
        return StoredEvent(
            event, path, facts["alarm_s"], facts["position"] and tuple(facts["position"]), is_true
        )


def _limits(day: date | None) -> tuple[float, float]:
    if day is None:
        return -math.inf, math.inf
    midnight = datetime.combine(day, time())
    return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
