"""Everything that the service knows of one sensor."""

import logging
import math
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from mmhar.errors import InputError
from mmhar.live.site import Site
from mmhar.live.sources.channel import Channel, Status
from mmhar.live.states import CARE_ALARMS, SensorAlarm, SensorEvent, SensorState
from mmhar.live.store.records import SavedSensor
from mmhar.live.watching.care import Bed, Stillness, beds_in
from mmhar.live.watching.diary import Diary
from mmhar.live.watching.room_alarms import RoomAlarms
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Array, Recording
from mmhar.results import Event, Place

log = logging.getLogger(__name__)

OBSERVE_S = 0.2  # How often the bed and the diary look at the people.
_MOVED = "it seems to have moved; check its mount and zones"
_NO_HEIGHT = "its points have no height, so falls go unseen"
_LEARNED_ROOM = "tracker"  # Its key in a snapshot.


class Watch:
    """Its methods gather events, and `report` hands them over with the state that they led to.

    A replay has no clock of its own, so its first frame is taken to be at `started_s`, in Unix seconds.
    """

    def __init__(
        self, channel: Channel, model: Model, site: Site, room_alarms: RoomAlarms, started_s: float
    ) -> None:
        self.channel = channel
        self.fault = ""
        self.diary: Diary | None = None  # Set by whoever keeps history.
        self._model, self._site, self._room_alarms = model, site, room_alarms
        self._replay_start_s = started_s if channel.settings.is_replay else None
        self._recognizer = self._new_recognizer()
        self._saved: SavedSensor | None = None
        self._knows_falls = "fall" in model.labels
        self._has_seen_someone = False
        self._time_s = 0.0
        self._events: list[SensorEvent] = []
        self._frames: tuple[Recording | None, Array | None] = None, None
        self._unavailable_since_s: float | None = None
        self._is_lost = self._has_moved = False
        self._moves = 0
        self._bed, self._stillness = Bed(), Stillness()
        self._observed_s = -math.inf
        self._alarmed_exit = 0  # The last time out of bed that raised an alarm.

    @property
    def alarms(self) -> dict[str, SensorAlarm]:
        """The alarms that stand, by the recognizer's id for them or, for a care alarm, by its type."""
        return self._room_alarms.of(self.channel.name)

    @property
    def clock_s(self) -> float:
        """The time of the newest frame, in Unix seconds."""
        return time.time() if self._replay_start_s is None else self._replay_start_s + self._time_s

    @property
    def is_overdue(self) -> bool:
        """Whether the sensor has now been unavailable for long enough to report it as lost."""
        since_s = self._unavailable_since_s
        return (
            not self._is_lost
            and since_s is not None
            and time.monotonic() - since_s >= self._site.lost_after_s
        )

    def push(self, piece: Recording) -> None:
        """Recognise the next frames."""
        channel = self.channel
        try:
            if channel.mount:
                piece = piece.mounted(channel.mount)
            update = self._recognizer.push(piece)
        except Exception as error:  # Whatever one sensor sends, the others must go on.
            fault = str(error) if isinstance(error, InputError) else f"recognition failed: {error!r}"
            if fault != self.fault:
                log.error("%s is unavailable: %s", channel.name, fault)
            channel.counts["unrecognised"] += piece.frame_count
            self.fault = fault
            self._start_again(self._saved)
            return
        self._time_s, self._frames = update.time_s, (piece, update.owners)
        if len(piece.points):  # An empty frame passes even where no other can.
            self.fault = ""
        self._take(update.events)
        if update.sensor_moves > self._moves:
            self._has_moved = True
            self._events.append(self._event("sensor_moved"))
            log.warning("%s: %s", channel.name, _MOVED)
        self._moves = update.sensor_moves
        if self._status == "available":
            if channel.settings.no_movement_s:
                self._mind_movement(piece, update.owners, channel.settings.no_movement_s)
            if abs((clock_s := self.clock_s) - self._observed_s) >= OBSERVE_S:
                self._observe(clock_s)

    def flush(self) -> None:
        """Raise what is still pending. No frames may follow."""
        self._take(self._recognizer.flush().events)
        if self.diary and self._status == "available" and self._replay_start_s:
            self._observe(self.clock_s)

    def clear(self, alarm_ids: Collection[str]) -> None:
        """End those of these alarms that this sensor holds."""
        keys = [key for key, alarm in self.alarms.items() if alarm.id in alarm_ids]
        for key in keys:
            self._alarm_event(key, "cleared", self.alarms[key].person)
        self._take(self._recognizer.clear([int(key) for key in keys if key.isdecimal()]))
        self._stillness.still_s = 0.0

    def apply_zones(self) -> None:
        """Use the zones that the channel has now."""
        self._recognizer.room = self.channel.room

    def snapshot(self) -> dict[str, Any]:
        """The recognizer's alarms, occupants and learned room."""
        return self._recognizer.snapshot()

    def save(self, with_room: bool = False) -> SavedSensor:
        """What `restore` needs. Unless `with_room`, it has the learned room as that was last saved."""
        channel = self.channel
        snapshot = self._recognizer.snapshot(room=with_room or self._saved is None)
        learned_room = snapshot.pop(_LEARNED_ROOM, None) or (
            self._saved.learned_room if self._saved else None
        )
        self._saved = SavedSensor(
            channel.name,
            channel.room_name,
            channel.settings.source or "",
            asdict(channel.mount) if channel.mount else None,
            time.time(),
            self._time_s,
            dict(self.alarms),
            snapshot,
            learned_room,
        )
        return self._saved

    def restore(self, saved: SavedSensor) -> None:
        """Go on from an earlier run."""
        for key, alarm in saved.alarms.items():
            self._room_alarms.restore(key, alarm)
        if saved.mount == (asdict(self.channel.mount) if self.channel.mount else None):
            self._start_again(saved)
        else:
            log.warning("%s has a new mount, so it learns its room afresh", self.channel.name)
            self._start_again(None)

    def report(self, warning: str = "") -> tuple[SensorState, list[SensorEvent]]:
        """The state now, and the events since the last report."""
        status = self._status
        events, self._events = [*self._health_events(status), *self._events], []
        frames, self._frames = self._frames, (None, None)
        people = self._recognizer.people if status == "available" else None
        lacks_height = self._has_seen_someone and not self._recognizer.sees_height
        notes = warning, self.fault or self.channel.note, _NO_HEIGHT * lacks_height, _MOVED * self._has_moved
        note, alarms = "; ".join(filter(None, notes)), tuple(self.alarms.values())
        sees_falls = self._knows_falls and not lacks_height
        return SensorState(
            self.channel, status, note, self._time_s, people, *frames, alarms, sees_falls
        ), events

    @property
    def _status(self) -> Status:
        return "unavailable" if self.fault else self.channel.status

    def _new_recognizer(self) -> Recognizer:
        return Recognizer(self._model, self.channel.room, self._site.confirm_fall_s, keep_history=False)

    def _start_again(self, saved: SavedSensor | None) -> None:
        self._recognizer, self._saved, self._has_seen_someone = self._new_recognizer(), saved, False
        if saved:
            try:
                self._recognizer.restore(
                    saved.snapshot | {_LEARNED_ROOM: saved.learned_room},
                    max(0.0, time.time() - saved.saved_s),
                )
            except InputError as error:
                log.warning("%s learns its room afresh: %s", self.channel.name, error)
                self._recognizer, self._saved = self._new_recognizer(), None
        # An alarm that the recognizer no longer knows stands until a person clears it, under a key that
        # no new alarm can have.
        known = {*CARE_ALARMS, *(str(alarm.id) for alarm in self._recognizer.alarms)}
        for key in [key for key in self.alarms if key not in known]:
            alarm = self.alarms.pop(key)
            self.alarms[alarm.id] = alarm

    def _event(self, kind: str, person: int | None = None, time_s: float | None = None) -> SensorEvent:
        time_s = self._time_s if time_s is None else time_s
        return SensorEvent.now(kind, person, time_s, self.channel.name, self.channel.room_name)

    def _alarm_event(
        self, key: str, kind: str, person: int | None, time_s: float | None = None, place: Place | None = None
    ) -> None:
        event = self._event(kind, person, time_s)
        clock_s = self.clock_s - (self._time_s - event.time_s)
        if news := self._room_alarms.take(key, event, clock_s, place):
            self._events.append(news)

    def _take(self, raised: Iterable[Event]) -> None:
        for event in raised:
            self._has_seen_someone |= event.type == "entered"
            if event.alarm is None:
                self._events.append(self._event(event.type, event.person, event.time_s))
                continue
            places = ((each.x, each.y, each.z) for each in self._recognizer.alarms if each.id == event.alarm)
            self._alarm_event(str(event.alarm), event.type, event.person, event.time_s, next(places, None))

    def _health_events(self, status: Status) -> list[SensorEvent]:
        kinds = []
        if status == "unavailable":
            if self._unavailable_since_s is None:
                self._unavailable_since_s = time.monotonic()
                kinds.append("unavailable")
                if self.diary:
                    self.diary.interrupt()
            elif self.is_overdue:
                self._is_lost = True
                kinds.append("lost")
        elif self._unavailable_since_s is not None:
            kinds += ["available", "found"] if self._is_lost else ["available"]
            self._unavailable_since_s, self._is_lost = None, False
        return [self._event(kind) for kind in kinds]

    def _mind_movement(self, piece: Recording, owners: Array, limit_s: float) -> None:
        people = self._recognizer.people
        has_moved = self._stillness.observe(people, piece, owners, self.channel.room)
        if "no_movement" in self.alarms:
            if has_moved:
                self._alarm_event("no_movement", "movement_resumed", self.alarms["no_movement"].person)
        elif self._stillness.still_s >= limit_s:
            one = next(each for each in people if not self.channel.room.is_rest_place(each.x, each.y, each.z))
            self._alarm_event("no_movement", "no_movement", one.id, place=(one.x, one.y, one.z))

    def _observe(self, clock_s: float) -> None:
        self._observed_s = clock_s
        people, room = self._recognizer.people, self.channel.room
        if room.rest_zones:
            self._bed.observe(people, beds_in(room), clock_s)
            self._mind_bed(clock_s)
        if self.diary:
            self.diary.observe(people, room, self._bed if room.rest_zones else None, clock_s)

    def _mind_bed(self, clock_s: float) -> None:
        bed, rule = self._bed, self.channel.settings.out_of_bed
        if "out_of_bed" in self.alarms:
            if bed.is_in_use:
                self._alarm_event("out_of_bed", "back_in_bed", None)
        elif rule and bed.left_s and bed.exits > self._alarmed_exit and clock_s - bed.left_s >= rule.after_s:
            self._alarmed_exit = bed.exits
            if rule.covers(datetime.fromtimestamp(bed.left_s).time()):
                self._alarm_event("out_of_bed", "out_of_bed", None)
