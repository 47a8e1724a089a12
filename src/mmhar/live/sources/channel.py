"""One sensor's queue between its source's thread and the consumer, and the verdict on its health."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from statistics import median
from typing import Any, Literal

from mmhar.live.site import SensorSettings
from mmhar.live.sources.frame_clock import Arrival, LiveClock
from mmhar.recording import Mount, Recording

log = logging.getLogger(__name__)

Status = Literal["waiting", "available", "unavailable"]

MAX_QUEUED_FRAMES = 1024
MAX_QUEUED_POINTS = 200_000
MIN_RATE_HZ = 3.0  # A fall takes under a second; with fewer frames than this, it goes unseen.
NO_POINTS_WARNING_S = 5.0


class Channel:
    """A source calls `put`, `fail` and `explain`; the consumer calls `take` and `review`."""

    def __init__(self, name: str, settings: SensorSettings, patience_s: float, wake: threading.Event) -> None:
        self.name, self.patience_s = name, patience_s
        self.configure(settings)
        self.mount: Mount | None = settings.known_mount
        self.counts: Counter[str] = Counter()
        self.clock: LiveClock | None = None  # Without one, frames keep the times that they come with.
        self.decode: Callable[[list[Any]], list[Arrival]] = list  # Runs in the consumer's thread.
        self.status: Status = "waiting"
        self.note = ""  # Why it is unavailable, or a warning.
        self.arrived_s = 0.0  # When the newest frame taken came in.
        self.no_points_hint = "the room was empty, or no point cloud was recorded"
        self._wake = wake
        self._room_in_queue = threading.Condition()
        self._queue: deque[tuple[Any, int, int]] = deque()
        self._queued_frames = self._queued_points = 0
        self._failure = self._explanation = ""
        self._heard_s = time.monotonic()
        self._gaps_s: deque[float] = deque(maxlen=9)
        self._first_time_s = self._last_time_s = 0.0
        self._has_seen_points = False
        self._has_fresh_frames = False  # Since it was last unavailable.
        self._is_new = True

    def configure(self, settings: SensorSettings) -> None:
        """Take these settings' zones and room. The mount and the source stay as they were at the start."""
        self.settings, self.room, self.room_name = settings, settings.room, settings.room_name or self.name

    def put(self, arrival: Arrival) -> None:
        self.put_undecoded(arrival, arrival.piece.frame_count, len(arrival.piece.points))

    def put_undecoded(self, item: Any, frames: int, points: int) -> None:
        """Queue something for `decode`. If the consumer is behind, the oldest are dropped and counted."""
        with self._room_in_queue:
            while self._is_full():
                _, old_frames, old_points = self._queue.popleft()
                self._queued_frames -= old_frames
                self._queued_points -= old_points
                self.counts["dropped"] += old_frames
            self._queue.append((item, frames, points))
            self._queued_frames += frames
            self._queued_points += points
        self._failure = ""
        self._wake.set()

    def wait_for_room(self, stop: threading.Event) -> None:
        """For a source that serves only this sensor, and so can wait instead of dropping."""
        with self._room_in_queue:
            while self._is_full() and not stop.is_set():
                self._room_in_queue.wait(0.1)

    def fail(self, reason: str) -> None:
        """The sensor is known to be out of reach, until frames come again."""
        self._failure = reason

    def explain(self, reason: str) -> None:
        """What to tell the user if the silence lasts."""
        self._explanation = reason

    def expect_frames(self) -> None:
        """The way to the sensor is open, so its silence counts from now."""
        self._failure = self._explanation = ""
        if self.status == "waiting":
            self._heard_s = time.monotonic()

    @property
    def has_queue(self) -> bool:
        return bool(self._queue)

    @property
    def frame_rate_hz(self) -> float | None:
        """How many frames reach us in a second of the sensor's time."""
        gap_s = median(self._gaps_s) if self._gaps_s else 0.0
        return 1 / gap_s if gap_s > 0 else None

    def take(self, now_s: float) -> Recording | None:
        """All frames that are ready, with their times. `mount` has not been applied to them."""
        with self._room_in_queue:
            queued, self._queue = self._queue, deque()
            self._queued_frames = self._queued_points = 0
            self._room_in_queue.notify()
        arrivals = self.decode([item for item, _, _ in queued]) if queued else []
        if arrivals:
            self.arrived_s = self._heard_s = arrivals[-1].arrived_s
        if self.clock:
            piece = self.clock.stamp(arrivals, now_s)
        else:
            piece = Recording.concatenate([arrival.piece for arrival in arrivals]) if arrivals else None
        if piece is not None:
            self._take_note_of(piece)
        return piece

    def review(self, now_s: float) -> bool:
        """Bring `status` and `note` up to date, and say whether they changed."""
        status, note = self._verdict(now_s)
        self._has_fresh_frames &= status != "unavailable"
        was_new, self._is_new = self._is_new, False
        if (status, note) == (self.status, self.note):
            return was_new
        if status == "unavailable":
            log.warning("%s is unavailable: %s", self.name, note)
        elif note:
            log.warning("%s: %s", self.name, note)
        elif status != self.status:
            log.info("%s is available", self.name)
        self.status, self.note = status, note
        return True

    def _is_full(self) -> bool:
        return self._queued_frames >= MAX_QUEUED_FRAMES or self._queued_points >= MAX_QUEUED_POINTS

    def _take_note_of(self, piece: Recording) -> None:
        times = piece.times[-10:].tolist()
        if not self.counts["frames"]:
            self._first_time_s, self._last_time_s = float(piece.times[0]), times.pop(0)
        for time_s in times:
            self._gaps_s.append(time_s - self._last_time_s)
            self._last_time_s = time_s
        self.counts["frames"] += piece.frame_count
        self._has_fresh_frames = True
        self._has_seen_points |= len(piece.points) > 0

    def _verdict(self, now_s: float) -> tuple[Status, str]:
        if self._failure:
            return "unavailable", self._failure
        rate_hz, silent_s = self.frame_rate_hz, now_s - self._heard_s
        # With some slack, so that a measured rate near the limit does not flap.
        least_hz = MIN_RATE_HZ * (0.9 if self.status == "available" else 1.0)
        if rate_hz and rate_hz < least_hz and silent_s < self.patience_s + 2 / rate_hz:
            return "unavailable", (
                f"about {rate_hz:.1g} frames a second is too few to recognise anything; "
                f"it takes at least {MIN_RATE_HZ:g}, and 10 or more is best"
            )
        if silent_s > self.patience_s:
            return "unavailable", self._explanation or f"it sent nothing for {self.patience_s:g} s"
        if rate_hz is None or not self._has_fresh_frames:
            return self.status, self.note
        if not self._has_seen_points and self._last_time_s - self._first_time_s >= NO_POINTS_WARNING_S:
            return "available", f"frames arrive, but none has held a point: {self.no_points_hint}"
        if self.clock and self.clock.assumed:
            return "available", (
                f"frames come in bursts, so their rate cannot be measured; assuming "
                f"{1 / self.clock.period_s:.1f} a second (set --frame-rate)"
            )
        return "available", ""
