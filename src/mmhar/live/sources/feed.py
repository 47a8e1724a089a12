"""Runs each source in a thread of its own, and hands their frames to one consumer."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from mmhar.errors import InputError
from mmhar.live.site import MAX_SENSORS, SensorSettings
from mmhar.live.sources.channel import Channel
from mmhar.recording import Recording

log = logging.getLogger(__name__)

_REVIEW_S = 0.1
_SHARE_S = 0.002  # The least time that a round lasts, for each busy sensor beyond the first.
_STOP_S = 3.0


class Source(Protocol):
    def run(self, feed: "Feed") -> None:
        """Open channels and fill them until `feed.stopping` is set, or there is no more."""


class Feed:
    """Iterate over it for `(channel, frames)`. The frames are None when only the channel's health changed."""

    def __init__(self, sources: Sequence[Source], unavailable_after_s: float = 5.0) -> None:
        self.patience_s = unavailable_after_s
        self.channels: tuple[Channel, ...] = ()
        self.counts: Counter[str] = Counter()  # What was dropped before it could be put down to a sensor.
        self.stopping = threading.Event()
        self.on_turn: Callable[[], None] = lambda: None  # Called about ten times a second, by the consumer.
        self.is_needed = False  # Whether to go on although no source can be opened.
        self._sources = sources
        self._expected: dict[str, Channel] = {}
        self._stop_asked = False
        self._wake = threading.Event()
        self._lock = threading.Lock()
        self._failed_starts: dict[Source, str] = {}

    def open(self, name: str, settings: SensorSettings) -> Channel | None:
        """A channel for one more sensor, or None if there are too many."""
        with self._lock:
            if name in self._expected:
                return self._expected.pop(name)
            if len(self.channels) >= MAX_SENSORS:
                return None
            taken = {channel.name for channel in self.channels}
            names = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
            unique = next(each for each in names if each not in taken)
            channel = Channel(unique, settings, self.patience_s, self._wake)
            self.channels += (channel,)
        return channel

    def expect(self, name: str, settings: SensorSettings) -> Channel | None:
        """A sensor's channel ahead of its source's `open`, so that it is silent if that never comes."""
        if channel := self.open(name, settings):
            self._expected[name] = channel
        return channel

    def failed_to_start(self, source: Source, reason: str) -> None:
        """If every source says this, the user has made a mistake; if not, the others must go on."""
        self._failed_starts[source] = reason
        self._wake.set()

    def started(self, source: Source) -> None:
        self._failed_starts.pop(source, None)

    @property
    def has_failed(self) -> bool:
        """Whether no source could be opened."""
        return len(self._failed_starts) == len(self._sources)

    @property
    def is_stop_asked(self) -> bool:
        """Whether `stop` was called."""
        return self._stop_asked

    def stop(self) -> None:
        """End the iteration soon. It takes no lock, so a signal handler may call it."""
        self._stop_asked = True

    def __iter__(self) -> Iterator[tuple[Channel, Recording | None]]:
        threads = [threading.Thread(target=self._run, args=[each], daemon=True) for each in self._sources]
        for thread in threads:
            thread.start()
        try:
            reviewed_s = 0.0
            while not self._stop_asked and any(thread.is_alive() for thread in threads):
                self._wake.wait(_REVIEW_S)
                self._wake.clear()
                if not self.is_needed:
                    self._check_starts()
                now_s, busy = time.monotonic(), [each for each in self.channels if each.has_queue]
                if is_review_due := now_s - reviewed_s >= _REVIEW_S:
                    reviewed_s = now_s
                    self.on_turn()
                for channel in self.channels if is_review_due else busy:
                    piece = _take(channel, now_s)
                    if channel.review(now_s) or piece is not None:
                        yield channel, piece
                # Several frames cost little more than one, so under load they are left to gather.
                if (spare_s := now_s + _SHARE_S * (len(busy) - 1) - time.monotonic()) > 0:
                    time.sleep(spare_s)
        finally:
            self.stopping.set()
            deadline_s = time.monotonic() + _STOP_S
            for thread in threads:
                thread.join(max(0.0, deadline_s - time.monotonic()))
        if not (self.is_needed and self._stop_asked):
            self._check_starts()
        for channel in self.channels:
            if (piece := _take(channel, float("inf"))) is not None:
                channel.review(channel.arrived_s)
                yield channel, piece

    def _run(self, source: Source) -> None:
        try:
            source.run(self)
        except InputError as error:
            self.failed_to_start(source, str(error))
        except Exception as error:
            log.error("a source stopped: %r", error)
            self.failed_to_start(source, f"a source stopped: {error!r}")
        self._wake.set()

    def _check_starts(self) -> None:
        if self.has_failed:
            raise InputError("; ".join(dict.fromkeys(list(self._failed_starts.values()))))


def _take(channel: Channel, now_s: float) -> Recording | None:
    try:
        return channel.take(now_s)
    except Exception as error:  # Whatever one sensor sends, the others must go on.
        channel.counts["unreadable batches"] += 1
        channel.explain(f"its frames cannot be read: {error}")
        return None
