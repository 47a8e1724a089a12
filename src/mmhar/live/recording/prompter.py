"""Calls out activities, and records a labelled take of each.

It needs no key presses, since whoever performs is across the room. Waits are counted in the sensor's time.
"""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats.dataset import Row
from mmhar.live.recording.recorder import Tape
from mmhar.live.recording.takes import existing_rows, list_take, new_take_path, split_label
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.feed import Feed
from mmhar.recording import PAUSE_S, Recording

log = logging.getLogger(__name__)

LEAD_IN_S = 1.0  # Recorded before the cue, so that a take begins with the person in the starting posture.


@dataclass(frozen=True)
class Script:
    activities: Sequence[str]
    takes: int = 5
    take_s: float = 5.0
    ready_s: float = 5.0  # To get into position before each take.
    subject: str | None = None


class Prompter:
    def __init__(self, folder: Path, script: Script, tell: Callable[[str, bool], None]) -> None:
        """`tell` gets each prompt, and whether it is a cue that should also be heard."""
        self._folder, self._script, self._tell = folder, script, tell
        labels = [split_label(activity) for activity in script.activities]
        existing_rows(folder)
        # In rounds, so that tiring and drifting about the room do not go with the label.
        self._to_do = deque(labels * script.takes)
        self.planned, self.saved = len(self._to_do), 0
        self._channel: Channel | None = None
        self._start_s: float | None = None
        self._last_s = 0.0
        self._tape: Tape | None = None
        self._is_cued = False
        self._points = 0

    def run(self, feed: Feed) -> None:
        try:
            for channel, piece in feed:
                if piece is None:
                    continue
                self._channel = self._channel or channel
                if channel is not self._channel:
                    raise InputError(
                        f"both {self._channel.name!r} and {channel.name!r} send frames, but takes are for "
                        "one sensor; choose it with --sensor"
                    )
                for index in range(piece.frame_count):
                    if self._to_do:
                        self._step(piece.frames(index, index + 1), channel)
                if not self._to_do:
                    feed.stop()
        finally:
            self._set_aside("it was cut short")

    def _step(self, frame: Recording, channel: Channel) -> None:
        time_s, label, script = float(frame.times[0]), "+".join(self._to_do[0]), self._script
        if time_s - self._last_s > PAUSE_S:
            self._set_aside("the sensor dropped out")
        self._last_s = time_s
        if self._start_s is None:
            self._start_s = time_s + script.ready_s
            self._tell(f"[{self.saved + 1}/{self.planned}] Get ready for: {label}", False)
        if time_s < self._start_s:
            return
        if self._tape is None:
            words = [*([script.subject] if script.subject else []), *self._to_do[0]]
            self._tape = Tape(new_take_path(self._folder, words[:4]), script.take_s)
            self._is_cued, self._points = False, 0
        if not self._is_cued and time_s >= self._start_s + min(LEAD_IN_S, script.take_s / 4):
            self._is_cued = True
            self._tell(f"  Now: {label}", True)
        self._tape.append(frame, channel.mount)
        self._points += len(frame.points)
        if self._tape.is_full:
            self._keep(self._tape)

    def _keep(self, tape: Tape) -> None:
        if not self._points:
            self._set_aside("the radar saw nothing")
            return
        self._tape = self._start_s = None
        tape.close()
        groups = {"subject": self._script.subject} if self._script.subject else {}
        list_take(self._folder, Row(tape.path, self._to_do.popleft(), groups=groups))
        self.saved += 1
        self._tell(f"  Saved {tape.path.name}", True)

    def _set_aside(self, reason: str) -> None:
        """A spoilt take stays on disk but out of the manifest, and is asked for again."""
        tape, self._tape, self._start_s = self._tape, None, None
        if tape:
            tape.close()
            log.warning("%s is left out of the manifest: %s", tape.path.name, reason)
