"""The points from shortly before each alarm to shortly after, as a recording."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mmhar.formats import write
from mmhar.live.names import safe_name
from mmhar.live.states import SensorEvent, SensorState
from mmhar.recording import Recording

BEFORE_S = AFTER_S = 20.0
CLIPS = "clips"
_STAMP = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"(\d{8}T\d{6}Z)-[\w-]+-[0-9a-f]{8}\.parquet")


@dataclass(frozen=True)
class Clip:
    """One alarm's frames, as far as they have come."""

    event: SensorEvent
    pieces: list[Recording]
    alarm_s: float  # On the frames' own clock.

    @property
    def name(self) -> str:
        """Its file's name."""
        event = self.event
        return f"{event.moment.astimezone(UTC):{_STAMP}}-{safe_name(event.sensor)}-{event.id[:8]}.parquet"

    def recording(self) -> Recording:
        """The frames, with Unix times."""
        whole = Recording.concatenate(self.pieces)
        start = int(whole.times.searchsorted(self.alarm_s - BEFORE_S))
        part = whole.frames(start, int(whole.times.searchsorted(self.alarm_s + AFTER_S, side="right")))
        return replace(part, times=part.times - self.alarm_s + self.event.moment.timestamp())

    def facts(self, state: SensorState) -> dict[str, Any]:
        """What history keeps with the event: the file, and when and where in it the alarm was raised."""
        times = (time for piece in self.pieces for time in piece.times.tolist())
        first_s = next((time for time in times if time >= self.alarm_s - BEFORE_S), self.alarm_s)
        place = next((alarm.position for alarm in state.alarms if alarm.id == self.event.alarm), None)
        return {"file": self.name, "alarm_s": round(self.alarm_s - first_s, 3), "position": place}

    def save(self, folder: Path) -> None:
        """Write it into a state folder, for the owner's eyes only."""
        (folder / CLIPS).mkdir(mode=0o700, exist_ok=True)
        write(self.recording(), folder / CLIPS / self.name)
        (folder / CLIPS / self.name).chmod(0o600)


class Reel:
    """One sensor's last frames, and the clips that are still growing."""

    def __init__(self) -> None:
        self.growing: list[Clip] = []
        self._pieces: deque[Recording] = deque()
        self._ends_s: deque[float] = deque()

    def add(self, piece: Recording) -> Sequence[Clip]:
        """Take the next frames. Returns the clips that they complete."""
        start_s, end_s = float(piece.times[0]), float(piece.times[-1])
        complete: Sequence[Clip] = ()
        if self._ends_s and start_s < self._ends_s[-1]:  # Frames whose clock went back cannot be joined.
            complete, self.growing = self.growing, []
            self._pieces.clear()
            self._ends_s.clear()
        self._pieces.append(piece)
        self._ends_s.append(end_s)
        while self._ends_s[0] < start_s - BEFORE_S:
            self._pieces.popleft()
            self._ends_s.popleft()
        if self.growing:
            for clip in self.growing:
                clip.pieces.append(piece)
            complete = [clip for clip in self.growing if end_s >= clip.alarm_s + AFTER_S]
            self.growing = [clip for clip in self.growing if end_s < clip.alarm_s + AFTER_S]
        return complete

    def begin(self, event: SensorEvent, state: SensorState) -> Clip | None:
        """Start a clip for an alarm that the newest frames raised."""
        if not self._pieces:
            return None
        self.growing.append(Clip(event, list(self._pieces), self._ends_s[-1] - (state.time_s - event.time_s)))
        return self.growing[-1]


def stored_clips(folder: Path) -> list[tuple[float, Path]]:
    """The clips in a state folder, oldest first, each with its alarm's Unix time. No other file is listed."""
    found = ((_NAME.fullmatch(path.name), path) for path in (folder / CLIPS).glob("*.parquet"))
    return sorted((datetime.fromisoformat(match[1]).timestamp(), path) for match, path in found if match)
