"""Everything that the service knows of one sensor."""

import logging
import math
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from mmhar.errors import InputError
from mmhar.formats.plausibility import without_impossible_speeds
from mmhar.live.site import Site
from mmhar.live.sources.channel import Channel, Status
from mmhar.live.states import CARE_ALARMS, SensorAlarm, SensorEvent, SensorState
from mmhar.live.store.records import SavedSensor
from mmhar.live.watching.care import Bed, Stillness, beds_in
from mmhar.live.watching.diary import Diary
from mmhar.live.watching.lasting_recognizer import Checkpoint, LastingRecognizer
from mmhar.live.watching.room_alarms import RoomAlarms
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Array, Recording
from mmhar.results import Event, Place, Update

log = logging.getLogger(__name__)

OBSERVE_S = 0.2  # How often the bed and the diary look at the people.
_MOVED = "it seems to have moved; check its mount and zones"
_NO_HEIGHT = "its points have no height, so falls go unseen"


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
        self._site, self._room_alarms = site, room_alarms
        self._replay_start_s = started_s if channel.settings.is_replay else None
        self._lasting = LastingRecognizer(
            channel.name, lambda: Recognizer(model, channel.room, site.confirm_fall_s, keep_history=False)
        )
        self._knows_falls = "fall" in model.labels
        self._lacks_height = self._has_moved = self._is_lost = False
        self._moves = 0
        self._time_s = 0.0
        self._events: list[SensorEvent] = []
        self._frames: tuple[Recording | None, Array | None] = None, None
        self._unavailable_since_s: float | None = None
        self._bed, self._stillness = Bed(), Stillness()
        self._observed_s = -math.inf

    @property
    def alarms(self) -> dict[str, SensorAlarm]:
        """The alarms that stand, by the recognizer's id for them or, for a care alarm, by its type."""
        return self._room_alarms.of(self.channel.name)

    def push(self, piece: Recording) -> None:
        """Recognise the next frames."""
        channel = self.channel
        try:
            piece = without_impossible_speeds(piece.mounted(channel.mount) if channel.mount else piece)
            update = self._lasting.push(piece)
        except Exception as error:  # Whatever one sensor sends, the others must go on.
            channel.counts["unrecognised"] += piece.frame_count
            self._fail(error)
            return
        self._time_s, self._frames = update.time_s, (piece, update.owners)
        if len(piece.points):  # An empty frame passes even where no other can.
            self.fault = ""
        self._take(update.events)
        self._mind_sensor(update)
        if self._status == "available":
            if channel.settings.no_movement_s:
                self._mind_movement(piece, update, channel.settings.no_movement_s)
            if abs(self._clock_s - self._observed_s) >= OBSERVE_S:
                self._observe()

    def mind_time(self) -> bool:
        """Raise what falls due with no frames to bring it. Returns whether there is news to `report`."""
        self._mind_health()
        if self.alarms and self._replay_start_s is None:
            for key, alarm in list(self.alarms.items()):
                # Only frames move the recognizer's clock, and nobody has been seen to get up.
                is_unattended = self._status != "available" or key == alarm.id
                if is_unattended and not alarm.confirmed and _age_s(alarm) >= self._site.confirm_fall_s:
                    self._alarm_event(key, "fall_confirmed", alarm.person)
        return bool(self._events)

    def flush(self) -> None:
        """Raise what is still pending. No frames may follow."""
        self._take(self._lasting.in_time(self._recognizer.flush().events))
        if self._status == "available" and self._replay_start_s:
            self._observe()
        self._lasting.take_checkpoint(with_room=True)

    def clear(self, alarm_ids: Collection[str]) -> None:
        """End those of these alarms that this sensor holds."""
        keys = [key for key, alarm in self.alarms.items() if alarm.id in alarm_ids]
        for key in keys:
            self._alarm_event(key, "cleared", self.alarms[key].person)
        events = self._recognizer.clear([int(key) for key in keys if key.isdecimal()])
        self._take(self._lasting.in_time(events))
        self._stillness.still_s = 0.0

    def apply_zones(self) -> None:
        """Use the zones that the channel has now."""
        self._recognizer.room = self.channel.room

    def snapshot(self) -> dict[str, Any]:
        """The recognizer's alarms, occupants and learned room."""
        return self._recognizer.snapshot()

    def save(self, with_room: bool = False) -> SavedSensor:
        """What `restore` needs. Unless `with_room`, it has the learned room as that was last saved."""
        channel, checkpoint = self.channel, self._lasting.take_checkpoint(with_room)
        return SavedSensor(
            channel.name,
            channel.room_name,
            channel.settings.source or "",
            self._mount,
            checkpoint.taken_s,
            self._time_s,
            dict(self.alarms),
            checkpoint.snapshot,
            checkpoint.learned_room,
        )

    def restore(self, saved: SavedSensor) -> None:
        """Go on from an earlier run."""
        for key, alarm in saved.alarms.items():
            self._room_alarms.restore(key, alarm)
        if saved.mount == self._mount:
            self._start_from(Checkpoint(saved.snapshot, saved.learned_room, saved.saved_s))
        else:
            log.warning("%s has a new mount, so it learns its room afresh", self.channel.name)
            self._start_from(None)

    def report(self, warning: str = "") -> tuple[SensorState, list[SensorEvent]]:
        """The state now, and the events since the last report."""
        self._mind_health()
        status, events, frames = self._status, self._events, self._frames
        self._events, self._frames = [], (None, None)
        notes = self.fault or self.channel.note, _NO_HEIGHT * self._lacks_height, _MOVED * self._has_moved
        state = SensorState(
            self.channel,
            status,
            "; ".join(filter(None, (warning, *notes))),
            self._time_s,
            self._recognizer.people if status == "available" else None,
            *frames,
            tuple(self.alarms.values()),
            self._knows_falls and not self._lacks_height,
        )
        return state, events

    @property
    def _recognizer(self) -> Recognizer:
        return self._lasting.current

    @property
    def _status(self) -> Status:
        return "unavailable" if self.fault else self.channel.status

    @property
    def _mount(self) -> dict[str, float] | None:
        return asdict(self.channel.mount) if self.channel.mount else None

    @property
    def _clock_s(self) -> float:
        """The time of the newest frame, in Unix seconds."""
        return time.time() if self._replay_start_s is None else self._replay_start_s + self._time_s

    def _fail(self, error: Exception) -> None:
        fault = str(error) if isinstance(error, InputError) else f"recognition failed: {error!r}"
        if fault != self.fault:
            log.error("%s is unavailable: %s", self.channel.name, fault)
        self.fault = fault
        self._start_from(self._lasting.checkpoint)

    def _start_from(self, checkpoint: Checkpoint | None) -> None:
        self._lasting.start_from(checkpoint)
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
        clock_s = self._clock_s - (self._time_s - event.time_s)
        if news := self._room_alarms.take(key, event, clock_s, place):
            self._events.append(news)

    def _take(self, raised: Iterable[Event]) -> None:
        for event in raised:
            self._lacks_height |= event.type == "entered" and not self._recognizer.sees_height
            if event.alarm is None:
                self._events.append(self._event(event.type, event.person, event.time_s))
                continue
            places = ((each.x, each.y, each.z) for each in self._recognizer.alarms if each.id == event.alarm)
            self._alarm_event(str(event.alarm), event.type, event.person, event.time_s, next(places, None))

    def _mind_sensor(self, update: Update) -> None:
        self._lacks_height = self._lacks_height and not self._recognizer.sees_height
        if update.sensor_moves > self._moves:
            self._has_moved = True
            self._events.append(self._event("sensor_moved"))
            log.warning("%s: %s", self.channel.name, _MOVED)
        self._moves = update.sensor_moves

    def _mind_health(self) -> None:
        if self._status != "unavailable":
            if self._unavailable_since_s is not None:
                self._events[:0] = map(
                    self._event, ["available", "found"] if self._is_lost else ["available"]
                )
                self._unavailable_since_s, self._is_lost = None, False
        elif self._unavailable_since_s is None:
            self._unavailable_since_s = time.monotonic()
            self._events.append(self._event("unavailable"))
            if self.diary:
                self.diary.interrupt()
            if self._replay_start_s is None:  # A replay's pause must give the events of its file.
                try:
                    self._take(self._lasting.raise_pending_fall())
                except Exception as error:
                    self._fail(error)
        elif not self._is_lost and time.monotonic() - self._unavailable_since_s >= self._site.lost_after_s:
            self._is_lost = True
            self._events.append(self._event("lost"))

    def _mind_movement(self, piece: Recording, update: Update, limit_s: float) -> None:
        room = self.channel.room
        has_moved = self._stillness.observe(update.people, piece, update.owners, room)
        if "no_movement" in self.alarms:
            if has_moved:
                self._alarm_event("no_movement", "movement_resumed", self.alarms["no_movement"].person)
        elif self._stillness.still_s >= limit_s:
            one = next(each for each in update.people if not room.is_rest_place(each.x, each.y, each.z))
            self._alarm_event("no_movement", "no_movement", one.id, place=(one.x, one.y, one.z))

    def _observe(self) -> None:
        clock_s = self._observed_s = self._clock_s
        people, room, rule = self._recognizer.people, self.channel.room, self.channel.settings.out_of_bed
        if room.rest_zones:
            self._bed.observe(people, beds_in(room), clock_s)
            if "out_of_bed" in self.alarms:
                if self._bed.is_in_use:
                    self._alarm_event("out_of_bed", "back_in_bed", None)
            elif rule and self._bed.breaks(rule, clock_s):
                self._alarm_event("out_of_bed", "out_of_bed", None)
        if self.diary:
            self.diary.observe(people, room, self._bed if room.rest_zones else None, clock_s)


def _age_s(alarm: SensorAlarm) -> float:
    return time.time() - datetime.fromisoformat(alarm.at).timestamp()
