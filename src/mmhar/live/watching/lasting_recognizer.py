"""One sensor's recognizer, carried over a restart, a failure of its own and a sudden end of the frames."""

import copy
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from mmhar.errors import InputError
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Recording
from mmhar.results import Event, Update

log = logging.getLogger(__name__)

_LEARNED_ROOM = "tracker"  # Its key in a snapshot.


@dataclass(frozen=True)
class Checkpoint:
    """What a new recognizer needs to go on from."""

    snapshot: dict[str, Any]  # Without the learned room,
    learned_room: dict[str, Any] | None  # which is large and changes slowly.
    taken_s: float  # In Unix seconds.


class LastingRecognizer:
    """`current` is replaced when it must be. Times go on counting from the sensor's first frame."""

    def __init__(self, name: str, make: Callable[[], Recognizer]) -> None:
        self._name, self._make = name, make
        self._first_frame_s: float | None = None
        self.start_from(None)

    def start_from(self, checkpoint: Checkpoint | None) -> None:
        """Replace the recognizer. If the checkpoint cannot be used, the new one starts from nothing."""
        self.current, self.checkpoint = self._make(), checkpoint
        self._offset_s: float | None = None  # From the sensor's first frame to this recognizer's.
        if checkpoint:
            snapshot = checkpoint.snapshot | {_LEARNED_ROOM: checkpoint.learned_room}
            try:
                self.current.restore(snapshot, max(0.0, time.time() - checkpoint.taken_s))
            except InputError as error:
                log.warning("%s learns its room afresh: %s", self._name, error)
                self.start_from(None)

    def take_checkpoint(self, with_room: bool = False) -> Checkpoint:
        """Unless `with_room`, it has the learned room of the last one."""
        last = None if with_room else self.checkpoint
        snapshot = self.current.snapshot(room=last is None)
        learned_room = snapshot.pop(_LEARNED_ROOM, None)
        self.checkpoint = Checkpoint(snapshot, last.learned_room if last else learned_room, time.time())
        return self.checkpoint

    def push(self, piece: Recording) -> Update:
        """As `Recognizer.push`, for one frame or more."""
        if self._offset_s is None:
            if self._first_frame_s is None:
                self._first_frame_s = float(piece.times[0])
            self._offset_s = float(piece.times[0]) - self._first_frame_s
        update = self.current.push(piece)
        if not self._offset_s:
            return update
        return replace(update, time_s=update.time_s + self._offset_s, events=self.in_time(update.events))

    def in_time(self, events: tuple[Event, ...]) -> tuple[Event, ...]:
        """Events of `current`, with their times counted from the sensor's first frame."""
        return tuple(replace(event, time_s=event.time_s + (self._offset_s or 0.0)) for event in events)

    def raise_pending_fall(self) -> tuple[Event, ...]:
        """The frames have stopped. If that is all that holds back a fall, return it with what goes with it.

        Settling ends a recognizer's tracks, so it is tried on a copy, which is kept only if it finds a fall.
        """
        if self._offset_s is None or not self.current.people:
            return ()
        trial = copy.deepcopy(self.current, {id(self.current.model): self.current.model})
        events = self.in_time(trial.flush().events)
        if not any(event.type == "fall" for event in events):
            return ()
        self.current = trial
        self.start_from(self.take_checkpoint(with_room=True))
        return events
