"""The running service's side of the state folder."""

import logging
import queue
import sqlite3
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Self

from mmhar.errors import InputError
from mmhar.live.names import printable, safe_name
from mmhar.live.site import SensorSettings, StateSettings
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.selection import Sensors
from mmhar.live.states import ALARM_TYPES, SensorEvent, SensorState
from mmhar.live.store import database, retention
from mmhar.live.store.clips import Clip, Reel
from mmhar.live.store.database import DATABASE, Statement
from mmhar.live.store.history import History
from mmhar.live.store.outbox import Outbox
from mmhar.live.store.records import SavedSensor, Span
from mmhar.live.store.writer import STUCK_S, Writer

log = logging.getLogger(__name__)

PRUNE_S, PRUNE_AFTER_CLIP_S = 600.0, 30.0
MAX_WAITING_CLIPS = 500
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Store:
    """Use it in a `with` block. Without a `folder` it keeps nothing, and replays only with `keeps_replays`.

    Other runs may share the folder. This one answers only for `sensors`.
    """

    def __init__(
        self,
        folder: Path | None,
        sensors: Sensors,
        counts: Counter[str],
        settings: StateSettings | None = None,
        keeps_replays: bool = True,
    ) -> None:
        self.saved: dict[str, SavedSensor] = {}  # As earlier runs left them.
        self._folder, self._counts, self._keeps_replays = folder, counts, keeps_replays
        self._sensors = [(name, each) for name, each in sensors if keeps_replays or not each.is_replay]
        self._settings = settings or StateSettings()
        self._undelivered: dict[str, list[SensorEvent]] = defaultdict(list)
        self._outboxes: dict[str, Outbox] = {}
        self._clearings: deque[SensorEvent] = deque()
        self._seen_clearings: set[str] = set()
        self._followed: set[str] = set()  # The sensors whose alarms this run can clear.
        self._reels: dict[str, Reel] = {}
        self._clips: queue.SimpleQueue[Clip | None] = queue.SimpleQueue()
        self._writer = Writer(folder or Path(), self._notice_clearings)
        self._housekeeper = threading.Thread(target=self._keep_house, args=[folder], daemon=True)
        if folder:
            import_module("mmhar.formats.native")  # Loading it at the first alarm would hold up the frames.
            self._load(folder)
        own = {saved.name for saved, _ in self.own_sensors()}
        for saved in self.saved.values():
            if saved.alarms and saved.name not in own:
                log.warning("%s has an alarm in %s, but is not among this run's sensors", saved.name, folder)

    def __enter__(self) -> Self:
        if self._folder:
            self._writer.start()
            self._housekeeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            self._clips.put(None)
            self._writer.stop()
            self._housekeeper.join(STUCK_S)
        if waiting := sum(map(len, self._outboxes.values())):
            is_kept = self._folder and not self.trouble
            self._counts["events kept for the next run" if is_kept else "undelivered events"] += waiting

    @property
    def trouble(self) -> str:
        """Why the state is not being written, or nothing."""
        return self._writer.trouble

    @property
    def history(self) -> History | None:
        """What the folder holds, if it could be opened."""
        with suppress(OSError):
            if self._folder and (self._folder / DATABASE).exists():
                return History(self._folder)
        return None

    @property
    def has_undelivered(self) -> bool:
        """Whether an outbox holds events."""
        return any(self._outboxes.values())

    def keeps(self, channel: Channel) -> bool:
        """Whether this sensor's state and history are kept."""
        return bool(self._folder) and (self._keeps_replays or not channel.settings.is_replay)

    def knows(self, sensor: str) -> bool:
        """Whether `keep` has been called for this sensor."""
        return sensor in self._reels

    def own_sensors(self) -> Iterator[tuple[SavedSensor, SensorSettings]]:
        """The saved sensors that this run follows, each with its settings now."""
        named = {name: each for name, each in self._sensors if not each.stands_for_many}
        by_broker = {each.source: each for _, each in self._sensors if each.stands_for_many}
        for saved in self.saved.values():
            if settings := named.get(saved.name) or by_broker.get(saved.source):
                yield saved, settings

    def outbox(self, destination: str, wants: Callable[[SensorEvent], bool]) -> Outbox:
        """A destination's outbox, with what earlier runs could not deliver. Call it before `keep`."""

        def forget(event: SensorEvent) -> None:
            statement = "DELETE FROM deliveries WHERE event = ? AND destination = ?", (event.id, destination)
            self._writer.put([statement], now=True)

        outbox = self._outboxes[destination] = Outbox(wants, self._counts, forget if self._folder else None)
        outbox.add(self._undelivered.pop(destination, ()))
        return outbox

    def keep(
        self, state: SensorState, events: Sequence[SensorEvent], saved: SavedSensor | None, is_urgent: bool
    ) -> None:
        """Take a sensor's news before the outputs do. What is urgent is written before this returns."""
        if (reel := self._reels.get(state.name)) is None:
            reel = self._reels[state.name] = Reel()
            self._followed.add(state.name)
        due = list(reel.add(state.piece)) if state.piece else []
        if events or saved:
            self._writer.put([each for event in events for each in self._rows(event, state, reel)], saved)
            due += reel.growing  # Now as well as at the end, which a kill or a lost sensor may prevent.
        if is_urgent:
            self._writer.await_written()
        self._queue_clips(due)

    def add_spans(self, sensor: str, spans: Sequence[Span]) -> None:
        """Add to a sensor's history. A span takes the place of its own earlier part."""
        key = safe_name(sensor)
        rows = ((key, s.start, s.kind, printable(s.name), s.person, s.end, s.speed_mps) for s in spans)
        self._writer.put([("REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", row) for row in rows])

    def take_clearings(self) -> list[SensorEvent]:
        """The new `cleared` events of `mmhar clear`. Call `forget_clearing` once each has taken effect."""
        return [self._clearings.popleft() for _ in range(len(self._clearings))]

    def forget_clearing(self, event: SensorEvent) -> None:
        """The alarm that `event` cleared has ended."""
        self._writer.put([("DELETE FROM clearings WHERE event = ?", (event.id,))], now=True)

    def save_clips(self) -> None:
        """Write the clips that are still growing, as far as they have come."""
        for reel in self._reels.values():
            self._queue_clips(reel.growing)

    def _rows(self, event: SensorEvent, state: SensorState, reel: Reel) -> Iterator[Statement]:
        clip = reel.begin(event, state) if event.type in ALARM_TYPES else None
        yield database.insert_event(event, clip.facts(state) if clip else None)
        for destination, outbox in self._outboxes.items():
            if outbox.wants(event):
                yield "INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (event.id, destination)

    def _load(self, folder: Path) -> None:
        try:
            with closing(database.connect(folder)) as connection:
                self._read(connection)
                retention.set_limits(connection, self._settings)
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED and _set_aside(folder):
                return self._load(folder)
            self._writer.fail(error)
            with suppress(OSError, sqlite3.Error), closing(database.connect_read_only(folder)) as connection:
                self._read(connection)
        return None

    def _read(self, connection: sqlite3.Connection) -> None:
        self.saved = database.read_sensors(connection, with_rooms=True)
        self._followed = {saved.name for saved, _ in self.own_sensors()}
        self._notice_clearings(connection)
        self._undelivered.clear()
        waiting = "SELECT destination, body FROM deliveries CROSS JOIN events ON id = event ORDER BY +number"
        for destination, body in connection.execute(waiting):
            if (event := database.parse_event(body)).sensor in self._followed:
                self._undelivered[destination].append(event)

    def _notice_clearings(self, connection: sqlite3.Connection) -> None:
        for event in database.read_clearings(connection):
            if event.sensor in self._followed and event.id not in self._seen_clearings:
                self._seen_clearings.add(event.id)
                self._clearings.append(event)

    def _queue_clips(self, clips: Iterable[Clip]) -> None:
        for clip in clips:
            if self._clips.qsize() < MAX_WAITING_CLIPS:
                self._clips.put(replace(clip, pieces=list(clip.pieces)))
            else:
                self._counts["unwritten clips"] += 1

    def _keep_house(self, folder: Path) -> None:
        """Writes clips and prunes. Neither may stand between an alarm and the database."""
        failure = ""

        def attempt(what: str, work: Callable[[], None]) -> None:
            nonlocal failure
            try:
                work()
            except (OSError, sqlite3.Error, InputError) as error:
                if str(error) != failure and not self.trouble:
                    log.warning("%s: %s: %s", folder, what, error)
                failure = str(error)

        def prune() -> None:
            with closing(database.connect(folder)) as connection:
                retention.prune(folder, connection, time.time())

        due_s = time.monotonic()
        while True:
            if time.monotonic() >= due_s:
                attempt("old history cannot be dropped", prune)
                due_s = time.monotonic() + PRUNE_S
            with suppress(queue.Empty):
                if (clip := self._clips.get(timeout=max(0.0, due_s - time.monotonic()))) is None:
                    return
                due_s = min(due_s, time.monotonic() + PRUNE_AFTER_CLIP_S)
                attempt("a clip cannot be saved", partial(clip.save, folder))


def _set_aside(folder: Path) -> bool:
    """Rename a damaged database, so that a new one can take its place."""
    kept = f"{DATABASE}.damaged-{time.time_ns()}"
    try:
        for path in list(folder.glob(f"{DATABASE}-*")):
            path.rename(folder / path.name.replace(DATABASE, kept))
        (folder / DATABASE).rename(folder / kept)
    except OSError:
        return False
    log.error(
        "WARNING: %s: THE STATE IS DAMAGED, so earlier alarms are unknown; it is kept as %s", folder, kept
    )
    return True
