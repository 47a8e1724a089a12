"""Recognises each sensor's frames, and tells the outputs."""

import gc
import logging
import sys
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np

from mmhar.errors import InputError
from mmhar.live.sources.channel import Channel, Status
from mmhar.live.sources.feed import Feed
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Array, Recording
from mmhar.results import Event, Presence

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SensorEvent:
    """A recognizer's event, or a sensor turning `unavailable` or `available` again, which has no person."""

    type: str
    person: int | None
    time_s: float
    sensor: str
    id: str  # Unique, so that a receiver can drop an event that is delivered twice.
    at: str  # UTC, in ISO 8601.

    @classmethod
    def now(cls, kind: str, person: int | None, time_s: float, sensor: str) -> "SensorEvent":
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        return cls(kind, person, round(time_s, 3), sensor, str(uuid.uuid4()), at)


@dataclass(frozen=True)
class SensorState:
    """What is known of one sensor's room. `people` is None, never empty, unless the sensor is available."""

    channel: Channel
    status: Status
    note: str
    time_s: float
    people: tuple[Presence, ...] | None
    piece: Recording | None = None  # The frames just recognised,
    owners: Array | None = None  # and the person of each of their points.

    @property
    def name(self) -> str:
        return self.channel.name

    def summary(self) -> dict[str, Any]:
        """Who does what. It leaves out positions, so it changes only when there is news."""
        people = None
        if self.people is not None:
            people = [{"id": each.id, "activity": each.activity, "down": each.down} for each in self.people]
        return {"sensor": self.name, "status": self.status, "note": self.note, "people": people}


class Output(Protocol):
    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        """Called for every piece of every sensor, so it must return at once, whatever its reader does."""


class _Watch:
    """One sensor's recognizer."""

    def __init__(self, channel: Channel, model: Model, confirm_fall_s: float) -> None:
        self._channel = channel
        self._new_recognizer = lambda: Recognizer(
            model, channel.settings.room, confirm_fall_s, keep_history=False
        )
        self._recognizer = self._new_recognizer()
        self._people: tuple[Presence, ...] = ()
        self._time_s = 0.0
        self._was_unavailable = False
        self.fault = ""

    def step(self, piece: Recording | None) -> tuple[SensorState, list[SensorEvent]]:
        if piece is None:
            return self._report(())
        try:
            if self._channel.mount:
                piece = piece.mounted(self._channel.mount)
            update = self._recognizer.push(piece)
        except Exception as error:  # Whatever one sensor sends, the others must go on.
            fault = str(error) if isinstance(error, InputError) else f"recognition failed: {error!r}"
            if fault != self.fault:
                log.error("%s is unavailable: %s", self._channel.name, fault)
            self._channel.counts["unrecognised"] += piece.frame_count
            self._recognizer, self.fault = self._new_recognizer(), fault
            return self._report(())
        self._people, self._time_s = update.people, update.time_s
        if len(piece.points):  # An empty frame passes even where no other can.
            self.fault = ""
        return self._report(update.events, piece, update.owners)

    def finish(self) -> tuple[SensorState, list[SensorEvent]]:
        return self._report(self._recognizer.finish().events)

    def _report(
        self, raised: Iterable[Event], piece: Recording | None = None, owners: Array | None = None
    ) -> tuple[SensorState, list[SensorEvent]]:
        channel = self._channel
        status: Status = "unavailable" if self.fault else channel.status
        events = [SensorEvent.now(each.type, each.person, each.time_s, channel.name) for each in raised]
        if (status == "unavailable") != self._was_unavailable:
            self._was_unavailable = not self._was_unavailable
            events.insert(0, SensorEvent.now(status, None, self._time_s, channel.name))
        people = self._people if status == "available" else None
        note = self.fault or channel.note
        return SensorState(channel, status, note, self._time_s, people, piece, owners), events


def serve(feed: Feed, model: Model, outputs: Sequence[Output], confirm_fall_s: float = 10.0) -> None:
    """Recognise until the feed ends or is stopped."""
    watches: dict[Channel, _Watch] = {}

    def tell(state: SensorState, events: Sequence[SensorEvent]) -> None:
        for output in outputs:
            output.update(state, events)

    for channel, piece in feed:
        if channel not in watches:
            watches[channel] = _Watch(channel, model, confirm_fall_s)
        tell(*watches[channel].step(piece))
    for watch in watches.values():
        tell(*watch.finish())
    if watches and all(watch.fault for watch in watches.values()):
        raise InputError("; ".join(f"{channel.name}: {watch.fault}" for channel, watch in watches.items()))


def prepare_for_live(model: Model) -> None:
    """Set this process up to answer quickly. It loads the kernels, so that the first person need not wait."""
    # Drawing a table or a scene holds the interpreter for milliseconds, which a frame cannot spare.
    sys.setswitchinterval(0.0005)
    rng = np.random.default_rng(0)
    frames = [rng.normal((0.05 * i, 2, 1, 0.5, 10), (0.1, 0.1, 0.4, 0.3, 1), (30, 5)) for i in range(40)]
    Recognizer(model, keep_history=False).run(Recording.from_frames(frames, np.arange(40) / 10))
    gc.freeze()  # Otherwise each full collection walks through all the libraries' objects.
