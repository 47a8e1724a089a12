"""A recording as a live source."""

import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import ReadOptions, read_pieces
from mmhar.live.site import SensorSettings
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.feed import Feed
from mmhar.live.sources.frame_clock import Arrival
from mmhar.recording import Recording

log = logging.getLogger(__name__)

_MAX_FRAMES_AT_ONCE = 256


class ReplaySource:
    """`speed` 1 is the recording's own pace; 0 is as fast as the consumer goes. No frame is dropped."""

    def __init__(
        self, name: str, path: Path, settings: SensorSettings, options: ReadOptions, speed: float = 1.0
    ) -> None:
        self._name, self._path, self._settings, self._speed = name, path, settings, speed
        self._options = replace(options, frame_rate=settings.frame_rate or options.frame_rate)
        self._zero: tuple[float, float] | None = None  # The first frame's time, and when it was played.

    def run(self, feed: Feed) -> None:
        channel = feed.open(self._name, self._settings)
        if channel is None:
            raise InputError(f"{self._path}: there are too many sensors")
        told: set[str] = set()
        points = 0
        try:
            for piece in read_pieces(self._path, self._options):
                for note in set(piece.origin.notes) - told:
                    log.warning("%s: %s", self._name, note)
                    told.add(note)
                if piece.origin.damaged_frames:
                    channel.counts["damaged"] += piece.origin.damaged_frames
                points += len(piece.points)
                self._play(piece, channel, feed)
                if feed.stopping.is_set():
                    return
        except InputError as error:
            channel.fail(str(error))
            raise
        if not points:
            log.warning("%s: no frame held a point, so the room showed as empty", self._name)
        channel.explain("the recording has ended")

    def _play(self, piece: Recording, channel: Channel, feed: Feed) -> None:
        if not piece.frame_count:
            return
        self._zero = self._zero or (float(piece.times[0]), time.monotonic())
        due_s = self._zero[1] + (piece.times - self._zero[0]) / (self._speed or np.inf)
        start = 0
        while start < piece.frame_count and not feed.stopping.wait(min(60, due_s[start] - time.monotonic())):
            channel.wait_for_room(feed.stopping)
            now_s = time.monotonic()
            stop = min(int(np.searchsorted(due_s, now_s, side="right")), start + _MAX_FRAMES_AT_ONCE)
            if stop > start and not feed.stopping.is_set():
                channel.put(Arrival(piece.frames(start, stop), (), now_s))
            start = stop
