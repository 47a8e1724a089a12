"""Recognises each sensor's frames, keeps what must outlast this run, and tells the outputs."""

import gc
import logging
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from mmhar.errors import InputError
from mmhar.live.site import ZONE_KEYS, SensorSettings, Site, load_site
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.feed import Feed
from mmhar.live.sources.selection import Sensors
from mmhar.live.states import Output, SensorAlarm, SensorEvent, SensorState
from mmhar.live.store.history import History
from mmhar.live.store.store import Store
from mmhar.live.watching.diary import Diary
from mmhar.live.watching.room_alarms import RoomAlarms
from mmhar.live.watching.watch import OBSERVE_S, Watch
from mmhar.recognition import warm_up
from mmhar.recognition.model import Model
from mmhar.recording import Recording

log = logging.getLogger(__name__)

SAVE_S = 15.0  # How often a sensor's occupants and history are saved, when nothing happens.
ROOM_EVERY = 40  # With every so many of those goes its learned room.


class Service:
    """`run` works through `feed`, whose sources are those of `sensors`. Any thread may call the rest."""

    def __init__(self, feed: Feed, sensors: Sensors, model: Model, site: Site, store: Store) -> None:
        self.has_ended = False
        self.turned_s = time.monotonic()  # The loop turns ten times a second, unless it hangs.
        self.model = model
        self._feed, self._tables, self._site, self._store = feed, sensors, site, store
        self._lock = threading.RLock()
        self._outputs: list[Output] = []
        self._failed_outputs: set[int] = set()
        self._watches: dict[str, Watch] = {}
        self._table_of: dict[str, str] = {}
        self._new_zones: dict[str, SensorSettings] = {}  # By table, since the site file was read again.
        self._rooms: dict[str, RoomAlarms] = defaultdict(RoomAlarms)
        self._told_alarms: dict[str, tuple[SensorAlarm, ...]] = {}
        self._saved_s: dict[str, float] = {}
        self._saves: Counter[str] = Counter()
        self._started_s = time.time()
        self._warning = store.trouble
        self._early_events: list[SensorEvent] = []  # Raised before there were outputs.
        for saved, settings in store.own_sensors():
            if (saved.alarms or not settings.stands_for_many) and (each := feed.expect(saved.name, settings)):
                self._watch(each)
        # A sensor that cannot be opened is no reason to drop an alarm.
        feed.is_needed = store.has_undelivered or any(each.alarms for each in self._watches.values())
        for event in store.take_clearings():
            self._early_events += self._clear({event.alarm}, event.sensor, event)

    @property
    def site_path(self) -> Path | None:
        """The site file, if there is one."""
        return self._site.path

    @property
    def history(self) -> History | None:
        """What the state folder holds, unless nothing is kept."""
        return self._store.history

    def add_output(self, output: Output) -> None:
        """Add an output, and tell it at once of the alarms that an earlier run left."""
        with self._lock:
            self._outputs.append(output)
            for name, watch in self._watches.items():
                events = [event for event in self._early_events if event.sensor == name]
                output.update(watch.report(self._warning)[0], events)

    def run(self) -> None:
        """Recognise until the feed ends or is stopped."""
        self.turned_s, self._feed.on_turn = time.monotonic(), self._do_chores
        try:
            for channel, piece in self._feed:
                with self._lock:
                    self._step(self._watches.get(channel.name) or self._watch(channel), piece)
        finally:
            with self._lock:
                for watch in self._watches.values():
                    watch.flush()
                    self._tell(watch, must_save=True)
                self._store.save_clips()
                self.has_ended = True
        watches = self._watches.values()
        if watches and all(watch.fault for watch in watches):
            raise InputError("; ".join(f"{watch.channel.name}: {watch.fault}" for watch in watches))

    def linger(self) -> None:
        """After `run`, go on taking `mmhar clear` until the feed is told to stop."""
        while not self._feed.is_stop_asked:
            self._do_chores()
            time.sleep(0.1)

    def clear(self, sensor: str) -> None:
        """End a sensor's alarms, also where other sensors of its room hold them."""
        with self._lock:
            if watch := self._watches.get(sensor):
                self._clear({alarm.id for alarm in watch.alarms.values()}, sensor)

    def snapshot(self, sensor: str) -> dict[str, Any]:
        """`Recognizer.snapshot` of a sensor, as of now."""
        with self._lock:
            return self._watches[sensor].snapshot()

    def site_table(self, sensor: str) -> str | None:
        """The NAME of the `[sensors.NAME]` table that a sensor has its settings from."""
        table = self._table_of.get(sensor)
        return table if table in self._site.sensors else None

    def reload_zones(self) -> None:
        """Read the site file again, and use its zones from now on. Its other settings need a restart."""
        if self.site_path is None:
            raise InputError("zones are kept in a site file; name one with --site")
        site = load_site(self.site_path)
        with self._lock:
            self._new_zones = site.sensors
            for watch in self._watches.values():
                self._take_new_zones(watch.channel)
                watch.apply_zones()
                self._tell(watch)

    def _watch(self, channel: Channel) -> Watch:
        name = channel.name
        tables = (table for table, settings in self._tables if settings is channel.settings)
        self._table_of[name] = next(tables, name)
        self._take_new_zones(channel)
        watch = Watch(channel, self.model, self._site, self._rooms[channel.room_name], self._started_s)
        if self._store.keeps(channel):
            watch.diary = Diary(self._site.unavailable_after_s)
            if saved := self._store.saved.get(name):
                watch.restore(saved)
        # Sensors start together; this spreads out the work of saving them.
        self._saved_s[name] = time.monotonic() - len(self._watches) * 0.61 % SAVE_S
        self._saves[name] = len(self._watches)
        self._watches[name], self._told_alarms[name] = watch, tuple(watch.alarms.values())
        return watch

    def _take_new_zones(self, channel: Channel) -> None:
        if table := self._new_zones.get(self._table_of[channel.name]):
            channel.configure(
                channel.settings.model_copy(update={key: getattr(table, key) for key in ZONE_KEYS})
            )

    def _step(self, watch: Watch, piece: Recording | None) -> None:
        if piece is None:
            self._tell(watch)
            return
        settings = watch.channel.settings
        follows_people = watch.diary or settings.no_movement_s or settings.out_of_bed
        for part in _short_parts(piece) if follows_people else [piece]:
            watch.push(part)
            self._tell(watch)

    def _clear(
        self, alarm_ids: Collection[str | None], sensor: str, written: SensorEvent | None = None
    ) -> list[SensorEvent]:
        """`written` is the `cleared` that `mmhar clear` has put in the store, to be announced as it is."""
        told = []
        # The sensor that was named comes last, so that the alarm ends in its name.
        for watch in sorted(self._watches.values(), key=lambda watch: watch.channel.name == sensor):
            if held := {alarm.id for alarm in watch.alarms.values() if alarm.id in alarm_ids}:
                watch.clear(held)
                told += self._tell(watch, written=written)
        if written:
            self._store.forget_clearing(written)
        return told

    def _do_chores(self) -> None:
        self.turned_s = time.monotonic()
        with self._lock:
            for event in self._store.take_clearings():
                self._clear({event.alarm}, event.sensor, event)
            is_news, self._warning = self._store.trouble != self._warning, self._store.trouble
            for watch in self._watches.values():
                if watch.mind_time() or is_news:
                    self._tell(watch)

    def _tell(
        self, watch: Watch, must_save: bool = False, written: SensorEvent | None = None
    ) -> list[SensorEvent]:
        state, events = watch.report(self._warning)
        # The alarms can change without an event, if another sensor of the room has told of it.
        must_save |= state.alarms != self._told_alarms[state.name]
        self._told_alarms[state.name] = state.alarms
        if written:
            events = [written if event.type == "cleared" else event for event in events]
        self._keep(watch, state, events, must_save)
        for output in self._outputs:
            try:
                output.update(state, events)
            except Exception as error:  # No output may stop another.
                self._feed.counts["failed outputs"] += 1
                if id(output) not in self._failed_outputs:
                    self._failed_outputs.add(id(output))
                    log.error("%s failed, and the other outputs go on: %r", type(output).__name__, error)
        return events

    def _keep(self, watch: Watch, state: SensorState, events: Sequence[SensorEvent], must_save: bool) -> None:
        if not watch.diary:
            if must_save:
                watch.save()  # For the watch itself, should its recognizer fail.
            return
        name, now_s = state.name, time.monotonic()
        is_due, saved = now_s - self._saved_s[name] >= SAVE_S, None
        if is_due:
            self._saved_s[name] = now_s
            self._saves[name] += 1
        if is_due or must_save or events or not self._store.knows(name):
            saved = watch.save(with_room=is_due and self._saves[name] % ROOM_EVERY == 0)
            self._store.add_spans(name, watch.diary.take_spans())
        self._store.keep(state, events, saved, is_urgent=must_save or any(event.alarm for event in events))


def _short_parts(piece: Recording) -> Iterator[Recording]:
    """A backlog or a fast replay in parts, so that what people did in between is not skipped."""
    if piece.times[-1] - piece.times[0] <= 2 * OBSERVE_S:
        yield piece
        return
    start = 0
    while start < piece.frame_count:
        stop = max(start + 1, int(piece.times.searchsorted(piece.times[start] + 2 * OBSERVE_S)))
        yield piece.frames(start, stop)
        start = stop


def prepare_for_live(model: Model) -> None:
    """Set this process up to answer quickly. It loads the kernels, so that no person or fall has to wait."""
    # Drawing a table or a scene holds the interpreter for milliseconds, which a frame cannot spare.
    sys.setswitchinterval(0.0005)
    warm_up.load_tracking()
    warm_up.load_recognition(model)
    gc.freeze()  # Otherwise each full collection walks through all the libraries' objects.
